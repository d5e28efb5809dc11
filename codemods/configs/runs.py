"""Finds the project's configs."""

import ast
import re
from collections.abc import Hashable, Iterator
from dataclasses import replace

from ..engine.units import Units
from ..index.imports import imported_name
from ..index.module import Module
from ..index.project import Project, fact, remembered
from ..index.syntax import (
    argument,
    call_of,
    dict_items,
    enclosing,
    last_name,
    module_of,
    parent,
    returns,
)
from .algorithms import algorithm_class
from .files.known import data_files
from .files.separate import of_same_experiment, separated, untraced_experiments
from .keys import BUILDER_OF, TELLING, canonical
from .launches import Launch, launches, trainables_of
from .links import is_linked
from .loose import with_a_model
from .run import Run
from .saved import saved_configs
from .settings import Settings, merged
from .tracing import tracer

_TRIALS = ("trial", "best_trial", "best_result")
_BUILDS = ("build", "build_algo")
_HOOK_PARAMETERS = ("algorithm", "trainer", "policy", "worker")
_DEFAULTS = re.compile(r"\w*DEFAULT_CONFIG|COMMON_CONFIG")


def _roots(project: Project) -> Iterator[ast.AST]:
    """What makes a config with Ray's defaults, and builder calls that can be nothing else."""
    for name, nodes in project.ray_references.items():
        if _DEFAULTS.fullmatch(name):
            yield from nodes
        elif (kind := algorithm_class(name)) and kind[1]:
            classes: list[ast.AST] = [
                node for node in nodes if project.names.matches(node, "ray.rllib.*")
            ]
            classes += (p for p in map(parent, list(classes)) if isinstance(p, ast.ClassDef))
            for use in (use for cls in classes for use in project.flow.uses(cls)):
                made = call_of(use) or use
                if getattr(parent(made), "attr", None) == "from_dict":
                    yield from filter(None, [call_of(parent(made))])
                elif made is not use:
                    yield made
    for module in project.ray_modules:
        for call in filter(None, map(call_of, module.attributes.get("get_default_config", ()))):
            if trainables_of(project, getattr(call.func, "value", call)):
                yield call
        for method in "rollouts", "env_runners", "multi_agent", "training":
            for call in filter(None, map(call_of, module.attributes.get(method, ()))):
                keys = (canonical(keyword.arg or "") for keyword in call.keywords)
                if any(key in BUILDER_OF for key in keys) and not project.flow.callees(call):
                    yield call


def _whole_configs(project: Project, seen: set[ast.AST]) -> Iterator[Settings]:
    """Dicts with `env` and several of RLlib's keys, for a launch that the code does not show."""
    words = ("sgd_minibatch_size", "num_sgd_iter", "num_envs_per_worker", "multiagent")
    holders = map(parent, project.strings(*words)) if _uses_rllib(project) else ()
    for node in dict.fromkeys(holders):
        keys = {key for key, _ in dict_items(node) or ()} & TELLING
        if "env" in keys and len(keys) > 2 and node not in seen:
            yield tracer(project).trace([node])


@fact
def _uses_rllib(project: Project) -> bool:
    aliases = (alias for module in project.ray_modules for alias in module.imports.get("ray", ()))
    imports = any(imported_name(alias).startswith("ray.rllib") for alias in aliases)
    return imports or bool(project.calls_to("ray.tune*.register_env"))


def _is_rllib(launch: Launch, settings: Settings, project: Project) -> bool:
    if launch.certain or any(map(tracer(project).is_root, settings.bases)):
        return True
    if not data_files(project).algorithms.keys().isdisjoint([*settings.bases, *settings.parts]):
        return True
    keys = {entry.key for entry in settings.entries} & TELLING
    return len(keys) > 1 or (not settings.complete and _uses_rllib(project))


@remembered
def _algorithm_configs(project: Project, call: ast.AST) -> list[ast.AST]:
    """`algo.config` of what the call makes."""
    outers = map(parent, project.flow.uses(call))
    named = (outer for outer in outers if getattr(outer, "attr", None) in ("config", "get_config"))
    return [call_of(outer) or outer for outer in named]


def _connect_algorithm_configs(project: Project) -> None:
    """One algorithm may be built from another's config."""
    given = [(launch.call, launch.config) for launch in launches(project) if launch.config]
    for module in project.ray_modules:
        for method in (m for name in _BUILDS for m in module.attributes.get(name, ())):
            if (call := call_of(method)) and tracer(project).is_object(method.value):
                given.append((call, method.value))
    for call, config in given:
        for node in _algorithm_configs(project, call):
            tracer(project).connect(config, node)


def _own_defaults(project: Project, group: list[Launch]) -> list[ast.expr]:
    """What `get_default_config` of the project's algorithm returns; a dict is merged into that."""
    classes = (
        t.custom for one in group for t in one.trainables if isinstance(t.custom, ast.ClassDef)
    )
    methods = filter(None, (project.classes.method(c, "get_default_config") for c in classes))
    return [statement.value for m in methods for statement in returns(m) if statement.value]


def _sharing_origins(project: Project) -> list[list[Launch]]:
    """Launches of one config are traced together, so that its uses are visited once."""
    units, groups = Units(), dict[Hashable, list[Launch]]()
    configs = {launch: launch.config for launch in launches(project) if launch.config}
    for launch, config in configs.items():
        units.join([launch, *(tracer(project).made_at(config) if launch.certain else ())])
    for launch in configs:
        groups.setdefault(units.find(launch), []).append(launch)
    return list(groups.values())


