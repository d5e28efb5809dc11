"""Whether a config was written for the old stack. Only then are the old defaults its own."""

import re
from collections import Counter
from functools import cache

from ..index.project import Project, remembered
from .key_tables import GONE
from .keys import RENAMED
from .runs import Run

_OLD_KEYS = (
    *("model", "lr_schedule", "entropy_coeff_schedule", "exploration_config", "multiagent"),
    *("hiddens", "optimization", "q_model_config", "policy_model_config", "preprocessor_pref"),
)
_OFTEN_LEFT = ("num_gpus", "observation_filter", "clip_rewards", "_disable_preprocessor_api")
"""These also linger in configs that were written for the new stack."""
_RAY_ONE_KEYS = ("buffer_size", "prioritized_replay", "learning_starts", "timesteps_per_iteration")


@cache
def _dated_words() -> re.Pattern[str]:
    words = {*RENAMED, *GONE, *_RAY_ONE_KEYS, "rollouts", "horizon", "rllib.agents"}
    return re.compile(rf"\b(?:{'|'.join(sorted(words))}|\w*DEFAULT_CONFIG|[A-Z]\w+Trainer)\b")


def is_old(run: Run) -> bool:
    """For stage two. What stage one has already renamed counts as well."""
    if run.is_old is None:
        run.is_old = not run.on_new_stack and bool(
            run.pinned
            or run.find(*_OLD_KEYS)
            or (run.find(*_OFTEN_LEFT) and not run.find("num_learners", "num_gpus_per_learner"))
            or run.model.entries
            or run.policies.config.find("model")
            or any(policy.policy_class for policy in run.policies.specs)
            # Without a base there is no place for a pin, so a later run could not agree.
            or (run.settings.bases and any(_was_dated(run.project, m.path) for m in run.modules))
        )
    return run.is_old


@remembered
def _was_dated(project: Project, path: str) -> bool:
    files, words = project.files, _dated_words()
    if path not in files.changed:
        return False
    old, new = (Counter(text.splitlines()) for text in (files.original(path), files.text(path)))
    gone, come = ("\n".join(lines.elements()) for lines in (old - new, new - old))
    return len(words.findall(gone)) > len(words.findall(come))


def is_for_ray_one(run: Run) -> bool:
    """For stage one."""
    nodes = [*run.settings.bases, *(getattr(one.call, "func", one.call) for one in run.launches)]
    names = (run.project.names.qualified(node) or "" for node in nodes)
    return any(name.startswith("ray.rllib.agents.") for name in names) or any(
        entry.key in _RAY_ONE_KEYS for entry in run.settings.entries
    )
