import ast
from fnmatch import fnmatchcase
from itertools import product

import pytest
from rllib_migrate.codemods.index.module import Module
from rllib_migrate.codemods.index.names import fits
from rllib_migrate.codemods.index.scopes import definitions, reads


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("x = 1\ndef f():\n    global x\n    x = 2\ndef g():\n    return x", [1, 4]),
        ("def f():\n    x = 1\n    def g():\n        nonlocal x\n        x = 2\n        return x", [2, 5]),
        ("x = 1\nclass A:\n    x = 2\n    def f(self):\n        return x", [1]),
        ("x = 1\ndef f(\n    x=x): ...", [1]),
        ("x = 1\n[0 for\n x in\n x]", [1]),
        ("x = 1\ndef f():\n    x: int\n    x = 2\n    return x", [4]),
        ("@a\ndef f(x):\n    @b\n    def g(): return x", [2]),
    ],
)  # fmt: skip
def test_a_read_and_its_bindings_find_each_other(text, lines):
    (read,) = [name for name in Module("a.py", text).names["x"] if type(name.ctx) is ast.Load]
    assert [binder.lineno for binder in definitions(read)] == lines
    assert all(reads(binder) == [read] for binder in definitions(read))


def test_a_parameter_is_read_only_inside_its_function():
    text = "@a(x)\ndef f(x):\n    return x\n@a(x)\ndef g(x) -> x:\n    x\n    return x"
    found = [[read.lineno for read in reads(p)] for p in Module("a.py", text).parameters["x"]]
    assert found == [[3], [6, 7]]


def test_a_sum_may_be_longer_than_the_recursion_limit_allows():
    module = Module("a.py", " + ".join(f"x{index}" for index in range(2_000)))
    assert list(module.names) == [f"x{index}" for index in range(2_000)]
    assert all(node.left.parent is node is node.right.parent for node in module.nodes(ast.BinOp))


def test_names_fit_patterns_as_in_fnmatch():
    names = ["".join(letters) for size in range(5) for letters in product("ab", repeat=size)]
    for size in range(5):
        for pattern in map("".join, product(["a", "b", "*", "[ab]"], repeat=size)):
            assert [n for n in names if fits(n, (pattern,))] == [
                n for n in names if fnmatchcase(n, pattern)
            ]
