"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from .reports import FORMATS
from .settings import ACTION_COLUMNS

F = TypeVar("F", bound=Callable[..., Any])

quiet_option = click.option("-q", "--quiet", is_flag=True, help="No summary, notes or progress.")

# A flag that is not given stays None, so that pyproject.toml can set it.
_PLANNING = [
    click.option(
        "--keep-old-stack/--no-keep-old-stack",
        default=None,
        help="Only make the code run on today's Ray, still on the old stack.",
    ),
    click.option(
        "--partial",
        is_flag=True,
        help="Also convert units that need a person; each gap raises when it runs.",
    ),
    click.option(
        "--with-related", is_flag=True, help="Include the files that must move with those named."
    ),
    click.option(
        "--action-columns",
        type=click.Choice(ACTION_COLUMNS),
        help="What modules return: the distribution's inputs (default), or also actions and logp.",
    ),
    click.option(
        "--templates",
        type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
        help="A folder of Jinja templates that override the built-in ones.",
    ),
    click.option(
        "--select", multiple=True, metavar="CODES", help="Only these rules: codes or prefixes."
    ),
    click.option("--ignore", multiple=True, metavar="CODES", help="Not these rules."),
    click.option(
        "--exclude",
        multiple=True,
        metavar="PATTERN",
        help="Leave these files alone; a pattern as in .gitignore.",
    ),
    click.option("--force-exclude", is_flag=True, help="Exclude even files that are named."),
    click.option(
        "--output-format",
        type=click.Choice(FORMATS),
        default="text",
        help="The form of the report (default: text).",
    ),
    quiet_option,
]


def planning_options(command: F) -> F:
    for option in reversed(_PLANNING):
        command = option(command)
    return command
