"""Shrinks a config to one process without a GPU, and to nothing that it would write."""

import contextlib
from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy as np
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.algorithms.callbacks import DefaultCallbacks
from ray.rllib.evaluation.collectors.agent_collector import AgentCollector
from ray.rllib.utils.from_config import from_config
from ray.rllib.utils.replay_buffers import ReplayBuffer
from torch import nn

_OLD_BUFFERS = {True: "MultiAgentPrioritizedReplayBuffer", False: "MultiAgentReplayBuffer"}


def in_this_process(config: AlgorithmConfig, *, callbacks: bool) -> AlgorithmConfig:
    config = config.copy(copy_frozen=False)
    if config.enable_rl_module_and_learner:
        config.train_batch_size_per_learner = config.total_train_batch_size
        if config.minibatch_size:
            config.minibatch_size *= config.num_learners or 1
    else:
        _use_old_buffer(config)
    config.num_env_runners = config.num_learners = config.evaluation_num_env_runners = 0
    config.num_gpus = config.num_gpus_per_learner = config.num_gpus_per_env_runner = 0
    config.num_aggregator_actors_per_learner = 0
    config.gym_env_vectorize_mode = AlgorithmConfig().gym_env_vectorize_mode
    config.remote_worker_envs = config.render_env = config.compress_observations = False
    config.evaluation_interval = config.output = None
    config.evaluation_parallel_to_training = False
    config.restart_failed_sub_environments = False  # That would hide a crash.
    config.torch_compile_learner = config.torch_compile_worker = False
    if not callbacks:
        config.callbacks_class = DefaultCallbacks
        for name in vars(config):
            if name.startswith("callbacks_on_"):
                setattr(config, name, None)
    return config


def for_rollout(config: AlgorithmConfig, steps: int, *, callbacks: bool) -> AlgorithmConfig:
    """Greedy, in two fragments of `steps` in all: history has to survive the cut between them."""
    config = in_this_process(config, callbacks=callbacks)
    config.num_envs_per_env_runner = 1
    config.batch_mode, config.count_steps_by = "truncate_episodes", "env_steps"
    config.rollout_fragment_length = steps // 2
    config.explore, config.seed, config.input_ = False, None, "sampler"
    config.episodes_to_numpy = True
    return config


def validate(config: AlgorithmConfig) -> None:
    """As building the algorithm would. On the old stack this also fills in the model dict."""
    if not config.enable_rl_module_and_learner:
        _use_old_buffer(config)
    config.validate()


def _use_old_buffer(config: AlgorithmConfig) -> None:
    """Today's default buffer is the new stack's, even in a config for the old one."""
    buffer = getattr(config, "replay_buffer_config", None) or {}
    kind = str(buffer.get("type"))
    if "Episode" in kind:
        buffer["type"] = _OLD_BUFFERS["Prioritized" in kind]
        for key in ("alpha", "beta"):
            if key in buffer:
                buffer.setdefault(f"prioritized_replay_{key}", buffer.pop(key))


def has_memory(views: dict[str, Any]) -> bool:
    return any(name.startswith("state_in_") and view.shift_from for name, view in views.items())


def late_columns(views: dict[str, Any]) -> list[str]:
    """Beside an attention memory, the old sampler reads these one step too far back."""
    wanted = (name for name in ("actions", "rewards") if f"prev_{name}" in views)
    read = [name for name in wanted if views[f"prev_{name}"].used_for_compute_actions]
    return read if has_memory(views) else []


@contextlib.contextmanager
def old_stack_repaired() -> Iterator[None]:
    """Works around what no longer runs in today's old stack."""
    make_rnn: Any = nn.RNNBase.__init__

    def make_rnn_with_int(self: Any, mode: str, *args: Any, **kwargs: Any) -> None:
        # `lstm_use_prev_action` passes a NumPy integer as the size, which torch now refuses.
        sizes: list[Any] = [int(arg) if isinstance(arg, np.integer) else arg for arg in args]
        make_rnn(self, mode, *sizes, **kwargs)

    def make_buffer(_: Algorithm, config: Any) -> Any:
        # Ray's own method fails on every old-stack buffer.
        options = config.get("replay_buffer_config")
        return from_config(ReplayBuffer, options) if options else None

    start_episode = AgentCollector.add_init_obs

    def start_in_step(self: Any, *args: Any, **kwargs: Any) -> None:
        start_episode(self, *args, **kwargs)
        for column in () if self.training else late_columns(self.view_requirements):
            self._prepare_for_data_cols_with_dummy_values(column)

    with (
        mock.patch.object(AgentCollector, "add_init_obs", start_in_step),
        mock.patch.object(nn.RNNBase, "__init__", make_rnn_with_int),
        mock.patch.object(Algorithm, "_create_local_replay_buffer_if_necessary", make_buffer),
    ):
        yield


@contextlib.contextmanager
def hint(text: str) -> Iterator[None]:
    """Adds advice to an error, like `add_note` from Python 3.11."""
    try:
        yield
    except Exception as error:
        vars(error).setdefault("verify_hints", [text])
        raise
