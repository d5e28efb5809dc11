"""Tells algorithms, policies and env runners from objects that have methods of the same names."""

import ast
import enum
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...configs.launches import algorithm_classes, trainables_of
from ...configs.runs import runs_of
from ...index.project import Project, fact
from ...index.syntax import (
    FUNCTIONS,
    all_nodes,
    call_of,
    is_read,
    last_name,
    module_of,
    parent,
    positional_parameters,
    self_parameter,
)
from ..results.owners import Owners, is_block, is_generated, owners_of, uses_rllib

GROUPS = ("workers", "evaluation_workers", "env_runner_group", "eval_env_runner_group")
LOCAL_RUNNERS = ("env_runner", "eval_env_runner", "local_env_runner", "local_worker")
FOREACH_RUNNER = ("foreach_worker", "foreach_env_runner")
_POLICY_BLOCKS = ("ModulePolicy", "load_policies", "module_policies", "add_policy")
_OPAQUE = ("load", "loads", "get", "getattr", "cast", "deepcopy", "copy")


class Role(enum.Enum):
    ALGORITHM = enum.auto()
    POLICY = enum.auto()
    GROUP = enum.auto()
    RUNNER = enum.auto()
    OTHER = enum.auto()
    UNKNOWN = enum.auto()


@dataclass
class Roles:
    project: Project
    _known: dict[ast.AST, list[tuple[Role, ast.AST]]] = field(default_factory=dict)

    def traced(self, node: ast.AST) -> list[tuple[Role, ast.AST]]:
        """Each role that the value can have, with the algorithm that it belongs to."""
        if node not in self._known:
            self._known[node] = []  # Ends cycles.
            origins = self.project.flow.origins(node, self._stop)
            self._known[node] = list(dict.fromkeys(r for o in origins for r in self._at(o)))
        return self._known[node]

    def of(self, node: ast.AST) -> set[Role]:
        return {role for role, _ in self.traced(node)} or {Role.UNKNOWN}

    def owners(self, node: ast.AST) -> Owners:
        own = (origin for role, origin in self.traced(node) if role is not Role.OTHER)
        return owners_of(self.project, node, own)

    def _stop(self, node: ast.AST) -> list[ast.AST] | None:
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            if is_block(self.project, node.func, "load_algorithm", "load_policies"):
                return []
        return [] if isinstance(node, ast.Attribute) and node.attr in GROUPS[2:] else None

    def _at(self, origin: ast.AST) -> Iterator[tuple[Role, ast.AST]]:
        if isinstance(origin, ast.Constant) and origin.value is None:
            return
        if isinstance(origin, ast.arg):
            yield from self._parameter(origin)
        elif isinstance(origin, ast.Call):
            yield from self._called(origin)
        elif isinstance(origin, ast.Attribute) and origin.attr in GROUPS:
            yield from self._part(origin.value, Role.GROUP, origin.attr in GROUPS[2:])
        elif isinstance(origin, ast.Attribute) and origin.attr in LOCAL_RUNNERS:
            yield from self._part(origin.value, Role.RUNNER, True)
        elif isinstance(origin, ast.Subscript):
            # A dict of policies counts as its policies.
            held = [pair for pair in self.traced(origin.value) if pair[0] is Role.POLICY]
            yield from held or [(Role.UNKNOWN, origin)]
        elif isinstance(origin, ast.Attribute) and origin.attr == "policy_map":
            yield from self._part(origin.value, Role.POLICY, True)
        elif isinstance(origin, ast.Name) and not is_read(origin):
            yield from self._iterated(origin)
        elif isinstance(origin, ast.Attribute) and not self.project.names.qualified(origin):
            yield Role.UNKNOWN, origin
        else:
            yield Role.OTHER, origin

    def _iterated(self, target: ast.Name) -> Iterator[tuple[Role, ast.AST]]:
        loop = parent(parent(target)) if isinstance(parent(target), ast.Tuple) else parent(target)
        source = getattr(loop, "iter", None)
        if isinstance(source, ast.Call) and last_name(source) in ("items", "values"):
            is_value = getattr(loop.target, "elts", [target])[-1] is target
            held = self.traced(getattr(source.func, "value", source)) if is_value else []
            if policies := [pair for pair in held if pair[0] is Role.POLICY]:
                yield from policies
                return
        yield Role.UNKNOWN, target

    def _part(self, whole: ast.AST, role: Role, telling: bool) -> Iterator[tuple[Role, ast.AST]]:
        for held, origin in self.traced(whole):
            fits = held is not Role.OTHER and (telling or held is not Role.UNKNOWN)
            yield (role if fits else held), origin

    def _parameter(self, parameter: ast.arg) -> Iterator[tuple[Role, ast.AST]]:
        function, names = parent(parent(parameter)), self.project.names
        if self_parameter(function) is parameter:
            is_algorithm = trainables_of(self.project, parent(function))
            yield (Role.ALGORITHM if is_algorithm else Role.OTHER), parameter
            return
        types = list(all_nodes(parameter.annotation)) if parameter.annotation else []
        in_hook = getattr(function, "name", "").startswith("on_") and self._is_callback(function)
        typed = any(trainables_of(self.project, node) for node in types)
        if typed or (in_hook and parameter.arg in ("algorithm", "trainer")):
            yield Role.ALGORITHM, parameter
        elif any(names.matches(node, "ray.rllib.*Policy", "ray.rllib.*PolicyV2") for node in types):
            yield Role.POLICY, parameter
        elif groups := self._visiting_groups(function, parameter):
            yield from (pair for group in groups for pair in self._part(group, Role.RUNNER, True))
        else:
            yield Role.UNKNOWN, parameter

    def _is_callback(self, function: ast.AST) -> bool:
        """Other libraries have hooks with a `trainer` too."""
        cls = parent(function)
        if not isinstance(cls, ast.ClassDef):
            return module_of(function) in self.project.ray_modules
        below = self.project.classes.descendants(cls)
        return any(self.project.classes.inherits(one, "ray.rllib.*") for one in below)

    def _visiting_groups(self, function: ast.AST, parameter: ast.arg) -> list[ast.AST]:
        """The groups that call this function with each of their runners."""
        if not isinstance(function, FUNCTIONS) or positional_parameters(function)[:1] != [
            parameter
        ]:
            return []
        if not any(name in module_of(function).attributes for name in FOREACH_RUNNER):
            return []
        outers = (parent(use) for use in self.project.flow.uses(function))
        calls = (parent(o) if isinstance(o, ast.keyword) else o for o in outers)
        return [
            c.func.value for c in calls if last_name(c) in FOREACH_RUNNER and hasattr(c, "func")
        ]

    def _called(self, call: ast.Call) -> Iterator[tuple[Role, ast.AST]]:
        project, name = self.project, last_name(call)
        receiver = call.func.value if isinstance(call.func, ast.Attribute) else None
        library = project.names.qualified(call.func)
        if trainables_of(project, call.func) or is_block(project, call.func, "load_algorithm"):
            yield Role.ALGORITHM, call
        elif receiver and name in ("from_checkpoint", "from_state"):
            if trainables_of(project, receiver):
                yield Role.ALGORITHM, call
            else:
                yield (Role.POLICY if is_policy_class(project, receiver) else Role.OTHER), call
        elif is_block(project, call.func, *_POLICY_BLOCKS):
            yield Role.POLICY, call
        elif receiver and name in ("build", "build_algo") and not library:
            yield (Role.ALGORITHM if runs_of(project, call) else Role.UNKNOWN), call
        elif receiver and name in ("get_policy", "add_policy"):
            yield from self._part(receiver, Role.POLICY, not defines(project, name))
        elif receiver and name == "local_worker":
            yield from self._part(receiver, Role.RUNNER, True)
        elif project.flow.class_of(call) or (library and name not in _OPAQUE):
            yield Role.OTHER, call
        else:
            yield Role.UNKNOWN, call


