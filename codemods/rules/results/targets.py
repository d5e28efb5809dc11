"""The new path of a result in the light of the runs' settings."""

from ...configs.run import DEFAULT_POLICY, SHARED_POLICY
from ...engine.findings import Stage
from .owners import Owners
from .paths import (
    AGENT_STEPS,
    EPISODES,
    EVALUATION,
    LEARNERS,
    STEPS,
    TRAINED,
    Gone,
    Moved,
    Path,
    Read,
)
from .paths import translate as translate_by_table

_ONLY_FOR = {
    "policy_loss": ("PPO", "SAC"),
    "vf_loss": ("PPO", "APPO"),
    "vf_explained_var": ("PPO",),
    "mean_kl_loss": ("PPO", "APPO"),
    "curr_kl_coeff": ("PPO", "APPO"),
}
_DEFAULT_RETURNS = f"policy_{DEFAULT_POLICY}_reward"
_TRAINED: dict[Path, str] = {
    (f"num_{kind}_steps_trained{span}",): f"num_{kind}_steps_sampled{span}"
    for kind in ("env", "agent")
    for span in ("", "_this_iter")
}


def target_of(path: Path, stage: Stage, owners: Owners) -> Moved | Gone:
    if stage is Stage.TWO and owners.algorithms == {"PPO"} and path[-1:] in _TRAINED:
        # PPO trained on each sampled step once, by the old stack's way of counting.
        path = (*path[:-1], _TRAINED[path[-1:]])
    if stage is Stage.TWO and path[-1:] == ("num_env_steps_trained",) and _trains_once(owners):
        if path[:-1] in ((), ("info",), ("counters",)):
            return Moved(TRAINED, Read.INTEGER)
    target = translate_by_table(path, stage)
    if isinstance(target, Gone) or stage is Stage.ONE:
        return target
    old_id = [key for key in target.path if key in (DEFAULT_POLICY, _DEFAULT_RETURNS)]
    if old_id and owners.default_id != DEFAULT_POLICY:
        if (new_id := owners.default_id) is None:
            return Gone(f"In the runs with several agents, its id is now `{SHARED_POLICY}`.")
        keys = (k.replace(DEFAULT_POLICY, new_id) if k in old_id else k for k in target.path)
        target = Moved(tuple(keys), target.read)
    if path == ("timesteps_total",) and owners.may_set("count_steps_by", "env_steps"):
        target = Moved(tuple(AGENT_STEPS.split("/")), Read.SUM)
    if target.read is Read.SUM and owners.multi_agent is False:
        key = target.path[-1].replace("agent", "env")
        return Moved((STEPS,) if key == STEPS else (*target.path[:-1], key), Read.INTEGER)
    if target.path[:1] == (LEARNERS,) and len(target.path) == 3 and path != target.path:
        name = target.path[2]
        if owners.algorithms - set(_ONLY_FOR.get(name, owners.algorithms)) & {"IMPALA", "APPO"}:
            if not (name == "policy_loss" and owners.algorithms == {"APPO"}):
                return Gone("IMPALA and APPO report other statistics under `learners`.")
        clips = owners.may_set("grad_clip", None) or not owners.algorithms <= {"PPO"}
        if name.startswith("gradients_") and not clips:
            return Gone('The new stack reports it only with `grad_clip`; `float("inf")` will do.')
    rest = path[1:] if path[:1] == (EVALUATION,) else path
    if rest[:2] == (EPISODES, "custom_metrics") and len(rest) > 2:
        if owners.may_set("keep_per_episode_custom_metrics", False):
            return Gone('Log such values with `reduce="item_series"`, and read that list.')
    return target


def _trains_once(owners: Owners) -> bool:
    """Whether old IMPALA or APPO counted each step as it reached the learner, and only then."""
    repeats = {"num_epochs": 1, "replay_proportion": 0, "minibatch_buffer_size": 1}
    asynchronous = bool(owners.algorithms) and owners.algorithms <= {"IMPALA", "APPO"}
    return asynchronous and not any(owners.may_set(*pair) for pair in repeats.items())


def needs_returns_logged(path: Path) -> bool:
    """Whether the value comes from the `log_returns` block."""
    rest = path[1:] if path[:1] == (EVALUATION,) else path
    if rest[:1] != (EPISODES,) or len(rest) < 2:
        return False
    if rest[1] == "hist_stats":
        return len(rest) == 2 or rest[2].startswith(("episode_", "policy_", "*", "{"))
    return rest[1].startswith("policy_reward_")


def shown(path: Path) -> str:
    """A path for a message, without the user's own keys."""
    keys = list(path)
    for index, key in enumerate(path[:-1]):
        if key in ("learner", LEARNERS) or key.startswith("policy_reward_"):
            keys[index + 1] = "<id>"
        elif key in ("custom_metrics", "hist_stats", "episode_media"):
            return "`" + "/".join([*keys[: index + 1], "<name>"]) + "`"
    return "`" + "/".join(keys) + "`"
