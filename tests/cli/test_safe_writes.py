import errno
import itertools
import json
import os
import resource
import shutil
import signal
import subprocess
import sys

import pytest
from rllib_migrate.cli.errors import Failure
from rllib_migrate.cli.files import history
from rllib_migrate.cli.outcome import Change
from rllib_migrate.cli.undo_record import original_files, record_files
from support.commands import MODEL, NEEDS_BLOCKS, SCRIPT, run, snapshot, spawn, write

BEFORE = {"a.py": b"old a\n", "sub/b.py": b"old b\r\n"}
AFTER = {"a.py": b"new a\n", "sub/b.py": b"new b\r\n", "sub/c.py": b"made\n"}
STEPS = ("open", "fsync", "link", "replace", "unlink", "utime", "chmod", "mkdir", "rmdir")


def write_three(folder):
    changes = [Change(folder, folder / n, BEFORE.get(n), data, []) for n, data in AFTER.items()]
    history.write_changes(changes)


def undo_three(folder):
    history.take_back(record_files(folder), force=False)


def at_each_step(action, interfere):
    """Calls `interfere` before and after each call that touches the disk."""
    busy = False

    def guarded():
        nonlocal busy
        if not busy:
            busy = True
            try:
                interfere()
            finally:
                busy = False

    def wrapped(function):
        def call(*arguments, **options):
            guarded()
            result = function(*arguments, **options)
            guarded()
            return result

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in STEPS:
            patch.setattr(os, name, wrapped(getattr(os, name)))
        action()


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
@pytest.mark.parametrize("action", [write_three, undo_three])
def test_a_failure_at_any_step_leaves_all_or_nothing(tmp_path, action, error):
    rolled_back = 0
    for step in itertools.count():
        folder = write(tmp_path / str(step), BEFORE)
        if action is undo_three:
            write_three(folder)
        start, calls = snapshot(folder), itertools.count()

        def fail(calls=calls, step=step):
            if next(calls) == step:
                raise error

        try:
            at_each_step(lambda folder=folder: action(folder), fail)
        except (Failure, KeyboardInterrupt):
            rolled_back += snapshot(folder) == start
            assert snapshot(folder) == start or isinstance(error, KeyboardInterrupt)
        assert snapshot(folder) in (BEFORE, AFTER)
        if record_files(folder):
            undo_three(folder)
        assert snapshot(folder) == BEFORE
        if next(calls) <= step:
            break
    assert rolled_back > 20


@pytest.mark.parametrize("action", [write_three, undo_three])
def test_after_a_kill_at_any_step_undo_brings_everything_back(tmp_path, action):
    """A copy that is taken between two steps is what a kill would leave."""
    folder, states = write(tmp_path / "project", BEFORE), []
    if action is undo_three:
        write_three(folder)
    at_each_step(lambda: action(folder), lambda: states.append(snapshot(folder, hidden=True)))
    mixed = 0
    for number, state in enumerate({str(state): state for state in states}.values()):
        left = write(tmp_path / str(number), state)
        if snapshot(left) not in (BEFORE, AFTER):
            mixed += 1
            refused = run("migrate", left)
            assert refused.exit_code == 2 and "rllib-migrate undo" in refused.stderr
        run("undo", left)
        files = snapshot(left, hidden=True).items()
        assert {n: data for n, data in files if not n.startswith(".rllib-migrate/")} == BEFORE
    assert mixed >= 2


def test_a_real_kill_frees_the_lock(project):
    before = snapshot(project, hidden=True)
    code = f"""
import os, sys
from rllib_migrate.cli.main import main
def kill(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("train.py"):
        os.kill(os.getpid(), {signal.SIGKILL:d})
sys.addaudithook(kill)
main()
"""
    done = subprocess.run([sys.executable, "-c", code, "migrate", project])
    assert (
        done.returncode == -signal.SIGKILL and snapshot(project)["model.py"] != before["model.py"]
    )
    assert run("undo", project).exit_code == 0
    assert snapshot(project, hidden=True) == before


