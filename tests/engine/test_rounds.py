"""`--partial` analyses its own result again, which must not pile syntax trees up."""

import weakref

import pytest
from rllib_migrate.codemods.engine import plan as planning
from rllib_migrate.codemods.engine.analysis import Analysis, RewriteError
from rllib_migrate.codemods.engine.plan import Plan
from rllib_migrate.codemods.engine.problems import Problem
from rllib_migrate.codemods.index.project import Options

CONFIG = """\
from ray.rllib.algorithms.ppo import PPOConfig
config = PPOConfig().rollouts(num_rollout_workers=1).multi_agent(observation_fn=shared)
"""
TEXTS = {"a.py": CONFIG, "b.py": CONFIG}


def test_freed_trees_change_no_result(monkeypatch):
    monkeypatch.setattr(planning, "_MOST_BLOCKS", 10**12)
    roomy = Plan(TEXTS, Options(partial=True))
    expected = [roomy.render([group]) for group in roomy.groups]
    monkeypatch.setattr(planning, "_MOST_BLOCKS", 0)
    tight = Plan(TEXTS, Options(partial=True))
    tree = weakref.ref(tight._analysis._project.files.source("a.py").tree)
    assert [tight.render([group]) for group in tight.groups] == expected
    assert "raise NotImplementedError" in expected[1]["b.py"]
    assert tree() is None


def test_a_fault_in_a_file_that_is_not_asked_for_stops_nothing(monkeypatch):
    final = Analysis.final

    def failing(analysis, path):
        if path == "b.py":
            raise RewriteError(Problem(path, 1, "cannot rewrite"))
        return final(analysis, path)

    monkeypatch.setattr(Analysis, "final", failing)
    monkeypatch.setattr(planning, "_MOST_BLOCKS", 0)
    plan = Plan(TEXTS, Options(partial=True))
    assert plan.render(plan.groups[:1]).keys() & TEXTS == {"a.py"}
    with pytest.raises(RewriteError):
        plan.render(plan.groups[1:])
