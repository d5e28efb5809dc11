"""Processes that run one job for each item that they are given."""

import gc
import math
import signal
import sys
from collections.abc import Callable, Iterable
from typing import Any

from .errors import Failure


class Worker:
    def __init__(self, job: Callable[[Any], Any]) -> None:
        import multiprocessing

        context: Any = multiprocessing.get_context("spawn" if sys.platform == "win32" else "fork")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_work, args=(job, far_end), daemon=True)
        self._process.start()
        far_end.close()
        self.blocks: float = 0
        """The objects that it held after its last answer."""

    def give(self, item: object) -> None:
        self._pipe.send(item)

    def answer(self) -> Any:
        """Raises `Failure` if the process has died."""
        try:
            found, self.blocks = self._pipe.recv()
        except (EOFError, ConnectionError):
            self.blocks = math.inf
            raise Failure("the process that examined it died; out of memory?") from None
        return found

    def close(self) -> None:
        self._process.kill()
        self._pipe.close()


def ready(workers: Iterable[Worker]) -> list[Worker]:
    """Waits until one of them has an answer, or has died."""
    from multiprocessing.connection import wait

    by_pipe = {worker._pipe: worker for worker in workers}
    return [by_pipe[pipe] for pipe in wait(by_pipe)]


def _work(job: Callable[[Any], Any], pipe: Any) -> None:
    """Frees nothing: ending a process is a faster way to be rid of syntax trees than `gc`."""
    from multiprocessing import parent_process
    from multiprocessing.connection import wait

    gc.disable()
    bytes(8_000_000)  # Once it has freed a block this large, glibc keeps the parser's memory.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent reports Ctrl-C, once.
    orphaned = getattr(parent_process(), "sentinel")  # noqa: B009
    while orphaned not in wait([pipe, orphaned]):
        pipe.send((job(pipe.recv()), sys.getallocatedblocks()))
