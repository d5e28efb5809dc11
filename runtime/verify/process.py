"""One side's process, seen from the driver."""

import contextlib
import os
import pickle
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from ..offline import OFFLINE_ENVIRONMENT
from .job import Job
from .report import Report

# The process stops itself at the timeout. This is for one that cannot even do that.
GRACE_SECONDS = 30
POLL_SECONDS = 0.05


class SideProcess:
    """Starts at once, so that it imports Ray while the driver is busy, and then awaits `go`."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.name = "old" if job.old_stack else "new"
        job.file("job").write_bytes(pickle.dumps(job))
        search_path = [p for p in os.environ.get("PYTHONPATH", "").split(os.pathsep) if p]
        environment = {
            **os.environ,
            **OFFLINE_ENVIRONMENT,
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, search_path)),
            "PYTHONHASHSEED": "0",  # Sets must have one order on both sides.
            "CUDA_VISIBLE_DEVICES": "",
            "MPLBACKEND": "agg",
        }
        with job.file("log").open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-u", "-m", f"{__package__}.side", str(job.file("job"))],
                cwd=job.exchange,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def go(self) -> None:
        assert self.process.stdin is not None
        with contextlib.suppress(OSError):  # If it has died, `result` says why.
            self.process.stdin.write(b"go\n")
            self.process.stdin.close()

    def progress(self) -> int:
        """Training iterations done so far."""
        marks = self.job.file("progress")
        return marks.stat().st_size if marks.exists() else 0

    def result(self, while_waiting: Callable[[], None] = lambda: None) -> Report:
        done, since = 0, time.monotonic()
        while self.process.poll() is None:
            if self.progress() > done:
                done, since = self.progress(), time.monotonic()
            if time.monotonic() - since > self.job.request.timeout + GRACE_SECONDS:
                return Report(error=self._timed_out(""))
            while_waiting()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(POLL_SECONDS)
        while_waiting()
        if self.job.file("report").exists():
            return pickle.loads(self.job.file("report").read_bytes())
        if stack := _text(self.job.file("stack")):
            return Report(error=self._timed_out(stack))
        output = "\n".join(self.output().splitlines()[-10:])
        status = self.process.returncode
        return Report(error=f"the {self.name} side died with status {status}\n{output}".strip())

    def output(self) -> str:
        return _text(self.job.file("log"))

    def stop(self) -> None:
        """Ends the process and whatever it started, such as a simulator."""
        with contextlib.suppress(OSError):
            if hasattr(os, "killpg"):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.kill()
            assert self.process.stdin is not None
            self.process.stdin.close()
        self.process.wait()

    def _timed_out(self, stack: str) -> str:
        tree = re.escape(f"{self.job.tree}{os.sep}")
        place = re.search(rf'File "{tree}(.+)", line (\d+) in (.+)', stack)
        where = f", at {place[1]}:{place[2]} in {place[3]}" if place else ""
        limit = self.job.request.timeout
        return f"the {self.name} side timed out after {limit:g} s{where}. --timeout sets the limit."


def _text(path: Path) -> str:
    return path.read_text(errors="replace") if path.exists() else ""
