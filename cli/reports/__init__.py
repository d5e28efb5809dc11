"""The forms in which an outcome is shown. Each is imported only when it is asked for."""

import importlib

from ..outcome import Outcome
from ..terminal import write_bytes
from .text import print_findings, print_problems

FORMATS = ("text", "json", "sarif", "github", "markdown", "html")
WITH_EDITS = ("json", "markdown", "html")


def report(outcome: Outcome, output_format: str, quiet: bool) -> None:
    if output_format == "text":
        print_findings(outcome, quiet)
        return
    text = importlib.import_module(f".{output_format}", __package__).render(outcome)
    print_problems(outcome)
    write_bytes(text.encode(errors="backslashreplace"))
