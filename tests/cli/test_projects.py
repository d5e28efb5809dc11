import os
import subprocess

import pytest
from rllib_migrate.cli.files.projects import find_projects
from rllib_migrate.cli.files.walk import walk
from support.commands import MODEL, NEEDS_BLOCKS, SCRIPT, TRAIN, needs, run, snapshot, write

USES_MODELS = "from models.net import Net\n"


@pytest.mark.parametrize(
    ("files", "named", "folders"),
    [
        ({"p/.git/HEAD": "", "p/a/b/x.py": ""}, "p/a/b/x.py", ["p"]),
        ({"p/.git/HEAD": "", "p/a/setup.py": "", "p/a/b/x.py": ""}, "p/a/b/x.py", ["p/a"]),
        (
            {
                "p/setup.py": "",
                "p/a/__init__.py": "",
                "p/a/b/__init__.py": "",
                "p/a/b/setup.py": "",
            },
            "p/a/b/setup.py",
            ["p"],
        ),
        ({"p/a/__init__.py": "", "p/a/b/__init__.py": ""}, "p/a/b", ["p/a"]),
        ({"p/train.py": USES_MODELS, "p/models/net.py": ""}, "p/models/net.py", ["p"]),
        ({"p/run/train.py": USES_MODELS, "p/models/net.py": ""}, "p/models", ["p"]),
        ({"p/run/train.py": USES_MODELS, "p/models/net.py": ""}, "p/run/train.py", ["p"]),
        ({"tool.py": "import os", "old/x.py": "", "new/x.py": ""}, "new", ["new"]),
        ({".git/HEAD": "", ".gitignore": "copy/", "copy/x.py": ""}, "copy/x.py", ["copy"]),
        ({"a/.git/HEAD": "", "b/setup.py": "", "c/x.py": ""}, ".", [".", "a", "b", "c"]),
        (
            {"models.py": "", "p/a/setup.py": "", "p/b/setup.py": "", "p/c/x.py": USES_MODELS},
            "p",
            ["p", "p/a", "p/b", "p/c"],
        ),
        ({"p/models/setup.py": "", "p/b/setup.py": "", "p/c/x.py": USES_MODELS}, "p", ["p"]),
        ({".git/HEAD": "", "a/setup.py": "", "b/setup.py": ""}, ".", ["."]),
        ({"setup.py": "", "a/setup.py": "", "x.py": ""}, "x.py a", ["."]),
    ],
)
def test_where_a_project_ends(tmp_path, files, named, folders):
    write(tmp_path, files)
    found = find_projects(tmp_path / name for name in named.split())
    assert [project.folder for project in found] == [tmp_path / folder for folder in folders]


