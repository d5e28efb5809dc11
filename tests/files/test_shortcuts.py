"""What spares work on experiment files gives the same as doing the work."""

import ast
import random

import pytest
from rllib_migrate.codemods.configs.files.document import Document
from rllib_migrate.codemods.configs.files.literals import Unwritable
from rllib_migrate.codemods.configs.files.shadow import Shadow
from rllib_migrate.codemods.configs.files.translation import translation
from rllib_migrate.codemods.configs.files.untouched import Untouched
from rllib_migrate.codemods.engine.edits import Edit, add_item, code, remove, rename, replace
from rllib_migrate.codemods.engine.lists import list_edits
from rllib_migrate.codemods.engine.splice import Piece, Spliced
from rllib_migrate.codemods.index.files import Files
from rllib_migrate.codemods.index.module import Module
from rllib_migrate.codemods.index.project import Options, Project
from rllib_migrate.templates import Templates

PLAIN = """\
env: "it's \\"é\\" 🙂"
numbers: [-1, -0.0, 1.0e-5, 0x10, .inf, -.inf, .nan, ~, yes, "-1", ""]
empty: {a: {}, b: [], c: }
model:
  sizes: [{x: 1, y: 2}, {x: 3, y: {z: 4}}]
  twice: 1
  other: 2
  twice: 3
  7: seven
last: {a: 1, b: 2, c: 3}
"""
INDIRECT = """\
base: &base {lr: &rate 0.1, inner: &inner {a: 1, b: 2}, c: 3, d: 4}
first:
  one: 1
  <<: [*base, {e: 5, f: 6}]
  rate: *rate
  deep: {g: 7, h: {i: *inner, j: 8}, k: 9}
second: {l: !include x.yaml, m: "python-object:m", n: {<<: {o: 1}, p: 2}, q: 3}
---
third: {r: 1, s: 2}
"""


def shadow_of(text):
    return Shadow(Document("a.yaml", text))


def translated(shadow, changes, **options):
    project = Project(Files({}), Options(**options), Templates(None))
    try:
        return translation(project, shadow, changes)
    except Unwritable as cause:
        return str(cause)


@pytest.mark.parametrize("text", [PLAIN, INDIRECT, "", "1", "? [a, b]\n: <<\n"])
def test_the_built_tree_is_the_parsed_one(text):
    shadow = shadow_of(text)
    built, parsed = shadow.tree, ast.parse(shadow.text)
    assert ast.dump(built, include_attributes=True) == ast.dump(parsed, include_attributes=True)


def test_entries_away_from_an_edit_are_hidden():
    shadow = shadow_of("a: 1\nb: [2]\nc: {d: 3, e: 4}\nf: 5\n")
    edits = [Piece(*shadow.span(shadow.strings["e"][0]), '"x"')]
    hidden = Spliced(shadow.text, [*edits, *Untouched(shadow, edits).stand_ins])
    assert hidden.text == 'documents([{**_kept_0, "c": {**_kept_1, "x": 4}, **_kept_2}])\n'


def some_changes(shadow, rng):
    mapping = rng.choice([node for node in shadow.nodes(ast.Dict) if node.keys])
    key, value = rng.choice(list(zip(mapping.keys, mapping.values, strict=True)))
    start, end = shadow.span(value)
    return rng.choice(
        [
            [remove(value)],
            [rename(key, rng.choice(["new", "twice", "a"]))] if key else [],
            [replace(value, "[0]")],
            [add_item(mapping, '"added": {"a": 1}')],
            [add_item(mapping, '**{"a": 0, "c": 0}')],
            [remove(value), add_item(mapping, f'"moved": {code(value)}')],
            [Edit(end, end, " * 2")],
            [Edit(start, start, "wrap("), Edit(end, end, ")")],
            [Edit(start, start, '{"around": ['), Edit(end, end, "]}")],
        ]
    )


@pytest.mark.parametrize("text", [PLAIN, INDIRECT], ids=["plain", "indirect"])
def test_hiding_entries_changes_no_translation(text):
    shadow, rng, written = shadow_of(text), random.Random(0), 0
    for _ in range(300):
        changes = [c for _ in range(rng.randint(1, 3)) for c in some_changes(shadow, rng)]
        quick = translated(shadow, changes)
        assert quick == translated(shadow, changes, skip_nothing=True)
        written += not isinstance(quick, str)
    assert written > 50


@pytest.mark.parametrize(
    ("going", "left"),
    [("e", "(a, b, c, d)"), ("a", "(b, c, d, e)"), ("bce", "(a, d)"), ("bcde", "(a,)")],
)
def test_items_far_from_a_removal_still_count(going, left):
    module = Module("a.py", "(a, b, c, d, e)")
    edits = list_edits(module, [remove(module.names[name][0]) for name in going])
    assert Spliced(module.text, [Piece(*edit[:3]) for edit in edits]).text == left
