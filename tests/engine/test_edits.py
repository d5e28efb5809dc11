import ast

import pytest
from rllib_migrate.codemods.engine import edits
from rllib_migrate.codemods.engine.edits import add_item, code, ref, remove, replace
from rllib_migrate.codemods.engine.rewrite import rewrite
from rllib_migrate.codemods.engine.splice import Conflict, Spliced
from rllib_migrate.codemods.engine.wrap import wrapped_lines
from rllib_migrate.codemods.index.source import Source
from rllib_migrate.codemods.index.syntax import parent, statement_of
from support.migration import index


def edited(text, plan):
    """`plan` gets a function that finds the first variable or string of a name."""
    project = index(text)
    module = project.files.source("train.py")
    changes = plan(lambda name: (module.names.get(name) or module.strings[name])[0])
    return rewrite(project, module, changes, tidy=False).spliced.text


@pytest.mark.parametrize(
    ("before", "gone", "after"),
    [
        ("f(a, b, c)", "a", "f(b, c)"),
        ("f(a, b, c)", "bc", "f(a)"),
        ("f(a, b, c)", "abc", "f()"),
        ("f((a), k=(b))", "b", "f((a))"),
        ("x = (a, b)", "b", "x = (a,)"),
        ("x = {1: a, **b}", "b", "x = {1: a}"),
        ("f(\n    a,  # why\n    b,\n)", "a", "f(\n    # why\n    b,\n)"),
        ("f(\r\n\ta,\r\n\tb,\r\n)", "b", "f(\r\n\ta,\r\n)"),
        ("f('é,)', a, '#')", "a", "f('é,)', '#')"),
    ],
)
def test_removing_items(before, gone, after):
    assert edited(before, lambda find: [remove(find(name)) for name in gone]) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("f(a)", "f(a, new)"),
        ("f(\n    a,  # why\n)", "f(\n    a,  # why\n    new,\n)"),
        ("f(\r\n\ta\r\n)", "f(\r\n\ta,\r\n\tnew\r\n)"),
    ],
)
def test_adding_items(before, after):
    assert edited(before, lambda find: [add_item(parent(find("a")), "new")]) == after


def test_an_emptied_block_gets_pass():
    assert (
        edited("if x:\n    a\n", lambda find: [remove(statement_of(find("a")))])
        == "if x:\n    pass\n"
    )


@pytest.mark.parametrize("insert", [edits.insert_before, edits.insert_after])
def test_an_insertion_outlives_its_neighbour(insert):
    def plan(find):
        return [insert(statement_of(find("a")), "new"), remove(statement_of(find("a")))]

    assert edited("if x:\n    a\n    b\n", plan) == "if x:\n    new\n    b\n"


def test_copies_carry_other_edits_and_are_indented_anew():
    def plan(find):
        moved = statement_of(find("a"))
        return [replace(moved, f"if y:\n    {code(moved)}"), replace(find("b"), "B")]

    before = "def f():\n\ta(b,\n\t\t'''x\n\ty''')\n"
    assert edited(before, plan) == "def f():\n\tif y:\n\t\ta(B,\n\t\t\t'''x\n\ty''')\n"


def test_rival_edits_are_refused():
    with pytest.raises(Conflict):
        edited("a", lambda find: [replace(find("a"), "b"), replace(find("a"), "c")])


@pytest.mark.parametrize(
    ("before", "name", "after"),
    [
        ("import numpy as N\na", "numpy", "import numpy as N\nN"),
        ("import torch\na", "copy.deepcopy", "from copy import deepcopy\n\nimport torch\ndeepcopy"),
        (
            "Columns = 1\na",
            "ray.Columns",
            "from ray import Columns as Columns_\nColumns = 1\nColumns_",
        ),
        ("from ray import a, b\na(b)", "ray.c", "from ray import b, c\nc(b)"),
        ('"""Doc."""\na', "torch", '"""Doc."""\nimport torch\ntorch'),
    ],
)
def test_imports_follow_the_edits(before, name, after):
    assert edited(before, lambda find: [replace(find("a"), ref(name))]) == after


@pytest.mark.parametrize("text", ["it's", 'say "hi"', "back\\slash\n", "{é}\0"])
def test_quoted_text_stays_text(text):
    result = edited("a", lambda find: [replace(find("a"), edits.quoted(text, find("a")))])
    assert ast.literal_eval(result) == text


@pytest.mark.parametrize(
    "line",
    [
        f"x = f({', '.join(['argument'] * 30)})",
        f"x = y[{'a + ' * 30}'(,']",
        f"x = y[{'a, ' * 40}b]",
        f"x = [{'a, ' * 40}*(b for b, c in d), lambda e, f: g]",
        f"from module import {', '.join(f'name{i}' for i in range(20))}",
    ],
)
def test_wrapping_keeps_the_meaning(line):
    wrapped = Spliced(line, wrapped_lines(Source("a.py", line), "")).text
    assert "\n" in wrapped
    assert ast.dump(ast.parse(wrapped)) == ast.dump(ast.parse(line))


def test_an_added_item_stays_on_its_line_when_lines_follow():
    def plan(find):
        return [
            edits.insert_after(statement_of(find("a")), "c"),
            add_item(parent(find("a")), "new"),
        ]

    assert edited("x = a, b", plan) == "x = a, b, new\nc"
