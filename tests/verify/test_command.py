"""The command itself, with its two processes."""

import json
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner
from rllib_migrate.cli.verify import verify
from support.verify import FIXTURES, write_side

LAUNCHER = """
import argparse, pathlib, ray, train
from ray import tune

def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--gamma", type=float)
    gamma = parser.parse_args().gamma
    pathlib.Path("run.log").write_text("started")
    ray.init(address="auto")
    config = train.shop().training(gamma={gamma}).environment(env_config=dict(data=__file__))
    tune.Tuner("PPO", param_space=config).fit()

if __name__ == "__main__":
    main()
"""


def run(*arguments):
    return CliRunner().invoke(verify, [*map(str, arguments)], catch_exceptions=False)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def git(*arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = write_side("before", tmp_path / "project")
    (folder / "pyproject.toml").touch()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def before(tmp_path):
    return write_side("before", tmp_path / "before")


def test_launcher_against_a_git_commit_leaves_the_project_alone(project, monkeypatch):
    (project / "launch.py").write_text(LAUNCHER.format(gamma="gamma"))
    git("init")
    git("add", ".")
    git("commit", "-m", "Before")
    write_side("after", project)
    (project / "launch.py").write_text(LAUNCHER.format(gamma="0.8"))
    monkeypatch.setenv("PYTHONPATH", str(project), prepend=":")  # The old side must not follow it.
    untouched = contents(project)

    result = run("--json", "--before", "HEAD", "--", "python", "launch.py", "--gamma", "0.9")

    checks = json.loads(result.stdout)["checks"]
    assert [(c["name"], c["detail"]) for c in checks if c["result"] == "differs"] == [
        ("settings", "gamma")
    ]
    assert result.exit_code == 1
    assert contents(project) == untouched


def test_training_saves_both_curves(project, before, tmp_path):
    write_side("after", project)
    plot = tmp_path / "curves.png"
    options = ["--train", 2, "--seeds", 2, "--plot", plot, "--json"]
    result = run("--config", "train.py:plain", "--before", before, *options)
    assert result.exit_code == 0, result.output
    curves = json.loads(result.stdout)["curves"]
    assert [(c["stack"], c["seed"]) for c in curves] == [
        ("old", 0),
        ("old", 1),
        ("new", 0),
        ("new", 1),
    ]
    for curve in curves:
        assert curve["steps"] == pytest.approx([64, 128], abs=1)
        assert 8 <= max(filter(None, curve["returns"])) <= 128  # CartPole pays 1 a step.
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_one_class_alone(project, before):
    write_side("after", project)
    result = run(
        *("--model", "train.py:Diary", "--before", before),
        *("--model-config", "{'custom_model_config': {'units': 7}}"),
        *("--observation-space", "Box(0, 1, (5,))", "--action-space", "Discrete(4)"),
    )
    assert result.exit_code == 0, result.output
    assert "gradients" in result.stdout
    assert "Not checked:" in result.stdout


def test_crash_shows_the_users_own_error(project, before):
    write_side("after", project, ("self.model_config.get(", "self.modelconfig.get("))
    result = run("--config", "train.py:shop", "--before", before)
    assert result.exit_code == 2
    assert 'File "train.py", line 15, in setup' in result.stderr
    assert "no attribute 'modelconfig'" in result.stderr


def test_hang_is_a_timeout_at_its_place(project, tmp_path):
    stuck = write_side(
        "before", tmp_path / "stuck", ("import torch\n", "import time\ntime.sleep(999)\n")
    )
    result = run("--config", "train.py:shop", "--before", stuck, "--timeout", 4)
    assert result.exit_code == 2
    assert "timed out after 4 s, at train.py:" in result.stderr


def test_absolute_path_into_the_project_is_not_written(project, tmp_path):
    write = f"open({str(project / 'envs.py')!r}, 'w')\nimport torch\n"
    careless = write_side("before", tmp_path / "careless", ("import torch\n", write))
    untouched = contents(project)
    result = run("--config", "train.py:shop", "--before", careless)
    assert result.exit_code == 2
    assert "does not let the project be written to" in result.stderr
    assert contents(project) == untouched


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give one of"),
        (["--config", "train.py:shop", "--model", "train.py:Buyer"], "Give one of"),
        (["--config", "train.py:shop"], "no migration is on record"),
        (["--config", "train.py:shop", "--before", "nowhere"], "no folder and no git commit"),
        (["--config", "train.py:shop", "--plot", "a.png"], "goes with --train"),
        (["--config", "train.py:shop", "--train", "1", "--no-env"], "real environment"),
        (["--config", "train.py:shop", "--tolerance", "nan"], "must be numbers"),
        (["--model", "train.py:Buyer", "--model-config", "[1]"], "JSON object"),
    ],
)
def test_wrong_call(project, arguments, message):
    result = run(*arguments)
    assert result.exit_code == 2
    assert message in result.stderr


def test_without_ray_it_says_what_to_install(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    result = run("--config", "train.py:shop")
    assert result.exit_code == 2
    assert "pip install 'rllib-migrate[verify]'" in result.stderr


def test_command_imports_neither_ray_nor_torch():
    code = "import sys, rllib_migrate.cli.verify; print({'ray', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_migrated_project_is_equal_to_its_undo_record(tmp_path, monkeypatch):
    project = shutil.copytree(FIXTURES.parent / "quickstart" / "before", tmp_path / "project")
    subprocess.run([sys.executable, "-m", "rllib_migrate.cli", "migrate", project], check=True)
    monkeypatch.chdir(tmp_path)  # From outside the project.
    result = run("--", "python", "project/train.py")
    assert result.exit_code == 0, result.output
    assert result.stdout.endswith("\nEqual.\n")
