import os
import shutil
from pathlib import Path

import pytest
from rllib_migrate.cli import batch
from rllib_migrate.cli.files.projects import Project
from rllib_migrate.cli.outcome import Outcome
from support.commands import write

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="the job is not importable")


def process_id(project):
    if project.folder.name == "fatal":
        os._exit(1)
    return Outcome(projects=[project.folder], files=os.getpid())


def outcomes(monkeypatch, names, most_blocks):
    """A name in capitals is a project that fills a worker."""
    monkeypatch.setattr(batch, "_cores", lambda: 2)
    monkeypatch.setattr(batch, "_MOST_BLOCKS", most_blocks)
    projects = [(10**13 * name.isupper(), Project(Path(name))) for name in names]
    found = batch._in_processes(process_id, projects)
    return {outcome.projects[0].name: outcome for outcome in found}


@pytest.mark.parametrize(("most_blocks", "workers"), [(0, 5), (10**12, 2)])
def test_a_worker_goes_on_until_it_has_grown(monkeypatch, most_blocks, workers):
    found = outcomes(monkeypatch, "abcde", most_blocks)
    assert sorted(found) == list("abcde")
    assert len({outcome.files for outcome in found.values()}) == workers


def test_a_dead_worker_costs_only_its_own_project(monkeypatch):
    found = outcomes(monkeypatch, ["a", "b", "fatal", "c", "d"], 10**12)
    assert len(found) == 5
    assert [name for name, outcome in found.items() if outcome.aborted] == ["fatal"]
    assert "died" in found["fatal"].problems[0].message


def test_a_project_that_may_not_fit_gets_a_fresh_worker(monkeypatch):
    found = outcomes(monkeypatch, "ABCde", 10**12)
    assert len({found[name].files for name in "ABC"}) == 3
    assert {found[name].files for name in "de"} <= {found[name].files for name in "ABC"}


def test_code_counts_wherever_it_lies_and_folders_are_read_once(tmp_path):
    logs = {f"deep/{side}/{run}/progress.csv": "1,2\n" for side in "az" for run in range(400)}
    files = {"deep/m/train.py": "x" * 50, "flat/a.py": "x" * 7, "flat/out/b.py": "x" * 90}
    write(tmp_path, {**logs, **files, "flat/.gitignore": "out/"})
    found = batch._listed([Project(tmp_path / name) for name in ("deep", "flat")], lambda: None)
    shutil.rmtree(tmp_path / "flat")
    assert sorted((size, project.listing.files) for size, project in found) == [
        (7, [(tmp_path / "flat/a.py").as_posix()]),
        (50, [(tmp_path / "deep/m/train.py").as_posix()]),
    ]
