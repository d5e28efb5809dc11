import ast
import random
from pathlib import Path

import pytest
from rllib_migrate.codemods.engine.splice import Piece, Spliced
from rllib_migrate.codemods.index.module import Module
from rllib_migrate.codemods.index.reparse import reparsed

TEXT = '''import a, b
x = 1; y = "é"; z
w

@first
@second(x)
class A(B):
    """Text
    over lines."""

    def f(self, k=x): return [k for k in y]

    async def g(self):
        if x: y = 1
        elif y:
            z = (
                2,
            )
        else:
            ()
        for i in z:
            with i as j:
                yield f"{j} é"  # comment
        return lambda: x
try:
    import c
except ImportError:
    c = None
'''
LINES = ["pass", "q = 1", "# comment", "", "@wrap", "else: pass", "t = '''", "v = \\", "()"]
FIXTURES = sorted(Path(__file__).parents[2].glob("fixtures/verify/*/train.py"))


def described(module):
    """The tree with all positions, and each name's place in the index."""
    names = [
        (node.id, node.lineno, node.col_offset, node.parent.lineno, type(node.scope))
        for nodes in module.names.values()
        for node in nodes
        if hasattr(node.parent, "lineno") and node.scope.home is module
    ]
    return ast.dump(module.tree, include_attributes=True), names


def edited(text, pieces):
    spliced = Spliced(text, pieces)
    old = Module("a.py", text)
    return old, lambda: reparsed(old, spliced.text, spliced.edited, spliced.written), spliced.text


def random_pieces(text, choose):
    module = Module("a.py", text)
    for line in choose.sample(module.line_starts[:-1], 2):
        kind = choose.randrange(3)
        if kind == 0:
            indent = module.indent_at(line) + choose.choice(["", "", "    "])
            yield Piece(line, line, indent + choose.choice(LINES) + module.newline)
        elif kind == 1:
            yield Piece(line, module.next_line(line), "")
        else:
            yield Piece(module.line_end(line), module.line_end(line), choose.choice(["_ü", "; u"]))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("text", [TEXT, *(path.read_text() for path in FIXTURES)], ids=len)
def test_it_equals_a_full_parse_after_any_edit(text, newline):
    text, choose, valid = text.replace("\n", newline), random.Random(1), 0
    for _ in range(150):
        _, again, new = edited(text, list(random_pieces(text, choose)))
        try:
            expected = described(Module("a.py", new))
        except SyntaxError:
            with pytest.raises(SyntaxError):
                again()
        else:
            assert described(again()) == expected, new
            valid += 1
    assert valid > 20


def test_untouched_statements_are_taken_over():
    old, again, _ = edited(TEXT, [Piece(0, len("import a, b"), "import a\nimport b")])
    cls = old.nodes(ast.ClassDef)[0]
    assert again().nodes(ast.ClassDef) == [cls]
    assert cls.lineno == 8
