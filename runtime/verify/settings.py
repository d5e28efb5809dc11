"""The settings that each stack really trains with, under common names.

Values never reach the report: configs hold secrets.
"""

import os
import re
from typing import Any

from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.algorithms.callbacks import DefaultCallbacks

from .job import SCRATCH_PREFIX

# Read under the same name by both stacks.
_OF_EVERY_RUN = (
    "num_env_runners num_envs_per_env_runner batch_mode count_steps_by seed explore "
    "normalize_actions clip_actions env_config min_sample_timesteps_per_iteration "
    "evaluation_interval evaluation_duration evaluation_duration_unit evaluation_num_env_runners"
)
_REPLAY = (
    "n_step tau target_network_update_freq training_intensity "
    "num_steps_sampled_before_learning_starts"
)
_OF_THE_RUN = {"PPO": "num_epochs minibatch_size", "DQN": _REPLAY, "SAC": _REPLAY}
_VTRACE = "vtrace vtrace_clip_rho_threshold vtrace_clip_pg_rho_threshold vf_loss_coeff"
_KL = "clip_param use_kl_loss kl_coeff kl_target"
_OF_A_POLICY = {
    "PPO": f"{_KL} use_critic vf_loss_coeff vf_clip_param",
    "APPO": f"{_KL} {_VTRACE} tau",
    "IMPALA": _VTRACE,
    "DQN": "double_q dueling num_atoms v_min v_max td_error_loss_fn",
    "SAC": "twin_q initial_alpha target_entropy",
    "MARWIL": "beta vf_coeff bc_logstd_coeff",
    "BC": "",
}
_SAC_RATES = {"actor_lr": "actor", "critic_lr": "critic", "alpha_lr": "entropy"}


def of_run(config: Any, algorithm: str) -> dict[str, Any]:
    new = config.enable_rl_module_and_learner
    found = _read(config, f"{_OF_EVERY_RUN} {_OF_THE_RUN.get(algorithm, '')}")
    found["algorithm"] = algorithm
    found["train_batch_size"] = config.total_train_batch_size if new else config.train_batch_size
    if new and found.get("minibatch_size"):
        found["minibatch_size"] *= config.num_learners or 1  # It now counts per learner.
    found["num_gpus"] = (
        config.num_gpus_per_learner * (config.num_learners or 1) if new else config.num_gpus
    )
    if algorithm == "IMPALA" and not new and config.num_gpus == 1:
        del found["num_gpus"]  # Its old default, which nobody need have chosen.
    if config.batch_mode == "truncate_episodes" and algorithm in ("PPO", "APPO", "IMPALA"):
        found["rollout_fragment_length"] = config.get_rollout_fragment_length(1)
    if config.evaluation_interval:
        evaluation = config.get_evaluation_config_object()
        found |= {
            f"evaluation_config.{name}": value
            for name, value in _read(evaluation, "explore env_config").items()
        }
    if buffer := getattr(config, "replay_buffer_config", None):
        found |= _buffer(buffer)
    if algorithm == "DQN":
        found["epsilon"] = config.get("epsilon") if new else _old_epsilon(config)
    return _plain(found)


def of_policy(config: AlgorithmConfig, run: AlgorithmConfig, algorithm: str) -> dict[str, Any]:
    """`config` is `run` with the policy's own overrides."""
    new = run.enable_rl_module_and_learner
    found = _read(config, f"gamma grad_clip {_OF_A_POLICY[algorithm]}")
    if algorithm == "PPO":
        # The new stack estimates advantages once for all policies, and always with GAE.
        by_module = any(kind.__name__ == "OwnDiscountsLearner" for kind in _learner_classes(run))
        found |= _read(run if new and not by_module else config, "gamma lambda_")
        found["use_gae"] = new or config.get("use_gae")
    if config.grad_clip is not None:
        found["grad_clip_by"] = config.grad_clip_by if new else "global_norm"
    if algorithm == "SAC":
        for name, part in _SAC_RATES.items():
            found[name] = config[name] if new else config["optimization"][f"{part}_learning_rate"]
        return _plain(found)
    for name in ("lr", "entropy_coeff"):
        if hasattr(config, name):
            schedule = None if new else getattr(config, f"{name}_schedule", None)
            found[name] = _schedule(schedule or config[name])
    return _plain(found)


