import sys

import pytest
from support.commands import REPOSITORY, git_apply, needs, run, snapshot, write

EXAMPLE = REPOSITORY / "fixtures/cli/bowler/queries.py"
RENAME = "from bowler import Query\nQuery().select_function('old').rename('new')"


@needs("git")
def test_the_example_runs_after_the_rules_with_preview_and_undo(project, tmp_path):
    before = snapshot(project)
    patched = write(tmp_path / "patched", before)
    git_apply(run("migrate", "--diff", "--bowler", EXAMPLE, ".", cwd=patched).stdout_bytes, patched)
    assert run("migrate", "--bowler", EXAMPLE, project).exit_code == 0
    after = snapshot(project)
    assert b"class BalancerModule(TorchRLModule" in after["model.py"] and after == snapshot(patched)
    assert b"module_class=BalancerModule" in after["train.py"]
    run("undo", project)
    assert snapshot(project, hidden=True) == before


@pytest.mark.parametrize(
    "script",
    [
        f"{RENAME}.write()",
        RENAME.replace("\n", "\ndef main():\n    ") + ".diff()",
    ],
)
@pytest.mark.parametrize(
    "content",
    [
        b"a = 1\r\nold()\r\nb = 2\nprint(1, end='')",
        b"# coding: latin-1\n# \xf6\nold()\n",
        b"old()\r",
    ],
)
def test_line_ends_and_encodings_survive(tmp_path, script, content):
    write(tmp_path, {"rules.py": script, "p/a.py": content, "p/empty.py": ""})
    arguments = "migrate", "--bowler", "../rules.py", "."
    assert run(*arguments, "--diff", cwd=tmp_path / "p").exit_code == 1
    assert snapshot(tmp_path / "p")["a.py"] == content
    assert run(*arguments, cwd=tmp_path / "p").exit_code == 0
    assert snapshot(tmp_path / "p") == {"a.py": content.replace(b"old", b"new"), "empty.py": b""}


def test_a_file_that_bowler_cannot_parse_is_reported(tmp_path):
    files = {"a.py": "old()\n", "b.py": "old()\nmatch 1:\n    case _: pass\n"}
    write(tmp_path, {"rules.py": f"{RENAME}.write()"})
    result = run("migrate", "--bowler", tmp_path / "rules.py", write(tmp_path / "p", files))
    assert result.exit_code == 2 and "b.py:2:1: error: Bowler cannot parse" in result.stderr
    assert snapshot(tmp_path / "p") == {"a.py": b"new()\n", "b.py": files["b.py"].encode()}


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("x = 1", "has no Query"),
        ("1 / 0", "ZeroDivisionError"),
        (f"{RENAME}.modify(lambda *_: 1 / 0).write()", "failed on"),
        (RENAME.replace("'new'", "'1 2'") + ".write()", "unparsable"),
    ],
)
def test_a_failing_query_writes_nothing(project, tmp_path, script, cause):
    before = snapshot(write(project, {"a.py": "old()\n"}), hidden=True)
    result = run("migrate", "--bowler", write(tmp_path, {"rules.py": script}) / "rules.py", project)
    assert result.exit_code == 2 and cause in result.stderr and result.stderr.count("\n") == 1
    assert snapshot(project, hidden=True) == before


def test_without_the_extra_it_says_what_to_install(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "bowler", None)
    assert "rllib-migrate[bowler]" in run("migrate", "--bowler", EXAMPLE, project).stderr
