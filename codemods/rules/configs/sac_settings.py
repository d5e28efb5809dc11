from collections.abc import Iterator

from ...configs.age import is_old
from ...configs.folding import fold, unless_folded
from ...configs.rewrites import blocker, constants, dropped, movable_runs, only, stated
from ...configs.runs import Run
from ...engine.edits import block
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ..callbacks.batch_hooks import calls_batch_hook

_KEY, _ENTROPY = "optimization", "target_entropy"
_RATES = {
    "actor_learning_rate": "actor_lr",
    "critic_learning_rate": "critic_lr",
    "entropy_learning_rate": "alpha_lr",
}


@rule(
    "RM345",
    Stage.TWO,
    before='config.training(optimization_config={"actor_learning_rate": 1e-3})',
    after="config.training(actor_lr=1e-3)",
)
def sac_settings(project: Project) -> Iterator[Finding]:
    """SAC's learning rates get keys of their own.

    The new stack ignores `optimization`, rejects `lr`, and trains the actor ten times more slowly
    by default, so the old rate is written out. Where actions may be discrete, a learner keeps
    the old automatic `target_entropy`.
    """
    for run in movable_runs(project):
        if run.algorithm != "SAC" or not is_old(run):
            continue
        groups = fold(run, _KEY)
        if groups is None:
            given = [*run.find(_KEY), *run.inside(_KEY).entries]
            message = f"Write `{_KEY}` as one plain dict, so that it can move."
            yield blocker(run, given[0].name if given else run.where, message)
        for group in groups or ():
            rates = {
                new: group.text(old, "3e-4") for old, new in _RATES.items() if old in group.values
            }
            message = "Each learning rate now has a key of its own."
            yield from group.replaced({"actor_lr": "3e-4", **rates}, message)
        if not run.find("actor_lr"):
            yield from unless_folded(
                run, groups, "actor_lr", "3e-4", "Stated SAC's old actor rate."
            )
        for entry in run.find("lr"):
            if not only(project, entry.value, None):
                yield dropped(run, entry, "SAC never used `lr`, and now rejects it.")
        yield from _target_entropy(run)


def _target_entropy(run: Run) -> Iterator[Finding]:
    given = [value for node in run.setting(_ENTROPY) for value in constants(run.project, node)]
    numbers = run.always_sets(_ENTROPY) and all(isinstance(v, int | float) for v in given)
    if numbers or run.environment.continuous or calls_batch_hook(run):  # RM513 uses this learner.
        return
    message = f"With n discrete actions, the automatic `{_ENTROPY}` was 0.98 ln(n) and is now -1."
    for entry in run.find("learner_class"):
        yield blocker(run, entry.name, f"{message} Set it to a number.")
    yield from stated(run, "learner_class", block("sac_learner", "SACLearner"), message)
