"""The `migrate` command."""

import sys
from pathlib import Path
from typing import Any

import click

from .batch import examine_all
from .files.projects import find_projects
from .options import planning_options
from .outcome import Outcome
from .reports import report
from .reports.text import print_summary
from .settings import given
from .terminal import show_paths_like, write_bytes

_STDIN = Path("-")


class _KeepsTheBuffer(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """An editor replaces its buffer with our output, even after a wrong call."""
        filters = "-" in args or any(arg.startswith("--stdin-filename") for arg in args)
        try:
            return super().parse_args(ctx, args)
        except click.UsageError:
            if filters and not sys.stdin.isatty():
                write_bytes(sys.stdin.buffer.read())
            raise


@click.command(cls=_KeepsTheBuffer)
@click.argument(
    "paths", nargs=-1, type=click.Path(exists=True, readable=False, allow_dash=True, path_type=Path)
)
@click.option("--diff", is_flag=True, help="Write nothing; print a diff that `git apply` accepts.")
@click.option("-i", "--interactive", is_flag=True, help="Show each unit and ask.")
@click.option(
    "--stdin-filename",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="The file that standard input stands for; its project is the context.",
)
@click.option(
    "--bowler",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    help="Run the Bowler queries in this file after the built-in rules.",
)
@planning_options
def migrate(paths: tuple[Path, ...], **options: Any) -> None:
    """Rewrite the files and folders in PATHS in place; `undo` takes it back.

    With `-` as the path, filter standard input to standard output and write no file.
    """
    if _STDIN in paths or options["stdin_filename"]:
        status = _filter(paths, options)
    else:
        status = _in_place(paths, options)
    click.get_current_context().exit(status)


def _in_place(paths: tuple[Path, ...], options: dict[str, Any]) -> int:
    if not paths:
        raise click.UsageError("Name what to migrate; `.` is the current folder.")
    show_paths_like(paths)
    projects, flags, quiet = find_projects(paths), given(options), options["quiet"]
    if not options["interactive"]:
        outcome = examine_all(projects, flags, render=True, quiet=quiet)
    elif options["diff"] or options["output_format"] != "text":
        raise click.UsageError("-i goes with neither --diff nor --output-format.")
    else:
        from .review import review

        outcome = review(projects, flags)
    if not options["diff"]:
        _write(outcome)
    return _show(outcome, paths, options)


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


def _show(outcome: Outcome, paths: tuple[Path, ...], options: dict[str, Any]) -> int:
    if options["output_format"] != "text":
        report(outcome, options["output_format"], options["quiet"])
        return outcome.status
    if options["diff"]:
        from .reports.patch import print_patch

        print_patch(outcome, paths)
    print_summary(outcome, options["quiet"], err=options["diff"])
    return outcome.status


def _filter(paths: tuple[Path, ...], options: dict[str, Any]) -> int:
    result = buffer = sys.stdin.buffer.read()
    try:
        from .buffer_filter import examine_buffer, filtered

        if set(paths) - {_STDIN} or options["interactive"]:
            raise click.UsageError("Standard input goes with neither other paths nor -i.")
        if options["output_format"] != "text" and not options["diff"]:
            raise click.UsageError("For a report on standard input, add --diff.")
        named = (options["stdin_filename"] or _STDIN,)
        show_paths_like(named)
        outcome = examine_buffer(buffer, options["stdin_filename"], given(options))
        if options["diff"]:
            return _show(outcome, named, options)
        result, status = filtered(buffer, outcome, options["quiet"])
        return status
    finally:
        if not options["diff"]:
            write_bytes(result)