def _learner_classes(run: AlgorithmConfig) -> tuple[type, ...]:
    return run.learner_class.__mro__ if run.enable_rl_module_and_learner else ()


def of_optimizers(optimizers: list[Any]) -> dict[str, Any]:
    """Nothing for an untrained policy, or for SAC, whose optimizers no setting could change."""
    if len(optimizers) != 1:
        return {}
    options = map(optimizers[0].defaults.get, ("eps", "betas", "weight_decay"))
    return {"optimizer": _plain([type(optimizers[0]), *options])}


def not_comparable(old: Any) -> list[str]:
    """Old options in use that have no counterpart to look for."""
    kind = old.exploration_config.get("type", "StochasticSampling")
    usual = getattr(kind, "__name__", kind) in ("StochasticSampling", "EpsilonGreedy")
    return [] if usual else ["exploration_config"]


def ignored_by_new_stack(old: AlgorithmConfig) -> dict[str, bool]:
    """Old options that now need a connector or a callback, and whether each is in use."""
    return {
        "observation_filter": old.observation_filter != "NoFilter",
        "callbacks": old.callbacks_class not in (DefaultCallbacks, None),
    }


def replacements_in(new: AlgorithmConfig, connectors: list[Any]) -> dict[str, bool]:
    filters = [c for c in connectors if any("Filter" in k.__name__ for k in type(c).__mro__)]
    hooks = [value for name, value in vars(new).items() if name.startswith("callbacks_on_")]
    return {
        # The old filter never clipped; the new one does by default, too rarely for a rollout.
        "observation_filter": bool(filters)
        and all(getattr(f, "clip_by_value", None) in (None, float("inf")) for f in filters),
        "callbacks": new.callbacks_class is not DefaultCallbacks or any(hooks),
    }


def differing(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    found = []
    for name in (name for name in old if name in new and old[name] != new[name]):
        before, now = old[name], new[name]
        if isinstance(before, dict) and isinstance(now, dict):
            keys = [key for key in before | now if before.get(key, ...) != now.get(key, ...)]
            found += [f"{name}.{key}" for key in keys]
        else:
            found.append(name)
    return found


def _read(config: Any, names: str) -> dict[str, Any]:
    return {name: getattr(config, name) for name in names.split() if hasattr(config, name)}


def _schedule(value: Any) -> Any:
    """A schedule without points that change nothing."""
    if not isinstance(value, list | tuple):
        return value
    points = [list(point) for point in value]
    if points[0][0] > 0:
        points.insert(0, [0, points[0][1]])
    while len(points) > 1 and points[-1][1] == points[-2][1]:
        points.pop()
    return points if len(points) > 1 else points[0][1]


def _old_epsilon(config: Any) -> Any:
    options = config.exploration_config
    kind = options.get("type")
    if getattr(kind, "__name__", kind) != "EpsilonGreedy":
        return str(kind)
    start, end = options.get("initial_epsilon", 1.0), options.get("final_epsilon", 0.05)
    warmup = options.get("warmup_timesteps", 0)
    points = [[0, start], *([[warmup, start]] if warmup else [])]
    return [*points, [warmup + options.get("epsilon_timesteps", 100_000), end]]


def _buffer(options: dict) -> dict[str, Any]:
    prioritized = "Prioritized" in str(options.get("type"))
    found = {"capacity": options.get("capacity"), "type": prioritized}
    for key, default in (("alpha", 0.6), ("beta", 0.4)):
        if prioritized:
            old_name = None if "Episode" in str(options["type"]) else f"prioritized_replay_{key}"
            found[key] = options.get(old_name or key, default)
    return {f"replay_buffer_config.{key}": value for key, value in found.items()}


def _plain(value: Any) -> Any:
    """Comparable between processes. Objects count by their type, functions by their name."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and value != value:
        return "nan"
    if isinstance(value, str | os.PathLike):  # Paths into the two copies of the project are alike.
        return re.sub(rf"{SCRATCH_PREFIX}\w+[/\\](old|new)", "", str(value))
    if isinstance(value, bool | int | float | None):
        return value
    if type(value).__module__ == "numpy":
        return _plain(value.tolist())
    return getattr(value, "__name__", type(value).__name__)
