import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from rllib_migrate.cli.main import COMMANDS
from rllib_migrate.cli.outcome import Finding, Outcome
from rllib_migrate.cli.reports.text import distinct_notes
from rllib_migrate.codemods.engine import findings
from rllib_migrate.codemods.engine.edits import replace
from support.commands import (
    BLOCKED,
    MODEL,
    NEEDS_BLOCKS,
    PROGRAM,
    git_apply,
    needs,
    run,
    snapshot,
    spawn,
    write,
)


def test_check_lists_findings_and_writes_nothing(project):
    before = snapshot(project, hidden=True)
    result = run("check", cwd=project)
    assert result.exit_code == 1
    assert "model.py:5:1: RM200 " in result.stdout
    assert all(
        re.match(r"\w+\.py:\d+:\d+: RM\d{3} \S", line) for line in result.stdout.splitlines()
    )
    assert snapshot(project, hidden=True) == before


def test_migrate_leaves_nothing_to_do(project):
    result = run("migrate", ".", cwd=project)
    assert result.exit_code == 0
    assert "Changed 2 files" in result.stdout and "rllib-migrate undo" in result.stdout
    once = snapshot(project, hidden=True)
    assert b"TorchRLModule" in once["model.py"]
    for command in ["migrate", "."], ["migrate", "--diff", "."], ["check"]:
        assert run(*command, cwd=project).exit_code == 0
    assert snapshot(project, hidden=True) == once


def test_a_manual_finding_points_at_its_line_in_the_new_text(tmp_path):
    write(tmp_path, {"net.py": BLOCKED})
    result = run("migrate", ".", cwd=tmp_path)
    assert result.exit_code == 1
    line = int(re.search(r"net.py:(\d+):1: RM201", result.stdout)[1])
    lines = (tmp_path / "net.py").read_text().splitlines()
    assert line > 5 and lines[line - 1].startswith("class Balancer")


@needs("git")
@pytest.mark.parametrize("name", ["a b/net work.py", 'quo"te\t.py', "größe.py"])
def test_the_diff_applies_to_odd_names_and_creates_files(tmp_path, name):
    written, patched = (write(tmp_path / side, {name: NEEDS_BLOCKS}) for side in "wp")
    result = run("migrate", "--diff", ".", cwd=patched)
    assert result.exit_code == 1 and list(snapshot(patched, hidden=True)) == [name]
    git_apply(result.stdout_bytes, patched)
    run("migrate", written)
    assert snapshot(patched) == snapshot(written) and len(snapshot(written)) == 2


def test_the_diff_of_a_project_elsewhere_says_where_it_applies(project, tmp_path):
    result = run("migrate", "--diff", project, cwd=tmp_path)
    assert result.stdout.startswith("--- a/model.py\n")
    assert f"relative to {project}" in result.stderr


def test_a_file_that_cannot_move_alone_names_the_others(project):
    before = snapshot(project)
    result = run("migrate", "model.py", cwd=project)
    assert result.exit_code == 1 and "cannot move without train.py" in result.stdout
    assert snapshot(project) == before
    write(project, {"other.py": MODEL.replace("Balancer", "Other")})
    assert run("migrate", "--with-related", "model.py", cwd=project).exit_code == 0
    after = snapshot(project)
    assert after["train.py"] != before["train.py"] and b"TorchModelV2" in after["other.py"]


def test_options_reach_the_engine(project):
    def diff(*options):
        return run("migrate", "--diff", ".", *options, cwd=project).stdout

    assert "ACTION_LOGP" in diff("--action-columns", "all") and "ACTION_LOGP" not in diff()
    assert "TorchRLModule" in diff() and "TorchRLModule" not in diff("--keep-old-stack")


def test_a_broken_template_is_one_line(project, tmp_path):
    write(project, {"plain.py": NEEDS_BLOCKS})
    templates = write(tmp_path / "templates", {"blocks/fcnet.py.jinja": "{% if %}"})
    before = snapshot(project, hidden=True)
    result = run("migrate", project, "--templates", templates)
    assert result.exit_code == 2 and "fcnet.py.jinja" in result.stderr
    assert result.stderr.count("\n") == 1 and snapshot(project, hidden=True) == before


