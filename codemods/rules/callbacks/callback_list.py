import ast
from collections.abc import Iterator

from ...configs.runs import runs
from ...engine.edits import code, replace
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ..results.owners import Owners


@rule(
    "RM510",
    Stage.TWO,
    before="config.callbacks(make_multi_callbacks([A, B]))",
    after="config.callbacks([A, B])",
)
def callback_list(project: Project) -> Iterator[Finding]:
    """The new stack takes a list of callback classes.

    `make_multi_callbacks` belongs to the old stack, and drops some of the new hooks.
    """
    for call in project.calls_to("ray.rllib.*make_multi_callbacks"):
        users = tuple(
            run
            for run in runs(project)
            if any(call in project.flow.origins(value) for value in run.setting("callbacks"))
        )
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        owners = Owners(users)
        nested = any(
            getattr(origin, "func", None) and project.names.matches(origin.func, "*make_multi_*")
            for element in getattr(given[0] if given else None, "elts", ())
            for origin in project.flow.origins(element)
            if isinstance(origin, ast.Call)
        )
        if users and len(given) == 1 and not nested and not owners.on_new_stack:
            changes = [replace(call, code(given[0]))]
            yield owners.automatic(call, "The callback classes are passed as a list.", changes)
