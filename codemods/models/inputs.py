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
    statement_of,
    within,
)
from .family import Family, family_by_class
from .keys import KeyRead, is_store, key_of, keyed_use
from .mutation import is_changed_in_place
from .shown import is_only_shown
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
        self._stores: dict[str, list[ast.AST]] = {}
        self.training_flags: list[ast.expr] = []
        self.counts: list[ast.Attribute] = []
        """Reads of its `count`, which is the number of rows unless they are padded."""
        self.copies: list[ast.Call] = []
        """Calls of its `copy` method."""
        self.passed_whole = False
        """Whether the dict goes anywhere as a whole, so that it has to exist."""
        self.feeds_network = False
        self._seen: set[ast.AST] = set()
        for parameter in parameters:
            self._follow(parameter)
        if self.copies and self.changes_in_place():
            message = (
                "The old batch's `copy` also copied the dicts inside it, and a plain dict's does "
                "not. Use `copy.deepcopy`, or leave the inputs unchanged."
            )
            family.block(topic, self.copies[0], message)

    @property
    def keys(self) -> set[str]:
        return {read.key for read in self.reads}

    def reads_of(self, key: str) -> list[KeyRead]:
        return [read for read in self.reads if read.key == key]

    def is_own(self, read: KeyRead) -> bool:
        """Whether the model may have put that key there itself by then."""
        function, line = enclosing(read.node, ast.FunctionDef), read.node.lineno
        return any(
            enclosing(store, ast.FunctionDef) is not function
            or (statement_of(store).end_lineno or 0) < line
            for store in self._stores.get(read.key, ())
        )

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
                self._stores.setdefault(use.key, []).append(node)
                needs_it = isinstance(parent(use.node), ast.Delete | ast.AugAssign)
                self.reads += [use] if needs_it else []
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
        if is_only_shown(self._project, node) or self._by_fixed_keys(node):
            return
        if isinstance(outer, ast.Starred):
            node, outer = outer, parent(outer)
        call = parent(outer) if isinstance(outer, ast.keyword) else outer
        if isinstance(outer, ast.Attribute) and outer.attr == "copy" and call_of(outer):
            self.copies.append(parent(outer))
            self._follow(parent(outer))
        elif isinstance(outer, ast.Tuple) and self._project.flow.sinks(node):
            return  # Followed to where it is unpacked.
        elif isinstance(outer, ast.Dict) and None in outer.keys:
            self._adds(outer, outer)
            self._follow(outer)
        elif isinstance(call, ast.Call) and call.func is not node:
            self._passed(node, call)
        elif not isinstance(outer, _PASSING):
            self._refuse(node)

    def _by_fixed_keys(self, node: ast.expr) -> bool:
        """Follows the dict's methods and operators, where they name the keys that they touch."""
        outer = parent(node)
        call = call_of(outer) if isinstance(outer, ast.Attribute) else None
        match outer, call and parent(call):
            case ast.Compare(ops=[ast.Is() | ast.IsNot()], comparators=[ast.Constant(None)]), _:
                return True
            case ast.BinOp(left, ast.BitOr(), right), _ if left is node:
                self._follow(outer)
                return self._adds(node, right)
            case ast.Attribute(attr="count") as count, None if self._topic == "input":
                self.counts.append(count)
                self.reads.append(KeyRead("obs_flat", count, count))
                return True
            case ast.Attribute(attr="update"), _ if call and len(call.args) < 2:
                return all(self._adds(node, given) for given in (*call.args, call))
            case ast.Attribute(attr="pop"), user if call and call.args:
                is_idle = isinstance(user, ast.Expr) and len(call.args) == 2
                return self._reads(call.args[0], None if is_idle else call)
            case ast.Attribute(attr="keys"), ast.Compare(key, [ast.In() | ast.NotIn()]) as test:
                return self._reads(key, test)
            case ast.Attribute(attr="items"), ast.comprehension() as loop if _only_filters(loop):
                self._follow(parent(loop))
                return True
        return False

    def _reads(self, key: ast.expr, read: ast.expr | None) -> bool:
        name = key_of(self._project, key)
        self.reads += [KeyRead(name, read, key)] if name and read else []
        return name is not None

    def _adds(self, place: ast.AST, entries: ast.expr) -> bool:
        """Notes the keys of a dict display or of a call's keywords; False if some are hidden."""
        if isinstance(entries, ast.Dict):
            keys = [key and key_of(self._project, key) for key in entries.keys]
        elif isinstance(entries, ast.Call) and last_name(entries) in ("dict", "update"):
            keys = [keyword.arg for keyword in entries.keywords]
        else:
            return False
        for key in filter(None, keys):
            self._stores.setdefault(key, []).append(place)
        return all(keys)

    def _passed(self, node: ast.expr, call: ast.Call) -> None:
        project = self._project
        if last_name(call) in _COPIES:
            self._adds(call, call)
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


def _only_filters(loop: ast.comprehension) -> bool:
    """`{k: v for k, v in inputs.items() if k != "obs"}`"""
    match parent(loop), loop.target:
        case ast.DictComp(key, value, [_]), ast.Tuple([ast.Name(id=k), ast.Name(id=v)]):
            tested = (node for test in loop.ifs for node in all_nodes(test))
            return is_name(key, k) and is_name(value, v) and not any(is_name(n, v) for n in tested)
    return False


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
