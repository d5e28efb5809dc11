import ast
from collections.abc import Iterator

from ...engine.edits import Change, ref, remove, replace
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.syntax import ancestors, call_of, parent, positional_parameters
from .report_keywords import as_one_dict

_TUNE = ("run", "run_experiments", "Tuner", "Experiment", "register_trainable", "with_resources")


@rule(
    "RM134",
    Stage.ONE,
    before="def train(config, reporter):\n    reporter(**algo.train())",
    after="def train(config):\n    tune.report(algo.train())",
)
def reporter_parameter(project: Project) -> Iterator[Finding]:
    """A function that Tune runs calls `tune.report`, where it was given a `reporter`.

    Tune now refuses a function that needs more than the config.
    """
    modules = project.among_rays("reporter")
    for parameter in (node for module in modules for node in module.parameters.get("reporter", ())):
        function = parent(parent(parameter))
        if positional_parameters(function)[1:2] != [parameter] or not _is_tuned(project, function):
            continue
        calls = [call_of(use) for use in project.names.references(parameter)]
        plain = [call for call in calls if call and call.keywords and not call.args]
        if len(plain) < len(calls) or project.flow.callers(function):
            message = "Tune no longer passes `reporter`. Remove it, and call `tune.report`."
            yield manual(parameter, message)
            continue
        changes: list[Change] = [remove(parameter)]
        for call in plain:
            changes += replace(call.func, f"{ref('ray.tune')}.report"), as_one_dict(call)
        yield automatic(parameter, "`reporter` is now `tune.report`.", changes)


def _is_tuned(project: Project, function: ast.AST) -> bool:
    patterns = [f"ray.tune*.{name}" for name in _TUNE]
    outers = (outer for use in project.flow.uses(function) for outer in ancestors(use))
    return any(
        isinstance(outer, ast.Call) and project.names.matches(outer.func, *patterns)
        for outer in outers
    )
