"""Replaces several files so that either all of them change or none does."""

import os
import shutil
import signal
import stat
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ..errors import Failure, cause_of
from ..terminal import shown_path


class Swap(NamedTuple):
    """None stands for no file."""

    path: Path
    old: bytes | None
    new: bytes | None


def read_if_present(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _beside(path: Path, role: str) -> Path:
    # A name may already be as long as the file system allows.
    import zlib

    return path.with_name(f".rllib-migrate-{zlib.crc32(os.fsencode(path.name)):08x}.{role}")


def remove_leftovers(path: Path) -> None:
    for role in "new", "old":
        with suppress(OSError):
            _beside(Path(os.path.realpath(path)), role).unlink()


def _write_new(path: Path, data: bytes, like: Path | None) -> None:
    # Until it has the original's mode, nobody else may read it.
    descriptor = os.open(
        path,
        os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0),
        0o600 if like else 0o666,
    )
    with open(descriptor, "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(descriptor)
    if like:
        if sys.platform != "win32":
            owner = like.stat()
            with suppress(PermissionError):
                os.chown(path, -1, owner.st_gid)
                os.chown(path, owner.st_uid, -1)
        shutil.copystat(like, path)


def write_whole(path: Path, data: bytes) -> None:
    """The file appears complete, or not at all."""
    remove_leftovers(path)
    try:
        _write_new(_beside(path, "new"), data, None)
        os.replace(_beside(path, "new"), path)
    finally:
        remove_leftovers(path)


@contextmanager
def undisturbed() -> Iterator[None]:
    """A second Ctrl-C must not break off the cleaning up after the first."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


class NotRestored(Failure):
    """A write failed, and so did putting the old files back."""


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"{shown_path(path)}: cannot write: {cause_of(error)}; nothing was changed"
        raise Failure(message) from error


def check_unchanged(swap: Swap) -> None:
    with writing(swap.path):
        if read_if_present(swap.path) != swap.old:
            raise Failure(f"{shown_path(swap.path)}: changed during the run; nothing was changed")
        # A rename would succeed, and root may write to anything; the user's intent counts.
        if swap.old is not None and not (
            swap.path.stat().st_mode & stat.S_IWUSR and os.access(swap.path, os.W_OK)
        ):
            raise PermissionError(0, "the file is read-only")


def swap_all(swaps: list[Swap], commit: Callable[[], None]) -> None:
    """All that needs space comes first, so that going back takes only renames."""
    swaps = [swap._replace(path=Path(os.path.realpath(swap.path))) for swap in swaps]
    if len({swap.path for swap in swaps}) < len(swaps):
        raise Failure("two of the files are links to the same one; nothing was changed")
    begun: list[Swap] = []
    try:
        for swap in swaps:
            _stage(swap)
        for swap in swaps:
            check_unchanged(swap)
            begun.append(swap)
            with writing(swap.path):
                if swap.new is None:
                    swap.path.unlink()
                else:
                    os.replace(_beside(swap.path, "new"), swap.path)
        commit()
    except BaseException:
        with undisturbed():
            _roll_back(begun)
        raise
    finally:
        with undisturbed():
            for swap in swaps:
                remove_leftovers(swap.path)


def _stage(swap: Swap) -> None:
    remove_leftovers(swap.path)
    like = None if swap.old is None else swap.path
    with writing(swap.path):
        if swap.old is not None:
            try:
                os.link(swap.path, _beside(swap.path, "old"))
            except OSError:  # Not every file system has hard links.
                _write_new(_beside(swap.path, "old"), swap.old, like)
        if swap.new is not None:
            _write_new(_beside(swap.path, "new"), swap.new, like)
            os.utime(_beside(swap.path, "new"))  # Or Python would trust its cached bytecode.


def _roll_back(swaps: list[Swap]) -> None:
    stuck = []
    for swap in reversed(swaps):
        try:
            if read_if_present(swap.path) != swap.new:
                continue
            if swap.old is None:
                swap.path.unlink()
            else:
                os.replace(_beside(swap.path, "old"), swap.path)
        except OSError as error:
            stuck.append(f"{shown_path(swap.path)}: cannot put back: {cause_of(error)}")
    if stuck:
        raise NotRestored(f"{stuck[0]}; run `rllib-migrate undo` once that is fixed")
