"""Times whole processes from a cold start."""

import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

# A child's peak memory starts at its parent's, so the parent must be small.
_LAUNCHER = """
import os, sys, time
silent = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
start = time.perf_counter()
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=silent)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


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
    # An installed tool has its bytecode, which a first run must be free to write.
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    with open(cwd / stdin, "rb") as source:
        launch = [sys.executable, "-S", "-c", _LAUNCHER, *command]
        done = subprocess.run(launch, cwd=cwd, env=env, stdin=source, capture_output=True)
    said = done.stderr.decode(errors="replace")
    faults = ("Traceback (most", "a fault in rllib-migrate", "cannot rewrite")
    if done.returncode not in statuses or any(fault in said for fault in faults):
        sys.exit(f"{' '.join(command[:3])} failed with status {done.returncode}:\n{said[-2000:]}")
    wall, cpu, peak = map(float, done.stdout.split())
    return Timing(wall, cpu, peak / (2**20 if sys.platform == "darwin" else 2**10))


def summary(timings: list[Timing]) -> Timing:
    walls, cpus, peaks = zip(*timings, strict=True)
    return Timing(statistics.median(walls), statistics.median(cpus), max(peaks))
