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


RELEASED = '''\
def initial_state(module):
    """A recurrent module's first state as a list of arrays; empty for other modules."""
    return convert_to_numpy(list(module.get_initial_state().values()))
'''


def definitions(text):
    nodes = ast.parse(text).body
    return sorted(ast.unparse(n) for n in nodes if isinstance(n, ast.FunctionDef | ast.ClassDef))


def test_what_an_earlier_release_wrote_is_renewed():
    text = assemble(["run_module"], Templates(), f"import os\n\n\n{RELEASED}\n\nMINE = os.sep\n")
    assert definitions(text) == definitions(assemble(["run_module"], Templates()))
    assert text.index("def initial_state") < text.index("MINE = os.sep")
    assert assemble(["run_module"], Templates(), text) == text


def test_what_the_user_changed_is_neither_replaced_nor_defined_again():
    edited = RELEASED.replace("list(", "tuple(")
    text = assemble(["run_module"], Templates(), edited)
    assert edited in text
    assert text.count("def initial_state") == text.count("def run_module(") == 1
