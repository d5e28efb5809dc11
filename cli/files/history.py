"""Writes a run's changes with their undo record, and takes them back."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..errors import Failure
from ..outcome import Change
from ..terminal import shown_path
from ..undo_record import (
    FINISHED,
    FOLDER,
    UNFINISHED,
    Entry,
    Record,
    digest,
    next_record_file,
    read_record,
    record_files,
    refuse_if_interrupted,
)
from .transaction import (
    NotRestored,
    Swap,
    check_unchanged,
    read_if_present,
    remove_leftovers,
    swap_all,
    undisturbed,
    write_whole,
    writing,
)


def _lock(descriptor: int) -> None:
    """The system frees it when the process ends, however that happens."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextmanager
def _locked(project: Path) -> Iterator[None]:
    folder = project / FOLDER
    busy = Failure(f"another run is writing to {shown_path(project)}; nothing was changed")
    if folder.is_symlink() or (folder / "lock").is_symlink():
        raise Failure(f"{shown_path(folder)} must not be a link; nothing was changed")
    with writing(folder):
        folder.mkdir(mode=0o700, exist_ok=True)  # It holds copies of files that may be private.
        lock = open(folder / "lock", "ab")  # noqa: SIM115
    with lock:
        try:
            _lock(lock.fileno())
            # The run that held it may have removed the folder on its way out.
            if not os.path.samestat(os.fstat(lock.fileno()), os.stat(folder / "lock")):
                raise busy
        except (BlockingIOError, PermissionError, FileNotFoundError):
            raise busy from None
        try:
            with writing(folder):
                if not (folder / ".gitignore").exists():
                    write_whole(folder / ".gitignore", b"*\n")
            yield
        finally:
            if not record_files(project):
                with undisturbed(), suppress(OSError):
                    for name in sorted(os.listdir(folder), key=lambda name: name == "lock"):
                        if name in (".gitignore", "lock") or name.startswith(FOLDER):
                            (folder / name).unlink()
                    folder.rmdir()


@contextmanager
def _all_locked(projects: Iterable[Path]) -> Iterator[None]:
    with ExitStack() as stack:
        for project in sorted(set(projects)):
            stack.enter_context(_locked(project))
        yield


def _record(project: Path, changes: list[Change], run: str) -> Record:
    entries = [
        Entry(change.path.relative_to(project).as_posix(), change.before, digest(change.after))
        for change in changes
        if change.project == project
    ]
    started_in = os.getcwd()
    with suppress(ValueError):  # Windows has no relative path to another drive.
        started_in = os.path.relpath(started_in, project)
    return Record(run, Path(started_in).as_posix(), entries)


def _rename_all(files: Iterable[Path], old: str, new: str) -> None:
    for file in files:
        with writing(file):
            if file.with_suffix(old).exists():
                os.replace(file.with_suffix(old), file.with_suffix(new))


def write_changes(changes: list[Change]) -> None:
    """Raises `Failure`, and then the files are as they were."""
    swaps = [Swap(change.path, change.before, change.after) for change in changes]
    projects = sorted({change.project for change in changes})
    run, records = str(time.time_ns()), []
    with _all_locked(projects):
        for swap in swaps:
            check_unchanged(swap)
        try:
            for project in projects:
                refuse_if_interrupted(project)
                records.append(next_record_file(project))
                with writing(project / FOLDER):
                    write_whole(records[-1], _record(project, changes, run).encode())
            swap_all(swaps, commit=lambda: _rename_all(records, UNFINISHED, FINISHED))
        except NotRestored:
            raise
        except BaseException:
            # Ctrl-C may come just after the last step; the record then has to stay.
            with undisturbed():
                if any(read_if_present(swap.path) != swap.new for swap in swaps):
                    for file in records:
                        file.unlink(missing_ok=True)
                        file.with_suffix(FINISHED).unlink(missing_ok=True)
            raise


def _reversal(project: Path, entry: Entry, force: bool) -> list[Swap]:
    path = project / entry.path
    remove_leftovers(path)
    now = read_if_present(path)
    if now == entry.before:
        return []
    swap = Swap(path, now, entry.before)
    if now is not None and digest(now) == entry.after_sha256:
        return [swap]
    if not force:
        raise Failure(
            f"{shown_path(path)}: {'removed' if now is None else 'edited'} since the migration; "
            "nothing was changed. With --force it is put back, and your version is kept beside it"
        )
    kept = path.with_name(f"{path.name}.edited")
    while os.path.lexists(kept):
        kept = kept.with_name(f"{kept.name}~")
    return [swap] if now is None else [Swap(kept, None, now), swap]


def take_back(files: list[Path], force: bool) -> list[Swap]:
    """Undoes the runs that these records describe, one to a project, and removes the records."""
    with _all_locked(file.parents[1] for file in files):
        swaps = [
            swap
            for file in files
            for entry in read_record(file).entries
            for swap in _reversal(file.parents[1], entry, force)
        ]
        for swap in swaps:
            check_unchanged(swap)
        finished = [file for file in files if file.suffix == FINISHED]
        try:
            _rename_all(finished, FINISHED, UNFINISHED)
            swap_all(swaps, commit=lambda: None)
        except NotRestored:
            raise
        except BaseException:
            with undisturbed():
                _rename_all(finished, UNFINISHED, FINISHED)
            raise
        for file in files:
            with suppress(OSError):  # The next `undo` finds nothing to do, and removes it.
                file.with_suffix(UNFINISHED).unlink()
    return swaps
