"""Times `check` and `migrate --diff` on any folder, interleaved with django-upgrade.

Usage: python benchmarks/speed.py FOLDER [--runs N]. Nothing in the folder is changed.
"""

import argparse
import os
import statistics
from pathlib import Path

from processes import Timing, program, summary, timed
from rllib_migrate.cli.files.walk import walk

PEER = "django-upgrade"
MOST_FILES_PER_CALL = 5_000


def python_files(folder: Path) -> list[str]:
    """The peer takes no folders, so it gets the Python files that rllib-migrate would read."""
    paths = walk(folder, True).files
    return sorted(os.path.relpath(path, folder) for path in paths if path.endswith(".py"))


def run_peer(folder: Path, files: list[str]) -> Timing:
    command = [program(PEER), "--check", "--target-version", "5.2", "--"]
    starts = range(0, len(files), MOST_FILES_PER_CALL)
    calls = [timed([*command, *files[at : at + MOST_FILES_PER_CALL]], folder) for at in starts]
    walls, cpus, peaks = zip(*calls, strict=True)
    return Timing(sum(walls), sum(cpus), max(peaks))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    files = python_files(folder)
    if not files:
        parser.error(f"{folder} holds no Python files")
    timings: dict[str, list[Timing]] = {PEER: [], "check": [], "migrate --diff": []}
    for _ in range(1 + arguments.runs):
        timings[PEER].append(run_peer(folder, files))
        for name in "check", "migrate --diff":
            # Status 2 is allowed: real repositories hold files that do not parse.
            command = [program("rllib-migrate"), *name.split(), "."]
            timings[name].append(timed(command, folder, statuses=(0, 1, 2)))
    lines = sum((folder / file).read_bytes().count(b"\n") for file in files)
    print(f"{len(files):,} Python files, {lines:,} lines; medians of {arguments.runs} rounds\n")
    print(f"| Command | Wall | CPU | Peak memory | Wall over {PEER}'s | CPU over {PEER}'s |")
    print("|---" * 6 + "|")
    for name, own in timings.items():
        # The first round only fills the system's file cache.
        pairs = list(zip(own, timings[PEER], strict=True))[1:]
        wall = statistics.median(ours.wall / peer.wall for ours, peer in pairs)
        cpu = statistics.median(ours.cpu / peer.cpu for ours, peer in pairs)
        print(f"| `{name}` | {summary(own[1:])} | {wall:.2f} | {cpu:.2f} |")


if __name__ == "__main__":
    main()
