"""Finds the places where a config is handed to RLlib, directly or through Tune."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ..index.module import Module
from ..index.project import Project, fact
from ..index.syntax import (
    argument,
    call_of,
    dict_items,
    last_name,
    module_of,
    parent,
    positional_parameters,
    text_of,
)
from .algorithms import ANY, algorithm_class, algorithm_named
from .outside import destination
from .tracing import tracer

_LOOKUPS = ("get_trainable_cls", "get_agent_class", "get_trainer_class", "get_algorithm_class")
_TO_RESULTS = ("fit", "get_best_result", "get_best_trial", "best_trial")
_KEYED = ("hyperparam_mutations", "hyperparam_bounds", "space", "points_to_evaluate")
_TUNE = {
    "ray.tune*.run": ((0, "run_or_experiment"), (None, "config")),
    "ray.tune*.Tuner": ((0, "trainable"), (None, "param_space")),
    "ray.tune*.Experiment": ((1, "run"), (None, "config")),
}


@dataclass(frozen=True)
class Trainable:
    """What a launch runs."""

    algorithm: str
    """`ANY` if the code does not show it."""
    custom: ast.AST | None = None
    """The class or `with_updates` call, if the project changed the algorithm."""
    assumed: bool = False
    """The name is only the default of a command-line option."""


@dataclass(eq=False)
class Launch:
    call: ast.expr
    config: ast.expr | None
    trainables: list[Trainable]
    env: ast.expr | None = None
    certain: bool = True
    """False if the trainable may be something other than RLlib."""
    mutations: list[ast.expr] = field(default_factory=list)
    """A scheduler's dicts of config keys."""


@fact
def algorithm_classes(project: Project) -> dict[ast.AST, list[Trainable]]:
    """Every expression that can hold an algorithm class."""
    roots: list[tuple[ast.AST, Trainable]] = []
    for name, nodes in project.ray_references.items():
        kind = algorithm_class(name)
        for node in nodes if kind or name in (*_LOOKUPS, "build_trainer") else ():
            if kind and not kind[1] and project.names.matches(node, "ray.rllib.*"):
                roots.append((node, Trainable(kind[0])))
            elif not kind and (call := call_of(node)):
                named = [Trainable(ANY, call)] if name == "build_trainer" else []
                named = named or [t for given in call.args[:1] for t in _named(project, given)]
                roots += ((call, trainable) for trainable in named or [Trainable(ANY)])
    found: dict[ast.AST, list[Trainable]] = {}
    for root, trainable in roots:  # Grows on the way.
        for use in project.flow.uses(root):
            if trainable in found.setdefault(use, []):
                continue
            found[use].append(trainable)
            outer = parent(use)
            if isinstance(outer, ast.ClassDef) and use in outer.bases:
                roots.append((outer, Trainable(trainable.algorithm, outer)))
            elif getattr(outer, "attr", None) == "with_updates" and (call := call_of(outer)):
                roots.append((call, Trainable(trainable.algorithm, call)))
    return found


def _named(project: Project, node: ast.AST) -> list[Trainable]:
    found: list[Trainable] = []
    for origin in project.flow.origins(node):
        if (name := text_of(origin)) is not None:
            known = algorithm_named(name)
            found += [Trainable(known)] if known else _registered(project, name)
        else:
            options = map(algorithm_named, option_values(origin))
            found += [Trainable(n, assumed=True) for n in options if n] or [Trainable(ANY)]
    return found


def _registered(project: Project, name: str) -> list[Trainable]:
    calls = project.calls_to("ray.tune*.register_trainable")
    classes = (c.args[1] for c in calls if len(c.args) > 1 and text_of(c.args[0]) == name)
    return [Trainable(ANY, node) for node in classes if last_name(node)]


def option_of(node: ast.AST) -> ast.Call | None:
    """The `add_argument` call of the argparse option that `args.name` reads."""
    if not isinstance(node, ast.Attribute):
        return None
    for call in filter(None, map(call_of, module_of(node).attributes.get("add_argument", ()))):
        if node.attr == destination(call):
            return call
    return None


def option_values(node: ast.AST) -> list[str]:
    """The choices, or else the default, of that option."""
    if (call := option_of(node)) is None:
        return []
    choices = getattr(argument(call, None, "choices"), "elts", None)
    return list(filter(None, map(text_of, choices or [argument(call, None, "default")])))


def trainables_of(project: Project, node: ast.AST) -> list[Trainable]:
    return algorithm_classes(project).get(node, [])


@fact
def launches(project: Project) -> list[Launch]:
    found = list(_through_tune(project))
    for node, trainables in algorithm_classes(project).items():
        if call := call_of(node):
            config = argument(call, 0, "config")
            found.append(Launch(call, config, trainables, argument(call, 1, "env")))
    return found


def _through_tune(project: Project) -> Iterator[Launch]:
    for pattern, (trainable_at, config_at) in _TUNE.items():
        for call in project.calls_to(pattern):
            trainable, config = (
                _given(project, call, *trainable_at),
                _given(project, call, *config_at),
            )
            if trainable and config:
                yield from _tuned(project, call, trainable, config)
                _connect_spec(project, call, config)
            elif trainable and last_name(call) != "run":
                yield from _tuned(project, call, trainable, None)
    for call in project.calls_to("ray.tune*.run_experiments"):
        if experiments := argument(call, 0, "experiments"):
            yield from _experiments(project, call, experiments)


