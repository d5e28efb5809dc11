import os
from pathlib import Path

import pytest
from rllib_migrate.cli import batch
from rllib_migrate.cli.files.projects import Project
from rllib_migrate.cli.outcome import Outcome

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="the job is not importable")


def process_id(project):
    if project.folder.name == "fatal":
        os._exit(1)
    return Outcome(projects=[project.folder], files=os.getpid())


def outcomes(monkeypatch, names, most_blocks):
    monkeypatch.setattr(batch, "_cores", lambda: 2)
    monkeypatch.setattr(batch, "_MOST_BLOCKS", most_blocks)
    found = batch._in_processes(process_id, [Project(Path(name)) for name in names])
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
    monkeypatch.setattr(batch, "_size", lambda project: 10**13 * project.folder.name.isupper())
    found = outcomes(monkeypatch, "ABCde", 10**12)
    assert len({found[name].files for name in "ABC"}) == 3
    assert {found[name].files for name in "de"} <= {found[name].files for name in "ABC"}
