"""Which parts of a loaded file reach RLlib, and as what."""

import ast
import enum
from collections.abc import Iterator
from typing import NamedTuple

from ...index.project import Project
from ...index.syntax import last_name, parent
from ..launches import Launch, Trainable, launches
from ..runs import runs
from ..tracing import tracer
from .sites import EVERY, Path, Site

RESULT_ARGUMENTS = ("stop", "metric", "checkpoint_score_attr", "checkpoint_score_attribute")
_NESTED = ("multiagent", "evaluation_config", "exploration_config", "replay_buffer_config")
_TAKES_ARGUMENTS = ("ray.tune*.run", "ray.tune*.Experiment")


class Role(enum.Enum):
    CONFIG = enum.auto()
    MODEL = enum.auto()
    PART = enum.auto()
    """Another dict in a config, or one argument of Tune."""
    EXPERIMENT = enum.auto()
    MODEL_NAME = enum.auto()


class Use(NamedTuple):
    role: Role
    path: Path
    node: ast.AST
    """The expression that holds it; for an experiment, the call that takes it."""
    algorithms: frozenset[str] = frozenset()
    """Those that the code runs a config with; empty if it does not show them all."""


def uses_of(project: Project, sites: list[Site]) -> dict[Site, list[Use]]:
    """`project` must have no file connected, so that tracing ends at the loaded values."""
    untraced = list(dict.fromkeys(ends(project, launches(project))))
    unpacked = list(_unpacked_into_tune(project))
    found: dict[Site, list[Use]] = {}
    for site in sites:
        given = list(_given_to_tune(project, site))
        for node, call in unpacked:
            given += (use for path in site.held.get(node, ()) for use in _experiment(path, call))
        whole = [use.path for use in given if use.role is Role.EXPERIMENT]
        traced = [e._replace(path=path) for e in untraced for path in site.held.get(e.node, ())]
        # An untraced argument of `run_experiments` passes for a config, which it is not.
        traced = [use for use in traced if not any(p[: len(use.path)] == use.path for p in whole)]
        found[site] = list(dict.fromkeys([*given, *traced]))
    return found


def ends(project: Project, chosen: list[Launch]) -> Iterator[Use]:
    """Where tracing these launches, and each run, comes to what the code does not show."""
    follow = tracer(project)
    for launch in chosen:
        traced = follow.trace([launch.config] if launch.config else [])
        yield from _uses(Role.CONFIG, traced.opaque, launch.trainables)
    for run in runs(project):
        yield from _uses(Role.CONFIG, run.settings.opaque, run.trainables)
        for settings in *map(run.inside, _NESTED), run.policies.config:
            yield from _uses(Role.PART, settings.opaque, run.trainables)
        for model in run.model, *(policy.model for policy in run.policies.specs):
            yield from _uses(Role.MODEL, model.opaque, run.trainables)
            for entry in model.find("custom_model"):
                yield from _uses(Role.MODEL_NAME, follow.values(entry.value), [])


def _uses(role: Role, nodes: list[ast.AST], trainables: list[Trainable]) -> list[Use]:
    shown = all(one.algorithm and not one.assumed for one in trainables)
    algorithms = frozenset(one.algorithm for one in trainables if shown)
    return [Use(role, (), node, algorithms) for node in nodes]


def _unpacked_into_tune(project: Project) -> Iterator[tuple[ast.AST, ast.Call]]:
    """What reaches Tune's `**` by way of other dicts, as in `{"name": name, **loaded}`."""
    for call in project.calls_to(*_TAKES_ARGUMENTS):
        if dicts := [keyword.value for keyword in call.keywords if keyword.arg is None]:
            yield from ((node, call) for node in tracer(project).trace(dicts).opaque)


def _given_to_tune(project: Project, site: Site) -> Iterator[Use]:
    for node, paths in site.held.items():
        keyword = parent(node) if isinstance(parent(node), ast.keyword) else None
        call = parent(keyword or node)
        if not isinstance(call, ast.Call) or not project.names.matches(call.func, "ray.*"):
            continue
        for path in paths:
            if keyword and keyword.arg in RESULT_ARGUMENTS:
                yield Use(Role.PART, path, node)
            elif keyword and not keyword.arg:
                if project.names.matches(call.func, *_TAKES_ARGUMENTS):
                    yield from _experiment(path, call)
            elif last_name(call) == "run_experiments":
                if keyword.arg == "experiments" if keyword else call.args[:1] == [node]:
                    yield from _experiment((*path, EVERY), call)
            elif last_name(call) == "from_json" and call.args[1:2] == [node]:
                yield from _experiment(path, call)


def _experiment(path: Path, call: ast.Call) -> Iterator[Use]:
    yield Use(Role.EXPERIMENT, path, call)
    yield Use(Role.CONFIG, (*path, "config"), call)
    yield Use(Role.PART, (*path, "stop"), call)
