"""What must hold for every project: checked on the fixtures and on seeded variations of them."""

import ast
import random
import shutil
from pathlib import Path

import pytest
from rllib_migrate.cli.line_diff import LineDiff
from rllib_migrate.codemods.engine.plan import Plan
from rllib_migrate.codemods.index.project import Options
from support.commands import REPOSITORY, git_apply, needs, run, snapshot, write

FIXTURES = sorted((REPOSITORY / "fixtures").glob("**/before"))
each_fixture = pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.parent.name)


def texts_of(fixture):
    files = snapshot(fixture).items()
    return {name: data.decode() for name, data in files if not name.endswith(".pyc")}


def migrated(texts, **options):
    return {**texts, **Plan(texts, Options(**options)).render()}


def varied(text, rng):
    """Another layout, with bystanders between the top-level statements."""
    lines, bystanders = text.splitlines(), []
    for statement in reversed(ast.parse(text).body[1:]):
        if rng.random() < 0.5 and not getattr(statement, "decorator_list", None):
            odd = rng.choice(["'größe\u2028'", "( 1,2 )", '"\\d"', "0x_F  # ModelV2"])
            bystanders.append(f"bystander_{statement.lineno}  =  {odd} ")
            lines.insert(statement.lineno - 1, bystanders[-1])
    indent, newline = rng.choice(["  ", "\t", "    "]), rng.choice(["\n", "\r\n"])
    body = newline.join(line.replace("    ", indent) for line in lines)
    return rng.choice(["", "\ufeff"]) + body + rng.choice(["", newline]), bystanders


@needs("git")
@pytest.mark.parametrize("seed", range(2))
@each_fixture
def test_preview_write_second_run_and_undo_agree(tmp_path, fixture, seed):
    rng, texts, bystanders = random.Random(seed), texts_of(fixture), {}
    for name in sorted(name for name in texts if name.endswith(".py")):
        texts[name], bystanders[name] = varied(texts[name], rng)
    written, patched = (write(tmp_path / side, texts) for side in "wp")
    before = snapshot(written)
    if patch := run("migrate", "--diff", ".", cwd=patched).stdout_bytes:
        git_apply(patch, patched)
    assert run("migrate", written).exit_code < 2
    after = snapshot(written)
    assert after == snapshot(patched)
    for name, lines in bystanders.items():
        assert {line.encode() for line in lines} <= set(after[name].splitlines())
    assert run("migrate", "--diff", written).stdout == ""
    run("undo", written)
    assert snapshot(written, hidden=True) == before


class Spelled(ast.NodeTransformer):
    """Gives each name that is imported from Ray another spelling, and drops layout."""

    def __init__(self, tree, spell):
        self.names = {}
        for node in tree.body:
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("ray"):
                for alias in node.names:
                    local = alias.asname or alias.name
                    self.names[local] = alias.asname = spell(alias.name)

    def visit_Name(self, node):
        return ast.Name(self.names.get(node.id, node.id), node.ctx)


def respelled(texts, spell):
    trees = {name: ast.parse(text) for name, text in texts.items() if name.endswith(".py")}
    spelled = {name: Spelled(tree, spell).visit(tree) for name, tree in trees.items()}
    return {**texts, **{name: ast.unparse(tree) + "\n" for name, tree in spelled.items()}}


def meaning(texts):
    """Each Python file's statements, and the set of what it imports."""
    found = {}
    for name, text in respelled(texts, lambda name: name).items():
        if name.endswith(".py"):
            body = ast.parse(text).body
            imports = [s for s in body if isinstance(s, ast.Import | ast.ImportFrom)]
            names = {(getattr(s, "module", ""), a.name) for s in imports for a in s.names}
            found[name] = names, [ast.unparse(s) for s in body if s not in imports]
    return found


@each_fixture
def test_layout_and_aliases_do_not_change_the_result(fixture):
    texts = texts_of(fixture)
    aliased = respelled(texts, lambda name: f"Other{len(name)}{name[::-1]}")
    assert meaning(migrated(aliased)) == meaning(migrated(texts))


@each_fixture
def test_skipping_files_does_not_change_the_result(fixture):
    texts = texts_of(fixture)
    quick, full = Plan(texts, Options()), Plan(texts, Options(skip_nothing=True))
    assert (quick.reports, quick.render()) == (full.reports, full.render())


def test_a_package_without_rllib_comes_out_untouched(tmp_path):
    package = Path(pytest.importorskip("torch").__file__).parent / "optim"
    shutil.copytree(package, tmp_path / "optim", ignore=shutil.ignore_patterns("__pycache__"))
    before = snapshot(write(tmp_path, {"optim/trace.py": "ray = 1\n"}), hidden=True)
    assert run("migrate", tmp_path).exit_code == 0
    assert len(before) > 15 and snapshot(tmp_path, hidden=True) == before


@pytest.mark.parametrize("seed", range(30))
def test_line_edits_turn_the_old_lines_into_the_new(seed):
    rng = random.Random(seed)
    size, kinds = rng.choice([(0, 2), (8, 3), (200, 150), (3000, 9000), (2500, 40)])
    old = [rng.randrange(kinds) for _ in range(size)]
    new = list(old)
    for _ in range(rng.randrange(1, 20)):
        at = rng.randrange(len(new) + 1)
        new[at : at + rng.randrange(3)] = [rng.randrange(kinds) for _ in range(rng.randrange(3))]
    edited = list(old)
    for _, i, end_i, j, end_j in reversed(LineDiff(old, new).edits()):
        edited[i:end_i] = new[j:end_j]
    assert edited == new
