"""Times generated modules beside direct ports and beside Ray's ModelV2ToRLModule wrapper.

Run `python benchmarks/modules.py`; it prints a Markdown table and does not start Ray.
"""

import argparse
import itertools
import logging
import statistics
import sys
import time
import types
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import tree
from gymnasium.spaces import Box, Dict, Discrete
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import Columns
from ray.rllib.examples.rl_modules.classes.modelv2_to_rlm import ModelV2ToRLModule
from ray.rllib.utils.spaces.space_utils import get_dummy_batch_for_space
from rllib_migrate.codemods.engine.plan import Plan
from rllib_migrate.codemods.index.project import Options

FIXTURES = Path(__file__).parents[1] / "fixtures" / "modules"
VECTOR, ACTIONS = Box(-1, 1, (32,)), Discrete(8)
SPACES = {
    "MLP": VECTOR,
    "Mask": Dict({"board": VECTOR, "legal": Box(0, 1, (8,))}),
    "LSTM": VECTOR,
    "Conv": Box(0, 255, (42, 42, 3), np.uint8),
}
SEQUENCE_LENGTH = 16


def load(name: str, source: str) -> types.ModuleType:
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(source, f"{name}.py", "exec"), vars(module))
    return module


def build(name: str, old: Any, direct: Any, generated: Any) -> list[Any]:
    """The generated module, the direct port and the wrapper, with the same weights."""
    spaces = {"observation_space": SPACES[name], "action_space": ACTIONS}
    config = PPOConfig().api_stack(
        enable_rl_module_and_learner=False, enable_env_runner_and_connector_v2=False
    )
    config.training(model={"custom_model": getattr(old, name), "vf_share_layers": True})
    wrapper = ModelV2ToRLModule(**spaces, model_config={"old_api_stack_algo_config": config})
    options = {"vf_share_layers": True}
    modules = [getattr(file, name)(**spaces, model_config=options) for file in (generated, direct)]
    for module in modules:
        module.load_state_dict(wrapper._model_v2.state_dict())
    return [*modules, wrapper]


def make_batch(module: Any, rows: int, training: bool) -> dict[str, Any]:
    lead = (rows,)
    if module.is_stateful():
        steps = min(rows, SEQUENCE_LENGTH) if training else 1
        lead = (rows // steps, steps)
    module.observation_space.seed(0)
    obs = get_dummy_batch_for_space(module.observation_space, rows, fill_value="random")
    batch = {Columns.OBS: tree.map_structure(lambda x: torch.tensor(x).unflatten(0, lead), obs)}
    if training:
        batch[Columns.ACTIONS] = torch.zeros(lead, dtype=torch.long)
    if module.is_stateful():
        state = module.get_initial_state()
        batch[Columns.STATE_IN] = tree.map_structure(lambda x: x.repeat(lead[0], 1), state)
        if training:
            batch[Columns.SEQ_LENS] = torch.full(lead[:1], lead[1])
    return batch


def infer(module: Any, batch: dict[str, Any]) -> torch.Tensor:
    return module.forward_inference(batch)[Columns.ACTION_DIST_INPUTS]


def train(module: Any, batch: dict[str, Any]) -> torch.Tensor:
    """The module's part of a PPO step: logits, values and gradients."""
    module.zero_grad()
    output = module.forward_train(batch)
    values = module.compute_values(batch, embeddings=output.get(Columns.EMBEDDINGS))
    loss = output[Columns.ACTION_DIST_INPUTS].square().mean() + values.square().mean()
    loss.backward()
    return loss


def seconds(job: Callable[[], Any], calls: int) -> float:
    start = time.process_time()
    for _ in range(calls):
        job()
    return (time.process_time() - start) / calls


def measure(jobs: list[Callable[[], Any]], rounds: int) -> list[list[float]]:
    """Each round times every job for about 10 ms, starting with another one."""
    for job in jobs[1:]:
        torch.testing.assert_close(job(), jobs[0]())
    calls = max(1, round(0.01 / seconds(jobs[0], 3)))
    times: list[list[float]] = [[] for _ in jobs]
    for first in range(rounds):
        for index in np.roll(range(len(jobs)), first):
            times[index].append(seconds(jobs[index], calls))
    return times


def ratio(above: list[float], below: list[float]) -> str:
    low, middle, high = np.percentile(np.divide(above, below), [25, 50, 75])
    return f"{middle:.2f} ({low:.2f}-{high:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=45)
    rounds = parser.parse_args().rounds
    torch.set_num_threads(1)
    logging.disable(logging.WARNING)
    source = (FIXTURES / "old.py").read_text(encoding="utf-8")
    files = Plan({"generated.py": source}, Options()).render()
    load("rl_blocks", files["rl_blocks.py"])
    old, generated = load("old", source), load("generated", files["generated.py"])
    direct = load("direct", (FIXTURES / "direct.py").read_text(encoding="utf-8"))

    print(f"CPU time on one thread: median (quartiles) of {rounds} interleaved rounds.\n")
    print("| Model | Step | Rows | Generated, µs | Generated / direct | Wrapper / generated |")
    print("|---|---|--:|--:|--:|--:|")
    for name in SPACES:
        modules = build(name, old, direct, generated)
        for step, rows in itertools.product((infer, train), (1, 256)):
            jobs = [partial(step, m, make_batch(m, rows, step is train)) for m in modules]
            ours, port, wrapper = measure(jobs, rounds)
            cells = name, step.__name__, rows, round(statistics.median(ours) * 1e6)
            print("|", " | ".join(map(str, [*cells, ratio(ours, port), ratio(wrapper, ours)])), "|")


if __name__ == "__main__":
    main()
