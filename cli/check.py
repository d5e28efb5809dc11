"""The `check` command."""

from pathlib import Path
from typing import Any

import click

from .batch import examine_all
from .files.projects import find_projects
from .options import planning_options
from .reports import WITH_EDITS, report
from .settings import given
from .terminal import show_paths_like


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, readable=False, path_type=Path))
@planning_options
def check(paths: tuple[Path, ...], output_format: str, quiet: bool, **flags: Any) -> None:
    """List the findings in PATHS (default: .) and write nothing.

    Each is `path:line:column: code message`, and is automatic, manual or a note.
    """
    show_paths_like(paths)
    projects = find_projects(paths or [Path()])
    outcome = examine_all(projects, given(flags), render=output_format in WITH_EDITS, quiet=quiet)
    report(outcome, output_format, quiet)
    click.get_current_context().exit(outcome.status)
