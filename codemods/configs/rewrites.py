"""Findings that drop, move or state a setting, or say why that cannot be done."""

import ast
from collections.abc import Iterator, Sequence
from typing import Any

from ..engine.edits import quoted
from ..engine.findings import Finding, automatic, manual
from ..index.flow import UNKNOWN
from ..index.project import Project, remembered
from ..index.syntax import all_nodes
from .editor import bracketed, can_place, editor, is_plain, respell
from .files.shadow import is_tagged
from .runs import Run, runs
from .settings import Entry, Settings
from .tracing import tracer


def movable_runs(project: Project) -> list[Run]:
    """All but those that no stack of today's Ray can run."""
    return [run for run in runs(project) if not run.is_obsolete]


@remembered
def constants(project: Project, value: ast.AST) -> Sequence[Any]:
    """Each literal that a value can be, over all branches and choices of a search space."""
    return [project.flow.constant(origin) for origin in tracer(project).values(value)]


def only(project: Project, value: ast.AST, *allowed: Any) -> bool:
    return all(found is not UNKNOWN and found in allowed for found in constants(project, value))


@remembered
def is_searched(project: Project, value: ast.AST) -> bool:
    """Whether Tune fills the value in, so that no code can compute with it."""

    def is_space(node: ast.AST) -> bool:
        sampled = isinstance(node, ast.Call) and project.names.matches(node.func, "ray.tune.*")
        return sampled or is_tagged(node) or tracer(project).choices(node) is not None

    parts = (part for origin in project.flow.origins(value) for part in all_nodes(origin))
    return any(is_space(part) for part in parts if type(part) in (ast.Call, ast.Dict))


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
