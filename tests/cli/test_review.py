import os
import pty
import select
import subprocess

import pytest
from support.commands import MODEL, NEEDS_BLOCKS, PROGRAM, run, snapshot, write

PROMPT = b"[y,n,a,q,?]"


def on_terminal(folder, arguments, answers=(), **env):
    """Types each answer when its question appears. Returns the status and the screen."""
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    env = {**os.environ, "TERM": "xterm", **env}
    process = subprocess.Popen([*PROGRAM, *arguments], cwd=folder, env=env, **streams)
    os.close(theirs)
    screen, typed = b"", 0
    try:
        while select.select([ours], [], [], 60)[0] and (chunk := os.read(ours, 65536)):
            screen += chunk
            if screen.count(PROMPT) > typed and typed < len(answers):
                os.write(ours, answers[typed].encode())
                typed += 1
        process.kill()
    except OSError:
        pass  # How Linux says that the other side has closed.
    os.close(ours)
    assert typed == len(answers)
    return process.wait(), screen.decode()


@pytest.mark.parametrize(
    ("answers", "changed", "status"),
    [
        (["?\n", "y\n", "n\n", "y\n"], {"a.py", "z.py", "rl_blocks.py"}, 1),
        (["n\n", "y\n", "q\n"], {"model.py", "train.py"}, 1),
        (["a\n"], {"a.py", "model.py", "train.py", "z.py", "rl_blocks.py"}, 0),
        (["y\n", "\x04"], set(), 130),
    ],
)
def test_review_takes_whole_units(project, answers, changed, status):
    write(project, {"a.py": MODEL.replace("Balancer", "First"), "z.py": NEEDS_BLOCKS})
    before = snapshot(project)
    code, screen = on_terminal(project, ["migrate", "-i", "."], answers)
    assert code == status
    assert {name for name, data in snapshot(project).items() if before.get(name) != data} == changed
    assert "Unit 1 of 3" in screen and "RM200" in screen and "\x1b[32m+class First(" in screen
    assert ("leave this unit" in screen) == ("?\n" in answers)


def test_review_without_a_terminal_says_so(project):
    before = snapshot(project)
    result = run("migrate", "-i", project, input="y\n")
    assert result.exit_code == 2 and "needs a terminal" in result.stderr
    assert snapshot(project) == before


def test_the_diff_is_coloured_on_a_terminal_unless_no_color(project):
    assert "\x1b[31m-class" in on_terminal(project, ["migrate", "--diff", "."])[1]
    screen = on_terminal(project, ["migrate", "--diff", "."], NO_COLOR="1")[1]
    assert "\n-class" in screen and "\x1b[3" not in screen


def test_progress_shows_on_a_terminal_only(tmp_path):
    write(tmp_path, {"a/setup.py": "", "b/setup.py": ""})
    assert "Examining projects" in on_terminal(tmp_path, ["check"])[1]
    assert "Examining" not in run("check", tmp_path).output
