"""Times the analysis of experiment files as their number and size grow.

Run `python benchmarks/files.py`; it prints a Markdown table and needs neither Ray nor torch.
"""

import time
from pathlib import Path

from rllib_migrate.codemods.engine.plan import Plan
from rllib_migrate.codemods.index.project import Options

EXAMPLE = Path(__file__).parents[1] / "fixtures/files/before"
CODE = {path.name: path.read_text() for path in EXAMPLE.glob("*.py")}
EXPERIMENT = (EXAMPLE / "experiments/cartpole.yaml").read_text()


def projects(count: int) -> dict[str, dict[str, str]]:
    named = [EXPERIMENT.replace("cartpole:", f"run_{n}:") for n in range(count)]
    settings = "".join(f"      key_{n}: {n}\n" for n in range(100 * count))
    return {
        "files": {f"{n}.yaml": text for n, text in enumerate(named)},
        "experiments in one file": {"all.yaml": "".join(named)},
        "hundred own settings in one file": {
            "big.yaml": f"{EXPERIMENT}    env_config:\n{settings}"
        },
        "unrelated JSON files of 50 kB": {f"{n}.json": str([0.5] * 10_000) for n in range(count)},
    }


def seconds(files: dict[str, str]) -> float:
    start = time.process_time()
    Plan({**CODE, **files}, Options()).render()
    return time.process_time() - start


def main() -> None:
    counts = (25, 100, 400)
    seconds(projects(1)["files"])  # Imports the rules.
    print("| CPU seconds for n |", " | ".join(f"n = {count}" for count in counts), "|")
    print("|---" * (len(counts) + 1) + "|")
    for name in projects(1):
        print(f"| {name} |", " | ".join(f"{seconds(projects(n)[name]):.2f}" for n in counts), "|")


if __name__ == "__main__":
    main()
