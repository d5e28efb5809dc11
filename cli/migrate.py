"""The `migrate` command."""

from pathlib import Path
from typing import Any

import click

from .batch import examine_all
from .files.projects import find_projects
from .options import planning_options
from .outcome import Outcome
from .reports import report
from .settings import given


@click.command()
@click.argument(
    "paths",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, readable=False, allow_dash=True, path_type=Path),
)
@click.option("--diff", is_flag=True, help="Write nothing; print a diff that `git apply` accepts.")
@planning_options
def migrate(
    paths: tuple[Path, ...], diff: bool, output_format: str, quiet: bool, **flags: Any
) -> None:
    """Rewrite the files in PATHS in place. `rllib-migrate undo` takes it back."""
    outcome = examine_all(find_projects(paths), given(flags), render=True, quiet=quiet)
    if diff and output_format == "text":
        from .reports.patch import print_patch
        from .reports.text import print_summary

        print_patch(outcome, paths)
        print_summary(outcome, quiet, err=True)
    elif output_format == "text":
        from .reports.text import print_summary

        _write(outcome)
        print_summary(outcome, quiet, err=False)
    else:
        if not diff:
            _write(outcome)
        report(outcome, output_format, quiet)
    click.get_current_context().exit(outcome.status)


def _write(outcome: Outcome) -> None:
    if outcome.aborted:
        return
    if outcome.changes:
        from .files.history import write_changes
        from .line_diff import relocated

        findings = relocated(outcome.findings, outcome.changes)
        write_changes(outcome.changes)
        outcome.findings = findings
    outcome.written = True
