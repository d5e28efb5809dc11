import ast
from collections.abc import Iterator

from ...engine.edits import ref, replace
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.syntax import call_of, parent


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
