import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

import pytest
import yaml
from support.commands import BLOCKED, PROGRAM, REPOSITORY, SCRIPT, needs, run, snapshot, write

WINDOWS = PureWindowsPath("C:/Users/A B/my project")


@pytest.fixture
def folder(tmp_path):
    files = {"a b/net.py": SCRIPT, "old.py": BLOCKED.replace("Balancer", "Old"), "setup.py": ""}
    return write(tmp_path / "my project", files)


@pytest.fixture
def program_on_path(tmp_path, monkeypatch):
    script = write(
        tmp_path, {"my bin/rllib-migrate": f'#!/bin/sh\nexec {shlex.join(PROGRAM)} "$@"'}
    )
    (script / "my bin/rllib-migrate").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'my bin'}:{os.environ['PATH']}")
    return tmp_path / "my bin/rllib-migrate"


def outputs(folder, arguments):
    """The real output with its root, and the same as Windows would spell it."""
    text = run(*arguments, cwd=folder).output
    pattern = re.escape(f"{folder}/") + "([^:]*)"
    return [(folder, text), (WINDOWS, re.sub(pattern, lambda m: str(WINDOWS / m[1]), text))]


def test_the_pycharm_filter_finds_files_lines_and_columns(folder):
    tools = ElementTree.fromstring(run("editor", "pycharm").stdout)
    options = [{o.get("name"): o.get("value") for o in tool.iter("option")} for tool in tools]
    pattern = options[0]["REGEXP"].replace("$LINE$", r"(\d+)").replace("$COLUMN$", r"(\d+)")
    # What IntelliJ's RegexpFilter takes for a path.
    pattern = pattern.replace("$FILE_PATH$", r"((?:[A-Za-z]:)?[-\w \\./]+)")

    def arguments(tool):
        line = tool["PARAMETERS"].replace("$ProjectFileDir$", str(folder))
        return shlex.split(line.replace("$FilePath$", str(folder / "a b/net.py")))

    for root, text in outputs(folder, arguments(options[0])):
        found = re.findall(pattern, text)
        assert {(str(root / "a b/net.py"), "5", "1"), (str(root / "old.py"), "5", "1")} <= {*found}
    assert [run(*arguments(tool), cwd=folder).exit_code for tool in options] == [1, 1, 0, 1, 0]


@needs("node")
def test_the_vscode_matchers_in_javascript(folder):
    write(folder, {"bad.py": "import ray\nf(:"})
    task = json.loads(run("editor", "vscode").stdout)["tasks"][0]
    arguments = [word.replace("${workspaceFolder}", str(folder)) for word in task["args"]]
    script = """
    const [matchers, text] = JSON.parse(require("fs").readFileSync(0));
    console.log(JSON.stringify(text.split("\\n").flatMap(line => matchers.flatMap(m => {
        const p = m.pattern, found = new RegExp(p.regexp).exec(line);
        return found ? [[m.severity, found[p.file], +found[p.line], found[p.code]]] : [];
    }))));"""
    for root, text in outputs(folder, arguments):
        given = json.dumps([task["problemMatcher"], text]).encode()
        found = json.loads(subprocess.check_output(["node", "-e", script], input=given))
        assert ["warning", str(root / "a b/net.py"), 5, "RM200"] in found
        assert ["error", str(root / "old.py"), 5, "RM201"] in found
        assert ["error", str(root / "bad.py"), 2, "error"] in found
        assert len(found) == len(re.findall(r":\d+:\d+: ", text))


@pytest.mark.parametrize(
    "mine",
    [
        '\ufeff// mine\r\n{\r\n "tasks": [ /* ] */\r\n  {"label": "a//b",},\r\n ],\r\n}\r\n',
        '{"version": "2.0.0", "tasks": []}',
        '{"version": "2.0.0"}',
    ],
)
def test_vscode_tasks_join_the_users_own(tmp_path, mine):
    write(tmp_path, {".vscode/tasks.json": mine})
    assert run("editor", "vscode", "--install", cwd=tmp_path).exit_code == 0
    text = (tmp_path / ".vscode/tasks.json").read_bytes().decode()
    kept = len(os.path.commonprefix([text, mine]))
    assert text.endswith(mine[kept:]) and text.count('"label": "rllib-migrate') == 4
    assert "Already in" in run("editor", "vscode", "--install", cwd=tmp_path).stdout


