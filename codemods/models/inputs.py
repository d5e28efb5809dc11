"""What a model takes from the dict of inputs that it is handed."""

import ast

from ..index.project import Project
from ..index.syntax import (
    call_of,
    enclosing,
    is_name,
    is_read,
    last_name,
    parent,
    positional_parameters,
)
from .family import Family, family_by_class
from .keys import KeyRead, is_changed_in_place, is_store, keyed_use
from .vocabulary import NETWORKS

_HARMLESS_CALLS = {"print", "repr", "str", "debug", "info", "warning"}
_COPIES = {"copy", "deepcopy", "dict"}


class InputUse:
    """Follows a parameter into helpers, copies and inner models, and notes each key."""

    def __init__(self, family: Family, parameters: list[ast.arg], topic: str) -> None:
        self._family = family
        self._project = family.project
        self._topic = topic
        self.reads: list[KeyRead] = []
        self.stored: set[str] = set()
        self.training_flags: list[ast.expr] = []
        self.passed_whole = False
        """Whether the dict goes anywhere as a whole, so that it has to exist."""
        self.feeds_network = False
        self._seen: set[ast.AST] = set()
        for parameter in parameters:
            self._follow(parameter)

    @property
    def keys(self) -> set[str]:
        return {read.key for read in self.reads}

    def reads_of(self, key: str) -> list[KeyRead]:
        return [read for read in self.reads if read.key == key]

    def changes_in_place(self) -> bool:
        reads = (read for read in self.reads if read.key != "is_training")
        return any(is_changed_in_place(self._project, read.node, tensor=True) for read in reads)

    def _follow(self, start: ast.AST) -> None:
        for node in self._project.flow.uses(start):
            if node not in self._seen:
                self._seen.add(node)
                if isinstance(node, ast.expr) and (is_read(node) or not hasattr(node, "ctx")):
                    self._use(node)

    def _use(self, node: ast.expr) -> None:
        outer = parent(node)
        if use := keyed_use(self._project, node):
            if is_store(use):
                self.stored.add(use.key)
                self.passed_whole = True
            elif use.key == "is_training" and not isinstance(use.node, ast.Compare):
                self.training_flags.append(use.node)
            else:
                self.reads.append(use)
            return
        if isinstance(outer, ast.Attribute) and outer.attr == "is_training":
            self.training_flags.append(outer)
            return
        self.passed_whole = True
        call = parent(outer) if isinstance(outer, ast.keyword) else outer
        if isinstance(outer, ast.Attribute) and outer.attr == "copy" and call_of(outer):
            self._follow(parent(outer))
        elif isinstance(outer, ast.Dict) and None in outer.keys:
            self._follow(outer)
        elif isinstance(call, ast.Call) and call.func is not node:
            self._passed(node, call)
        elif not isinstance(outer, ast.FormattedValue | ast.Assign | ast.AnnAssign | ast.Return):
            self._refuse(node)

    def _passed(self, node: ast.expr, call: ast.Call) -> None:
        project = self._project
        if last_name(call) in _COPIES:
            return self._follow(call)
        if last_name(call) in _HARMLESS_CALLS or any(
            isinstance(s, ast.arg) for s in project.flow.sinks(node)
        ):
            return None
        func = call.func
        receiver = (
            func.value
            if isinstance(func, ast.Attribute) and func.attr in ("forward", "__call__")
            else func
        )
        if (
            is_name(receiver, "self")
            or last_name(receiver) == "super"
            or project.names.matches(receiver, "ray.rllib.*")
        ):
            self.feeds_network = True
            return None
        for origin in project.flow.origins(receiver):
            if isinstance(origin, ast.Constant):
                continue
            if isinstance(origin, ast.Call) and project.names.matches(origin.func, *NETWORKS):
                self.feeds_network = True
                continue
            parameters = _forward_parameters(project, origin)
            if parameters is None or (call.args and call.args[0] is not node):
                return self._refuse(node)
            self.feeds_network = True
            for parameter in parameters:
                self._follow(parameter)
        return None

    def _refuse(self, node: ast.AST) -> None:
        function = enclosing(node, ast.FunctionDef)
        message = (
            f"`{function.name if function else 'This'}` uses its input batch as a whole, or by "
            "a key "
            "that is not fixed, so the columns that it needs are unknown. Read each by its name."
        )
        self._family.block(self._topic, node, message)


def _forward_parameters(project: Project, instance: ast.AST) -> list[ast.arg] | None:
    """Where a call of this object arrives; None unless it is one of the project's modules."""
    if not isinstance(instance, ast.Call):
        return None
    methods: list[ast.FunctionDef] = []
    for cls in project.flow.origins(instance.func):
        if family := family_by_class(project).get(cls):
            methods += family.methods("forward")
        elif isinstance(cls, ast.ClassDef) and (own := project.classes.method(cls, "forward")):
            methods.append(own)
        elif not project.names.matches(cls, *NETWORKS):
            return None
    return first_parameters(methods)


def first_parameters(methods: list[ast.FunctionDef], position: int = 1) -> list[ast.arg]:
    lists = map(positional_parameters, methods)
    return [parameters[position] for parameters in lists if len(parameters) > position]
