"""Plans several projects, on all cores."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, nullcontext, suppress
from functools import partial
from operator import itemgetter
from typing import Any

from .errors import Failure
from .files.projects import Project
from .outcome import Outcome
from .terminal import ticking, with_progress
from .workers import Worker, ready

Job = Callable[[Project], Outcome]
Sized = tuple[int, Project]

_MOST_BLOCKS = 2_000_000
"""Objects, about 200 MB of them. A worker takes no further project that may bring it past that."""
_BLOCKS_PER_BYTE = 0.7


def _cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def _size(project: Project) -> int:
    """A guess at the work: the bytes of code and configs."""
    size = 0
    with suppress(Exception):  # It recurs, and is reported, when the project is read.
        for path in project.listing.files:
            size += os.lstat(path).st_size if path.endswith((".py", ".yaml", ".yml")) else 0
    return size


def _sized(projects: list[Project]) -> list[Sized]:
    return [(_size(project), project) for project in projects]


def _listed(projects: list[Project], meanwhile: Callable[[], None]) -> list[Sized]:
    """Each project comes back with its listing, so that no folder is read twice."""
    count = min(_cores(), len(projects))
    with ExitStack() as stack:
        workers = [stack.enter_context(closing(Worker(_sized))) for _ in range(count)]
        for index, worker in enumerate(workers):
            worker.give(projects[index::count])
        meanwhile()
        return [one for worker in workers for one in worker.answer()]


def _in_processes(job: Job, projects: list[Sized]) -> Iterator[Outcome]:
    from .planning import failed

    waiting = sorted(projects, key=itemgetter(0))  # The largest must not start last.
    running: dict[Worker, Project] = {}

    def hand_over(worker: Worker) -> None:
        running[worker] = project = waiting.pop()[1]
        worker.give(project)

    try:
        while waiting or running:
            while waiting and len(running) < _cores():
                hand_over(Worker(job))
            for worker in ready(running):
                try:
                    outcome = worker.answer()
                except Failure as failure:
                    outcome = failed(running[worker], failure)
                if waiting and worker.blocks + waiting[-1][0] * _BLOCKS_PER_BYTE < _MOST_BLOCKS:
                    hand_over(worker)
                else:
                    worker.close()
                    del running[worker]
                yield outcome
    finally:
        for worker in running:
            worker.close()


def _preload(render: bool) -> None:
    """What most projects need, so that forked workers need not each import it."""
    import importlib

    from ..codemods.engine.findings import all_rules

    all_rules()
    for name in (".planning", ".files.notebooks", "yaml", *(["jinja2"] if render else [])):
        importlib.import_module(name, __package__)


def _examine(project: Project, flags: dict[str, Any], render: bool) -> Outcome:
    """Imports the engine late, so that it loads while the projects are listed."""
    from .planning import examine

    return examine(project, flags, render)


def examine_all(
    projects: list[Project], flags: dict[str, Any], *, render: bool, quiet: bool
) -> Outcome:
    job = partial(_examine, flags=flags, render=render)
    watched = not quiet and sys.stderr.isatty()
    if len(projects) == 1:
        with ticking("Examining the project") if watched else nullcontext():
            return job(projects[0])
    outcomes = _in_processes(job, _listed(projects, meanwhile=partial(_preload, render)))
    if watched:
        outcomes = with_progress(outcomes, len(projects), "Examining projects")
    total = Outcome()
    for outcome in sorted(outcomes, key=lambda outcome: outcome.projects):
        total.add(outcome)
    return total
