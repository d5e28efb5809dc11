"""The project's configs. A `Run` is one config with all that makes, changes or launches it."""

import ast
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ..engine.findings import Changes
from ..engine.units import Units
from ..index.flow import UNKNOWN
from ..index.imports import imported_name
from ..index.module import Module
from ..index.project import Project, fact
from ..index.syntax import argument, call_of, dict_items, enclosing, last_name, module_of, parent
from .algorithms import ANY, REMOVED, algorithm_class, algorithm_of_package
from .certainty import always_set
from .editor import editor, is_plain
from .environments import Environment, environment_of
from .files.separate import of_same_experiment, separated, untraced_experiments
from .keys import BUILDER_OF, HALF_WAY_SWITCHES, SWITCHES, TELLING, TELLING_ALGORITHM, canonical
from .launches import Launch, Trainable, launches, named_algorithms, trainables_of
from .links import is_linked
from .policies import Policies, policies_in
from .settings import Entry, Form, Settings, merged
from .tracing import tracer

_NEW_STACK = ("rl_module_spec", "model_config", "env_to_module_connector", "learner_connector")
_NEW_STACK += ("train_batch_size_per_learner", "learner_class")
DEFAULT_POLICY, SHARED_POLICY = "default_policy", "shared_policy"
_TRIALS = ("trial", "best_trial", "best_result")
_HOOK_PARAMETERS = ("algorithm", "trainer", "policy", "worker")
_DEFAULTS = re.compile(r"\w*DEFAULT_CONFIG|COMMON_CONFIG")


