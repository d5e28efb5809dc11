"""Lets files that are not Python take part in a stage."""

from collections.abc import Callable
from typing import NamedTuple

from ..index.project import Project
from ..index.source import Source
from .edits import Change
from .findings import Finding, Stage
from .units import Units


class Extension(NamedTuple):
    before_rules: Callable[[Project], None]
    after_rules: Callable[[Project, Stage, list[Finding], Units], list[Finding]]
    """Returns the findings that count. It joins those that it adds to their units."""
    translate: Callable[[Project, Source, list[Change]], list[Change]]
    """Sees the changes to one file before they are rendered."""


EXTENSIONS: list[Extension] = []
