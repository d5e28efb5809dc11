import pytest
from support.commands import BLOCKED, MODEL, NEEDS_BLOCKS, SCRIPT, run, snapshot, write


def filtered(folder, buffer, *options):
    before = snapshot(folder, hidden=True)
    result = run(
        "migrate", "-", *options, cwd=folder, input=buffer.encode(errors="surrogateescape")
    )
    assert snapshot(folder, hidden=True) == before
    return result


@pytest.mark.parametrize("options", [["--stdin-filename", "new/unsaved.py"], []])
def test_the_buffer_comes_back_as_migrate_would_write_it(tmp_path, options):
    buffer = "\ufeff" + SCRIPT.replace("\n", "\r\n")
    run("migrate", write(tmp_path / "written", {"a.py": buffer}))
    result = filtered(write(tmp_path / "p", {"setup.py": ""}), buffer, *options)
    assert result.exit_code == 0 and "RM200" in result.stderr
    assert result.stdout_bytes == snapshot(tmp_path)["written/a.py"] != buffer.encode()


def test_the_buffer_counts_and_the_project_is_its_context(tmp_path):
    base = "from ray.rllib.models.torch.torch_modelv2 import TorchModelV2 as Base\n"
    write(tmp_path, {"base.py": base.replace("torch", "tf").replace("Torch", "TF"), "net.py": ""})
    buffer = "from base import Base\n\n\nclass Net(Base):\n    pass\n"
    result = filtered(tmp_path, buffer, "--stdin-filename", "net.py")
    assert result.exit_code == 1 and "RM201" in result.stderr and "TODO" in result.stdout


@pytest.mark.parametrize(
    ("buffer", "options", "status", "reason"),
    [
        (MODEL, [], 1, "cannot move without train.py"),
        (MODEL, ["--with-related"], 1, "also needs train.py"),
        (NEEDS_BLOCKS, ["--stdin-filename", "plain.py"], 1, "also needs rl_blocks.py"),
        (MODEL + "def f(:", [], 2, "cannot parse"),
        (MODEL + "# \udcff", [], 2, "save it as UTF-8"),
        (BLOCKED, ["--select", "nothing"], 2, "no rule is called"),
        (BLOCKED, ["--no-such-option"], 2, "No such option"),
        (BLOCKED, ["train.py"], 2, "other paths"),
        (BLOCKED, ["--stdin-filename", "notes.md"], 2, "not Python"),
        (BLOCKED, ["--exclude", "*.py", "--force-exclude"], 0, ""),
        ("", [], 0, ""),
    ],
)
def test_the_buffer_is_never_lost(project, buffer, options, status, reason):
    result = filtered(project, buffer, "--stdin-filename", "model.py", *options)
    assert result.stdout_bytes == buffer.encode(errors="surrogateescape")
    assert result.exit_code == status and reason in result.stderr


def test_a_buffer_can_be_previewed(tmp_path):
    result = filtered(tmp_path, SCRIPT, "--stdin-filename", "a.py", "--diff")
    assert result.exit_code == 1 and result.stdout.startswith("--- a/a.py\n")
