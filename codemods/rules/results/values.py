"""Tells which part of a training result an expression holds."""

import ast
import enum
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ...index.caching import cached_method
from ...index.flow import UNKNOWN
from ...index.project import Project, fact
from ...index.syntax import (
    FUNCTIONS,
    Function,
    all_nodes,
    argument,
    call_of,
    dict_items,
    is_read,
    last_name,
    module_of,
    parent,
    positional_parameters,
    self_parameter,
    source_of,
    text_of,
)
from .owners import is_block
from .paths import ANY, CONSTANTS, EVALUATION, Path, is_telling

KEY_METHODS = ("get", "pop", "setdefault")
_RESULT_HOOKS = ("on_train_result", "on_trial_result", "log_trial_result", "on_result")
_RESULT_ATTRIBUTES = ("last_result", "best_result")
_TABLE_ATTRIBUTES = ("metrics_dataframe", "results_df", "best_dataframe", "best_result_df")
_TABLE_ATTRIBUTES += ("trial_dataframes", "metric_analysis")
_TABLE_METHODS = ("dataframe", "get_dataframe", "fetch_trial_dataframes")
_CONVERTERS = ("hist_stats", "read_result", "fresh_results")
_CONSTANTS = {**CONSTANTS, "DEFAULT_POLICY_ID": "default_policy"}
_COPIES = ("deepcopy", "copy", "dict", "list", "sorted", "reversed", "concat", "tuple", "tqdm")


class Key(str):
    """A key, with the expression that spells it."""

    node: ast.expr


class Shape(enum.Enum):
    NESTED = enum.auto()
    """A result, or a dict within it."""
    SEQUENCE = enum.auto()
    """Several of those."""
    FLAT = enum.auto()
    """Keys joined with slashes: a data frame or a flattened result."""
    OWN = enum.auto()
    UNKNOWN = enum.auto()


@dataclass(frozen=True)
class Value:
    shape: Shape
    origin: ast.AST
    path: Path = ()
    algorithm: ast.AST | None = None
    from_logs: bool = False


@dataclass(frozen=True)
class Step:
    """One look-up: `x[k]`, `x.get(k)` and the like, or `k in x`."""

    node: ast.expr
    container: ast.expr
    key: ast.expr
    how: str
    default: ast.expr | None = None


def step_at(node: ast.AST) -> Step | None:
    match node:
        case ast.Subscript() if not isinstance(node.slice, ast.Slice):
            return Step(node, node.value, node.slice, "index")
        case ast.Call(func=ast.Attribute(attr=how) as method, args=[key, *rest], keywords=[]):
            if how in KEY_METHODS and len(rest) < 2:
                return Step(node, method.value, key, how, rest[0] if rest else None)
        case ast.Compare(ops=[ast.In() | ast.NotIn() as op], comparators=[container]):
            if last_name(container) == "keys" and isinstance(container, ast.Call):
                container = getattr(container.func, "value", container)
            return Step(node, container, node.left, "in" if isinstance(op, ast.In) else "not in")
    return None


def step_from(container: ast.AST) -> Step | None:
    """The look-up in this expression, if one follows."""
    outer = parent(container)
    if isinstance(outer, ast.Attribute) and (call := call_of(outer)):
        outer = parent(call) if outer.attr == "keys" else call
    step = step_at(outer)
    return step if step and step.container is container else None


def step_with(key: ast.AST) -> Step | None:
    step = step_at(parent(key))
    return step if step and step.key is key else None


