import ast
from collections.abc import Iterator

from ...engine.edits import quoted, replace
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.syntax import argument, parent, text_of
from .arguments import EXPERIMENT, RUN, TUNER, arguments

ALGORITHM_NAMES = {"Impala": "IMPALA"}
_TAKES_A_NAME = {
    RUN: (0, "run_or_experiment"),
    TUNER: (0, "trainable"),
    EXPERIMENT: (1, "run"),
    "ray.*.get_trainable_cls": (0, "trainable_name"),
    "ray.rllib.*.get_algorithm_class": (0, "alg"),
    "ray.rllib.*.get_trainer_class": (0, "alg"),
}


@rule("RM127", Stage.ONE, before='tune.run("Impala")', after='tune.run("IMPALA")')
def algorithm_name(project: Project) -> Iterator[Finding]:
    """An algorithm is asked for under the name that Tune knows today.

    Where the project also compares that name, changing it is left to you.
    """
    for node, name in names_given(project).items():
        if new := ALGORITHM_NAMES.get(name):
            message = f"Tune knows {name} as `{new}`."
            outers = map(parent, project.flow.uses(node))
            if any(isinstance(outer, ast.Compare | ast.Subscript) for outer in outers):
                yield manual(node, f"{message} Rename it here and where it is compared.")
            else:
                yield automatic(node, message, [replace(node, quoted(new, node))])


def names_given(project: Project) -> dict[ast.AST, str]:
    given = [
        argument(call, *place)
        for pattern, place in _TAKES_A_NAME.items()
        for call in project.calls_to(pattern)
    ]
    given += (a.value for group in arguments(project, EXPERIMENT) for a in group if a.key == "run")
    origins = (origin for node in given if node for origin in project.flow.origins(node))
    return {origin: text for origin in origins if (text := text_of(origin))}