def is_policy_class(project: Project, node: ast.AST) -> bool:
    return project.names.matches(node, "ray.rllib.*Policy", "ray.rllib.*PolicyV2")


def defines(project: Project, name: str) -> bool:
    """Whether a class of the project, other than one of RLlib's kinds, has such a method."""
    owners = (parent(f) for f in project.functions(name) if not is_generated(f))
    return any(
        isinstance(cls, ast.ClassDef) and not project.classes.inherits(cls, "ray.rllib.*")
        for cls in owners
    )


@fact
def roles(project: Project) -> Roles:
    return Roles(project)


def accesses(project: Project, *names: str) -> Iterator[ast.Attribute]:
    """Attributes of these rare names, in the user's own code."""
    if uses_rllib(project):
        yield from (node for node in project.attributes(*names) if not is_generated(node))


@fact
def algorithm_attributes(project: Project) -> list[ast.Attribute]:
    """Every attribute of what is surely an algorithm. Their names are too common to search for."""
    roots: list[ast.AST] = []
    modules = project.ray_modules if uses_rllib(project) else []
    for module in modules:
        for name in "build", "build_algo", "from_checkpoint":
            roots += filter(None, map(call_of, module.attributes.get(name, ())))
        roots += filter(None, map(call_of, module.names.get("load_algorithm", ())))
    annotated = map(parent, algorithm_classes(project) if modules else ())
    roots += (outer for outer in annotated if type(outer) is ast.arg)
    for module in project.among_rays("algorithm", "trainer") if modules else ():
        roots += (*module.parameters.get("algorithm", ()), *module.parameters.get("trainer", ()))
    for node in algorithm_classes(project) if modules else ():
        roots += filter(None, [call_of(node)])
        if isinstance(node, ast.ClassDef):
            roots += filter(None, map(self_parameter, node.body))
    found = roles(project)
    algorithms = (root for root in roots if Role.ALGORITHM in found.of(root))
    uses = dict.fromkeys(use for root in algorithms for use in project.flow.uses(root))
    outers = (parent(use) for use in uses if not is_generated(use))
    return [outer for outer in outers if isinstance(outer, ast.Attribute)]


def built_configs(project: Project) -> list[ast.Attribute]:
    """Each `algo.config`. It is an object that holds the defaults too, even if a dict was given."""
    return [node for node in algorithm_attributes(project) if node.attr == "config"]