def test_a_home_folder_is_not_a_project(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write(
        tmp_path, {".git/HEAD": "", "model.py": MODEL, "deep/model.py": MODEL, "deep/t.py": TRAIN}
    )
    assert [p.folder for p in find_projects([tmp_path / "deep/t.py"])] == [tmp_path / "deep"]
    assert not find_projects([tmp_path / "model.py"])[0].recurse


def test_repositories_side_by_side_do_not_mix(tmp_path):
    files = {"model.py": MODEL, "train.py": TRAIN, "setup.py": ""}
    for name in "abcde":
        write(tmp_path / "all" / name, files)
    run("migrate", write(tmp_path / "alone", files))
    before = snapshot(tmp_path / "all", hidden=True)
    assert run("migrate", "all", cwd=tmp_path).exit_code == 0
    assert all(snapshot(tmp_path / "all" / n) == snapshot(tmp_path / "alone") for n in "abcde")
    assert run("undo", tmp_path / "all").exit_code == 0
    assert snapshot(tmp_path / "all", hidden=True) == before


def test_a_repository_that_is_a_package_resolves_its_own_name(tmp_path):
    train = TRAIN.replace("from model", "from balance.model")
    files = {".git/HEAD": "", "__init__.py": "", "model.py": MODEL, "train.py": train}
    write(tmp_path, {"neighbour.py": SCRIPT})
    assert run("migrate", write(tmp_path / "balance", files)).exit_code == 0
    assert b"RLModuleSpec" in snapshot(tmp_path)["balance/train.py"]
    assert (tmp_path / "neighbour.py").read_text() == SCRIPT


def test_a_stray_init_file_does_not_make_the_repository_a_package(tmp_path):
    files = {"__init__.py": "", "nets/__init__.py": "", "nets/base.py": "", "setup.py": ""}
    write(tmp_path, {**files, "nets/net.py": f"from . import base\n{NEEDS_BLOCKS}"})
    assert run("migrate", tmp_path).exit_code == 0
    assert b"from .rl_blocks import" in snapshot(tmp_path)["nets/net.py"]


def test_ignored_files_and_environments_are_skipped(tmp_path):
    skipped = ["out/a.py", "gen_a.py", "sub/local.py", "py/lib/a.py", "conda/a.py", ".tox/a.py"]
    wanted = ["gen_keep.py", "env/a.py", "local.py", "sub/out.py"]
    write(tmp_path, dict.fromkeys([*skipped, *wanted], MODEL))
    write(
        tmp_path,
        {
            ".git/HEAD": "",
            ".gitignore": "\ufeffout/\r\ngen_*\r\n!gen_keep.py\r\n!\r\n",
            "sub/.gitignore": "/local.py",
            "py/pyvenv.cfg": "",
            "conda/conda-meta/history": "",
        },
    )
    listed = {line.partition(":")[0] for line in run("check", cwd=tmp_path).stdout.splitlines()}
    assert listed == set(wanted)
    assert "gen_a.py:5:1" in run("check", "gen_a.py", cwd=tmp_path).stdout


def repository(folder, files, tracked):
    write(folder, files)
    for arguments in ["init", "-q"], ["add", "--force", *tracked]:
        subprocess.run(["git", *arguments], cwd=folder, check=True)


@needs("git")
def test_a_tracked_file_belongs_to_the_project_whatever_gitignore_says(tmp_path):
    tracked = ["gen_a.py", "out/deep/ü b.py"]
    files = dict.fromkeys([*tracked, "gen_b.py", "out/kept.py", "out/deep/c.py"], MODEL)
    repository(tmp_path, {**files, ".gitignore": "out/\ngen_*\n!kept.py"}, tracked)
    repository(tmp_path / "inner", {"gen_c.py": MODEL, "gen_d.py": MODEL}, ["gen_c.py"])
    listed = {line.partition(":")[0] for line in run("check", cwd=tmp_path).stdout.splitlines()}
    assert listed == {*tracked, "inner/gen_c.py"}
    assert [found.folder for found in find_projects([tmp_path / tracked[1]])] == [tmp_path]


@needs("git")
@pytest.mark.parametrize("tracked", ["out/models/.gitkeep", "out/models/model.py"])
@pytest.mark.parametrize("named", ["out/models", "out/models/model.py"])
def test_what_is_named_in_an_ignored_folder_sees_its_untracked_users(tmp_path, tracked, named):
    train = TRAIN.replace("from model ", "from models.model ")
    files = {"out/models/.gitkeep": "", "out/models/model.py": MODEL, "out/train.py": train}
    repository(tmp_path, {**files, ".gitignore": "out/"}, [tracked])
    result = run("migrate", named, cwd=tmp_path)
    assert result.exit_code == 1 and "cannot move without out/train.py" in result.stdout
    assert (tmp_path / "out/models/model.py").read_text() == MODEL


@needs("git")
def test_asking_git_runs_no_program_that_the_repository_names(tmp_path):
    repository(tmp_path, {"gen_a.py": MODEL, ".gitignore": "gen_*"}, ["gen_a.py"])
    subprocess.run(["git", "config", "core.fsmonitor", "touch ran #"], cwd=tmp_path, check=True)
    assert "gen_a.py" in run("check", cwd=tmp_path).stdout
    assert not (tmp_path / "ran").exists()


def test_without_git_the_patterns_alone_decide(tmp_path, monkeypatch):
    write(tmp_path, {"a.py": "", "gen_a.py": "", ".gitignore": "gen_*", ".git/HEAD": ""})
    monkeypatch.setenv("PATH", str(tmp_path))
    assert walk(tmp_path, recurse=True).files == [(tmp_path / "a.py").as_posix()]


def test_links_survive_and_loops_end(project):
    os.symlink("model.py", project / "alias.py")
    os.symlink(".", project / "loop")
    os.symlink("self.py", project / "self.py")
    os.mkfifo(project / "pipe.py")
    assert run("migrate", project).exit_code == 0
    assert os.readlink(project / "alias.py") == "model.py"
    assert "TorchRLModule" in (project / "alias.py").read_text()


def test_a_file_outside_is_changed_only_when_its_link_is_named(tmp_path):
    write(tmp_path, {"elsewhere/net.py": MODEL, "p/setup.py": ""})
    os.symlink("../elsewhere/net.py", link := tmp_path / "p/net.py")
    result = run("migrate", tmp_path / "p")
    assert result.exit_code == 2 and "outside the project" in result.stderr
    assert link.read_text() == MODEL
    assert run("migrate", link).exit_code == 0
    assert link.is_symlink() and "TorchRLModule" in link.read_text()
    assert run("undo", tmp_path / "p").exit_code == 0
    assert link.is_symlink() and link.read_text() == MODEL
