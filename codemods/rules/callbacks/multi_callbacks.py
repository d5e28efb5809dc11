"""Several callback classes in one config."""

import ast
from collections.abc import Iterator

from ...configs.runs import runs
from ...engine.edits import code, ref, replace
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.syntax import call_of, parent
from ..results.owners import Owners


@rule(
    "RM503",
    Stage.ONE,
    before="config.callbacks(MultiCallbacks([A, B]))",
    after="config.callbacks(make_multi_callbacks([A, B]))",
)
def multi_callbacks_class(project: Project) -> Iterator[Finding]:
    """`MultiCallbacks` is now the function `make_multi_callbacks`.

    A subclass of it has no counterpart.
    """
    for node in project.references("ray.rllib.*MultiCallbacks"):
        if call_of(node):
            changes = [replace(node, ref("ray.rllib.algorithms.callbacks.make_multi_callbacks"))]
            yield automatic(node, "`MultiCallbacks` is now `make_multi_callbacks`.", changes)
        elif isinstance(parent(node), ast.ClassDef):
            message = "The class `MultiCallbacks` is gone. Pass `make_multi_callbacks([...])`."
            yield manual(node, message)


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
