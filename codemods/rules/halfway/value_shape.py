import ast
from collections.abc import Iterator

from ...engine.edits import (
    operand,
    replace,
)
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from ...index.syntax import (
    argument,
    returns,
)
from .modules import (
    layer_called,
    modules,
    own_methods,
)
from .values import stand_in


@rule(
    "RM185",
    Stage.TWO,
    before="def compute_values(self, batch, embeddings=None):\n    return self.vf(batch['obs'])",
    after=(
        "def compute_values(self, batch, embeddings=None):\n"
        "    return self.vf(batch['obs']).squeeze(-1)"
    ),
)
def value_shape(project: Project) -> Iterator[Finding]:
    """Values have no last axis of size one.

    With it, the loss broadcasts every value against every target, and nothing complains.
    """
    for cls in modules(project):
        for method in filter(None, [*own_methods(cls, "compute_values"), stand_in(project, cls)]):
            for value in filter(None, (statement.value for statement in returns(method))):
                origins = project.flow.origins(value)
                origins = [origin for origin in origins if not isinstance(origin, ast.Constant)]
                if origins and all(_has_one_output(project, origin) for origin in origins):
                    change = replace(value, f"{operand(value)}.squeeze(-1)")
                    yield automatic(value, "Removed the values' last axis.", [change])


def _has_one_output(project: Project, call: ast.AST) -> bool:
    def is_narrow(layer: ast.AST) -> bool:
        if not isinstance(layer, ast.Call):
            return False
        if project.names.matches(layer.func, "torch.nn.Sequential") and layer.args:
            return is_narrow(layer.args[-1])
        is_linear = project.names.matches(layer.func, "torch.nn.Linear")
        return is_linear and project.flow.constant(argument(layer, 1, "out_features")) == 1

    layers = layer_called(project, call)
    return bool(layers) and all(map(is_narrow, layers))
