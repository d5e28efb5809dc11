"""Plans several projects, on all cores."""

import gc
import math
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import Any

from .errors import Failure
from .files.projects import Project
from .files.walk import is_foreign
from .outcome import Outcome
from .terminal import ticking, with_progress

Job = Callable[[Project], Outcome]

_MOST_BLOCKS = 2_000_000
"""Objects, about 200 MB of them. A worker takes no further project that may bring it past that."""
_BLOCKS_PER_BYTE = 0.7


def _cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def _size(project: Project) -> int:
    """A quick guess at the work: the bytes of code and configs."""
    size = 0
    for folder, folders, files in islice(os.walk(project.folder), 300 if project.recurse else 1):
        folders[:] = [name for name in folders if not is_foreign(name)]
        for name in files:
            if name.endswith((".py", ".yaml", ".yml")):
                with suppress(OSError):  # Reported when the project is read.
                    size += os.lstat(os.path.join(folder, name)).st_size
    return size


def _work(job: Job, pipe: Any) -> None:
    """Frees nothing: ending a process is a faster way to be rid of syntax trees than `gc`."""
    from multiprocessing import parent_process
    from multiprocessing.connection import wait

    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent reports Ctrl-C, once.
    orphaned = getattr(parent_process(), "sentinel")  # noqa: B009
    while orphaned not in wait([pipe, orphaned]):
        pipe.send((job(pipe.recv()), sys.getallocatedblocks()))


def _in_processes(job: Job, projects: list[Project]) -> Iterator[Outcome]:
    import multiprocessing
    from multiprocessing.connection import wait

    from .planning import failed

    context: Any = multiprocessing.get_context("spawn" if sys.platform == "win32" else "fork")
    # The largest must not start last.
    waiting = sorted(((_size(project), project) for project in projects), key=itemgetter(0))
    running = {}

    def hand_over(pipe: Any, process: Any) -> None:
        running[pipe] = process, (project := waiting.pop()[1])
        pipe.send(project)

    try:
        while waiting or running:
            while waiting and len(running) < _cores():
                pipe, far_end = context.Pipe()
                process = context.Process(target=_work, args=(job, far_end), daemon=True)
                process.start()
                far_end.close()
                hand_over(pipe, process)
            for pipe in list[Any](wait(running)):
                process, project = running[pipe]
                try:
                    outcome, blocks = pipe.recv()
                except (EOFError, ConnectionError):
                    failure = Failure("the process that examined it died; out of memory?")
                    outcome, blocks = failed(project, failure), math.inf
                if waiting and blocks + waiting[-1][0] * _BLOCKS_PER_BYTE < _MOST_BLOCKS:
                    hand_over(pipe, process)
                else:
                    process.kill()
                    pipe.close()
                    del running[pipe]
                yield outcome
    finally:
        for process, _ in running.values():
            process.kill()


def _preload(render: bool) -> None:
    """What most projects need, so that forked workers need not each import it."""
    import importlib

    from ..codemods.engine.findings import all_rules

    all_rules()
    for name in ("pathspec", "yaml", *(["jinja2"] if render else [])):
        importlib.import_module(name)


def examine_all(
    projects: list[Project], flags: dict[str, Any], *, render: bool, quiet: bool
) -> Outcome:
    from .planning import examine

    job = partial(examine, flags=flags, render=render)
    watched = not quiet and sys.stderr.isatty()
    if len(projects) == 1:
        with ticking("Examining the project") if watched else nullcontext():
            return job(projects[0])
    _preload(render)
    outcomes = _in_processes(job, projects)
    if watched:
        outcomes = with_progress(outcomes, len(projects), "Examining projects")
    total = Outcome()
    for outcome in sorted(outcomes, key=lambda outcome: outcome.projects):
        total.add(outcome)
    return total
