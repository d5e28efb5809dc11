"""Writing to a terminal or a pipe: colour, escaping, progress."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any, TypeVar

import click

T = TypeVar("T")

# Control characters, line separators, marks that reorder text, and bytes that were not decoded.
_UNPRINTABLE = re.compile("[\0-\x08\n-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line that cannot steer the terminal, whatever a file or its name holds."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def shown_path(path: Path) -> str:
    """Relative to the working folder if it is inside, so that editors can follow it."""
    inside = os.path.join(os.getcwd(), "")
    return os.path.join(path, "").removeprefix(inside)[:-1] or "."


def has_colour(stream: IO[Any]) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or stream.isatty() and os.getenv("TERM") != "dumb"


def say(text: str = "", *, err: bool = False) -> None:
    """Styles are dropped unless the stream takes them."""
    click.echo(text, err=err, color=has_colour(sys.stderr if err else sys.stdout))


def complain(message: str) -> None:
    say(f"{click.style('error:', fg='red', bold=True)} {printable(message)}", err=True)


def write_bytes(data: bytes) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def with_progress(items: Iterable[T], total: int, label: str) -> Iterable[T]:
    with click.progressbar(items, length=total, label=label, show_pos=True, file=sys.stderr) as bar:
        yield from bar
