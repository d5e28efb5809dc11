"""Peak memory of `rllib-migrate checkpoint` on a large checkpoint.

    python benchmarks/checkpoint.py [--gigabytes 1]

Writes checkpoints of a default MLP, with random numbers, to a temporary folder. Needs Linux or
macOS, and disk for four times the size. Fails if a conversion takes four times the size or more.
"""

import argparse
import math
import multiprocessing
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

CONFIG = """
from ray.rllib.algorithms.{module} import {algorithm}Config

config = {algorithm}Config().environment("CartPole-v1").rl_module(
    model_config={{"fcnet_hiddens": [{width}, {width}], "vf_share_layers": True}}
)
"""
# The name, the algorithm, whether it has Adam's moments, and whether the pickle is nested.
CASES = [
    ("Ray 2, PPO, weights and moments", "PPO", True, False),
    ("Ray 1, PPO, weights and moments", "PPO", True, True),
    ("Ray 2, PPO, weights only", "PPO", False, False),
    ("Ray 2, APPO (adds a target network), weights and moments", "APPO", True, False),
    ("Ray 2, APPO (adds a target network), weights only", "APPO", False, False),
]


def write_old(folder: Path, width: int, moments: bool, nested: bool) -> None:
    import numpy as np

    random = np.random.default_rng(0)
    layers = {
        "_logits": (2, width),
        "_hidden_layers.0": (width, 4),
        "_hidden_layers.1": (width, width),
        "_value_branch": (1, width),
    }
    shapes = {
        f"{layer}._model.0.{part}": shape if part == "weight" else shape[:1]
        for layer, shape in layers.items()
        for part in ("weight", "bias")
    }
    policy: dict = {"weights": {name: random.random(s, np.float32) for name, s in shapes.items()}}
    if moments:
        state = {
            index: {
                "step": 1,
                **{m: random.random(s, np.float32) for m in ("exp_avg", "exp_avg_sq")},
            }
            for index, s in enumerate(shapes.values())
        }
        group = {"betas": (0.9, 0.999), "amsgrad": False, "params": list(state)}
        policy["_optimizer_variables"] = [{"state": state, "param_groups": [group]}]
    if nested:
        worker = pickle.dumps({"state": {"default_policy": policy}, "filters": {}}, 5)
        files = {"checkpoint-1": {"worker": worker}}
    else:
        files = {
            "algorithm_state.pkl": {"worker": {"filters": {}}},
            "policies/default_policy/policy_state.pkl": policy,
        }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("wb") as file:
            pickle.dump(content, file, 5)


def peak_bytes(command: list[str], folder: Path) -> int:
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The conversion failed.")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=1.0)
    wanted = parser.parse_args().gigabytes * 1e9
    worst = 0.0
    for name, algorithm, moments, nested in CASES:
        width = math.isqrt(int(wanted / (12 if moments else 4)))
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            # In a process of its own: a child's peak starts at its parent's.
            writer = multiprocessing.Process(
                target=write_old, args=(folder / "old", width, moments, nested)
            )
            writer.start()
            writer.join()
            size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
            config = CONFIG.format(module=algorithm.lower(), algorithm=algorithm, width=width)
            (folder / "train.py").write_text(config)
            arguments = ["checkpoint", "old", "-o", "new", "--config", "train.py:config"]
            peak = peak_bytes([sys.executable, "-m", "rllib_migrate.cli", *arguments], folder)
        worst = max(worst, peak / size)
        print(f"{name}: {size / 1e9:.2f} GB on disk, peak {peak / 1e9:.2f} GB, {peak / size:.1f}x")
    sys.exit(worst >= 4)


if __name__ == "__main__":
    main()
