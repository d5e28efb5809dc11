import ast
from collections.abc import Iterator

from ...configs.age import is_old
from ...configs.algorithms import REMOVED
from ...configs.rewrites import blocker
from ...configs.runs import Run, runs
from ...configs.scripts import is_untrained, obstacles, policy_subclasses
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ...models.central.algorithm import central_algorithms, converted_algorithms
from .algorithm_places import algorithm_places

_OLD_HOOKS = ("get_default_policy_class", "execution_plan", "_init", "_policy_class")
_OLD_HOOKS += ("_default_config", "_make_workers")


def _changes_training(run: Run, custom: ast.AST | None) -> bool:
    if not isinstance(custom, ast.ClassDef):
        return custom is not None
    if any(custom is one.cls for one in converted_algorithms(run.project)):
        return False
    hooks = (*_OLD_HOOKS, "training_step") if is_old(run) else _OLD_HOOKS
    return any(run.project.classes.member(custom, name) for name in hooks)


@rule(
    "RM323",
    Stage.TWO,
    before="Trainer = PPOTrainer.with_updates(default_policy=MyPolicy)",
    after="config.learners(learner_class=MyLearner)",
)
def custom_policy(project: Project) -> Iterator[Finding]:
    """The config runs a Policy, or an algorithm, that the project wrote.

    The new stack has no policies, and would train a default module in their place. A loss goes
    into a `Learner`, and a scripted opponent into an `RLModule` outside `policies_to_train`.
    """
    for run in runs(project):
        if run.on_new_stack or (run.algorithms and set(run.algorithms) <= set(REMOVED)):
            continue
        own = {w: t.custom for w, t in algorithm_places(run) if _changes_training(run, t.custom)}
        for where, custom in own.items():
            central = central_algorithms(project).get(custom or where)
            message = (
                "This algorithm has its own policy or training step, written for the old stack. "
                "Port the loss to a `Learner`, and pass that as `learner_class`."
            )
            message += f" It does not convert as a central critic: {central}." if central else ""
            yield blocker(run, where, message)
        for policy in run.policies.specs:
            given = policy.policy_class
            if given and not is_untrained(project, policy) and not _is_own_default(run, given):
                message = (
                    "The new stack ignores a policy class and trains a default module. Port it "
                    "to an `RLModule`, and leave a scripted one out of `policies_to_train`."
                )
                classes = policy_subclasses(project, policy)
                reasons = (f"`{c.name}` {why}. " for c in classes for why in obstacles(project, c))
                message = next(reasons, "") + message
                yield blocker(run, given, message)


def _is_own_default(run: Run, given: ast.expr) -> bool:
    stock = f".{run.algorithm}TorchPolicy".lower()
    return all(
        isinstance(origin, ast.Constant)
        or (run.project.names.qualified(origin) or "").lower().endswith(stock)
        for origin in run.project.flow.origins(given)
    )
