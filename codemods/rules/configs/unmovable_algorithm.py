import ast
from collections.abc import Iterator

from ...configs.age import is_old
from ...configs.algorithms import REMOVED
from ...configs.launches import Trainable, named_algorithms
from ...configs.rewrites import blocker, movable_runs
from ...configs.run import made_for
from ...configs.runs import Run, runs
from ...configs.scripts import is_untrained, obstacles, policy_subclasses
from ...engine.findings import Finding, Stage, note, rule
from ...index.project import Project

_OLD_HOOKS = ("get_default_policy_class", "execution_plan", "_init", "_policy_class")
_OLD_HOOKS += ("_default_config", "_make_workers")
_OWN_RULES = {"DQN", "SAC", "CQL", "APPO", "MARWIL", "BC"}


def _places(run: Run) -> Iterator[tuple[ast.AST, Trainable]]:
    for base in run.settings.bases:
        yield from ((base, trainable) for trainable in made_for(run.project, base))
    for launch in run.launches:
        yield from ((launch.call, t) for t in launch.trainables if t in run.trainables)


@rule(
    "RM322",
    Stage.TWO,
    before='tune.run("A3C", config=config)',
    after='tune.run("APPO", config=config)',
)
def removed_algorithm(project: Project) -> Iterator[Finding]:
    """The config is for an algorithm that Ray no longer has.

    No other is put in its place: that choice changes the experiment.
    """
    for run in runs(project):
        for algorithm in sorted(set(run.algorithms).intersection(REMOVED)):
            places = (where for where, t in _places(run) if t.algorithm == algorithm)
            message = (
                f"Ray no longer has {algorithm}. Choose another algorithm, or keep an old Ray."
            )
            finding = blocker(run, next(places, run.where), message)
            finding.on_old_stack = True
            yield finding


def _changes_training(run: Run, custom: ast.AST | None) -> bool:
    if not isinstance(custom, ast.ClassDef):
        return custom is not None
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
        for where in dict.fromkeys(w for w, t in _places(run) if _changes_training(run, t.custom)):
            message = (
                "This algorithm has its own policy or training step, written for the old stack. "
                "Port the loss to a `Learner`, and pass that as `learner_class`."
            )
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


@rule(
    "RM325",
    Stage.TWO,
    before="tune.run(load_name(), config=config)",
    after='tune.run("PPO", config=config)',
)
def unclear_algorithm(project: Project) -> Iterator[Finding]:
    """The code does not show which algorithm a config is for, or it serves several.

    DQN, SAC and APPO each need a different module and different settings.
    """
    for run in filter(is_old, movable_runs(project)):
        algorithms = set(run.algorithms) - set(REMOVED)
        where = run.launches[0].call if run.launches else run.where
        if len(algorithms) > 1 and algorithms & _OWN_RULES:
            message = f"One config serves {' and '.join(sorted(algorithms))}. Give each its own."
            yield blocker(run, where, message)
        elif not algorithms and run.settings.complete and not any(t.custom for t in run.trainables):
            if named_algorithms(project) & _OWN_RULES:
                message = "The code does not show this config's algorithm. Name it where it is run."
                yield blocker(run, where, message)
            else:
                message = "The config was moved for PPO or IMPALA: the project names no other."
                yield note(where, message, [run.anchor])
        elif algorithms and all(t.assumed or not t.algorithm for t in run.trainables):
            message = f"The config was moved for {' and '.join(sorted(algorithms))} only."
            yield note(where, message, [run.anchor])
