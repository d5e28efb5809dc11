"""Whether a config was written for the old stack. Only then are the old defaults its own."""

import ast
import re
from collections import Counter
from functools import cache

from ..index.project import Project, fact, remembered
from ..index.syntax import last_name, parent
from .algorithms import algorithm_of_package
from .key_tables import GONE
from .keys import RENAMED
from .ray_pins import is_pinned_before
from .runs import Run, runs

_OLD_KEYS = (
    *("model", "lr_schedule", "entropy_coeff_schedule", "exploration_config", "multiagent"),
    *("hiddens", "optimization", "q_model_config", "policy_model_config", "preprocessor_pref"),
)
_OFTEN_LEFT = ("num_gpus", "observation_filter", "clip_rewards", "_disable_preprocessor_api")
"""These also linger in configs that were written for the new stack."""
_RAY_ONE_KEYS = ("buffer_size", "prioritized_replay", "learning_starts", "timesteps_per_iteration")
_FIRST_NEW_DEFAULT = 38
"""Before Ray 2.38, only DreamerV3 was on the new stack by default."""
_RECENT_WORDS = re.compile(r"\b(?:build_algo|enable_rl_module_and_learner|num_learners)\b")
_DATED_ELSEWHERE = re.compile(r"\b(?:episode_reward_m\w+|sampler_results|(?:import|from) gym)\b")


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
            or run.is_obsolete
            or _has_default_dict(run)
            # Without a base there is no place for a pin, so a later run could not agree.
            or (pinnable_bases(run) and (_is_dated(run) or _is_old_project(run.project)))
        )
    return run.is_old


def pinnable_bases(run: Run) -> list[ast.expr]:
    """Without the `{}` of `x.get("config", {}).get(key)`, which nothing is built from."""

    def is_only_asked(base: ast.expr) -> bool:
        call = parent(base)
        is_default = isinstance(call, ast.Call) and call.args[1:] == [base]
        return is_default and last_name(call) == getattr(parent(call), "attr", None) == "get"

    return [base for base in run.settings.bases if not is_only_asked(base)]


def default_of_algorithm(project: Project, base: ast.expr) -> str | None:
    """The algorithm whose `DEFAULT_CONFIG` this is."""
    name = project.names.qualified(base) or ""
    return algorithm_of_package(name) if name.endswith("_CONFIG") else None


def _has_default_dict(run: Run) -> bool:
    """A `DEFAULT_CONFIG` that stage one had to leave. It takes no pin."""
    return any(default_of_algorithm(run.project, base) is not None for base in run.settings.bases)


def _is_dated(run: Run) -> bool:
    return any(_was_dated(run.project, module.path) for module in run.modules)


@fact
def _is_old_project(project: Project) -> bool:
    """Whether it was written for a Ray on which a config without a switch meant the old stack."""
    files, every = project.files, runs(project)
    if any(run.on_new_stack for run in every):
        return False
    if is_pinned_before(project, _FIRST_NEW_DEFAULT):
        return True
    paths = {module.path for run in every for module in run.modules}.intersection(files.paths)
    if any(_RECENT_WORDS.search(files.original(path)) for path in paths):
        return False
    return any(_is_dated(run) or run.model.find("custom_model") for run in every) or any(
        _has_lost(project, path, _DATED_ELSEWHERE) for path in files.changed
    )


@remembered
def _was_dated(project: Project, path: str) -> bool:
    return _has_lost(project, path, _dated_words())


def _has_lost(project: Project, path: str, words: re.Pattern[str]) -> bool:
    """Whether stage one took some of these words out of a file."""
    files = project.files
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
