"""Changes to configs, in whatever form they are written.

Rules announce what they drop and put, and get their edits later: whether a builder call is left
empty, or what a new one holds, depends on all the rules together.
"""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass

from ..engine.edits import (
    PLACEHOLDER,
    Change,
    Edit,
    add_call,
    add_item,
    code,
    insert_after,
    operand,
    quoted,
    remove,
    remove_call,
    rename,
    replace,
)
from ..index.project import Project, fact
from ..index.syntax import call_of, dict_items, last_name, module_of, parent, statement_of, within
from .keys import BUILDER_OF, BUILDERS, PRIVATE, canonical, spelled
from .settings import Entry, Form, Read

Later = Callable[[], list[Change]]
_WIDTH = 88
_TODAYS_BUILDER = {"rollouts": "env_runners", "exploration": "env_runners"}


@dataclass(frozen=True)
class _Put:
    key: str
    value: str


def builder_today(method: str | None) -> str | None:
    return _TODAYS_BUILDER.get(method or "", method)


def respell(place: Entry | Read, key: str) -> Change:
    """Gives an entry or a read another canonical key, where it stands."""
    builder = isinstance(place, Entry) and place.builder is not None
    return rename_key(place.name, spelled(key, builder=builder, attribute=place.on_object))


def rename_key(node: ast.AST, key: str) -> Change:
    if isinstance(node, ast.Constant | ast.keyword):
        return rename(node, key)
    is_index = getattr(parent(node), "slice", None) is node
    is_key = is_index or node in getattr(parent(node), "keys", ())
    return replace(node, quoted(key, node)) if is_key else rename(node, key)


def is_plain(entry: Entry) -> bool:
    """Whether the entry can be taken out, or have another put beside it."""
    if entry.form is Form.STORE:
        statement = parent(entry.holder)
        return entry.value is not entry.holder and len(getattr(statement, "targets", [0])) == 1
    if entry.form is Form.DEFAULT:
        return isinstance(parent(entry.holder), ast.Expr)
    return not isinstance(entry.holder, ast.DictComp)


def can_place(entry: Entry, key: str) -> bool:
    """A dict that is unpacked into a builder can hold only that builder's keywords."""
    fits = not entry.is_unpacked or BUILDER_OF.get(key) == builder_today(entry.method)
    return fits and is_plain(entry)


def chain_end(node: ast.expr) -> ast.expr:
    """The last builder call in the chain that goes through this node."""
    while getattr(parent(node), "attr", None) in BUILDERS and (call := call_of(parent(node))):
        node = call
    return node


def _chain(end: ast.expr) -> list[ast.Call]:
    """The builder calls up to this one, the last first."""
    found = []
    while isinstance(end, ast.Call) and isinstance(end.func, ast.Attribute):
        if end.func.attr not in BUILDERS:
            break
        found.append(end)
        end = end.func.value
    return found


def width(text: str) -> int:
    """About how long an edit's text will be; past any limit if it has several lines."""

    def filled(match: re.Match[str]) -> str:
        kind, detail = match.groups()
        if kind != "=":
            return detail.replace(":", ".").rpartition(".")[2]
        start, end = map(int, detail.split(":"))
        return " " * (end - start)

    return len(PLACEHOLDER.sub(filled, text)) + _WIDTH * text.count("\n")


def bracketed(opening: str, items: list[str], closing: str, room: int = 60) -> str:
    """The items on one line if they fit, else one to a line."""
    line = ", ".join(items)
    if width(line) <= room:
        return opening + line + closing
    lines = "".join("\n    " + item.replace("\n", "\n    ") + "," for item in items)
    return f"{opening}{lines}\n{closing}"


