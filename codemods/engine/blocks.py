"""Assembles the building blocks that a project uses into the text of one file."""

import ast
import sys
from collections.abc import Iterable

from ...templates import Templates

BLOCKS_MODULE = "rl_blocks"
HEADER = '"""Building blocks for the RLlib modules and scripts of this project."""\n'


def assemble(names: Iterable[str], templates: Templates, existing: str | None = None) -> str:
    """The file with the named blocks and all that they need; `existing` text is only added to."""
    bodies: dict[str, str] = {}
    imports: set[tuple[str, str]] = set()
    present = ast.parse(existing or HEADER).body
    defined = _defined(present)

    def add(name: str) -> None:
        if name in bodies:
            return
        text = templates.render(f"blocks/{name}")
        statements = ast.parse(text).body
        head = _head(statements)
        if _defined(statements) <= defined:
            return
        for statement in head:
            if isinstance(statement, ast.ImportFrom) and statement.level:
                add(statement.module or "")
        imports.update(_imports(head))
        first_line = (head[-1].end_lineno or 0) if head else 0
        bodies[name] = "\n".join(text.split("\n")[first_line:]).strip("\n")

    for name in sorted(names):
        add(name)
    if not bodies:
        return existing or ""
    lines = (existing or HEADER).removesuffix("\n").split("\n")
    head = _head(present)
    at = (head[-1].end_lineno or 0) if head else 0
    if missing := imports - set(_imports(head)):
        lines[at:at] = _import_lines(missing)
    return "\n\n\n".join(["\n".join(lines), *bodies.values()]) + "\n"


def _head(statements: list[ast.stmt]) -> list[ast.stmt]:
    """The docstring and imports that open a file."""
    for index, statement in enumerate(statements):
        if not isinstance(statement, ast.Import | ast.ImportFrom | ast.Expr):
            return statements[:index]
    return statements


def _defined(statements: list[ast.stmt]) -> set[str]:
    names = {node.name for node in statements if isinstance(node, ast.ClassDef | ast.FunctionDef)}
    targets = (t for node in statements if isinstance(node, ast.Assign) for t in node.targets)
    return names | {target.id for target in targets if isinstance(target, ast.Name)}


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