@dataclass(eq=False)
class Run:
    project: Project
    settings: Settings
    launches: list[Launch] = field(default_factory=list)
    is_old: bool | None = None
    """The answer of `age.is_old`, once it has been asked."""

    @cached_property
    def anchor(self) -> Hashable:
        return self.where

    @cached_property
    def where(self) -> ast.AST:
        """The node at which findings about the whole config stand."""
        settings = self.settings
        return [*settings.bases, *settings.parts, *(one.call for one in self.launches),
                *settings.nodes][0]  # fmt: skip

    @cached_property
    def modules(self) -> list[Module]:
        """The files that make, change or launch it."""
        nodes = [self.where, *self.settings.bases, *(e.holder for e in self.settings.entries)]
        return list(dict.fromkeys(map(module_of, [*nodes, *(one.call for one in self.launches)])))

    @cached_property
    def trainables(self) -> list[Trainable]:
        found = [t for base in self.settings.bases for t in made_for(self.project, base)]
        launched = [t for launch in self.launches for t in launch.trainables]
        if any(t.algorithm and not t.assumed for t in found):
            launched = [t for t in launched if t.custom or (t.algorithm and not t.assumed)]
        return list(dict.fromkeys([*found, *launched]))

    @cached_property
    def algorithms(self) -> list[str]:
        """Every algorithm that it may be run with, removed ones included."""
        if named := sorted({t.algorithm for t in self.trainables} - {ANY}):
            return named
        if any(trainable.custom for trainable in self.trainables):
            return []
        told = [a for a, keys in TELLING_ALGORITHM.items() if self.settings.find(*keys)]
        near, anywhere = (
            named_algorithms(self.project, self.modules),
            named_algorithms(self.project),
        )
        for candidates in near, set(told) & anywhere, set(told), anywhere:
            if len(candidates) == 1:
                return list(candidates)
        return []

    @property
    def algorithm(self) -> str | None:
        return self.algorithms[0] if len(self.algorithms) == 1 else None

    @property
    def is_obsolete(self) -> bool:
        """Whether its algorithm is gone, or was made with Ray 1.x's trainer factories."""
        launched = [t for launch in self.launches for t in launch.trainables] or self.trainables
        return bool(launched) and all(
            t.algorithm in REMOVED or isinstance(t.custom, ast.Call) for t in launched
        )

    def inside(self, *settings: str) -> Settings:
        return tracer(self.project).inside(self.settings, *settings)

    @cached_property
    def multiagent(self) -> Settings:
        return self.inside("multiagent")

    @cached_property
    def evaluation(self) -> Settings:
        return self.inside("evaluation_config")

    @cached_property
    def model(self) -> Settings:
        return self.inside("model")

    @cached_property
    def policies(self) -> Policies:
        return policies_in(self.project, merged([self.settings, self.multiagent]))

    @cached_property
    def environment(self) -> Environment:
        return environment_of(self.project, self.setting("env"))

    @cached_property
    def names_policies(self) -> bool:
        """Whether it has policies other than the default one."""
        ids = self.policies.ids
        return not self.multiagent.complete or ids is None or bool(set(ids) - {DEFAULT_POLICY})

    @property
    def multi_agent(self) -> bool:
        return self.names_policies or self.environment.multi_agent

    @property
    def module_id(self) -> str:
        """What `default_policy` is called after the move."""
        renamed = self.multi_agent and not self.names_policies and not self.on_new_stack
        return SHARED_POLICY if renamed else DEFAULT_POLICY

    @property
    def layers(self) -> list[Settings]:
        """The config, and the dicts in it that hold config keys too."""
        return [self.settings, self.multiagent, self.evaluation, self.policies.config]

    def site_of(self, inner: Entry) -> Entry | None:
        """`config["outer"]["key"] = value`, seen as a place to set keys of the config itself."""
        receiver = getattr(inner.holder, "value", None)
        for read in self.settings.reads if inner.form is Form.STORE and is_plain(inner) else ():
            if read.node is receiver and not isinstance(receiver, ast.Call):
                return replace(inner, holder=read.node, on_object=read.on_object, builder=None)
        return None

    @cached_property
    def policies_site(self) -> Entry | None:
        """The top-level entry that brings the policies, if there is just one."""
        given, outer = self.policies.given, self.settings.find("multiagent")
        if len(given) == 1 and given[0] in self.settings.entries:
            return given[0]
        if len(given) == 1 and (site := self.site_of(given[0])):
            return site
        inside = given and all(entry.holder in self.multiagent.bases for entry in given)
        return outer[0] if inside and len(outer) == 1 else None

    def always_sets(self, key: str) -> bool:
        return always_set(self.settings.bases, self.find(key))

    def find(self, *settings: str) -> list[Entry]:
        """The top-level entries for these canonical keys, and those in `multiagent`."""
        return [*self.settings.find(*settings), *self.multiagent.find(*settings)]

    def setting(self, key: str) -> list[ast.expr]:
        """The values given for a key, under any of its spellings."""
        found = [entry.value for entry in self.find(canonical(key))]
        if key == "env":
            found += (launch.env for launch in self.launches if launch.env)
            return [
                n.args[0] if _is_time_limit(n) and isinstance(n, ast.Call) else n for n in found
            ]
        return found

    def constant(self, key: str, default: Any = None) -> Any:
        """The one literal value that a key is given, `default` if it is not given, or `UNKNOWN`."""
        values = [self.project.flow.constant(node) for node in self.setting(key)]
        if key != "env" and not self.always_sets(canonical(key)):
            values.append(default)
        if not values:
            return default
        return values[0] if all(value == values[0] for value in values) else UNKNOWN

    @cached_property
    def pinned(self) -> bool:
        """Whether it asks for the old stack."""
        values = (self.project.flow.constant(e.value) for e in self.find(*SWITCHES))
        return any(value is False for value in values)

    @cached_property
    def on_new_stack(self) -> bool:
        """Whether it shows that it is meant for the new stack. Many a config shows neither."""
        if self.algorithm in ("DreamerV3", "IQL"):  # They never ran on the old one.
            return True
        if self.pinned or self.model.find("custom_model"):
            return False
        switches = self.find(*SWITCHES, *HALF_WAY_SWITCHES)
        values = [self.project.flow.constant(entry.value) for entry in switches]
        return True in values or (False not in values and bool(self.find(*_NEW_STACK)))

    def add_setting(self, key: str, value: str) -> list[tuple[ast.AST, Changes]]:
        """Gives a canonical key this value (edit text) wherever the config is made without it.

        Make one `automatic` finding of each pair, with `anchor` in its unit. A later assignment
        in the user's code still wins. The list is empty if the config's origin is unknown.
        """
        put = editor(self.project).put
        return [(base, put(base, key, value)) for base in self.bases_without(key)]

    def bases_without(self, key: str) -> list[ast.expr]:
        given = self.find(key)
        return [base for base in self.settings.bases if not _sets(self.project, base, given)]


def _is_time_limit(node: ast.AST) -> bool:
    """The block that stands in for `horizon` leaves the spaces as they are."""
    return last_name(node) == "time_limited" and bool(getattr(node, "args", None))


def _sets(project: Project, base: ast.expr, entries: list[Entry]) -> bool:
    """Whether one of the entries stands in the base's own statement, or is unpacked into it."""
    holders = {entry.holder for entry in entries}
    node: ast.AST | None = base
    while node is not None and node not in holders:
        node = call_of(parent(node)) if isinstance(parent(node), ast.Attribute) else None
    unpacked = [value for key, value in dict_items(base) or () if key is None]
    inner = tracer(project).trace([], unpacked).entries if unpacked and holders else []
    return node is not None or any(entry.holder in holders for entry in inner)