@dataclass
class Values:
    project: Project
    _known: dict[ast.AST, list[Value]] = field(default_factory=dict)

    def key(self, node: ast.expr) -> Key:
        """`ANY` unless the expression has one known value."""
        name = self.project.names.qualified(node) or ""
        text = _CONSTANTS.get(name.rpartition(".")[2]) if name.startswith("ray.") else None
        value: Any = text or self.project.flow.constant(node)
        key = Key(value if isinstance(value, str) and value is not UNKNOWN else ANY)
        key.node = node
        return key

    def of(self, node: ast.AST) -> list[Value]:
        if node not in self._known:
            self._known[node] = []  # Ends cycles.
            origins = self.project.flow.origins(node, self._through)
            found = (value for origin in origins for value in self._at(origin))
            self._known[node] = list(dict.fromkeys(found))
        return self._known[node]

    def nested(self, node: ast.AST) -> list[Value]:
        return [value for value in self.of(node) if value.shape is Shape.NESTED]

    def is_flat(self, node: ast.AST) -> bool:
        return any(value.shape is Shape.FLAT for value in self.of(node))

    def _through(self, node: ast.AST) -> list[ast.AST] | None:
        if isinstance(node, ast.arg) and self._hook_path(node) is not None:
            return []
        if not isinstance(node, ast.Call):
            return None
        if is_block(self.project, node.func, *_CONVERTERS):
            return []
        if self.project.flow.callees(node):
            return None
        if last_name(node) == "copy" and isinstance(node.func, ast.Attribute) and not node.args:
            return [node.func.value]
        copies = last_name(node) in _COPIES or self.project.names.matches(node.func, "ray.get")
        return [node.args[0]] if copies and node.args else None

    def _at(self, origin: ast.AST) -> Iterator[Value]:
        if isinstance(origin, ast.Constant) or dict_items(origin) == []:
            return  # A placeholder, or the default of `get`.
        if isinstance(origin, ast.List | ast.Tuple | ast.ListComp | ast.GeneratorExp):
            yield from self._collected(origin)
        elif step := step_at(origin):
            yield from self._looked_up(step)
        elif isinstance(origin, ast.Name) and not is_read(origin):
            yield from self._iterated(origin)
        elif several := _picked_from(origin):
            picked = [_below(v) for v in self.of(several) if v.shape is Shape.SEQUENCE]
            yield from picked or self._made(origin)
        else:
            yield from self._made(origin)

    def _collected(self, origin: Any) -> Iterator[Value]:
        elements = list(origin.elts) if hasattr(origin, "elts") else [origin.elt]
        for use in self.project.flow.uses(origin):
            if getattr(parent(use), "attr", None) == "append" and (call := call_of(parent(use))):
                elements += call.args
        for value in (value for element in elements for value in self.of(element)):
            shape = Shape.SEQUENCE if value.shape is Shape.NESTED else value.shape
            yield Value(shape, value.origin, value.path, value.algorithm, value.from_logs)

    def _looked_up(self, step: Step) -> Iterator[Value]:
        if text_of(step.key) == "result" and self._is_hook_info(step.container):
            yield Value(Shape.NESTED, step.node)
            return
        for value in self.of(step.container):
            if value.shape is Shape.NESTED:
                yield _below(value, str(self.key(step.key)))
            elif value.shape is Shape.SEQUENCE:
                yield _below(value)
            elif value.shape is Shape.FLAT:
                yield value
            else:
                yield self._unexplained(step.node)

    def _is_hook_info(self, node: ast.expr) -> bool:
        """The one argument of a function in a dict of callbacks, under `on_train_result`."""
        flow = self.project.flow
        functions = (parent(parent(o)) for o in flow.origins(node) if isinstance(o, ast.arg))
        uses = (use for function in functions for use in flow.uses(function))
        # Ray 0.x wrapped each one in `tune.function`.
        places = (place for use in uses for place in (use, parent(use)) if parent(place))
        return "on_train_result" in map(setting_name, places)

    def _iterated(self, target: ast.Name) -> Iterator[Value]:
        pair = parent(target) if isinstance(parent(target), ast.Tuple) else None
        loop = parent(pair or target)
        found: list[Value] = []
        if isinstance(loop, ast.For | ast.comprehension):
            source, view = loop.iter, last_name(loop.iter)
            second = pair is not None and pair.elts[1:] == [target]
            if isinstance(source, ast.Call) and view == "zip" and pair:
                source, pair = argument(source, pair.elts.index(target)) or source, None
            elif isinstance(source, ast.Call) and view == "enumerate" and second and source.args:
                source, pair = source.args[0], None
            if isinstance(source, ast.Call) and view == ("items" if second else "values"):
                values = self.of(getattr(source.func, "value", source))
                found = [_below(v, ANY) for v in values if v.shape is Shape.NESTED]
                found += (value for value in values if value.shape is Shape.FLAT)
            else:
                values = self.of(source)
                found = [_below(v) for v in values if v.shape is Shape.SEQUENCE and not pair]
                found += (value for value in values if value.shape is Shape.FLAT)
        yield from found or [self._unexplained(target)]

    def _made(self, origin: ast.AST) -> Iterator[Value]:
        name = last_name(origin)
        receiver = getattr(origin.func if isinstance(origin, ast.Call) else origin, "value", None)
        receiver = receiver if isinstance(receiver, ast.expr) else None
        if isinstance(origin, ast.arg) and (path := self._hook_path(origin)) is not None:
            yield Value(Shape.NESTED, origin, path)
        elif isinstance(origin, ast.Call) and name in ("train", "evaluate") and receiver:
            path = (EVALUATION,) if name == "evaluate" else ()
            fits = not origin.args and self._may_be_algorithm(receiver)
            yield Value(Shape.NESTED if fits else Shape.OWN, origin, path, receiver)
        elif isinstance(origin, ast.Attribute) and self._is_tune_result(origin):
            yield Value(Shape.NESTED, origin)
        elif name in (*_TABLE_ATTRIBUTES, *_TABLE_METHODS) or self._reads(origin, "progress.csv"):
            yield Value(Shape.FLAT, origin, from_logs=True)
        elif isinstance(origin, ast.Call) and name in ("flatten_dict", "json_normalize"):
            inner = [value for given in origin.args[:1] for value in self.of(given)]
            whole = any(v.shape in (Shape.NESTED, Shape.SEQUENCE) and not v.path for v in inner)
            slashes = name == "flatten_dict" and self.project.names.matches(origin.func, "ray.*")
            yield Value(Shape.FLAT if whole and slashes else Shape.UNKNOWN, origin)
        elif self._reads(origin, "result.json"):
            yield Value(Shape.NESTED, origin, from_logs=True)
        elif receiver and self.is_flat(receiver):
            yield from (value for value in self.of(receiver) if value.shape is Shape.FLAT)
        elif self._is_own(origin):
            yield Value(Shape.OWN, origin)
        else:
            yield self._unexplained(origin)

    def _is_own(self, origin: ast.AST) -> bool:
        if isinstance(origin, ast.Call):
            made = self.project.flow.class_of(origin) or last_name(origin) == "defaultdict"
            if made or is_block(self.project, origin.func, *_CONVERTERS):
                return True
        return dict_items(origin) is not None or isinstance(origin, ast.DictComp)

    def _may_be_algorithm(self, node: ast.expr) -> bool:
        names, classes = self.project.names, self.project.classes
        for origin in self.project.flow.origins(node):
            if cls := self.project.flow.class_of(origin):
                if classes.inherits(cls, "ray.*"):
                    return True
                continue
            name = names.qualified(origin.func) if isinstance(origin, ast.Call) else None
            if name is None or name.startswith("ray."):
                return True
        return False

    def _is_tune_result(self, node: ast.Attribute) -> bool:
        if node.attr != "metrics":
            return node.attr in _RESULT_ATTRIBUTES

        def container(part: ast.AST) -> list[ast.AST] | None:
            loop = parent(part) if isinstance(part, ast.Name) and not is_read(part) else None
            if isinstance(loop, ast.For | ast.comprehension):
                return [loop.iter]
            return [part.value] if isinstance(part, ast.Subscript) else None

        origins = self.project.flow.origins(node.value, container)
        return any(last_name(o) in ("get_best_result", "fit", "get_results") for o in origins)

    def _reads(self, origin: ast.AST, file_name: str) -> bool:
        """Whether a call loads one of Tune's logs."""
        loaders = ("read_csv", "DictReader") if file_name.endswith(".csv") else ("loads",)
        if not isinstance(origin, ast.Call) or last_name(origin) not in loaders:
            return False
        sources = (o for given in origin.args[:1] for o in self.project.flow.origins(given))
        return any(file_name in module_of(node).text for node in (origin, *sources))

    def _hook_path(self, parameter: ast.arg) -> Path | None:
        """The path of the result that Ray passes for this parameter, if it passes one."""
        function: Function = parent(parent(parameter))
        name, positional = getattr(function, "name", None), positional_parameters(function)
        annotation = source_of(parameter.annotation) if parameter.annotation else ""
        if parameter.arg == "evaluation_metrics" and name == "on_evaluate_end":
            return (EVALUATION,)
        if parameter.arg == "result" and name in _RESULT_HOOKS or "ResultDict" in annotation:
            return ()
        if name == "__call__" and self_parameter(function) and positional[2:3] == [parameter]:
            return () if self.project.classes.inherits(parent(function), "ray.*Stopper") else None
        if (
            self_parameter(function)
            or parameter not in positional[:2]
            and parameter.arg != "result"
        ):
            return None
        wanted = {"stop": positional[1:2], "env_task_fn": positional[:1]}
        wanted["on_train_result"] = [parameter] if parameter.arg == "result" else []
        if not any(word in module_of(function).text for word in wanted):
            return None
        settings = (setting_name(use) for use in self.project.flow.uses(function))
        return () if any(parameter in wanted.get(s or "", ()) for s in settings) else None

    @cached_method
    def _unexplained(self, origin: ast.AST) -> Value:
        """A value of unknown source is a result if it is read as only results are."""
        if any(map(self._is_read_as_result, self.project.flow.uses(origin))):
            within = step_at(origin)
            evaluation = within is not None and self.key(within.key) == EVALUATION
            return Value(Shape.NESTED, origin, (EVALUATION,) if evaluation else ())
        return Value(Shape.UNKNOWN, origin)

    @cached_method
    def _is_read_as_result(self, use: ast.AST) -> bool:
        path, node = list[str](), use
        while len(path) < 3 and (step := step_from(node)):
            path.append(self.key(step.key))
            node = step.node
        return is_telling(tuple(path))


