"""Gathers a sub-dict that is spread over a literal and assignments, to rewrite it as one."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..engine.findings import Finding, automatic
from ..index.scopes import scope_of
from ..index.syntax import dict_items, last_name, module_of, parent, statement_of
from .certainty import always_set, conditions, text_at
from .editor import can_place, editor, together
from .rewrites import blocker, dropped
from .runs import Run
from .settings import Entry, Form, Settings
from .tracing import tracer


@dataclass
class Folded:
    """Entries that are spread over a dict and assignments, gathered to be written as one."""

    run: Run
    values: dict[str, ast.expr]
    entries: Sequence[Entry]
    site: Entry

    def text(self, key: str, default: str) -> str:
        value = self.values.get(key)
        return (value and text_at(self.run.project, value, self.site.holder)) or default

    def constant(self, key: str, default: Any) -> Any:
        return self.run.project.flow.constant(self.values[key]) if key in self.values else default

    def replaced(self, settings: dict[str, str], message: str) -> Iterator[Finding]:
        """Drops the entries, and sets these keys where the last of them stood."""
        run, site, edit = self.run, self.site, editor(self.run.project)
        yield from (dropped(run, entry, message) for entry in self.entries if entry is not site)
        if not settings:
            yield dropped(run, site, message)
        elif not all(can_place(site, key) for key in settings):
            yield blocker(run, site.name, f"Set {', '.join(settings)} in place of `{site.key}`.")
        else:
            (key, value), *rest = settings.items()
            changes = [edit.move(site, key, value), *(edit.put(site, *pair) for pair in rest)]
            yield automatic(site.name, message, together(*changes), [run.anchor])


def fold(
    run: Run, key: str, loose: Sequence[str] = (), staying: Sequence[str] = ()
) -> list[Folded] | None:
    """The dict under `key` and the `loose` keys beside it; None if they cannot be gathered.

    Dicts that stand whole in different branches or functions give one result each. Assignments
    to, and reads of, the `staying` keys of the dict are left where they are.
    """
    settings, inner = run.settings, run.inside(key)
    whole, others = settings.find(key), settings.find(*loose)
    if any(entry.form is not Form.DEFAULT for entry in whole):
        whole = [e for e in whole if e.form is not Form.DEFAULT or dict_items(e.value) != []]
    assigned = [entry for entry in inner.entries if entry.holder not in inner.bases]
    moving = [*whole, *others, *(entry for entry in assigned if entry.key not in staying)]
    assigned = [entry for entry in assigned if any(_precedes(entry, other) for other in moving)]
    if not inner.complete or inner.searched or len(inner.bases) < len(whole):
        return None
    if any(read.key not in staying for read in inner.reads):
        return None
    groups: dict[object, list[Entry]] = {}
    for entry in [*whole, *others, *assigned]:
        place = (scope_of(entry.holder), frozenset(conditions(entry.holder)))
        groups.setdefault(entry.holder if entry.holder in settings.bases else place, []).append(
            entry
        )
    if len(groups) > 1 and (assigned or others) and not all(k in settings.bases for k in groups):
        entries = [entry for group in groups.values() for entry in group]
        if len({(scope_of(e.holder), frozenset(conditions(e.holder))) for e in entries}) > 1:
            return None
        groups = {None: entries}
    found = [_folded(run, key, inner, assigned, group) for group in groups.values()]
    return None if None in found else list(filter(None, found))


def _precedes(entry: Entry, other: Entry) -> bool:
    """Whether a whole dict written at the other's statement would replace the entry's value."""
    first, second = statement_of(entry.holder), statement_of(other.holder)
    return scope_of(first) is scope_of(second) and first.lineno <= second.lineno


def _as_statement(run: Run, entry: Entry) -> Entry | None:
    """An assignment into the sub-dict, or an `update` of it, as a place for the config's keys."""
    call = getattr(statement := statement_of(entry.holder), "value", None)
    if not (isinstance(statement, ast.Expr) and isinstance(call, ast.Call)):
        return run.site_of(entry)
    for read in run.settings.reads if last_name(call) == "update" else ():
        if parent(read.node) is call.func and not isinstance(read.node, ast.Call):
            return Entry(read.key, call.func, call, read.node, Form.STORE, None, read.on_object)
    return None


def _folded(
    run: Run, key: str, inner: Settings, assigned: list[Entry], entries: list[Entry]
) -> Folded | None:
    entries = sorted(entries, key=lambda entry: module_of(entry.value).start(entry.value))
    values: dict[str, ast.expr] = {}
    for entry in entries:
        if entry.setting == key:
            own = tracer(run.project).trace([entry.value]).bases
            if len(own) != 1:
                return None
            values |= {e.key or "": e.value for e in inner.entries if e.holder in own}
        else:
            values[entry.key or ""] = entry.value
    places = [_as_statement(run, entry) if entry in assigned else entry for entry in entries]
    if None in places:
        return None
    *rest, site = dict.fromkeys(filter(None, places))
    if any(text_at(run.project, value, site.holder) is None for value in values.values()):
        return None
    return Folded(run, values, [*rest, site], site)


def unless_folded(
    run: Run, groups: list[Folded] | None, key: str, value: str, message: str
) -> Iterator[Finding]:
    """Writes out an old default where none of the groups gives the key its value."""
    sites = [group.site for group in groups or ()]
    for base in run.settings.bases if groups is not None else ():
        if not always_set(run.project, run.settings, sites, base):
            changes = editor(run.project).put(base, key, value)
            yield automatic(base, message, changes, [run.anchor])
