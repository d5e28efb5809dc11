"""The `undo` command."""

import os
from collections.abc import Iterator
from pathlib import Path

import click

from .errors import Failure
from .files.history import take_back
from .files.projects import find_projects, real
from .files.walk import is_foreign
from .options import quiet_option
from .terminal import printable, say, shown_path
from .undo_record import FOLDER, read_record, record_files

_LEVELS_BELOW = 4


def _recorded_below(folder: Path) -> Iterator[Path]:
    for place, children, _ in os.walk(folder):
        if FOLDER in children:
            yield Path(place)
        deep = len(Path(place).parts) - len(folder.parts) >= _LEVELS_BELOW
        children[:] = [] if deep else [name for name in children if not is_foreign(name)]


def _last_run(path: Path) -> list[Path]:
    """Of the runs on this path's projects and those that were started in it."""
    own = {project.folder for project in find_projects([path])}
    runs: dict[str, list[Path]] = {}
    for project in sorted({*own, *path.parents, *_recorded_below(path)}):
        for file in record_files(project)[-1:]:
            record = read_record(file)
            paths = (project / entry.path for entry in record.entries)
            covers = project in path.parents and any(p.is_relative_to(path) for p in paths)
            if project in own or covers or real(project / record.started_in) == path:
                runs.setdefault(record.run, []).append(file)
    return runs[max(runs)] if runs else []


@click.command()
@click.argument("path", default=".", type=click.Path(exists=True, path_type=Path))
@click.option("--force", is_flag=True, help="Also restore edited files; keep each as NAME.edited.")
@quiet_option
def undo(path: Path, force: bool, quiet: bool) -> None:
    """Put back what the last `migrate` of the project at PATH replaced.

    Run it again to go back one run further. If a file was edited since, nothing is changed.
    """
    files = _last_run(real(path))
    if not files:
        raise Failure(f"nothing to undo: no run is recorded for {path}")
    swaps = take_back(files, force)
    for swap in () if quiet else swaps:
        verb = "Removed" if swap.new is None else "Wrote" if swap.old is None else "Restored"
        say(f"{verb} {printable(shown_path(swap.path))}")
    if not swaps and not quiet:
        say("The files were already as before.")