def _picked_from(origin: ast.AST) -> ast.expr | None:
    """`xs` of `max(xs)`, and for the parameter of the `key` in `max(xs, key=lambda x: ...)`."""
    if isinstance(origin, ast.arg) and setting_name(function := parent(parent(origin))) == "key":
        origin = parent(parent(function))
    elif last_name(origin) == "sorted":
        return None
    picks = isinstance(origin, ast.Call) and last_name(origin) in ("max", "min", "sorted")
    return argument(origin, 0) if picks and isinstance(origin, ast.Call) else None


def _below(value: Value, *keys: str) -> Value:
    return Value(Shape.NESTED, value.origin, (*value.path, *keys), value.algorithm, value.from_logs)


def setting_name(node: ast.AST) -> str | None:
    """`name` of `f(name=node)`, `{"name": node}` and `x["name"] = node`."""
    outer = parent(node)
    if isinstance(outer, ast.keyword):
        return outer.arg
    if isinstance(outer, ast.Assign) and outer.value is node:
        key = getattr(getattr(outer.targets[0], "slice", None), "value", None)
        return key if isinstance(key, str) else None
    pairs = dict_items(outer) if isinstance(outer, ast.Dict) else None
    return next((k for k, value in pairs or () if value is node and isinstance(k, str)), None)


