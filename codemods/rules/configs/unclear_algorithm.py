from collections.abc import Iterator

from ...configs.age import is_old
from ...configs.algorithms import REMOVED
from ...configs.launches import named_algorithms
from ...configs.rewrites import blocker, movable_runs
from ...engine.findings import Finding, Stage, note, rule
from ...index.project import Project

_OWN_RULES = {"DQN", "SAC", "CQL", "APPO", "MARWIL", "BC"}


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
