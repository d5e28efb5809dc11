"""Times whole processes from a cold start."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Timing(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    """The peak of the largest process, workers included."""

    def __str__(self) -> str:
        return f"{self.wall:.2f} s | {self.cpu:.2f} s | {self.megabytes:.0f} MB"


def program(name: str) -> str:
    found = shutil.which(name, path=os.path.dirname(sys.executable)) or shutil.which(name)
    if not found:
        sys.exit(f"{name} is not installed")
    return found


def timed(
    command: list[str], cwd: Path, stdin: str = os.devnull, statuses: tuple[int, ...] = (0, 1)
) -> Timing:
    """A run that failed would be fast for the wrong reason, so it ends the benchmark."""
    with open(cwd / stdin, "rb") as source, tempfile.TemporaryFile() as errors:
        # An installed tool has its bytecode, which a first run must be free to write.
        env = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=source, stdout=subprocess.DEVNULL, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        said = errors.read().decode(errors="replace")
    faults = ("Traceback (most", "a fault in rllib-migrate", "cannot rewrite")
    if process.returncode not in statuses or any(fault in said for fault in faults):
        sys.exit(
            f"{' '.join(command[:3])} failed with status {process.returncode}:\n{said[-2000:]}"
        )
    kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return Timing(wall, usage.ru_utime + usage.ru_stime, kilobytes / 1024)


def summary(timings: list[Timing]) -> Timing:
    walls, cpus, peaks = zip(*timings, strict=True)
    return Timing(statistics.median(walls), statistics.median(cpus), max(peaks))
