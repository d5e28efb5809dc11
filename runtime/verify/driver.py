"""Prepares both versions of the project, runs them, and collects the result."""

import contextlib
import dataclasses
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from . import trees
from .job import SCRATCH_PREFIX, CannotVerify, Job, Request
from .process import SideProcess
from .report import Report


@dataclass(frozen=True)
class Project:
    root: Path
    cwd: Path
    # The old code: a folder that holds it, or what to put back into a copy of `root`.
    before: Path | trees.Originals


class Verification:
    """Use as a context manager: the scratch copies last until it is left."""

    def __init__(
        self, project: Project, request: Request, show_output: Callable[[str], None]
    ) -> None:
        self.project = project
        self.request = request
        self.show_output = show_output

    def __enter__(self) -> "Verification":
        self._folder = tempfile.TemporaryDirectory(
            prefix=SCRATCH_PREFIX, ignore_cleanup_errors=True
        )
        self.scratch = Path(self._folder.name).resolve()
        return self

    def __exit__(self, *_: object) -> None:
        self._folder.cleanup()

    def compare(self) -> Report:
        with self._sides(dataclasses.replace(self.request, train=0)) as (old, new):
            try:
                complaint = self._make_trees(old.job.tree, new.job.tree)
            except CannotVerify as error:
                return Report(error=str(error))
            except OSError as error:
                return Report(error=f"cannot copy the project to a scratch folder: {error}")
            # One after the other: a simulator may allow only one client.
            old.go()
            report = old.result()
            old.stop()
            if report.error is None:
                new.go()
                report = new.result()
        if complaint:
            report.add(None, "old code", "note", f"--keep-old-stack said: {complaint}")
        return report

    def train(self, report: Report, advance: Callable[[int], None]) -> None:
        """Adds learning curves to the report of `compare`."""
        with self._sides(self.request) as sides:
            shown = 0

            def show_progress() -> None:
                nonlocal shown
                done = sum(side.progress() for side in sides)
                advance(done - shown)
                shown = done

            for side in sides:
                side.go()
                trained = side.result(show_progress)
                side.stop()
                report.curves += trained.curves
                if trained.error is not None:
                    report.error = trained.error
                    return

    @contextlib.contextmanager
    def _sides(self, request: Request) -> Iterator[list[SideProcess]]:
        exchange = Path(tempfile.mkdtemp(dir=self.scratch))
        root = self.project.root
        sides = []
        try:
            for name in ("old", "new"):
                # Under its own name, for projects that import themselves through their parent.
                tree = self.scratch / name / (root.name or "project")
                cwd = tree / self.project.cwd.relative_to(root)
                sides.append(SideProcess(Job(request, name == "old", root, tree, cwd, exchange)))
            yield sides
        finally:
            for side in sides:
                side.stop()
                self.show_output(f"--- output of the {side.name} side\n{side.output()}")

    def _make_trees(self, old: Path, new: Path) -> str | None:
        root, before = self.project.root, self.project.before
        trees.copy_project(before if isinstance(before, Path) else root, old, self.scratch)
        if not isinstance(before, Path):
            trees.put_back(before, old)
        trees.copy_project(root, new, self.scratch)
        return trees.bring_to_stage_one(old)
