"""Gives each experiment a run of its own, though one script loads them all."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from ...index.project import Project, fact
from ...index.syntax import ancestors, dict_items, module_of, parent, within
from ..algorithms import ANY
from ..launches import Launch, Trainable, launches
from ..settings import Settings
from ..tracing import tracer
from .known import data_files
from .shadow import Shadow

if TYPE_CHECKING:
    from ..runs import Run


def in_data(node: ast.AST) -> bool:
    return isinstance(module_of(node), Shadow)


def untraced_experiments(
    project: Project, seen: set[ast.AST]
) -> Iterator[tuple[Settings, list[Launch]]]:
    """Configs that are unpacked into Tune with their experiment, or that nothing loads."""
    for experiment in data_files(project).experiments:
        config, shadow = experiment.values.get("config"), module_of(experiment.mapping)
        if config is None or config in seen or not isinstance(shadow, Shadow):
            continue
        given = [
            t for one in launches(project) if one.call is experiment.call for t in one.trainables
        ]
        trainables = [Trainable(experiment.algorithm)] if experiment.algorithm else given
        call, env = experiment.call or shadow.call, experiment.values.get("env")
        launch = Launch(call, config, trainables or [Trainable(ANY)], env)
        yield tracer(project).trace([config]), [launch]


def of_same_experiment(node: ast.AST, found: list["Run"]) -> list["Run"]:
    """For a node in a file of several experiments, the run whose config stands nearest."""
    for outer in ancestors(node) if in_data(node) else ():
        if own := [run for run in found if within(run.where, outer)]:
            return own
    return found


@fact
def families(project: Project) -> list[list["Run"]]:
    """The runs that `separated` made of one. They share the code that loads them."""
    return []


def separated(project: Project, found: list["Run"]) -> list["Run"]:
    if not data_files(project).shadows:
        return found
    return [one for run in found for one in _separated(project, run)]


def _separated(project: Project, run: "Run") -> list["Run"]:
    loaded = [base for base in run.settings.bases if in_data(base)]
    written = [base for base in run.settings.bases if base not in loaded]
    groups = [[base] for base in loaded] + [written] * bool(written)
    if not loaded:
        return [run]
    own = [_with_merged(project, bases) for bases in groups]
    everything = set().union(*own)
    family = []
    for bases, dicts in zip(groups, own, strict=True):
        foreign, settings = everything - dicts, run.settings
        settings = replace(
            settings,
            bases=bases,
            entries=[entry for entry in settings.entries if entry.holder not in foreign],
            parts=[part for part in settings.parts if part not in foreign],
            reads=list(settings.reads),
            nodes=[node for node in settings.nodes if node not in foreign],
            opaque=[n for n in settings.opaque if not in_data(n) or parent(n) not in foreign],
        )
        mine = [
            one
            for one in run.launches
            if one.config not in foreign and not (one.env and _is_foreign(one.env, bases))
        ]
        mine = _narrowed(mine, data_files(project).algorithms.get(bases[0]))
        family.append(replace(run, settings=settings, launches=mine))
    families(project).append(family)
    return family


def _narrowed(found: list[Launch], algorithm: str | None) -> list[Launch]:
    """Where the code can run several algorithms, or does not show which, the file's own counts."""
    trainables = [trainable for one in found for trainable in one.trainables]
    if algorithm is None:
        return found
    if all((one.assumed or not one.algorithm) and not one.custom for one in trainables):
        named = [Trainable(algorithm)]
        return [replace(one, trainables=named) if one.trainables else one for one in found]
    if all(one.algorithm != algorithm for one in trainables):
        return found
    kept = []
    for launch in found:
        own = [
            t
            for t in launch.trainables
            if t.algorithm == algorithm or (t.custom and not t.algorithm)
        ]
        kept += [replace(launch, trainables=own)] if own or not launch.trainables else []
    return kept


def _is_foreign(env: ast.expr, bases: list[ast.expr]) -> bool:
    return in_data(env) and module_of(env) is not module_of(bases[0])


def _with_merged(project: Project, bases: list[ast.expr]) -> set[ast.AST]:
    """The dicts, and all that merge keys bring into them."""
    found = list[ast.AST](bases)
    for node in found:  # Grows on the way.
        merged = (value for key, value in dict_items(node) or () if key is None)
        for value in merged if in_data(node) else ():
            found += (o for o in [value, *project.flow.origins(value)] if o not in found)
    return set(found)
