"""Writes the list of Ray's modules and names from the installed Ray's source.

Usage: python tests/imports/make_inventory.py
"""

import ast
import importlib.util
import re
from pathlib import Path

from rllib_migrate.codemods.rules.imports.inventory import INVENTORY

RAY = Path(importlib.util.find_spec("ray").origin).parent
LEFT_OUT = {"thirdparty_files", "tests", "__pycache__"}
# The names of other modules are left open: RLlib projects seldom import from them.
LISTED = re.compile(r"ray(\.(rllib|tune|air)(\..*)?|\.(train|util)(\.[a-z]\w*)?|\.[a-z]\w*)?")
# A module-level `__getattr__` or `globals()` can supply any name.
OPEN = re.compile(rb"^def __getattr__|^\s*globals\(\)|^\s*from \S+ import \*", re.MULTILINE)


def bound_names(statements):
    names = set()
    for node in statements:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names.update(alias.asname or alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            stores = (n for target in targets for n in ast.walk(target) if isinstance(n, ast.Name))
            names.update(n.id for n in stores if isinstance(n.ctx, ast.Store))
        elif isinstance(node, ast.Delete):
            names.difference_update(getattr(target, "id", "") for target in node.targets)
        elif isinstance(node, ast.If) and re.search("TYPE_CHECKING|__main__", ast.dump(node.test)):
            names |= bound_names(node.orelse)
        else:
            for field in "body", "handlers", "orelse":
                names |= bound_names(getattr(node, field, ()))
    return names


def inventory():
    modules = {}
    for path in RAY.rglob("*"):
        parts = path.relative_to(RAY.parent).parts
        if path.suffix not in (".py", ".so") or LEFT_OUT.intersection(parts):
            continue
        parts = [*parts[:-1], parts[-1].partition(".")[0]]
        if not all(part.isidentifier() for part in parts):
            continue
        for size in range(1, len(parts)):
            modules.setdefault(".".join(parts[:size]), set())
        name = ".".join(parts).removesuffix(".__init__")
        modules[name] = {"*"}
        if path.suffix == ".py" and LISTED.fullmatch(name):
            source = path.read_bytes()
            # The `__getattr__` of `ray` itself only loads subpackages.
            if name == "ray" or not OPEN.search(source):
                modules[name] = bound_names(ast.parse(source).body)
    return "".join(" ".join([name, *sorted(modules[name])]) + "\n" for name in sorted(modules))


if __name__ == "__main__":
    INVENTORY.write_text(inventory(), "utf-8")
