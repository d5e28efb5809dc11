"""Write the layout that `Algorithm.save_to_path` writes."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import ray
from ray.cloudpickle import cloudpickle
from ray.rllib.core import ALL_MODULES, DEFAULT_AGENT_ID, DEFAULT_MODULE_ID
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.utils import checkpoints, force_list
from ray.rllib.utils.metrics.metrics_logger import MetricsLogger

from .new_side import NewSide

# Of what this tool adds to Ray's layout: see docs/checkpoint.md.
FORMAT_VERSION = 1

_SAMPLED = "env steps sampled"
_METRIC_KEYS = [
    (_SAMPLED, ("env_runners", "num_env_steps_sampled_lifetime")),
    ("episodes", ("env_runners", "num_episodes_lifetime")),
    ("env steps trained", ("learners", ALL_MODULES, "num_env_steps_trained_lifetime")),
]
_SINGLE_AGENT_METRIC_KEYS = [
    (_SAMPLED, ("env_runners", "num_agent_steps_sampled_lifetime", DEFAULT_AGENT_ID)),
    (_SAMPLED, ("env_runners", "num_module_steps_sampled_lifetime", DEFAULT_MODULE_ID)),
]


def write_checkpoint(folder: Path, config: Any, side: NewSide, counters: Mapping[str, int]) -> None:
    side.learner_group.save_to_path(
        folder / "learner_group", state={"learner": _learner_state(side.learner)}
    )

    def runner_state() -> dict[str, Any]:  # Saving takes a state apart.
        state = side.runner.get_state(not_components="rl_module")
        return {**state, "num_env_steps_sampled_lifetime": counters.get(_SAMPLED, 0)}

    state = runner_state()
    # An Algorithm without a local runner reads its connectors from the top folder.
    for name, connector in side.runner.get_checkpointable_components():
        if name in state:
            connector.save_to_path(folder / name, state=state[name])
    side.runner.config = config
    for name in ("env_runner", "eval_env_runner"):
        side.runner.save_to_path(folder / name, state=runner_state())

    algorithm = config.algo_class
    arguments = ((_stored_config(config).get_state(),), {})
    state = {
        "metrics_logger": _metrics(counters, config.is_multi_agent).get_state(),
        "training_iteration": counters.get("iterations", 0),
    }
    pickles = {
        algorithm.CLASS_AND_CTOR_ARGS_FILE_NAME: {
            "class": algorithm,
            "ctor_args_and_kwargs": arguments,
        },
        f"{algorithm.STATE_FILE_NAME}.pkl": state,
    }
    for name, content in pickles.items():
        (folder / name).write_bytes(cloudpickle.dumps(content))
    metadata = {
        "class_and_ctor_args_file": algorithm.CLASS_AND_CTOR_ARGS_FILE_NAME,
        "state_file": algorithm.STATE_FILE_NAME,
        "ray_version": ray.__version__,
        "ray_commit": ray.__commit__,
        "checkpoint_version": str(checkpoints.CHECKPOINT_VERSION_LEARNER_AND_ENV_RUNNER),
        "rllib_migrate_format": FORMAT_VERSION,
    }
    (folder / algorithm.METADATA_FILE_NAME).write_text(json.dumps(metadata), encoding="utf-8")


def _learner_state(learner: Any) -> dict[str, Any]:
    """As `learner.get_state()`, which would copy every weight, but on the modules' own memory."""
    modules = {}
    for module_id, module in learner.module.items():
        if type(module).get_state is TorchRLModule.get_state:
            modules[module_id] = {name: t.numpy() for name, t in module.state_dict().items()}
        else:
            modules[module_id] = module.get_state()
    state = learner.get_state(not_components="rl_module")
    for optimizer in state["optimizer"].values():
        for group in optimizer["state"]["param_groups"]:
            # Ray 2.49 loads a list of numbers as tensors, and so loses the moments that they index.
            group["params"] = np.array(group["params"], dtype=object)
    return {**state, "rl_module": modules}


def _stored_config(config: Any) -> Any:
    callbacks = [*force_list(config.callbacks_on_algorithm_init), _wait_for_env_runners()]
    return config.copy(copy_frozen=False).callbacks(on_algorithm_init=callbacks)


def _wait_for_env_runners() -> Callable[..., None]:
    """A callback without which remote runners keep random weights after `from_checkpoint`.

    Ray drops a weight update while the previous one is in flight, and a new Algorithm has just
    sent its random weights. Being nested, the function is pickled by value: loading the
    checkpoint does not import this tool.
    """

    def wait_for_env_runners(*, algorithm: Any, **kwargs: Any) -> None:
        for group in (algorithm.env_runner_group, algorithm.eval_env_runner_group):
            if group is not None:
                group.foreach_env_runner(lambda runner: None)

    return wait_for_env_runners


def _metrics(counters: Mapping[str, int], several_agents: bool) -> MetricsLogger:
    # Logged as a runner would and then aggregated: Ray refuses to add to a directly logged key.
    leaf, root = MetricsLogger(), MetricsLogger(root=True)
    lifetime = "lifetime_sum"
    if not hasattr(leaf, "stats_cls_lookup"):  # Earlier metrics, whose restore also reads this key.
        lifetime = "sum"
        key = ("env_runners", "num_env_steps_sampled")
        leaf.log_value(key, 0, reduce="sum", clear_on_reduce=True)
    for name, key in _METRIC_KEYS + ([] if several_agents else _SINGLE_AGENT_METRIC_KEYS):
        if name in counters:
            with_throughput = key[-1].startswith("num_env_steps")
            leaf.log_value(key, counters[name], reduce=lifetime, with_throughput=with_throughput)
    root.aggregate([leaf.reduce()])
    return root
