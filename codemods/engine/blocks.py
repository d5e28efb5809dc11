"""Assembles the building blocks that a project uses into the text of one file."""

import ast
import hashlib
import re
import sys
from collections.abc import Iterable

from ...templates import Templates
from ..index.syntax import first_line
from .superseded import SUPERSEDED

BLOCKS_MODULE = "rl_blocks"
HEADER = '"""Building blocks for the RLlib modules and scripts of this project."""\n'


def assemble(names: Iterable[str], templates: Templates, existing: str | None = None) -> str:
    """The file with the named blocks and all that they need.

    `existing` text is only added to, except for definitions that stand as an earlier release
    wrote them: new blocks may rely on their successors.
    """
    lines = (existing or HEADER).removesuffix("\n").split("\n")
    present = ast.parse(existing or HEADER).body
    defined = _definitions(present)
    added: dict[str, str] = {}
    renewed: dict[range, list[str]] = {}
    imports: set[tuple[str, str]] = set()

    def add(name: str) -> None:
        if name in added:
            return
        text = templates.render(f"blocks/{name}").split("\n")
        statements = ast.parse("\n".join(text)).body
        own, head = _definitions(statements), _head(statements)
        outdated = [n for n in own if n in defined and digest(lines, defined[n]) in SUPERSEDED]
        if not (outdated or own.keys() - defined.keys()):
            return
        for statement in head:
            if isinstance(statement, ast.ImportFrom) and statement.level:
                add(statement.module or "")
        imports.update(_imports(head))
        renewed.update((defined[n], [text[at] for at in own[n]]) for n in outdated)
        start = (head[-1].end_lineno or 0) if head else 0
        known = {at for n in own if n in defined for at in own[n]}
        body = "\n".join(text[at] for at in range(start, len(text)) if at not in known)
        added[name] = re.sub("\n{4,}", "\n\n\n", body).strip("\n")

    for name in sorted(names):
        add(name)
    if not added:
        return existing or ""
    for old in sorted(renewed, key=lambda old: -old.start):
        lines[old.start : old.stop] = renewed[old]
    head = _head(present)
    at = (head[-1].end_lineno or 0) if head else 0
    if missing := imports - set(_imports(head)):
        lines[at:at] = _import_lines(missing)
    return "\n\n\n".join(["\n".join(lines), *filter(None, added.values())]) + "\n"


def digest(lines: list[str], definition: range) -> str:
    text = "\n".join(lines[definition.start : definition.stop])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _head(statements: list[ast.stmt]) -> list[ast.stmt]:
    """The docstring and imports that open a file."""
    for index, statement in enumerate(statements):
        if not isinstance(statement, ast.Import | ast.ImportFrom | ast.Expr):
            return statements[:index]
    return statements


def _definitions(statements: list[ast.stmt]) -> dict[str, range]:
    """The lines of each, from 0."""
    found = {}
    for node in statements:
        first = first_line(node)
        for part in getattr(node, "targets", [node]):
            if name := getattr(part, "name", None) or getattr(part, "id", None):
                found[name] = range(first - 1, node.end_lineno or first)
    return found


def _imports(statements: list[ast.stmt]) -> Iterable[tuple[str, str]]:
    """(module, name) for `from` imports, (module, "") for plain ones."""
    for statement in statements:
        if isinstance(statement, ast.Import):
            yield from ((ast.unparse(alias), "") for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and not statement.level:
            yield from ((statement.module or "", ast.unparse(alias)) for alias in statement.names)


def _import_lines(imports: set[tuple[str, str]]) -> list[str]:
    """Import statements in isort's order: the standard library first, plain imports first."""
    groups: dict[tuple[bool, bool, str], list[str]] = {}
    for module, name in sorted(imports):
        third_party = module.split()[0].split(".")[0] not in sys.stdlib_module_names
        groups.setdefault((third_party, bool(name), module), []).append(name)
    lines: list[str] = []
    section = None
    for (third_party, is_from, module), names in sorted(groups.items()):
        if third_party != section:
            lines.append("")
            section = third_party
        line = f"from {module} import {', '.join(names)}" if is_from else f"import {module}"
        if len(line) > 100:
            line = f"from {module} import (\n" + "".join(f"    {n},\n" for n in names) + ")"
        lines.append(line)
    return lines
