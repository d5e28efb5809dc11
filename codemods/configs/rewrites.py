"""Findings that drop, move or state a setting, or say why that cannot be done."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..engine.edits import quoted
from ..engine.findings import Finding, automatic, manual
from ..index.flow import UNKNOWN
from ..index.project import Project
from ..index.scopes import scope_of
from ..index.syntax import module_of, within
from .certainty import always_set, conditions, text_at
from .editor import bracketed, can_place, editor, is_plain, respell, together
from .files.shadow import is_tagged
from .runs import Run, runs
from .settings import Entry, Settings
from .tracing import tracer


def movable_runs(project: Project) -> list[Run]:
    """All but those that no stack of today's Ray can run."""
    return [run for run in runs(project) if not run.is_obsolete]


def constants(project: Project, value: ast.AST) -> list[Any]:
    """Each literal that a value can be, over all branches and choices of a search space."""
    return [project.flow.constant(origin) for origin in tracer(project).values(value)]


def only(project: Project, value: ast.AST, *allowed: Any) -> bool:
    return all(found is not UNKNOWN and found in allowed for found in constants(project, value))


def is_searched(project: Project, value: ast.AST) -> bool:
    """Whether Tune fills the value in, so that no code can compute with it."""

    def is_space(node: ast.AST) -> bool:
        sampled = isinstance(node, ast.Call) and project.names.matches(node.func, "ray.tune.*")
        return sampled or is_tagged(node) or tracer(project).choices(node) is not None

    return any(is_space(part) for o in project.flow.origins(value) for part in ast.walk(o))


def dict_text(items: dict[str, str], near: ast.AST, room: int = 60) -> str:
    return bracketed("{", [f"{quoted(k, near)}: {text}" for k, text in items.items()], "}", room)


def blocker(run: Run, where: ast.AST, message: str) -> Finding:
    return manual(where, message, [run.anchor])


def lost_on_both_stacks(run: Run, where: ast.AST, message: str) -> Finding:
    """Staying on today's old stack would not help, so this holds nothing back.

    It joins the unit only under `--partial`, to get its `raise`.
    """
    unit = [run.anchor] if run.project.options.partial else []
    return manual(where, message, unit, on_old_stack=True)


def dropped(run: Run, entry: Entry, message: str) -> Finding:
    if not is_plain(entry):
        return blocker(
            run, entry.name, f"`{entry.key}` must go, but shares its statement. Delete it."
        )
    return automatic(entry.name, message, editor(run.project).drop(entry), [run.anchor])


def moved(run: Run, entry: Entry, key: str, message: str, value: str | None = None) -> Finding:
    renamed_only = value is None and entry.builder is None
    if not (renamed_only or can_place(entry, key)):
        return blocker(run, entry.name, f"`{entry.key}` is now `{key}`. Set that in its place.")
    return automatic(entry.name, message, editor(run.project).move(entry, key, value), [run.anchor])


def beside(run: Run, site: Entry | None, key: str, value: str, message: str) -> Iterator[Finding]:
    """Sets a key beside an entry if that can be done, else wherever the config is made."""
    if site is not None and can_place(site, key):
        yield automatic(site.name, message, editor(run.project).put(site, key, value), [run.anchor])
    elif site is not None and "\0=" in value:
        yield blocker(run, site.name, f"`{key}` cannot be set from here. Set it yourself.")
    else:
        for where, changes in run.add_setting(key, value):
            yield automatic(where, message, changes, [run.anchor])


def stated(run: Run, key: str, value: str, message: str) -> Iterator[Finding]:
    """Writes out an old default, unless the config always sets the key."""
    if not run.always_sets(key):
        yield from beside(run, None, key, value, message)


def renamed_reads(run: Run, settings: Settings, old: str, new: str) -> Iterator[Finding]:
    for read in settings.reads_of(old):
        yield automatic(
            read.name, f"`{read.key}` is now `{new}`.", [respell(read, new)], [run.anchor]
        )


def lost_reads(run: Run, settings: Settings, *keys: str) -> Iterator[Finding]:
    for read in settings.reads_of(*keys):
        message = f"This reads `{read.key}`, which the config will no longer hold. Use a variable."
        yield blocker(run, read.name, message)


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
    assigned = [e for e in inner.entries if e.holder not in inner.bases and e.key not in staying]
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
    site = entries[-1]
    if site in assigned:
        site = run.site_of(site) or site
        if site in assigned:
            return None
    if any(text_at(run.project, value, site.holder) is None for value in values.values()):
        return None
    rest = [e for e in entries[:-1] if not within(e.value, site.value)]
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