def _given(project: Project, call: ast.Call, position: int | None, name: str) -> ast.expr | None:
    """An argument, which may be the one entry of that name in a dict passed with `**`."""
    unpacked = [keyword.value for keyword in call.keywords if keyword.arg is None]
    if (given := argument(call, position, name)) or not unpacked:
        return given
    entries = tracer(project).trace(unpacked).find(name)
    return entries[0].value if len(entries) == 1 else None


def _experiments(project: Project, call: ast.Call, experiments: ast.expr) -> Iterator[Launch]:
    trace = tracer(project).trace
    named = trace([experiments])
    unknown = [node for node in named.opaque if last_name(node) != "Experiment"]
    if any(not isinstance(node, ast.List | ast.Tuple) for node in unknown):
        yield Launch(call, experiments, [Trainable(ANY)], certain=False)
        return
    for experiment in (trace([entry.value]) for entry in named.entries):
        env = next((entry.value for entry in experiment.find("env")), None)
        configs = [entry.value for entry in experiment.find("config")]
        for config in [*configs, *(read.node for read in experiment.reads_of("config"))]:
            for run in experiment.find("run"):
                for launch in _tuned(project, call, run.value, config):
                    launch.env = env
                    yield launch
        for origin in experiment.opaque:
            if isinstance(origin, ast.expr):
                yield Launch(call, origin, [Trainable(ANY)], certain=False)


def _tuned(
    project: Project, call: ast.Call, trainable: ast.expr, config: ast.expr | None
) -> Iterator[Launch]:
    def unwrapped(node: ast.AST) -> list[ast.AST] | None:
        if trainables_of(project, node):
            return []
        wraps = last_name(node) in ("with_resources", "with_parameters", "partial")
        return list(node.args[:1]) if wraps and isinstance(node, ast.Call) else None

    trainables: list[Trainable] = []
    mutations = _mutations(project, call, config)
    for origin in project.flow.origins(trainable, unwrapped):
        if known := trainables_of(project, origin):
            trainables += known
        elif isinstance(origin, ast.FunctionDef | ast.Lambda | ast.ClassDef):
            for given in config, *mutations:
                _connect_trainable(project, origin, given)
        elif last_name(origin) != "Experiment":
            trainables += _named(project, origin)
    if config:
        for best in _best_configs(project, call):
            tracer(project).connect(config, best)
    if trainables:
        certain = any(t.algorithm != ANY or t.custom for t in trainables)
        yield Launch(call, config, trainables, None, certain, mutations)


def _best_configs(project: Project, call: ast.Call) -> Iterator[ast.AST]:
    """Where the results of a search hand a config back."""

    def results(node: ast.AST) -> list[ast.AST]:
        name = getattr(outer := parent(node), "attr", None)
        return [call_of(outer) or outer] if name in _TO_RESULTS else []

    for outer in map(parent, project.flow.uses(call, results)):
        if getattr(outer, "attr", None) in ("config", "best_config", "get_best_config"):
            yield call_of(outer) or outer


def _connect_trainable(project: Project, trainable: ast.AST, config: ast.expr | None) -> None:
    """Tune calls the user's own trainable with the config."""
    position = 0
    if isinstance(trainable, ast.ClassDef):
        setup, position = project.classes.method(trainable, "setup"), 1
        trainable = setup or trainable
    if config and isinstance(trainable, ast.FunctionDef | ast.Lambda):
        for parameter in positional_parameters(trainable)[position : position + 1]:
            tracer(project).connect(config, parameter)


def _connect_spec(project: Project, call: ast.Call, config: ast.expr) -> None:
    """`experiment.spec["config"]` is the config."""
    for use in project.flow.uses(call) if last_name(call) == "Experiment" else ():
        if getattr(spec := parent(use), "attr", None) == "spec":
            item = parent(spec)
            if isinstance(item, ast.Subscript) and text_of(item.slice) == "config":
                tracer(project).connect(config, item)


def _mutations(project: Project, call: ast.Call, config: ast.expr | None) -> list[ast.expr]:
    """The dicts of config keys that a scheduler or a search algorithm is given."""

    def given(owners: list[ast.AST], *names: str) -> list[ast.AST]:
        calls = (owner for owner in owners if isinstance(owner, ast.Call))
        values = filter(None, (argument(one, None, name) for one in calls for name in names))
        return [origin for value in values for origin in project.flow.origins(value)]

    searchers = given([call, *given([call], "tune_config")], "scheduler", "search_alg")
    for function in given(searchers, "custom_explore_fn"):
        _connect_trainable(project, function, config)
    found = (one for node in given(searchers, *_KEYED) for one in getattr(node, "elts", [node]))
    return [node for node in found if isinstance(node, ast.expr) and dict_items(node) is not None]


@fact
def _algorithms_by_module(project: Project) -> dict[Module | None, set[str]]:
    places = list(algorithm_classes(project).items())
    places += ((launch.call, launch.trainables) for launch in launches(project))
    found: dict[Module | None, set[str]] = {}
    for node, trainables in places:
        for key in module_of(node), None:
            found.setdefault(key, set()).update(trainable.algorithm for trainable in trainables)
    return found


def named_algorithms(project: Project, modules: Sequence[Module] | None = None) -> set[str]:
    """The algorithms that these files, or else any, refer to."""
    known = _algorithms_by_module(project)
    keys = [None] if modules is None else modules
    return {name for key in keys for name in known.get(key, ())} - {ANY}
