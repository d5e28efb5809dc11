import ast
from collections.abc import Iterator

from ...engine.findings import Finding, Stage, note, rule
from ...index.project import Project
from ...index.syntax import all_nodes, call_of, is_read, last_name, parent
from ...models.model import models

_WEIGHTED = ("torch.nn.Linear", "torch.nn.Conv*", "torch.nn.LSTM*", "torch.nn.GRU*", "ray.*.Slim*")
_REGISTERING = ("Sequential", "ModuleList", "ModuleDict", "add_module", "setattr")


@rule(
    "RM224",
    Stage.TWO,
    before="self.layers = [nn.Linear(8, 8)]",
    after="self.layers = [nn.Linear(8, 8)]",
)
def unregistered_layer(project: Project) -> Iterator[Finding]:
    """Layers in a plain list or dict were never trained or copied, and still are not.

    Each copy of the model draws its own weights for them. The old stack had one copy in each
    process; the new one has separate copies for sampling and learning even in a single process.
    `nn.ModuleList` does what was meant, but trains differently.
    """

    def has_weights(part: ast.AST) -> bool:
        calls = (node for node in all_nodes(part) if isinstance(node, ast.Call))
        return any(project.names.matches(call.func, *_WEIGHTED) for call in calls)

    for family in models(project):
        for name, nodes in family.own_accesses.items():
            values = [getattr(parent(node), "value", None) for node in nodes if not is_read(node)]
            plain = (ast.List, ast.ListComp, ast.Dict, ast.DictComp)
            if not values or not all(isinstance(value, plain) for value in values):
                continue
            appends = (
                call_of(parent(node)) for node in nodes if last_name(parent(node)) == "append"
            )
            if not any(map(has_weights, filter(None, [*values, *appends]))):
                continue
            if not any(_is_registered(node) for node in nodes):
                message = (
                    f"The layers in `{name}` are not trained, and differ between the learner and "
                    "each env runner. `nn.ModuleList` would do what was meant."
                )
                yield note(nodes[0], message, family.models[:1])


def _is_registered(access: ast.AST) -> bool:
    outer = parent(access)
    if isinstance(outer, ast.For):
        return any(last_name(node) in _REGISTERING for node in all_nodes(outer))
    while isinstance(outer, ast.expr):
        if last_name(outer) in _REGISTERING:
            return True
        outer = parent(outer)
    return False
