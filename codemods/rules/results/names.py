"""Finds flat result names: paths joined with slashes, as Tune and its logs spell them."""

import ast
import enum
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...configs.launches import launches
from ...engine.edits import Change, Edit, operand, quoted, remove, replace
from ...engine.edits import add_item as add_argument
from ...engine.edits import code as code_of
from ...index.caching import cached_property
from ...index.project import Project, fact, remembered
from ...index.syntax import (
    ancestors,
    dict_items,
    enclosing,
    is_read,
    last_name,
    module_of,
    parent,
    text_of,
)
from .chains import key_uses
from .looped_keys import dict_uses
from .owners import Owners, is_generated, owners_of, uses_rllib
from .paths import WORDS, Path
from .values import Shape, own_keys, setting_name, step_at, step_with, values

_PREFIX = re.compile(r"(?:min-|ray/tune/)?")
_METRIC_SETTINGS = re.compile(
    r"(default_|filter_|sort_by_)?metrics?|(time|reward)_attr|checkpoint_score_attr(ibute)?"
)
_ANALYSIS_METHODS = re.compile(
    r"get_best_(trial|result|config|checkpoint|logdir)|get_(trial_checkpoints_paths|last_checkpoint)"
    r"|(get_)?dataframe|add_metric_column|_get_trial_checkpoints_with_metric"
)
_LABELS = ("label", "title", "xlabel", "ylabel", "name")


class Use(enum.IntEnum):
    """What a name is used for. The highest counts."""

    DISPLAY = enum.auto()
    """A reporter's column."""
    COLUMN = enum.auto()
    """A column of a log or data frame."""
    ANALYSIS = enum.auto()
    STOP = enum.auto()
    REQUIRED = enum.auto()
    """Tune fails on a result that lacks it."""


@dataclass(eq=False)
class FlatName:
    project: Project
    node: ast.expr | ast.keyword
    use: Use
    places: list[ast.AST]
    """Where it is handed to Tune or looked up."""
    text: str

    @property
    def path(self) -> Path:
        return split_name(self.text)[1]

    @cached_property
    def owners(self) -> Owners:
        known = _launch_calls(self.project)
        calls = [
            next((outer for outer in ancestors(place) if outer in known), place)
            for place in self.places
        ]
        return owners_of(self.project, self.places[0], calls)

    def respell(self, path: Path) -> list[Change]:
        node, text = self.node, split_name(self.text)[0] + "/".join(path)
        module = module_of(node)
        if isinstance(node, ast.keyword):
            if text.isidentifier():
                return [Edit(module.start(node), module.start(node) + len(self.text), text)]
            entry = f"**{{{quoted(text, node)}: {code_of(node.value)}}}"
            return [remove(node.value), add_argument(parent(node), entry)]
        if isinstance(node, ast.Attribute) and not self.project.names.qualified(node):
            return [replace(node, f"{operand(node.value)}[{quoted(text, node)}]")]
        whole = parent(node) if isinstance(parent(node), ast.JoinedStr) else node
        start = module.text.find(self.text, module.start(whole), module.end(whole))
        if isinstance(node, ast.Constant) and start >= 0:
            return [Edit(start, start + len(self.text), text, verbatim=True)]
        return [replace(node, quoted(text, node))]


def split_name(text: str) -> tuple[str, Path]:
    """A prefix that is no part of the path, and the path."""
    prefix = match.group() if (match := _PREFIX.match(text)) else ""
    return prefix, tuple(text[len(prefix) :].split("/"))


@fact
def flat_names(project: Project) -> list[FlatName]:
    found: list[FlatName] = []
    for node in dict.fromkeys(map(_start_of_text, key_uses(project))):
        uses = key_uses(project).get(node) or project.flow.uses(parent(node))
        places = {place: use for at in uses for place, use in uses_at(project, at, node)}
        if places and (text := _text(project, node)):
            found.append(FlatName(project, node, max(places.values()), list(places), text))
    for module in project.mentioning(*WORDS) if uses_rllib(project) else ():
        for word in () if is_generated(module.tree) else WORDS:
            for keyword in module.keywords.get(word, ()):
                if _is_stop_entry(project, parent(keyword)):
                    found.append(FlatName(project, keyword, Use.STOP, [keyword], word))
            for attribute in module.attributes.get(word, ()):
                if is_read(attribute) and values(project).is_flat(attribute.value):
                    found.append(FlatName(project, attribute, Use.COLUMN, [attribute], word))
    return [name for name in found if not _is_own(name)]


def _start_of_text(node: ast.expr) -> ast.expr:
    outer = parent(node)
    return outer.values[0] if isinstance(outer, ast.JoinedStr) else node