@pytest.mark.skipif(sys.platform != "linux", reason="the folders differ")
@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("pycharm", ".config/JetBrains/PyCharm2025.1/tools/rllib-migrate.xml"),
        ("vim", ".vim/plugin/rllib-migrate.vim"),
        ("vscode", ".vscode/tasks.json"),
    ],
)
def test_install_overwrites_nothing(tmp_path, monkeypatch, name, file):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    (tmp_path / ".config/JetBrains/PyCharm2025.1").mkdir(parents=True)
    assert run("editor", name, "--install", cwd=tmp_path).exit_code == 0
    assert snapshot(tmp_path, hidden=True) == {file: run("editor", name).stdout_bytes}
    write(tmp_path, {file: "mine"})
    assert run("editor", name, "--install", cwd=tmp_path).exit_code == 2
    assert snapshot(tmp_path, hidden=True) == {file: b"mine"}


def vim(folder, program, file, *commands):
    """Returns the quickfix list that the commands leave."""
    run("editor", "vim", "--into", folder.parent / "vim")
    listing = "map(getqflist(), {_, e -> [bufname(e.bufnr), e.lnum, e.text]})"
    script = [
        f"let g:rllib_migrate_program = '{program}'",
        "source ../vim/plugin/rllib-migrate.vim",
        *commands,
        f"call writefile([json_encode({listing})], '../quickfix.json')",
        "qall!",
    ]
    write(folder.parent, {"test.vim": "\n".join(script)})
    command = ["vim", "-Nes", "-u", "NONE", "-i", "NONE", "-n", "-S", "../test.vim", file]
    subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    return json.loads((folder.parent / "quickfix.json").read_text())


@needs("vim")
def test_vim_lists_findings(folder, program_on_path):
    found = vim(folder, program_on_path, "old.py", r"RllibCheck a\ b old.py")
    places = [(name, line, text[:5]) for name, line, text in found]
    assert ("a b/net.py", 5, "RM200") in places and ("old.py", 5, "RM201") in places


@needs("vim")
def test_vim_filters_an_unsaved_buffer(folder, program_on_path):
    write(folder, {"a b/net.py": SCRIPT.replace("\n", "\r\n")})
    before = snapshot(folder, hidden=True)
    edit = "call append('$', '# größe')"
    vim(folder, program_on_path, "a b/net.py", edit, "RllibMigrate", "write ../buffer.txt")
    assert snapshot(folder, hidden=True) == before
    run("migrate", folder)
    expected = snapshot(folder)["a b/net.py"] + "# größe\r\n".encode()
    assert (folder.parent / "buffer.txt").read_bytes() == expected


@needs("vim")
@pytest.mark.parametrize(("broken", "said"), [("code", "cannot parse"), ("program", "missing")])
def test_vim_keeps_the_buffer_on_failure(folder, program_on_path, broken, said):
    write(folder, {"old.py": BLOCKED + "f(:\n"})
    program = program_on_path if broken == "code" else "missing"
    found = vim(folder, program, "old.py", "RllibMigrate", "write ../buffer.txt")
    assert (folder.parent / "buffer.txt").read_text() == BLOCKED + "f(:\n"
    assert said in found[0][2]


@needs("git")
def test_the_hooks_in_real_pre_commit(project, tmp_path, program_on_path):
    """With the installed program; .ci/check-install has pre-commit install it too."""
    hooks = yaml.safe_load(Path(REPOSITORY, ".pre-commit-hooks.yaml").read_bytes())
    config = {"repos": [{"repo": "local", "hooks": [{**h, "language": "system"} for h in hooks]}]}
    write(project, {".pre-commit-config.yaml": json.dumps(config)})
    subprocess.run("git init -q && git add .", shell=True, cwd=project, check=True)
    env = {**os.environ, "PRE_COMMIT_HOME": str(tmp_path / "cache")}

    def hook(name, *files):
        command = [sys.executable, "-m", "pre_commit", "run", name, *files]
        return subprocess.run(command, cwd=project, env=env, capture_output=True, text=True)

    refused = hook("rllib-migrate-check")
    assert refused.returncode == 1 and "model.py:5:1: RM200" in refused.stdout
    assert "files were modified" in hook("rllib-migrate", "--files", "model.py").stdout
    assert hook("rllib-migrate-check", "--all-files").returncode == 0
