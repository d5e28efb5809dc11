"""Where the old stack's results are now.

A path is a tuple of keys. In the tables, `*` stands for any one key, which the new path takes
over, and whatever follows a matched path follows its replacement too.
"""

import enum
from dataclasses import dataclass, replace

from ...engine.findings import Stage

Path = tuple[str, ...]
ANY = "*"
EPISODES, EVALUATION, LEARNERS = "env_runners", "evaluation", "learners"
ALL_MODULES = "__all_modules__"
STEPS = "num_env_steps_sampled_lifetime"
TRAINED = (LEARNERS, ALL_MODULES, "num_real_steps_trained")
"""What the `CountTrainedSteps` block reports."""
AGENT_STEPS = "env_runners/num_agent_steps_sampled_lifetime"


class Read(enum.Enum):
    """What turns the new value into the old one."""

    PLAIN = enum.auto()
    INTEGER = enum.auto()
    SUM = enum.auto()
    MILLISECONDS = enum.auto()


@dataclass(frozen=True)
class Moved:
    path: Path
    read: Read = Read.PLAIN


@dataclass(frozen=True)
class Gone:
    advice: str


# Ray 2.2x moved these from the top level to `env_runners`, on the old stack too.
EPISODE_KEYS = (
    *("episode_reward_mean", "episode_reward_min", "episode_reward_max", "episode_len_mean"),
    *("policy_reward_mean", "policy_reward_min", "policy_reward_max", "episodes_this_iter"),
    *("custom_metrics", "hist_stats", "episode_media", "sampler_perf", "connector_metrics"),
    "num_faulty_episodes",
)
_OLD_STACK_TODAY = {
    "evaluation/evaluation": EVALUATION,  # `evaluate()` wrapped its result in this key.
    "sampler_results": EPISODES,
    "info/num_steps_sampled": "info/num_env_steps_sampled",
    "info/num_steps_trained": "info/num_env_steps_trained",
    **{key: f"{EPISODES}/{key}" for key in EPISODE_KEYS},
    # Until Ray 1.3, a policy's statistics had no dict of their own.
    **{
        f"info/learner/*/{name}": f"info/learner/*/learner_stats/{name}"
        for name in ("total_loss", "policy_loss", "vf_loss", "vf_explained_var", "entropy")
        + ("kl", "cur_lr", "cur_kl_coeff", "entropy_coeff")
    },
}

# Both stacks report the new names.
ON_BOTH_STACKS = {
    "env_runners/episode_reward_mean": "env_runners/episode_return_mean",
    "env_runners/episode_reward_min": "env_runners/episode_return_min",
    "env_runners/episode_reward_max": "env_runners/episode_return_max",
    "env_runners/episodes_this_iter": "env_runners/num_episodes",
}