@fact
def values(project: Project) -> Values:
    return Values(project)


@fact
def own_keys(project: Project) -> set[str]:
    """Top-level keys that the project itself puts into results, or reports to Tune."""
    found: set[str] = set()
    reports = project.calls_to("ray.*.report")
    reported: list[ast.AST] = [given for call in reports for given in call.args]
    reported += (k.value for call in reports for k in call.keywords if k.arg in (None, "metrics"))
    found.update(keyword.arg or "" for call in reports for keyword in call.keywords)
    for cls in project.subclasses_of("ray.tune*.Trainable"):
        step = project.classes.method(cls, "step")
        statements = all_nodes(step) if isinstance(step, FUNCTIONS) else ()
        reported += (s.value for s in statements if isinstance(s, ast.Return) and s.value)
    for origin in (origin for node in reported for origin in project.flow.origins(node)):
        found.update(key for key, _ in dict_items(origin) or () if isinstance(key, str))
    for function in project.functions("on_train_result"):
        parameters = (*function.args.args, *function.args.kwonlyargs)
        for use in (u for p in parameters if p.arg == "result" for u in project.flow.uses(p)):
            step = step_from(use)
            if step and isinstance(parent(step.node), ast.Assign) and not is_read(step.node):
                found.add(values(project).key(step.key) if step.how == "index" else "")
    # Tune adds these up itself.
    totals = {"timesteps_this_iter": "timesteps_total", "episodes_this_iter": "episodes_total"}
    return found | {total for part, total in totals.items() if part in found}
