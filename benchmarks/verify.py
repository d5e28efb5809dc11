"""Wall time of `rllib-migrate verify` on a small model, beside the time to import Ray and torch.

    python benchmarks/verify.py [--rounds 5]

Migrates a copy of fixtures/quickstart, and verifies it from the undo record. Whole processes,
interleaved. Fails if the median is 15 s or more.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROJECT = Path(__file__).parents[1] / "fixtures" / "quickstart" / "before"
LIMIT_SECONDS = 15
TOOL = [sys.executable, "-m", "rllib_migrate.cli"]
COMMANDS = {
    "verify": [*TOOL, "verify", "--config", "train.py:config"],
    # An optimizer, because torch imports half of itself when the first one is made.
    "imports alone, one process": [
        *(sys.executable, "-c"),
        "import os, torch, ray.rllib.algorithms.ppo\n"
        "torch.optim.Adam([torch.zeros(1)])\n"
        "os._exit(0)",
    ],
}


def seconds(command: list[str], folder: Path) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description="Times `rllib-migrate verify`.")
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    times: dict[str, list[float]] = {name: [] for name in COMMANDS}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(PROJECT, Path(scratch, "project")))
        seconds([*TOOL, "migrate", "."], folder)
        for _ in range(rounds):
            for name, command in COMMANDS.items():
                times[name].append(seconds(command, folder))
    print("| Command | Median | Range |\n|---|---|---|")
    for name, taken in times.items():
        median = statistics.median(taken)
        print(f"| {name} | {median:.1f} s | {min(taken):.1f} to {max(taken):.1f} s |")
    if statistics.median(times["verify"]) >= LIMIT_SECONDS:
        sys.exit(f"verify takes {LIMIT_SECONDS} s or more")


if __name__ == "__main__":
    main()
