import ast
from collections.abc import Iterator

from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ...index.syntax import (
    enclosing,
    is_read,
)
from ...models.attributes import builds_layer
from ...models.family import Family, blocked
from ...models.model import models


@rule(
    "RM209",
    Stage.TWO,
    before="self.head = nn.LazyLinear(4)",
    after="self.head = nn.Linear(width, 4)",
)
def late_layer(project: Project) -> Iterator[Finding]:
    """A layer gets its weights only in the first forward pass.

    The old stack ran a dummy batch before it copied weights. The new stack copies them from a
    learner that has not run yet, so the env runners would sample with other weights. A lone
    feed-forward policy with torch's `Lazy` layers converts: its `setup` runs such a batch.
    """
    message = (
        "This layer has no weights until the first forward pass, and the new stack runs none "
        "before it copies them. Build it, with its sizes, in the constructor."
    )
    for family, model in models(project).items():
        building = _reached(family, ["__init__"])
        if not model.can_run_in_setup and not any("forward" in own for own in building.values()):
            yield from (blocked(family, node, message) for node in model.lazy_layers)
        running = (
            _reached(family, ["forward", "forward_rnn", "value_function"]).keys() - building.keys()
        )
        for access in (node for nodes in family.own_accesses.values() for node in nodes):
            if not is_read(access) and enclosing(access, ast.FunctionDef) in running:
                if builds_layer(model, access):
                    yield blocked(family, access, message)


def _reached(family: Family, names: list[str]) -> dict[ast.AST, set[str]]:
    """The methods that these call, at any depth, each with the attributes that it reads."""
    reads: dict[ast.AST | None, set[str]] = {}
    for name, nodes in family.own_accesses.items():
        for node in nodes:
            reads.setdefault(enclosing(node, ast.FunctionDef), set()).add(name)
    found: dict[ast.AST, set[str]] = {}
    for name in names:
        for method in family.methods(name):
            if method not in found:
                found[method] = reads.get(method, set())
                names += found[method]
    return found
