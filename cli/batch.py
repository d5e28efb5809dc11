"""Plans several projects, on all cores if that pays."""

import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any

from .files.projects import Project
from .outcome import Outcome
from .terminal import ticking, with_progress

_FEWEST_FOR_WORKERS = 4


def _cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def _examine_and_free(flags: dict[str, Any], render: bool, project: Project) -> Outcome:
    from .planning import examine

    outcome = examine(project, flags, render)
    gc.collect(0)  # With the collector off, the project's trees are all still in generation 0.
    return outcome


def _start_worker() -> None:
    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent reports Ctrl-C, once.


def _outcomes(projects: list[Project], flags: dict[str, Any], render: bool) -> Iterator[Outcome]:
    from ..codemods.engine.findings import all_rules
    from .planning import examine

    job = partial(_examine_and_free, flags, render)
    if len(projects) < _FEWEST_FOR_WORKERS or _cores() == 1:
        yield from map(job, projects[:-1])
        yield examine(projects[-1], flags, render)
        return
    from concurrent.futures import ProcessPoolExecutor

    all_rules()  # Forked workers then share the imports.
    pool = ProcessPoolExecutor(min(_cores(), len(projects)), initializer=_start_worker)
    try:
        yield from pool.map(job, projects)
    finally:
        pool.shutdown(cancel_futures=True)


def examine_all(
    projects: list[Project], flags: dict[str, Any], *, render: bool, quiet: bool
) -> Outcome:
    total, collecting = Outcome(), gc.isenabled()
    outcomes = _outcomes(projects, flags, render)
    watched = not quiet and sys.stderr.isatty()
    if watched and len(projects) > 1:
        outcomes = with_progress(outcomes, len(projects), "Examining projects")
    gc.disable()
    try:
        with ticking("Examining the project") if watched and len(projects) == 1 else nullcontext():
            for outcome in outcomes:
                total.add(outcome)
    finally:
        if collecting:
            gc.enable()
    return total
