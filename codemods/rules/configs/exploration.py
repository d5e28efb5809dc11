from collections.abc import Iterator

from ...configs.age import is_old
from ...configs.folding import Folded, fold, unless_folded
from ...configs.rewrites import blocker, dropped, movable_runs
from ...configs.runs import Run
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project

_KEY = "exploration_config"
_EPSILON = {"initial_epsilon": "1.0", "final_epsilon": "0.02", "epsilon_timesteps": "10000"}
_ADVICE = "Sample in the module's `_forward_exploration`, or add rewards in a learner connector."


@rule(
    "RM343",
    Stage.TWO,
    before='config.env_runners(exploration_config={"final_epsilon": 0.1})',
    after="config.training(epsilon=[[0, 1.0], [10000, 0.1]])",
)
def exploration(project: Project) -> Iterator[Finding]:
    """`exploration_config` goes; DQN's becomes an `epsilon` schedule.

    The new stack rejects the key. Its epsilon ends at 0.05, so the old 0.02 is written out.
    """
    for run in movable_runs(project):
        inner, groups = run.inside(_KEY), fold(run, _KEY)
        given = [*run.settings.find(_KEY), *inner.entries]
        if given and groups is None:
            yield blocker(
                run, given[0].name, f"Write `{_KEY}` as one plain dict, so that it can move."
            )
        for group in groups or ():
            yield from _moved(run, group)
        for entry in run.evaluation.find(_KEY):
            if run.project.flow.constant(entry.value) == {}:
                yield dropped(run, entry, f"The new stack has no `{_KEY}`.")
            else:
                yield blocker(run, entry.name, "Evaluation can only switch `explore` on or off.")
        if run.algorithm == "DQN" and is_old(run) and not run.find("epsilon"):
            message = "Stated DQN's old final epsilon."
            yield from unless_folded(run, groups, "epsilon", _schedule(None), message)


def _schedule(group: Folded | None) -> str:
    """In lists, where Tune finds search spaces."""
    first, last, steps = (group.text(k, v) if group else v for k, v in _EPSILON.items())
    if group and group.constant("warmup_timesteps", 0):
        warmup = group.text("warmup_timesteps", "")
        return f"[[0, {first}], [{warmup}, {first}], [{warmup} + {steps}, {last}]]"
    return f"[[0, {first}], [{steps}, {last}]]"


def _kind(run: Run, group: Folded, usual: str) -> object:
    """One of Ray's classes may be given as itself, by its path or by its name."""
    given = group.values.get("type")
    name = (given and run.project.names.qualified(given)) or group.constant("type", usual)
    is_rays = isinstance(name, str) and name.startswith("ray.rllib.utils.exploration.")
    return str(name).rpartition(".")[2] if is_rays else name


def _moved(run: Run, group: Folded) -> Iterator[Finding]:
    is_dqn = run.algorithm == "DQN"
    usual = "EpsilonGreedy" if is_dqn else "StochasticSampling"
    known = {"type", *((*_EPSILON, "warmup_timesteps") if is_dqn else ())}
    others = [key for key in group.values if key not in known and group.constant(key, None)]
    if others or _kind(run, group, usual) != usual:
        message = f"This kind of exploration does not exist on the new stack. {_ADVICE}"
        yield blocker(run, group.site.name, message)
    elif is_dqn and not run.find("epsilon"):
        yield from group.replaced({"epsilon": _schedule(group)}, f"`{_KEY}` is now `epsilon`.")
    else:
        yield from group.replaced({}, "Sampling is the default, and needs no setting.")