def test_a_real_lack_of_space_changes_nothing(tmp_path):
    before = snapshot(write(tmp_path, {"net.py": NEEDS_BLOCKS}), hidden=True)
    done = spawn(
        "migrate",
        tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert done.returncode == 2 and b"rl_blocks.py: cannot write" in done.stderr
    assert snapshot(tmp_path, hidden=True) == before


def test_a_read_only_file_stops_the_whole_run(project):
    before = snapshot(project, hidden=True)
    (project / "train.py").chmod(0o444)
    result = run("migrate", project)
    assert (
        result.exit_code == 2 and "train.py: cannot write: the file is read-only" in result.stderr
    )
    assert snapshot(project, hidden=True) == before


@pytest.mark.parametrize("name", AFTER)
def test_a_file_that_changed_during_the_run_is_kept(tmp_path, name):
    write(tmp_path, {**BEFORE, name: b"mine"})
    with pytest.raises(Failure, match="changed during the run"):
        write_three(tmp_path)
    assert snapshot(tmp_path, hidden=True) == {**BEFORE, name: b"mine"}


def test_a_second_run_cannot_write_while_the_first_does(tmp_path):
    write(tmp_path, BEFORE)
    refusals = set()

    def second_run():
        if (tmp_path / ".rllib-migrate/.gitignore").exists():
            with pytest.raises(Failure) as refusal:
                history.write_changes([Change(tmp_path, tmp_path / "d.py", None, b"", [])])
            refusals.add(str(refusal.value).partition(" to ")[0])

    at_each_step(lambda: write_three(tmp_path), second_run)
    assert refusals == {"another run is writing"} and snapshot(tmp_path) == AFTER


def test_mode_bits_survive_and_the_record_is_private(project):
    (project / "train.py").chmod(0o750)
    for command in "migrate", "undo":
        assert run(command, project).exit_code == 0
        assert (project / "train.py").stat().st_mode & 0o777 == 0o750
        if command == "migrate":
            assert (project / ".rllib-migrate").stat().st_mode & 0o077 == 0
            assert (project / ".rllib-migrate/.gitignore").read_text() == "*\n"


def test_undo_goes_back_one_run_at_a_time(project):
    states = [snapshot(write(project, {"plain.py": NEEDS_BLOCKS}), hidden=True)]
    for flags in ["--keep-old-stack"], []:
        run("migrate", "project", *flags, cwd=project.parent)
        states.append(snapshot(project, hidden=True))
    assert original_files(project) == {**states[0], "rl_blocks.py": None}
    for state, cwd in (states[1], project.parent), (states[0], project):
        assert run("undo", cwd=cwd).exit_code == 0
        assert snapshot(project, hidden=True) == state
    result = run("undo", cwd=project)
    assert result.exit_code == 2 and "nothing to undo" in result.stderr


def test_undo_leaves_a_run_that_was_started_elsewhere(project, tmp_path):
    run("migrate", ".", cwd=project)
    assert run("undo", cwd=tmp_path).exit_code == 2


def test_undo_keeps_later_edits(project):
    before = snapshot(project)
    run("migrate", project)
    edited = snapshot(write(project, {"train.py": "mine"}), hidden=True)
    result = run("undo", project)
    assert result.exit_code == 2 and "train.py: edited since" in result.stderr
    assert snapshot(project, hidden=True) == edited
    assert run("undo", "--force", project).exit_code == 0
    assert snapshot(project) == {**before, "train.py.edited": b"mine"}


def test_the_record_moves_with_the_project(project, tmp_path):
    before = snapshot(project)
    run("migrate", project)
    copy = shutil.copytree(project, tmp_path / "copy")
    assert run("undo", copy).exit_code == 0
    assert snapshot(copy) == before != snapshot(project)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda record: record.update(version=2), "has format 2"),
        (lambda record: record.pop("files"), "is damaged"),
        (lambda record: record["files"][0].update(before="%"), "is damaged"),
        (lambda record: record["files"][0].update(path="../model.py"), "leaves the project"),
    ],
)
def test_a_record_that_cannot_be_trusted_is_refused(project, damage, message):
    run("migrate", project)
    [file] = record_files(project)
    record = json.loads(file.read_text())
    damage(record)
    file.write_text(json.dumps(record))
    state = snapshot(project.parent, hidden=True)
    result = run("undo", project)
    assert result.exit_code == 2 and message in result.stderr
    assert snapshot(project.parent, hidden=True) == state


def test_an_ignored_file_is_not_overwritten_by_a_new_one(tmp_path):
    write(tmp_path, {"net.py": NEEDS_BLOCKS, "rl_blocks.py": "mine", ".gitignore": "rl_*"})
    before = snapshot(tmp_path)
    assert run("migrate", tmp_path).exit_code == 2 and snapshot(tmp_path) == before


def test_one_failing_project_stops_the_others(tmp_path):
    write(tmp_path, {"a/x.py": SCRIPT, "b/x.py": MODEL, "b/pyproject.toml": "[tool.rllib-migrate"})
    before = snapshot(tmp_path, hidden=True)
    assert run("migrate", tmp_path / "a", tmp_path / "b").exit_code == 2
    assert snapshot(tmp_path, hidden=True) == before