_STATS = "info/learner/*/learner_stats"
MODEL_METRICS = "info/learner/*/model"
"""What a model's `metrics()` returns, which its converted class logs."""
BATCH_METRICS = "info/learner/*/custom_metrics"
"""What `on_learn_on_batch` puts into its `result`, which the `batch_hook` block logs."""
_FROM_CALLBACK = "Log it from a callback with `metrics_logger`, or drop it."
_TRAINED = (
    "The nearest is `learners/__all_modules__/num_env_steps_trained_lifetime`, which counts each "
    "epoch anew."
)
_COUNTERS: dict[str, tuple[str, Read] | Gone] = {
    "num_env_steps_sampled": (STEPS, Read.INTEGER),
    "num_agent_steps_sampled": (AGENT_STEPS, Read.SUM),
    "num_env_steps_trained": Gone(_TRAINED),
    "num_agent_steps_trained": Gone(_TRAINED),
}
NEW_STACK: dict[str, str | tuple[str, Read] | Gone] = {
    **ON_BOTH_STACKS,
    **{f"{above}{k}": new for k, new in _COUNTERS.items() for above in ("", "info/", "counters/")},
    "timesteps_total": (STEPS, Read.INTEGER),
    "agent_timesteps_total": (AGENT_STEPS, Read.SUM),
    "episodes_total": ("env_runners/num_episodes_lifetime", Read.INTEGER),
    "timesteps_this_iter": ("env_runners/num_env_steps_sampled", Read.INTEGER),
    "num_env_steps_sampled_this_iter": ("env_runners/num_env_steps_sampled", Read.INTEGER),
    "num_agent_steps_sampled_this_iter": ("env_runners/num_agent_steps_sampled", Read.SUM),
    "num_env_steps_trained_this_iter": Gone(_TRAINED),
    "num_steps_trained_this_iter": Gone(_TRAINED),
    "num_healthy_workers": "fault_tolerance/num_healthy_workers",
    "num_remote_worker_restarts": "fault_tolerance/num_remote_worker_restarts",
    "timers/sample_time_ms": ("timers/env_runner_sampling_timer", Read.MILLISECONDS),
    "timers/learn_time_ms": ("timers/learner_update_timer", Read.MILLISECONDS),
    "timers/synch_weights_time_ms": ("timers/synch_weights", Read.MILLISECONDS),
    "timers/training_iteration_time_ms": ("timers/training_iteration", Read.MILLISECONDS),
    **{
        f"timers/{name}": Gone("The new stack has other timers, in seconds, under `timers`.")
        for name in ("load_time_ms", "update_time_ms", "grad_time_ms", "learn_throughput")
        + ("sample_throughput", "load_throughput")
    },
    "env_runners/episode_media": Gone(_FROM_CALLBACK),
    "env_runners/sampler_perf": Gone("See the timers under `env_runners`."),
    "env_runners/connector_metrics": Gone("See the timers under `env_runners`."),
    "env_runners/num_faulty_episodes": Gone(_FROM_CALLBACK),
    "env_runners/episodes_timesteps_total": Gone(_FROM_CALLBACK),
    "info": "",
    "counters": "",
    "info/learner": LEARNERS,
    _STATS: "learners/*",
    MODEL_METRICS: "learners/*/model",
    BATCH_METRICS: "learners/*/custom_metrics",
    f"{_STATS}/cur_lr": "learners/*/default_optimizer_learning_rate",
    f"{_STATS}/kl": "learners/*/mean_kl_loss",
    f"{_STATS}/cur_kl_coeff": "learners/*/curr_kl_coeff",
    f"{_STATS}/entropy_coeff": "learners/*/curr_entropy_coeff",
    f"{_STATS}/grad_gnorm": "learners/*/gradients_default_optimizer_global_norm",
    f"{_STATS}/mean_q": "learners/*/qf_mean",
    f"{_STATS}/min_q": "learners/*/qf_min",
    f"{_STATS}/max_q": "learners/*/qf_max",
    **{
        f"{_STATS}/{name}": f"learners/*/{name}"
        for name in ("total_loss", "policy_loss", "vf_loss", "vf_explained_var", "entropy")
    },
    f"{_STATS}/actor_loss": "learners/*/policy_loss",
    f"{_STATS}/critic_loss": "learners/*/qf_loss",
    f"{_STATS}/alpha_loss": "learners/*/alpha_loss",
    f"{_STATS}/alpha_value": "learners/*/alpha_value",
}
# What no row covers below these paths has no successor.
_CLOSED = {
    _STATS: "Pick one of the values under `learners/<module id>`.",
    "info/learner/*": "Pick one of the values under `learners/<module id>`, or log it there.",
    "info": "The new stack has no `info`.",
    "counters": "The new stack has no `counters`.",
}
_LONGEST = 5

# Top-level keys without a successor. They are too common, or too seldom read, for `WORDS`.
DROPPED = {
    "experiment_id": "Use `trial_id`, or a name of your own.",
    "timesteps_since_restore": "Subtract the step count at the time of the restore.",
    "warmup_time": "Time the call that builds the algorithm.",
    "num_recreated_workers": "The nearest is `num_remote_worker_restarts`.",
    "num_in_flight_async_reqs": "The nearest is `actor_manager_num_outstanding_async_reqs`.",
    "off_policy_estimator": "The old stack has it under `evaluation`, if estimators are set.",
}
DROPPED_BY_NEW_STACK = {
    **{
        f"num_env_steps_{kind}_throughput_per_sec": "Divide the steps by `time_this_iter_s`."
        for kind in ("sampled", "trained")
    },
    "num_agent_steps_sampled_lifetime": f"Add up the values of `{AGENT_STEPS}`.",
    "actor_manager_num_outstanding_async_reqs": "It is now under `env_runner_group`.",
}

# Keys that the new stack leaves out until it has a value, and what the old stack gave meanwhile.
NAN = "nan"
LATE = {
    **{f"episode_{name}": NAN for name in ("return_mean", "return_min", "return_max", "len_mean")},
    **{f"policy_reward_{name}": "{}" for name in ("mean", "min", "max")},
    "custom_metrics": "{}",
    "num_episodes": "0",
    "num_episodes_lifetime": "0",
    LEARNERS: "{}",
}