def _text(project: Project, node: ast.expr) -> str | None:
    """The name as it is written, with the fields of an f-string."""
    outer = parent(node)
    if isinstance(outer, ast.JoinedStr):
        body = re.fullmatch(r"""[fF](["'])(.*)\1""", module_of(outer).source(outer))
        return body[2] if body and text_of(node) else None
    return text_of(node) or str(values(project).key(node))


def _is_own(name: FlatName) -> bool:
    """Whether the project reports a value of this name itself."""
    if name.path[0] not in own_keys(name.project):
        return False
    reported = bool(name.project.calls_to("ray.*.report")) and not any(
        name.project.functions("on_train_result")
    )
    direct = {launch.call for launch in launches(name.project) if launch.certain}
    return not (reported and any(not direct.isdisjoint(ancestors(at)) for at in name.places))


def uses_at(project: Project, node: ast.AST, spelled: ast.expr) -> Iterator[tuple[ast.AST, Use]]:
    outer, text = parent(node), text_of(spelled) or ""
    if node is spelled and text.startswith("ray/tune/"):
        yield node, Use.COLUMN
    if step := step_with(node):
        held = values(project).of(step.container)
        unknown = all(value.shape is Shape.UNKNOWN for value in held)
        reads = step.how != "index" or is_read(step.node)
        if _is_stop(project, step.container):
            yield node, Use.STOP
        elif values(project).is_flat(step.container) or (unknown and reads and "/" in text):
            yield node, Use.COLUMN
    elif isinstance(outer, ast.Dict) and node in outer.keys and _is_stop(project, outer):
        yield node, Use.STOP
    elif isinstance(outer, ast.List | ast.Tuple) or node in getattr(outer, "keys", ()):
        for use in project.flow.uses(outer):
            yield from uses_at(project, use, spelled) if use is not node else ()
    elif use := _as_argument(project, node):
        yield node, use


def _as_argument(project: Project, node: ast.AST) -> Use | None:
    outer, name = parent(node), setting_name(node)
    call = parent(outer) if isinstance(outer, ast.keyword) else outer
    if not isinstance(call, ast.Call) or dict_items(call) is not None:
        # Settings that are kept in a dict until they are passed on.
        return Use.REQUIRED if name and _METRIC_SETTINGS.fullmatch(name) else None
    if call.func is node or project.flow.callees(call):
        return None
    method, library = last_name(call) or "", project.names.qualified(call.func) or ""
    if name == "metric_columns" or method == "add_metric_column":
        return Use.DISPLAY
    if _ANALYSIS_METHODS.fullmatch(method) and name not in ("mode", "scope", "representation"):
        return Use.ANALYSIS
    if library.startswith("ray.") and (
        _METRIC_SETTINGS.fullmatch(name or "") or (method.endswith("Stopper") and not name)
    ):
        if method.endswith("Reporter"):
            return Use.DISPLAY
        optional = (name or "").startswith(("checkpoint", "default")) or "Trial" in method
        return Use.ANALYSIS if optional else Use.REQUIRED
    receiver = getattr(call.func, "value", None)
    data = [receiver, *(keyword.value for keyword in call.keywords if keyword.arg == "data")]
    if name == "usecols":
        data = [call]
    elif name in ("x", "y", "hue") and call.args:
        data.append(call.args[0])
    is_column = name not in _LABELS and not method.startswith(("set_", "to_", "legend"))
    flat = is_column and any(values(project).is_flat(one) for one in data if one)
    return Use.COLUMN if flat and not _is_plot(receiver) else None


def _is_plot(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Call) and last_name(node) == "plot"


def _is_stop_entry(project: Project, call: ast.AST) -> bool:
    """Whether the keywords of a call become Tune's stop criteria."""
    if not isinstance(call, ast.Call):
        return False
    if isinstance(call.func, ast.Attribute) and call.func.attr == "update":
        return _is_stop(project, call.func.value)
    return dict_items(call) is not None and _is_stop(project, call)


@remembered
def _is_stop(project: Project, node: ast.AST) -> bool:
    """Whether a dict holds Tune's stop criteria."""

    for origin in [node, *project.flow.origins(node)]:
        step = step_at(origin)
        if step and text_of(step.key) == "stop":
            return True
        for use in dict_uses(project, origin):
            call = enclosing(use, ast.Call) if isinstance(parent(use), ast.keyword) else None
            if setting_name(use) == "stop" and not (call and project.flow.callees(call)):
                return True
    return False


@fact
def _launch_calls(project: Project) -> set[ast.expr]:
    return {launch.call for launch in launches(project)}
