"""The project's own RLModules: their methods, their specs and the algorithms that train them."""

import ast
from collections.abc import Iterable

from ...configs.runs import Run, runs_near
from ...index.project import Project, fact
from ...index.syntax import argument, call_of, enclosing, is_read, parent
from ..results.owners import is_generated

MODULE = "ray.rllib.*RLModule"
MULTI_MODULE = ("ray.rllib.*MultiRLModule", "ray.rllib.*MultiAgentRLModule")
SPEC = ("ray.rllib.*.RLModuleSpec", "ray.rllib.*.SingleAgentRLModuleSpec")
MULTI_SPEC = ("ray.rllib.*.MultiRLModuleSpec", "ray.rllib.*.MultiAgentRLModuleSpec")
PHASES = ("_forward_inference", "_forward_exploration", "_forward_train")
FORWARDS = ("_forward", *PHASES)
ACTOR_CRITICS = {"PPO", "APPO", "IMPALA"}
_BARE_BASES = ("RLModule", "TorchRLModule", "Module", "ABC", "Generic", "object")


@fact
def all_modules(project: Project) -> list[ast.ClassDef]:
    return [cls for cls in project.subclasses_of(MODULE) if not is_generated(cls)]


@fact
def modules(project: Project) -> list[ast.ClassDef]:
    """Those that stand for one policy."""
    return [cls for cls in all_modules(project) if not project.classes.inherits(cls, *MULTI_MODULE)]


def is_from_scratch(project: Project, cls: ast.ClassDef) -> bool:
    """Whether all that the class can do stands in the project: no base brings networks along."""
    bases = (base for base in project.classes.mro(cls) if isinstance(base, str))
    return all(base.rpartition(".")[2] in _BARE_BASES or base.endswith("API") for base in bases)


def own_methods(cls: ast.ClassDef, *names: str) -> list[ast.FunctionDef]:
    return [node for node in cls.body if isinstance(node, ast.FunctionDef) and node.name in names]


def runs_with(project: Project, cls: ast.ClassDef) -> list[Run]:
    """The runs beside the specs that name this class or one below it."""
    kinds, found = set(project.classes.descendants(cls)), dict[Run, None]()
    for call in project.calls_to(*SPEC):
        given = argument(call, 0, "module_class")
        if given and kinds.intersection(project.flow.origins(given)):
            found.update(dict.fromkeys(runs_near(project, call)))
    return list(found)


def algorithms_of(project: Project, cls: ast.ClassDef) -> set[str]:
    return {name for run in runs_with(project, cls) for name in run.algorithms}


def accesses_in(
    project: Project, cls: ast.ClassDef, methods: Iterable[ast.FunctionDef]
) -> list[ast.Attribute]:
    """Every `self.name` and `super().name` in these methods and in the methods that they use."""
    by_method: dict[ast.AST, list[ast.Attribute]] = {}
    by_name: dict[str, list[ast.FunctionDef]] = {}
    for relative in project.classes.relatives(cls):
        for member in relative.body:
            if isinstance(member, ast.FunctionDef):
                by_name.setdefault(member.name, []).append(member)
        for nodes in project.flow.self_accesses(relative).values():
            for node in nodes:
                by_method.setdefault(method_of(node), []).append(node)
    queue, found = list(methods), list[ast.Attribute]()
    for method in queue:
        for access in by_method.get(method, ()):
            found.append(access)
            queue += (other for other in by_name.get(access.attr, ()) if other not in queue)
    return found


def method_of(node: ast.AST) -> ast.AST:
    while not isinstance(parent(node), ast.ClassDef):
        node = parent(node)
    return node


def layer_called(project: Project, call: ast.AST) -> list[ast.Call]:
    """The constructor calls of the layer in `self.layer(x)`; empty for anything else."""
    if not isinstance(call, ast.Call) or not enclosing(call, ast.ClassDef):
        return []
    origins = project.flow.origins(call.func)
    made = [origin for origin in origins if isinstance(origin, ast.Call)]
    is_layer = (project.names.matches(c.func, "torch.nn.*", "ray.rllib.*.Slim*") for c in made)
    return made if len(made) == len(origins) and all(is_layer) else []


def is_called_by_project(project: Project, cls: ast.ClassDef, name: str) -> bool:
    return any(call_of(node) for node in project.flow.accesses(cls).get(name, ()) if is_read(node))