@pytest.mark.parametrize("stage", findings.Stage)
@pytest.mark.parametrize("text", ["f(", "f(a=1, a=2)"])
def test_a_result_that_python_would_refuse_is_not_written(tmp_path, monkeypatch, stage, text):
    def careless(project):
        for call in project.calls_to("ray.init"):
            yield findings.automatic(call, "Changed.", [replace(call, text)])

    monkeypatch.setitem(
        findings.all_rules(), "RM999", findings.Rule("RM999", stage, careless, "", "")
    )
    before = snapshot(write(tmp_path, {"a.py": "import ray\n\nray.init()\n"}))
    result = run("migrate", tmp_path)
    assert result.exit_code == 2 and "the result would not" in result.stderr
    assert snapshot(tmp_path, hidden=True) == before


def test_a_fault_in_a_rule_is_one_line_and_writes_nothing(project, monkeypatch):
    def broken(project):
        raise KeyError("lost\nkey")

    rule = findings.Rule("RM999", findings.Stage.TWO, broken, "", "")
    monkeypatch.setitem(findings.all_rules(), "RM999", rule)
    before = snapshot(project, hidden=True)
    result = run("migrate", project, env={"RLLIB_MIGRATE_TRACEBACK": ""})
    assert result.exit_code == 2 and result.output.count("\n") == 1
    assert "KeyError" in result.stderr and "RLLIB_MIGRATE_TRACEBACK" in result.stderr
    assert snapshot(project, hidden=True) == before
    with pytest.raises(KeyError):
        run("migrate", project, env={"RLLIB_MIGRATE_TRACEBACK": "1"})


@pytest.mark.parametrize(
    "arguments",
    [["migrate"], ["migrate", "missing"], ["check", "--fix"], ["migrate", "-i", "--diff", "."]],
)
def test_a_wrong_call_has_status_2(project, arguments):
    assert run(*arguments, cwd=project).exit_code == 2


@pytest.mark.parametrize("arguments", [["--help"], ["check"], ["migrate", "--diff", "."]])
def test_heavy_libraries_stay_unloaded(project, arguments):
    command = [sys.executable, "-X", "importtime", *PROGRAM[1:], *arguments]
    log = subprocess.run(command, cwd=project, capture_output=True, text=True).stderr
    loaded = set(re.findall(r"\| +(\w+)", log))
    assert "click" in loaded and loaded.isdisjoint({"libcst", "ray", "torch", "numpy", "bowler"})


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    result = run(command, "--help")
    assert result.exit_code == 0 and f"rllib-migrate {command}" in result.stdout


def test_a_misspelled_command_gets_a_suggestion():
    assert "did you mean migrate?" in run("migrat").stderr


def test_the_summary_shows_each_kind_of_note_once():
    messages = ["`A` drops out. See a.py.", "`B` drops out. See b.py.", "Runners restart."]
    notes = [Finding(Path("a.py"), None, 1, 1, "RM220", "note", text) for text in messages]
    assert distinct_notes(Outcome(findings=notes)) == [(notes[0], " (and 1 more)"), (notes[2], "")]


def test_version():
    assert re.fullmatch(r"rllib-migrate, version \d+\.\d+\S*\n", run("--version").stdout)


def test_quiet_prints_only_what_needs_a_person(project):
    assert run("migrate", "-q", project).output == ""
    write(project, {"net.py": BLOCKED})
    lines = run("migrate", "-q", project).output.splitlines()
    assert lines and all(line.endswith("[manual]") for line in lines)


def test_a_closed_pipe_ends_quietly(project):
    reader, writer = os.pipe()
    os.close(reader)
    for arguments in ["check"], ["migrate", "--diff", "."]:
        command = [*PROGRAM, *arguments]
        done = subprocess.run(command, cwd=project, stdout=writer, stderr=subprocess.PIPE)
        assert (done.returncode, done.stderr) == (1, b"")
    os.close(writer)


def test_the_locale_does_not_matter(tmp_path):
    write(tmp_path, {"net.py": MODEL.replace("Balancer", "Größe") + "# 日本\n"})
    env = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert spawn("check", tmp_path, env=env).returncode == 1
    assert spawn("migrate", tmp_path, env=env).returncode == 0
    assert "class Größe(TorchRLModule" in (tmp_path / "net.py").read_text("utf-8")


def test_completion_offers_commands_options_and_codes():
    assert "complete -o nosort" in run("generate-shell-completion", "bash").stdout
    for words, expected in [
        ("mi", "migrate"),
        ("check --sel", "--select"),
        ("explain RM20", "RM200"),
    ]:
        env = {"COMP_WORDS": f"rllib-migrate {words}", "COMP_CWORD": str(len(words.split()))}
        result = run(env={**env, "_RLLIB_MIGRATE_COMPLETE": "bash_complete"})
        assert f"plain,{expected}" in result.stdout.split()