@fact
def runs(project: Project) -> list[Run]:
    trace = tracer(project).trace
    traced: list[tuple[Settings, list[Launch]]] = []
    _connect_algorithm_configs(project)
    saved_configs(project)
    for group in _sharing_origins(project):
        held = [node for launch in group for node in _algorithm_configs(project, launch.call)]
        mutations = [node for launch in group for node in launch.mutations]
        configs = [launch.config for launch in group if launch.config]
        made = (node for config in configs for node in tracer(project).made_at(config))
        defaults = [] if any(map(tracer(project).is_root, made)) else _own_defaults(project, group)
        settings = trace(defaults or configs, [*mutations, *(configs if defaults else ())], held)
        if _is_rllib(group[0], settings, project):
            traced.append((settings, group))
    seen = {node for settings, _ in traced for node in (*settings.bases, *settings.calls)}
    for root in _roots(project):
        if root not in seen:
            traced.append((settings := trace([root]), []))
            seen.update(settings.bases, settings.calls)
    found = _joined(project, traced)
    inner = (s for run in found for s in (run.settings, run.evaluation, run.policies.config))
    seen = {node for settings in inner for node in settings.nodes}
    loose = [
        (trace([node]), [])
        for node in dict.fromkeys(with_a_model(project, seen))
        if node not in seen
    ]
    if not found or any(run.settings.opaque for run in found):
        loose += ((s, []) for s in _whole_configs(project, seen) if not s.reads)
    loose += untraced_experiments(project, seen)
    found = separated(project, _joined(project, [*traced, *loose]) if loose else found)
    _add_handed_back(project, found)
    return found


def _is_rays(project: Project, owner: ast.expr) -> bool:
    """Whether a name that cannot be followed holds a trial, or is a parameter of an RLlib hook."""
    name = getattr(owner, "id", None)
    cls = enclosing(owner, ast.ClassDef) if name == "self" or name in _HOOK_PARAMETERS else None
    if cls is None:
        return name in _TRIALS
    if name == "self":
        return bool(trainables_of(project, cls))
    return project.classes.inherits(cls, "ray.rllib.*")


def _add_handed_back(project: Project, found: list[Run]) -> None:
    """Reads through `trial.config` and the like, in functions that Ray calls."""
    for module in project.ray_modules if found else ():
        for node in module.attributes.get("config", ()):
            owner = node.value
            if _is_rays(project, owner) and not project.flow.sources(node):
                held = tracer(project).trace([], held=[node])
                reads = [
                    replace(r, on_object=False) if r.name is not r.node else r for r in held.reads
                ]
                for run in _near(project, module, found) if reads else ():
                    run.settings.reads += (r for r in reads if r not in run.settings.reads)
                    vars(run).pop("model", None)


def _joined(project: Project, traced: list[tuple[Settings, list[Launch]]]) -> list[Run]:
    """Configs that share text are one, since that text can be rewritten in only one way."""
    units = Units()
    for settings, _ in traced:
        holders = (entry.holder for entry in settings.entries)
        units.join([settings, *settings.bases, *settings.parts, *settings.opaque, *holders])
    groups: dict[Hashable, list[tuple[Settings, list[Launch]]]] = {}
    for pair in traced:
        groups.setdefault(units.find(pair[0]), []).append(pair)
    found = []
    for group in groups.values():
        run = Run(project, merged(s for s, _ in group), [one for _, some in group for one in some])
        for call in _builds(run.settings):
            run.launches.append(Launch(call, None, [], argument(call, 0, "env")))
            held = tracer(project).trace([], held=_algorithm_configs(project, call))
            run.settings = merged([run.settings, held])
        run.settings.forks += (launch.call for launch in run.launches)
        found.append(run)
    return found


def _builds(settings: Settings) -> list[ast.Call]:
    methods = (parent(node) for node in settings.nodes)
    named = (m for m in methods if getattr(m, "attr", None) in _BUILDS)
    return list(filter(None, map(call_of, named)))


@fact
def _runs_by_node(project: Project) -> dict[ast.AST, list[Run]]:
    found: dict[ast.AST, list[Run]] = {}
    for run in runs(project):
        for node in {*run.settings.nodes, *(launch.call for launch in run.launches)}:
            found.setdefault(node, []).append(run)
    return found


def runs_of(project: Project, node: ast.AST) -> list[Run]:
    """The runs of a config, or of an Algorithm, Tuner or `tune.run` call that is built from one."""
    known = _runs_by_node(project)

    def through(step: ast.AST) -> list[ast.AST] | None:
        if step in known:
            return []
        if isinstance(step, ast.Call) and isinstance(step.func, ast.Attribute):
            return [step.func.value] if last_name(step) == "fit" else None
        return None

    origins = project.flow.origins(node, through)
    return list(dict.fromkeys(run for origin in origins for run in known.get(origin, ())))


def runs_near(project: Project, node: ast.AST) -> list[Run]:
    """The runs of the node's file, else of the files linked to it by imports, else all."""
    return of_same_experiment(node, list(_runs_near_module(project, module_of(node))))


@remembered
def _runs_near_module(project: Project, module: Module) -> list[Run]:
    return _near(project, module, runs(project))


def _near(project: Project, module: Module, everything: list[Run]) -> list[Run]:
    tied = runs_tied_to(project, module, everything) if len(everything) > 1 else []
    return tied or everything


def runs_tied_to(project: Project, module: Module, everything: list[Run]) -> list[Run]:
    """Those of the file itself, or else of the files that imports link to it."""
    if own := [run for run in everything if module in run.modules]:
        return own
    return [
        run
        for run in everything
        if any(
            is_linked(project, module, other) or is_linked(project, other, module)
            for other in run.modules
        )
    ]
