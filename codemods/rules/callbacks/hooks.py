"""Finds the project's callback hooks, and the runs that call them."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...configs.callback_users import BASES, users_of
from ...configs.runs import runs, runs_near
from ...engine.units import Units
from ...index.caching import cached_property
from ...index.project import Project, fact
from ...index.syntax import (
    FUNCTIONS,
    Function,
    all_nodes,
    default_of,
    is_docstring,
    is_name,
    last_name,
    parent,
    positional_parameters,
    self_parameter,
)
from ..results.owners import Owners, is_generated

EPISODE_HOOKS = ("on_episode_created", "on_episode_start", "on_episode_step", "on_episode_end")
RUNNER_HOOKS = (*EPISODE_HOOKS, "on_sample_end")
_ALGORITHM_HOOKS = ("on_train_result", "on_algorithm_init", "on_checkpoint_loaded")
_ALGORITHM_HOOKS += ("on_evaluate_start", "on_evaluate_end")
OLD_PARAMETERS = ("worker", "base_env", "policies")
NEW_PARAMETERS = ("env_runner", "metrics_logger", "env", "rl_module", "prev_episode_chunks")


@dataclass(eq=False)
class Hook:
    name: str
    function: Function

    @cached_property
    def parameters(self) -> dict[str, ast.arg]:
        """Those that RLlib fills, by name."""
        named = [*positional_parameters(self.function), *self.function.args.kwonlyargs]
        return {p.arg: p for p in named if p is not self_parameter(self.function)}

    @cached_property
    def requires_old(self) -> bool:
        old = (self.parameters.get(name) for name in OLD_PARAMETERS)
        return any(parameter and default_of(parameter) is None for parameter in old)

    @property
    def knows_new_stack(self) -> bool:
        return not self.requires_old and any(name in self.parameters for name in NEW_PARAMETERS)

    def is_forward(self, node: ast.AST) -> bool:
        """Whether the node calls the same hook of a base class."""
        if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Attribute):
            return False
        own = self_parameter(self.function)
        explicit = own is not None and bool(node.args) and is_name(node.args[0], own.arg)
        return node.func.attr == self.name and (last_name(node.func.value) == "super" or explicit)

    @cached_property
    def forwards(self) -> list[ast.Call]:
        calls = (node for node in all_nodes(self.function) if isinstance(node, ast.Call))
        return list(filter(self.is_forward, calls))

    @property
    def does_nothing(self) -> bool:
        def is_idle(statement: ast.stmt) -> bool:
            value = getattr(statement, "value", None)
            if isinstance(statement, ast.Expr | ast.Return):
                return value is None or isinstance(value, ast.Constant) or self.is_forward(value)
            return isinstance(statement, ast.Pass) or is_docstring(statement)

        return isinstance(self.function.body, list) and all(map(is_idle, self.function.body))


@dataclass(eq=False)
class Family:
    """Callback classes that share code, or the functions that one config names."""

    classes: list[ast.ClassDef]
    hooks: list[Hook]
    owners: Owners = field(default_factory=Owners)

    def named(self, *names: str) -> list[Hook]:
        return [hook for hook in self.hooks if hook.name in names]


def _hooks_of(project: Project, cls: ast.ClassDef) -> Iterator[Hook]:
    for statement in cls.body:
        if isinstance(statement, ast.FunctionDef) and statement.name.startswith("on_"):
            yield Hook(statement.name, statement)
        elif isinstance(statement, ast.Assign) and last_name(statement.value) == "staticmethod":
            name = last_name(statement.targets[0]) or ""
            for given in getattr(statement.value, "args", ()) if name.startswith("on_") else ():
                yield from _functions(project, name, given)


def _functions(project: Project, name: str, node: ast.AST) -> Iterator[Hook]:
    for origin in project.flow.origins(node):
        if isinstance(origin, FUNCTIONS) and not is_generated(origin):
            yield Hook(name, origin)
        for element in getattr(origin, "elts", ()):
            yield from _functions(project, name, element)


@fact
def families(project: Project) -> list[Family]:
    """Without their owners, which stage one does not need."""
    units, groups = Units(), {}
    classes = project.subclasses_of(*BASES)
    for cls in classes:
        units.join(project.classes.own_mro(cls))
    for cls in units.anchors():
        groups.setdefault(units.find(cls), []).append(cls)
    return [
        Family(group, [hook for cls in group for hook in _hooks_of(project, cls)])
        for group in groups.values()
    ]


@fact
def families_with_owners(project: Project) -> list[Family]:
    found: list[Family] = []
    for whole in families(project):
        # A base that only acts on the algorithm does not tie its users to those of its subclasses.
        hooked = {parent(h.function) for h in whole.hooks if h.name not in _ALGORITHM_HOOKS}
        sampling = [c for c in whole.classes if hooked & {*project.classes.own_mro(c)}]
        named_elsewhere = not hooked <= {*whole.classes}
        found.append(Family(whole.classes if named_elsewhere else sampling, whole.hooks))
    found = [family for family in found if family.classes]
    for family in found:
        family.owners = _owners(project, family)
    for run in runs(project) if project.files.holding(*RUNNER_HOOKS) else ():
        given = ((name, value) for name in RUNNER_HOOKS for value in run.setting(name))
        if hooks := [hook for name, value in given for hook in _functions(project, name, value)]:
            found.append(Family([], hooks, Owners((run,), anchors=(hooks[0].function,))))
    return found


def _owners(project: Project, family: Family) -> Owners:
    anchors = (family.classes[0],)
    if users := users_of(project, family.classes):
        return Owners(tuple(users), anchors=anchors)
    # No Python code uses it. It may be named in a data file, or be left over.
    if any(cls.name in text for cls in family.classes for text in _data_files(project)):
        return Owners(tuple(runs_near(project, family.classes[0])), anchors=anchors)
    if everything := runs_near(project, family.classes[0]):
        return Owners(tuple(everything), guessed=True)
    return Owners(anchors=anchors)


def _data_files(project: Project) -> Iterator[str]:
    files = project.files
    return (files.text(path) for path in files.paths if path.endswith((".yaml", ".yml")))
