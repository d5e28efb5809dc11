"""Any set of blocks can share one file."""

import ast
import re
from collections import Counter

from rllib_migrate.codemods.engine.blocks import assemble
from rllib_migrate.templates import BUILT_IN, Templates

NAMES = [path.name.partition(".")[0] for path in (BUILT_IN / "blocks").glob("*.py.jinja")]
OLD_STACK = r"rllib_migrate|ray\.rllib\.(evaluation|examples|models(?!\.torch\.misc|\.utils))"


def test_top_level_names_are_unique():
    bound = Counter()
    for name in NAMES:
        for node in ast.parse(Templates().render(f"blocks/{name}")).body:
            if isinstance(node, ast.ClassDef | ast.FunctionDef):
                bound[node.name] += 1
            elif isinstance(node, ast.Assign):
                bound.update(map(ast.unparse, node.targets))
    for node in ast.parse(assemble(NAMES, Templates())).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            bound.update(alias.asname or alias.name for alias in node.names)
    assert [name for name, count in bound.items() if count > 1] == []


def test_no_block_imports_the_old_stack_or_this_tool():
    assert not re.findall(rf"(?:from|import) ({OLD_STACK})", assemble(NAMES, Templates()))
