"""Times each way of using the tool on generated projects, at one size and at ten times that.

Usage: python benchmarks/interfaces.py [--runs N] [WORD...]. WORDs choose rows by their names.
"""

import argparse
import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from processes import Timing, program, summary, timed
from rllib_migrate.cli.reports import FORMATS

QUICKSTART = Path(__file__).parents[1] / "fixtures/quickstart/before"
MODEL, TRAIN = ((QUICKSTART / name).read_text() for name in ("model.py", "train.py"))
IMPORTS, CLASS = MODEL.split("\n\n\n")

Files = dict[str, str]


def numbered(text: str, number: int) -> str:
    for name in "Balancer", "balancer", "from model":
        text = text.replace(name, f"{name}{number}")
    return text


def units(count: int) -> Files:
    texts = {"model": MODEL, "train": TRAIN}
    return {
        f"{name}{n}.py": numbered(text, n) for n in range(count) for name, text in texts.items()
    }


def project_of(lines: int) -> Files:
    """A file has 250 lines, and one file in twenty holds a model that a script trains."""
    function = "def step{0}(env, config):\n    result = env.step(config['lr'] * {0})\n"
    function += "    return [item for item in result if item]\n\n\n"
    files = units(lines // 5_000)
    for n in range(lines // 250):
        name = f"model{n // 20}.py" if n % 20 == 0 else f"package{n // 20}/part{n}.py"
        files[name] = files.get(name, "") + "".join(function.format(n * 50 + i) for i in range(50))
    return {**files, "buffer.py": MODEL + TRAIN.replace("from model import Balancer\n", "")}


def one_file(classes: int) -> Files:
    return {"model.py": "\n\n\n".join([IMPORTS, *(numbered(CLASS, n) for n in range(classes))])}


def family(classes: int) -> Files:
    child = (
        "\n\nclass Child{}({}):\n    def value_function(self):\n"
        "        return super().value_function() * 0.5\n"
    )
    parents = ("Balancer" if n < 3 else f"Child{n // 3 - 1}" for n in range(classes))
    return {"model.py": MODEL + "".join(map(child.format, range(classes), parents))}


def notebook(cells: int) -> Files:
    """Each cell has an image of 50 kB."""
    image = {"output_type": "display_data", "metadata": {}, "data": {"image/png": "A" * 50_000}}
    codes = (numbered(CLASS, n) if n % 10 == 0 else f"!echo {n}\nx = {n}" for n in range(cells))
    common = {"cell_type": "code", "execution_count": 1, "metadata": {}, "outputs": [image]}
    content = [{**common, "source": code.splitlines(True)} for code in (IMPORTS, *codes)]
    book = {"cells": content, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    return {"book.ipynb": json.dumps(book, indent=1)}


def experiments(count: int) -> Files:
    text = (
        "run{}:\n  run: PPO\n  env: CartPole-v1\n  stop:\n    episode_reward_mean: 150\n"
        "  config:\n    framework: torch\n    num_workers: 2  # cores\n    num_sgd_iter: 6\n"
    )
    return {f"runs/run{n}.yaml": text.format(n) for n in range(count)}


class Row(NamedTuple):
    name: str
    command: str
    files: Callable[[int], Files]
    sizes: tuple[int, ...]
    unit: str


ROWS = [
    Row("help", "--help", one_file, (1,), "model"),
    Row("one file", "migrate model.py", one_file, (1, 10, 100), "models"),
    Row("filter", "migrate - --stdin-filename buffer.py", project_of, (10_000, 100_000), "lines"),
    Row("large project", "migrate .", project_of, (100_000, 1_000_000), "lines"),
    Row("many units", "migrate .", units, (20, 200), "units"),
    Row("undo", "undo", units, (20, 200), "units"),
    Row("family", "migrate .", family, (10, 100), "classes"),
    Row("notebook", "migrate .", notebook, (50, 500), "cells"),
    Row("YAML", "migrate .", experiments, (20, 200), "files"),
    *(Row(f"{f} report", f"check --output-format {f}", units, (20, 200), "units") for f in FORMATS),
]


def measure(row: Row, size: int, runs: int) -> Timing:
    files, tool, timings = row.files(size), program("rllib-migrate"), []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            for name, text in {**files, "setup.cfg": ""}.items():
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_text(text)
            if row.command == "undo":
                timed([tool, "migrate", "."], folder)
            stdin = "buffer.py" if row.name == "filter" else os.devnull
            # Status 0 from `migrate` shows that the work was done, and not merely reported.
            statuses = (1,) if row.command.startswith("check") else (0,)
            timings.append(timed([tool, *row.command.split()], folder, stdin, statuses))
    return summary(timings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    print("| Case | Command | Size | Wall | CPU | Peak memory |\n" + "|---" * 6 + "|")
    for row in ROWS:
        if any(word in row.name for word in arguments.words or [""]):
            for size in row.sizes:
                timing = measure(row, size, arguments.runs)
                print(
                    f"| {row.name} | `{row.command}` | {size:,} {row.unit} | {timing} |", flush=True
                )


if __name__ == "__main__":
    main()