# The names of Ray's constants for keys.
CONSTANTS = {
    "ENV_RUNNER_RESULTS": EPISODES,
    "EVALUATION_RESULTS": EVALUATION,
    "LEARNER_INFO": "learner",
    "LEARNER_STATS_KEY": "learner_stats",
    "EPISODE_REWARD_MEAN": "episode_reward_mean",
    "EPISODE_LEN_MEAN": "episode_len_mean",
    "TIMESTEPS_TOTAL": "timesteps_total",
    "EPISODES_TOTAL": "episodes_total",
    "EPISODES_THIS_ITER": "episodes_this_iter",
    "NUM_ENV_STEPS_SAMPLED": "num_env_steps_sampled",
    "NUM_ENV_STEPS_TRAINED": "num_env_steps_trained",
    "NUM_AGENT_STEPS_SAMPLED": "num_agent_steps_sampled",
    "NUM_AGENT_STEPS_TRAINED": "num_agent_steps_trained",
}
# Code that reads an old key spells one of these rare words.
WORDS = (
    *EPISODE_KEYS,
    *("episode_return_mean", "episode_return_min", "episode_return_max"),
    *("sampler_results", "learner_stats", "learner", "num_steps_sampled", "num_steps_trained"),
    *("num_target_updates", "last_target_update_ts"),
    *(key for key in NEW_STACK if "/" not in key and "_" in key),
    *(key.rpartition("/")[2] for key in NEW_STACK if key.startswith("timers/")),
)


def _match(table: dict, path: Path) -> tuple[str, Path] | None:
    """The longest row that starts the path, and the keys that its `*` stands for."""
    for length in range(min(len(path), _LONGEST), 0, -1):
        head = path[:length]
        if (row := "/".join(head)) in table and ANY not in head:
            return row, ()
        if length > 2 and (row := "/".join((*head[:2], ANY, *head[3:]))) in table:
            return row, head[2:3]
    return None


def _moved(row: str, target: str, held: Path, path: Path) -> Path:
    keys = (held[0] if key == ANY else key for key in target.split("/") if key)
    return (*keys, *path[row.count("/") + 1 :])


def _renamed(table: dict[str, str], path: Path) -> Path:
    found = _match(table, path)
    return _moved(found[0], table[found[0]], found[1], path) if found else path


def _on_old_stack_today(path: Path) -> Path:
    if path[:2] == (EVALUATION, EVALUATION):
        path = path[1:]
    prefix = path[:1] if path[:1] == (EVALUATION,) else ()
    rest = _renamed(_OLD_STACK_TODAY, path[len(prefix) :])
    # A key that has to move anyway gets the name that suits both stacks.
    return path if (*prefix, *rest) == path else (*prefix, *_renamed(ON_BOTH_STACKS, rest))


def _on_new_stack(path: Path) -> Moved | Gone:
    if path[:1] == (EVALUATION,) and len(path) > 1:
        found = _on_new_stack(path[1:])
        return replace(found, path=(path[0], *found.path)) if isinstance(found, Moved) else found
    found = _match(NEW_STACK, path)
    closed = _match(_CLOSED, path[:-1])
    if closed and path[-1:] != (ANY,) and (not found or len(found[0]) <= len(closed[0])):
        return Gone(_CLOSED[closed[0]])
    if not found:
        return Moved(path)
    target = NEW_STACK[found[0]]
    if isinstance(target, Gone):
        return target
    text, read = target if isinstance(target, tuple) else (target, Read.PLAIN)
    return Moved(_moved(found[0], text, found[1], path), read)


def translate(path: Path, stage: Stage) -> Moved | Gone:
    """Keys that stay are the very objects that `path` holds."""
    return Moved(_on_old_stack_today(path)) if stage is Stage.ONE else _on_new_stack(path)


def suits_both_stacks(path: Path) -> bool:
    rest = path[1:] if path[:1] == (EVALUATION,) else path
    if rest[:2] == (EPISODES, "custom_metrics"):
        return True
    return "/".join(rest) in (*ON_BOTH_STACKS.values(), STEPS, "env_runners/episode_len_mean")


def is_telling(path: Path) -> bool:
    """Whether nothing but an RLlib result is read with these keys."""
    rest = path[1:] if path[:1] == (EVALUATION,) else path
    first, second = (*rest, "", "")[:2]
    if first in (EPISODES, "sampler_results") or rest is not path:
        return second in EPISODE_KEYS or first in EPISODE_KEYS
    if first == "custom_metrics":
        return second.endswith(("_mean", "_min", "_max"))
    if first in ("info", "counters"):
        return second == "learner" or second in _COUNTERS
    return first in ("hist_stats", "policy_reward_mean") and bool(second)
