"""What a model takes from the dict of inputs that it is handed."""

import ast

from ..index.project import Project
from ..index.syntax import (
    all_nodes,
    call_of,
    enclosing,
    is_name,
    is_read,
    last_name,
    parent,
    positional_parameters,
    within,
)
from .family import Family, family_by_class
from .keys import KeyRead, is_store, keyed_use
from .mutation import is_changed_in_place
from .vocabulary import NETWORKS

_HARMLESS_CALLS = {"print", "repr", "str", "format", "debug", "info", "warning"}
_PASSING = ast.FormattedValue | ast.Assign | ast.AnnAssign | ast.Return | ast.IfExp
_COPIES = {"copy", "deepcopy", "dict", "SampleBatch"}


class InputUse:
    """Follows a parameter into helpers, copies and inner models, and notes each key."""

    def __init__(self, family: Family, parameters: list[ast.arg], topic: str) -> None:
        self._family = family
        self._project = family.project
        self._topic = topic
        self.reads: list[KeyRead] = []
        self.stored: set[str] = set()
        self.training_flags: list[ast.expr] = []
        self.copies: list[ast.Call] = []
        """Calls of its `copy` method."""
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
        return any(is_changed_in_place(self._project, read.node) for read in reads)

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
        if isinstance(outer, ast.Starred):
            node, outer = outer, parent(outer)
        call = parent(outer) if isinstance(outer, ast.keyword) else outer
        if isinstance(outer, ast.Attribute) and outer.attr == "copy" and call_of(outer):
            self.copies.append(parent(outer))
            self._follow(parent(outer))
        elif isinstance(outer, ast.Tuple) and self._project.flow.sinks(node):
            return  # Followed to where it is unpacked.
        elif isinstance(outer, ast.Dict) and None in outer.keys:
            self._follow(outer)
        elif isinstance(call, ast.Call) and call.func is not node:
            self._passed(node, call)
        elif not isinstance(outer, _PASSING):
            self._refuse(node)

    def _passed(self, node: ast.expr, call: ast.Call) -> None:
        project = self._project
        if last_name(call) in _COPIES:
            return self._follow(call)
        if _tests_for_dict(call):
            return None
        if isinstance(node, ast.Starred):
            self.feeds_network = True  # Through `*args`, the flow does not show who reads it.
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
            if isinstance(origin, ast.Constant) or self._is_decorated_hook(origin):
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

    def _is_decorated_hook(self, origin: ast.AST) -> bool:
        """Whether it is the parameter through which a decorator is handed `forward`."""
        if not isinstance(origin, ast.arg):
            return False
        decorators = _decorators(self._project, self._family.methods("forward"))
        return any(within(origin, decorator) for decorator in decorators)

    def _refuse(self, node: ast.AST) -> None:
        function = enclosing(node, ast.FunctionDef)
        message = (
            f"`{function.name if function else 'This'}` uses its input batch as a whole, or by "
            "a key that is not fixed, so the columns that it needs are unknown. Read each by its "
            "name."
        )
        self._family.block(self._topic, node, message)


def _tests_for_dict(call: ast.Call) -> bool:
    """The old inputs were a SampleBatch, which is a dict; the new ones are a plain dict."""
    kinds = (kind for given in call.args[1:] for kind in getattr(given, "elts", [given]))
    return is_name(call.func, "isinstance") and any(is_name(kind, "dict") for kind in kinds)


def _decorators(project: Project, methods: list[ast.FunctionDef]) -> list[ast.AST]:
    used = (getattr(node, "func", node) for method in methods for node in method.decorator_list)
    return [found for node in used for found in project.names.resolve(node)]


def with_wrappers(project: Project, methods: list[ast.FunctionDef]) -> list[ast.FunctionDef]:
    """The methods, and the functions that the project's decorators put around them."""
    decorators = _decorators(project, methods)
    inner = (node for found in decorators for node in all_nodes(found) if node is not found)
    return [*methods, *(node for node in inner if isinstance(node, ast.FunctionDef))]


def _forward_parameters(project: Project, instance: ast.AST) -> list[ast.arg] | None:
    """Where a call of this object arrives; None unless it is one of the project's modules."""
    if not isinstance(instance, ast.Call):
        return None
    methods: list[ast.FunctionDef] = []
    for cls in project.flow.origins(instance.func):
        if family := family_by_class(project).get(cls):
            methods += with_wrappers(project, family.methods("forward"))
        elif isinstance(cls, ast.ClassDef) and (own := project.classes.method(cls, "forward")):
            methods.append(own)
        elif not project.names.matches(cls, *NETWORKS):
            return None
    return first_parameters(methods)


def first_parameters(methods: list[ast.FunctionDef], position: int = 1) -> list[ast.arg]:
    """The parameter at this position in each, or the `*args` that holds it."""
    lists = ([*positional_parameters(method)[position:], method.args.vararg] for method in methods)
    return [parameters[0] for parameters in lists if parameters[0]]
