import ast
from collections.abc import Iterator

from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from ...index.syntax import all_nodes, last_name, positional_parameters
from .arguments import EXPERIMENT, RUN, arguments

_OPTIONS = ("trial_name_creator", "trial_dirname_creator")


@rule(
    "RM133",
    Stage.ONE,
    before='tune.run(PPO, trial_name_creator=lambda trial: trial.config["env"].__name__)',
    after='tune.run(PPO, trial_name_creator=lambda trial: f"maze-{trial.trial_id}")',
)
def object_in_trial_name(project: Project) -> Iterator[Finding]:
    """A function that names trials reads only numbers and text from the trial's config.

    Tune now calls it while each class, function and object in the config is still a placeholder
    tuple.
    """
    if not project.files.holding(*_OPTIONS):
        return
    launchers = (RUN, EXPERIMENT, "ray.tune*.TuneConfig")
    given = (one for each in launchers for group in arguments(project, each) for one in group)
    origins = (o for one in given if one.key in _OPTIONS for o in project.flow.origins(one.value))
    for function in dict.fromkeys(origins):
        if isinstance(function, ast.FunctionDef | ast.Lambda):
            reads = (n for n in all_nodes(function) if getattr(n, "attr", None) == "__name__")
            trial = positional_parameters(function)[:1]
            if read := next((n for n in reads if _is_from(project, n, trial)), None):
                yield manual(
                    read,
                    "When Tune names a trial, classes and objects in its config are placeholder "
                    "tuples. Build the name from numbers and text alone.",
                )


def _is_from(project: Project, read: ast.AST, trial: list[ast.arg]) -> bool:
    def container(node: ast.AST) -> list[ast.AST] | None:
        match node:
            case ast.Subscript(value=inner) | ast.Attribute(inner, "__name__" | "config"):
                return [inner]
            case ast.Call(func=ast.Attribute(value=inner)) if last_name(node) == "get":
                return [inner]
        return [] if node in trial else None

    return any(origin in trial for origin in project.flow.origins(read, container))
