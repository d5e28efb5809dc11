"""Puts a building block around the function or class from which a run gets its environment."""

import ast
from collections.abc import Callable, Iterator

from ...configs.environments import adapted_by, registered_creators
from ...configs.launches import option_of
from ...configs.rewrites import is_searched, movable_runs
from ...configs.runs import Run, runs_near, runs_of
from ...configs.tracing import tracer
from ...engine.edits import Change, block, code, replace
from ...engine.findings import Finding, automatic
from ...index.project import Project, fact, remembered
from ...index.syntax import argument, call_of, last_name, parent, source_of, text_of
from ..results.owners import is_generated

_INCLUDED_IN = {"observed_steps": "any_agents"}


@remembered
def creators_of(project: Project, run: Run) -> list[ast.expr] | None:
    """The classes in the config and the registered creators; None unless the code shows all."""
    values = [*run.setting("env"), *(entry.value for entry in run.evaluation.find("env"))]
    found = [_creators(project, run, value) for value in values]
    return list(dict.fromkeys(c for some in found for c in some)) if found and all(found) else None


def _creators(project: Project, run: Run, value: ast.expr) -> list[ast.expr]:
    origins = tracer(project).values(_layers(value)[-1])
    if all(isinstance(origin, ast.ClassDef) for origin in origins):
        called = (call_of(outer) for outer in map(parent, run.settings.nodes) if outer)
        is_read = run.settings.reads_of("env") or "env" in map(last_name, filter(None, called))
        return [] if is_read or is_searched(project, value) else [value]
    found = [_registered(project, value, origin) for origin in origins]
    return [creator for some in found for creator in some] if all(found) else []


def _registered(project: Project, value: ast.expr, name: ast.AST) -> list[ast.expr]:
    if (text := text_of(name)) and (named := registered_creators(project, text)):
        return named
    registered, by_name = _registrations(project)
    if option_of(name):
        return registered
    named = {*by_name.get(name, ()), *by_name.get(source_of(value), ())}
    return [creator for creator in registered if creator in named] if named else []


@fact
def _registrations(project: Project) -> tuple[list[ast.expr], dict[ast.AST | str, list[ast.expr]]]:
    """All registered creators, and those for each origin and each spelling of a name."""
    registered, by_name = [], {}
    for call in project.calls_to("ray.tune*.register_env"):
        given, creator = argument(call, 0, "name"), argument(call, 1, "env_creator")
        if given and creator and not is_generated(call):
            registered.append(creator)
            for key in source_of(given), *project.flow.origins(given):
                by_name.setdefault(key, []).append(creator)
    return registered, by_name


def can_wrap(project: Project, run: Run) -> bool:
    """Whether only RLlib would step a wrapper: the user's code must get the env as it was."""
    registry = (n for n in project.references("ray.tune*.ENV_CREATOR") if not is_generated(n))
    asked = (r for node in project.attributes("env_creator") for r in runs_of(project, node.value))
    return bool(creators_of(project, run)) and not any(registry) and run not in asked


def _layers(creator: ast.expr) -> list[ast.expr]:
    """The creator, and what stands inside each block that an earlier run put around it."""
    inner = adapted_by(creator)
    return [creator, *_layers(inner)] if inner else [creator]


@fact
def _wanted(project: Project) -> dict[ast.expr, dict[str, None]]:
    """The blocks for each creator. Several rules may ask, and there can be only one edit."""
    return {}


def adapt(
    project: Project,
    run: Run,
    name: str,
    message: str,
    concerns: Callable[[ast.expr], bool] = lambda _: True,
) -> Iterator[Finding]:
    """All runs that may share a creator move together, as the old stack cannot step a wrapper."""
    for creator in filter(concerns, creators_of(project, run) or ()):
        present = [*map(last_name, _layers(creator)[:-1])]
        is_included = _INCLUDED_IN.get(name) in {*present, *_wanted(project).get(creator, ())}
        if name not in present and not is_included:
            _wanted(project).setdefault(creator, {})[name] = None
            unit = [run.anchor, *(other.anchor for other in _sharing(project, creator))]
            yield automatic(creator, message, lambda c=creator: _wrapped(project, c), unit)


@remembered
def _sharing(project: Project, creator: ast.expr) -> list[Run]:
    runs = movable_runs(project)
    is_class = any(creator in run.setting("env") for run in runs)
    unsure = [] if is_class else runs_near(project, creator)
    return [
        run for run in runs if creator in (creators_of(project, run) or [creator] * (run in unsure))
    ]


def _wrapped(project: Project, creator: ast.expr) -> list[Change]:
    text = code(creator)
    for name in _wanted(project)[creator]:
        text = f"{block(name, name)}({text})"
    return [replace(creator, text)]