class Editor:
    def __init__(self, pinning: bool = False) -> None:
        self._pinning = pinning
        self.clashes: set[ast.AST] = set()
        """Places that were asked to give one key two values. The first was taken."""
        self._dropped: set[ast.AST] = set()
        self._puts: dict[ast.expr, list[_Put]] = {}
        self._sites: dict[ast.expr, Entry] = {}
        self._remade: dict[ast.expr, tuple[ast.AST, str]] = {}

    def drop(self, entry: Entry) -> Later:
        """The entry must be plain."""
        self._dropped.add(entry.value)
        return lambda: self._without(entry)

    def put(self, site: Entry | ast.expr, key: str, value: str) -> Later:
        """Sets a canonical key beside an entry (see `can_place`), or where a config is made."""
        holder = site.holder if isinstance(site, Entry) else site
        if isinstance(site, Entry) and site.form is not Form.ARGUMENT:
            self._sites[holder] = site
        elif dict_items(holder) is None:
            holder = chain_end(holder)
        puts = self._puts.setdefault(holder, [])
        if all(put.key != key for put in puts):
            puts.append(_Put(key, value))
        elif _Put(key, value) not in puts:
            self.clashes.add(holder)
        return lambda: self._with(holder)

    def move(self, entry: Entry, key: str, value: str | None = None) -> Later:
        """Turns an entry into one for another key (see `can_place`), perhaps with another value."""
        elsewhere = entry.form is Form.ARGUMENT and BUILDER_OF[key] != builder_today(entry.method)
        # An object has no attribute for some keys, and `site_of` gives an entry with no own name.
        rewritten = entry.form is Form.STORE and (
            (entry.on_object and key in (*PRIVATE, "rl_module_spec") and is_plain(entry))
            or not within(entry.name, entry.holder)
        )
        if elsewhere or rewritten:
            return together(self.drop(entry), self.put(entry, key, value or code(entry.value)))
        return lambda: [respell(entry, key), *([replace(entry.value, value)] if value else [])]

    def remake(self, base: ast.expr, extent: ast.AST, constructor: str) -> Later:
        """Replaces a default dict, and the `extent` around it, by a config's `to_dict()`."""
        self._remade[base] = (extent, constructor)
        self._puts.setdefault(base, [])
        return lambda: self._with(base)

    def is_emptied(self, call: ast.Call) -> bool:
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        return bool(given) and self._dropped.issuperset(given)

    def _without(self, entry: Entry) -> list[Change]:
        holder = entry.holder
        if entry.form in (Form.STORE, Form.DEFAULT):
            replaced = any(site.value is entry.value for site in self._sites.values())
            return [] if replaced else [remove(statement_of(holder))]
        if entry.form is Form.ARGUMENT and isinstance(holder, ast.Call) and self.is_emptied(holder):
            return self._without_call(holder)
        return [remove(entry.value)]

    def _without_call(self, call: ast.Call) -> list[Change]:
        end = chain_end(call)
        chain, statement = _chain(end), parent(end)
        if end not in self._puts and all(map(self.is_emptied, chain)):
            receiver = getattr(chain[-1].func, "value", end)
            targets = getattr(statement, "targets", [])
            to_itself = [ast.unparse(t) for t in targets] == [ast.unparse(receiver)]
            if not isinstance(receiver, ast.Call) and (
                isinstance(statement, ast.Expr) or to_itself
            ):
                return [remove(statement)]
        if isinstance(parent(call), ast.Expr) and end in self._puts:
            return [replace(call, code(getattr(call.func, "value", call)))]
        return [remove_call(call)]

    def _with(self, holder: ast.expr) -> list[Change]:
        puts, site = self._puts[holder], self._sites.get(holder)
        if site and site.form in (Form.STORE, Form.DEFAULT):
            lines = "\n".join(_assignment(site, put) for put in puts)
            statement = statement_of(holder)
            if not module_of(statement).starts_line(module_of(statement).start(statement)):
                lines = "; ".join(_assignment(site, put) for put in puts)
            dropped = site.value in self._dropped
            return [replace(statement, lines) if dropped else insert_after(statement, lines)]
        if site or dict_items(holder) is not None:
            builder = bool(site and site.builder)
            keys = [(spelled(put.key, builder=builder), put.value) for put in puts]
            if isinstance(holder, ast.Dict):
                return [add_item(holder, f"{quoted(k, holder)}: {value}") for k, value in keys]
            return [add_item(holder, f"{key}={value}") for key, value in keys]
        if holder in self._remade:
            extent, constructor = self._remade[holder]
            calls = (f".{m}({', '.join(given)})" for m, given in _by_method(puts).items())
            return [replace(extent, f"{constructor}{''.join(calls)}.to_dict()")]
        if isinstance(holder, ast.Name | ast.Attribute):
            return []  # A `DEFAULT_CONFIG` that could not be replaced, and is reported.
        if not isinstance(holder, ast.Call) or last_name(holder) == "overrides":
            items = [f"{quoted(spelled(put.key), holder)}: {put.value}" for put in puts]
            return [replace(holder, bracketed("{", [f"**{operand(holder)}", *items], "}"))]
        return self._with_calls(holder, puts)

    def _with_calls(self, end: ast.Call, puts: list[_Put]) -> list[Change]:
        changes: list[Change] = []
        for method, arguments in _by_method(puts).items():
            same = (call for call in _chain(end) if builder_today(last_name(call)) == method)
            call = next((c for c in same if not self.is_emptied(c)), None)
            names = {text.partition("=")[0] for text in arguments}
            if call and all(k.arg and canonical(k.arg) not in names for k in call.keywords):
                changes += (add_item(call, text) for text in arguments)
            elif method == "api_stack" and self._pinning:
                changes.append(_first_in_chain(end, bracketed(f".{method}(", arguments, ")", 72)))
            else:
                changes.append(add_call(end, bracketed(f".{method}(", arguments, ")", 72)))
        return changes


def _first_in_chain(end: ast.Call, text: str) -> Edit:
    """The switch must come first: it brings back the defaults that later calls merge into."""
    chain = _chain(end)
    if not chain:
        return add_call(end, text)
    module, method = module_of(end), chain[-1].func
    dot = module.text.rindex(".", 0, module.end(method))
    if not module.starts_line(dot):
        return Edit(dot, dot, text)
    continued = module.text[: module.line_start(dot)].rstrip("\r\n").endswith("\\")
    return Edit(dot, dot, text + (" \\\n" if continued else "\n"))


def _by_method(puts: list[_Put]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for put in puts:
        text = f"{spelled(put.key, builder=True)}={put.value}"
        found.setdefault(BUILDER_OF[put.key], []).append(text)
    return found


def _assignment(site: Entry, put: _Put) -> str:
    target = site.holder.func if isinstance(site.holder, ast.Call) else site.holder
    receiver = operand(getattr(target, "value", target))
    if site.on_object:
        return f"{receiver}.{BUILDER_OF[put.key]}({spelled(put.key, builder=True)}={put.value})"
    key = quoted(spelled(put.key, builder=site.builder is not None), target)
    return f"{receiver}[{key}] = {put.value}"


def together(*parts: Later | Change) -> Later:
    return lambda: [change for part in parts for change in (part() if callable(part) else [part])]


@fact
def editor(project: Project) -> Editor:
    return Editor()


@fact
def pinning_editor(project: Project) -> Editor:
    """For the rewrites that are made in place of all others, when a unit stays."""
    return Editor(pinning=True)
