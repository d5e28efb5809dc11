import ast
from collections.abc import Iterator

from ...configs.age import is_old
from ...configs.algorithms import REMOVED, algorithm_named
from ...configs.launches import named_algorithms, option_values
from ...configs.rewrites import blocker, movable_runs
from ...configs.runs import Run
from ...engine.findings import Finding, Stage, manual, note, rule
from ...index.project import Project
from ...index.syntax import all_nodes, last_name, text_of

_OWN_RULES = {"DQN", "SAC", "CQL", "APPO", "MARWIL", "BC"}


@rule(
    "RM325",
    Stage.TWO,
    before="tune.run(load_name(), config=config)",
    after='tune.run("PPO", config=config)',
)
def unclear_algorithm(project: Project) -> Iterator[Finding]:
    """The code does not show which algorithm a config is for, or it serves several.

    DQN, SAC and APPO each need a different module and different settings. Where the name is
    an option's default, the config moves for that algorithm, and branches for others are reported.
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
    for run in movable_runs(project):
        # New code may well serve several algorithms. A marker shows that this was not written so.
        if is_old(run) or any("RM325" in module.text for module in run.modules):
            if run.algorithms and all(t.assumed or not t.algorithm for t in run.trainables):
                yield from _other_branches(run, set(run.algorithms))


def _other_branches(run: Run, moved_for: set[str]) -> Iterator[Finding]:
    """Tests of the option, such as `args.run == "DQN"`, show that it takes other values too."""
    for module in run.modules:
        for test in module.nodes(ast.Compare):
            named = (algorithm_named(text_of(node) or "") for node in all_nodes(test))
            others = {name for name in named if name and name not in {*moved_for, *REMOVED}}
            differ = others and (others | moved_for) & _OWN_RULES
            sides = test.left, *test.comparators
            if differ and any(_names_algorithm(run.project, side) for side in sides):
                message = (
                    f"The config has moved for {' and '.join(sorted(moved_for))} only. Give "
                    f"{' and '.join(sorted(others))} a config of its own, or delete this branch."
                )
                finding = manual(test, message)
                finding.gap, finding.follows = None, (run.anchor,)
                yield finding


def _names_algorithm(project: Project, node: ast.expr) -> bool:
    if isinstance(node, ast.Call) and last_name(node) in ("lower", "upper"):
        node = getattr(node.func, "value", node)
    values = (value for origin in project.flow.origins(node) for value in option_values(origin))
    return any(map(algorithm_named, values))