def made_for(project: Project, base: ast.expr) -> list[Trainable]:
    if not isinstance(base, ast.Call):
        name = project.names.qualified(base)
        return [Trainable(algorithm_of_package(name))] if name else []
    callee = base.func
    if isinstance(callee, ast.Attribute) and callee.attr == "get_default_config":
        return trainables_of(project, callee.value)
    if isinstance(callee, ast.Attribute) and callee.attr == "from_dict":
        callee = callee.value
        if isinstance(callee, ast.Call):
            return made_for(project, callee)
    found: list[Trainable] = []
    for origin in project.flow.origins(callee):
        own = origin if isinstance(origin, ast.ClassDef) else None
        for name in project.classes.mro(own) if own else [project.names.qualified(origin)]:
            if isinstance(name, str) and (kind := algorithm_class(name.rpartition(".")[2])):
                found.append(Trainable(kind[0], own))
    given = argument(base, 0, "algo_class")
    return [*found, *(trainables_of(project, given) if given else ())]


def _roots(project: Project) -> Iterator[ast.AST]:
    """What makes a config with Ray's defaults, and builder calls that can be nothing else."""
    for name, nodes in project.ray_references.items():
        if _DEFAULTS.fullmatch(name):
            yield from nodes
        elif (kind := algorithm_class(name)) and kind[1]:
            classes = [node for node in nodes if project.names.matches(node, "ray.rllib.*")]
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


def _unlaunched(project: Project) -> Iterator[ast.AST]:
    """Dicts of the shape `{"model": {"custom_model": ...}}`, which only RLlib reads."""
    for node in project.strings("custom_model"):
        model = parent(node)
        if isinstance(model, ast.Dict) and node in model.keys:
            for use in project.flow.uses(model):
                items = dict_items(parent(use)) or []
                if ("model", use) in items and any(key in TELLING for key, _ in items):
                    yield parent(use)


@fact
def _imports_rllib(project: Project) -> bool:
    aliases = (alias for module in project.ray_modules for alias in module.nodes(ast.alias))
    return any(imported_name(alias).startswith("ray.rllib") for alias in aliases)


def _is_rllib(launch: Launch, settings: Settings, project: Project) -> bool:
    if launch.certain or any(map(tracer(project).is_root, settings.bases)):
        return True
    keys = {entry.key for entry in settings.entries} & TELLING
    return len(keys) > 1 or (not settings.complete and _imports_rllib(project))


def _algorithm_configs(project: Project, call: ast.AST) -> list[ast.AST]:
    """`algo.config` of what the call makes."""
    outers = map(parent, project.flow.uses(call))
    return [outer for outer in outers if getattr(outer, "attr", None) == "config"]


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
    for group in _sharing_origins(project):
        held = [node for launch in group for node in _algorithm_configs(project, launch.call)]
        mutations = [node for launch in group for node in launch.mutations]
        settings = trace(filter(None, (launch.config for launch in group)), mutations, held)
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
        (trace([node]), []) for node in dict.fromkeys(_unlaunched(project)) if node not in seen
    ]
    loose += untraced_experiments(project, seen)
    found = separated(project, _joined(project, [*traced, *loose]) if loose else found)
    _add_handed_back(project, found)
    return found


def _is_rays(project: Project, owner: ast.expr) -> bool:
    """Whether a name that cannot be followed holds a trial, or is a parameter of an RLlib hook."""
    name, cls = getattr(owner, "id", None), enclosing(owner, ast.ClassDef)
    in_hook = cls is not None and project.classes.inherits(cls, "ray.rllib.*")
    return name in _TRIALS or (in_hook and name in _HOOK_PARAMETERS)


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
        found.append(run)
    return found


def _builds(settings: Settings) -> list[ast.Call]:
    methods = (parent(node) for node in settings.nodes)
    named = (m for m in methods if getattr(m, "attr", None) in ("build", "build_algo"))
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
    return of_same_experiment(node, _near(project, module_of(node), runs(project)))


def _near(project: Project, module: Module, everything: list[Run]) -> list[Run]:
    if own := [run for run in everything if module in run.modules]:
        return own
    linked = [
        run
        for run in everything
        if any(
            is_linked(project, module, other) or is_linked(project, other, module)
            for other in run.modules
        )
    ]
    return linked or everything
