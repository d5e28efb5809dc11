import ast
import re
from collections.abc import Iterator

from ...engine.edits import remove
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.syntax import ancestors, call_of, last_name, parent
from .modules import MODULE

_SPEC_METHOD = re.compile(r"get_(in|out)put_specs|(in|out)put_specs_\w+|_default_input_specs")
_OWNERS = (MODULE, "ray.rllib.core.models.*")
_SPECS = ("ray.rllib.core.models.specs.*", "ray.rllib.models.specs.*")


@rule(
    "RM173",
    Stage.ONE,
    before="class Net(TorchModel):\n    def get_output_specs(self):\n        return SpecDict()",
    after="class Net(TorchModel):\n    pass",
)
def tensor_specs(project: Project) -> Iterator[Finding]:
    """Declarations of input and output specs are removed.

    Ray no longer checks them, and building a `TensorSpec` or `SpecDict` raises an error.
    """
    classes = project.subclasses_of(*_OWNERS)
    members = (member for cls in classes for member in cls.body)
    methods = [
        m for m in members if isinstance(m, ast.FunctionDef) and _SPEC_METHOD.fullmatch(m.name)
    ]
    gone: set[ast.AST] = set()
    for method in methods:
        callers = project.flow.accesses(parent(method)).get(method.name, ())
        if all(set(ancestors(caller)).intersection(methods) for caller in callers):
            gone.add(method)
            message = f"Removed `{method.name}`; Ray no longer checks specs."
            yield automatic(method, message, [remove(method)])
    for node in (node for nodes in project.ray_references.values() for node in nodes):
        if project.names.matches(node, *_SPECS) and gone.isdisjoint(ancestors(node)):
            use = call_of(node) or node
            if use in getattr(parent(use), "decorator_list", ()):
                yield automatic(use, f"Removed `{last_name(node)}`.", [remove(use)])
            elif call_of(node):
                yield manual(node, f"Building a `{last_name(node)}` raises an error. Remove it.")
