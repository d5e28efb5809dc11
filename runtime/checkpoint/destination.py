"""The new folder appears whole or not at all, and replaces nothing."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .errors import CheckpointError


def check_destination(new: Path, old_folder: Path | None = None) -> None:
    if os.path.lexists(new):
        raise CheckpointError(f"{new} already exists. Name a new folder.")
    if old_folder and new.resolve().is_relative_to(old_folder.resolve()):
        raise CheckpointError(f"{new} is inside the old checkpoint, which is never changed.")


@contextlib.contextmanager
def appearing_whole(new: Path) -> Iterator[Path]:
    """A scratch folder that becomes `new` if the block succeeds."""
    parent = new.absolute().parent
    try:
        parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".rllib-migrate-", dir=parent) as scratch:
            folder = Path(scratch, "checkpoint")  # A subfolder gets the usual permissions.
            folder.mkdir()
            yield folder
            for file in folder.rglob("*"):
                if file.is_file():
                    with file.open("rb+") as written:
                        os.fsync(written.fileno())
            check_destination(new)
            folder.rename(new)
    except OSError as error:
        raise CheckpointError(f"Cannot write {new}: {error.strerror or error}.") from error
