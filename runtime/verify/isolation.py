"""Makes a side's process read its own copy of the project, and leave the real one alone."""

import importlib.util
import os
import sys
import tempfile
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from .job import Job

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# Audit events, and which of their arguments name what they change.
_CHANGES = {
    "os.mkdir": (0,),
    "os.remove": (0,),
    "os.rmdir": (0,),
    "os.rename": (0, 1),
    "os.link": (1,),
    "os.symlink": (1,),
    "shutil.rmtree": (0,),
}


def enter(job: Job) -> None:
    job.cwd.mkdir(parents=True, exist_ok=True)
    os.chdir(job.cwd)
    sys.dont_write_bytecode = True
    sys.path[:] = [job.in_tree(entry) for entry in sys.path]
    sys.meta_path.insert(0, _CopyFinder(job))
    _refuse_writes(job)


class _CopyFinder:
    """Redirects imports that reach the real project, as an editable install's do."""

    def __init__(self, job: Job) -> None:
        self.job = job

    def find_spec(
        self, fullname: str, path: Sequence[str] | None = None, target: Any = None
    ) -> ModuleSpec | None:
        for finder in sys.meta_path:
            find = None if finder is self else getattr(finder, "find_spec", None)
            spec = find(fullname, path, target) if find else None
            if spec is None:
                continue
            if spec.origin and (copy := self.job.in_tree(spec.origin)) != spec.origin:
                return importlib.util.spec_from_file_location(fullname, copy)
            return spec
        return None


def _refuse_writes(job: Job) -> None:
    """Covers absolute paths, and data that the copy only links to."""
    scratch = [job.exchange.parent, Path(tempfile.gettempdir()).resolve()]
    # A project can hold these, for example if it is the home folder.
    allowed = [p for p in (*scratch, Path.home() / ".cache") if not job.project.is_relative_to(p)]

    def audit(event: str, arguments: tuple) -> None:
        if event == "open" and arguments[2] & _WRITING or event == "os.truncate":
            paths, follows_link = arguments[:1], True
        elif event in _CHANGES:
            paths, follows_link = [arguments[index] for index in _CHANGES[event]], False
        else:
            return
        for raw in paths:
            if isinstance(raw, int):
                continue
            path = Path(os.path.abspath(os.fsdecode(raw)))
            real = Path(os.path.realpath(path if follows_link else path.parent))
            real = real if follows_link else real / path.name
            if real.is_relative_to(job.project) and not any(map(real.is_relative_to, allowed)):
                raise PermissionError(f"verify does not let the project be written to: {real}")

    sys.addaudithook(audit)
