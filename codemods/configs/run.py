"""One config, with all that makes, changes or launches it."""

import ast
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

from ..engine.findings import Changes
from ..index.caching import cached_method, cached_property
from ..index.flow import UNKNOWN
from ..index.module import Module
from ..index.project import Project
from ..index.syntax import argument, call_of, last_name, module_of, parent, unpacked_in
from .algorithms import ANY, REMOVED, algorithm_class, algorithm_of_package
from .certainty import always_set
from .editor import editor, is_plain
from .environments import Environment, environment_of
from .keys import HALF_WAY_SWITCHES, SAVED, SWITCHES, TELLING_ALGORITHM, UNCHANGED, canonical
from .launches import Launch, Trainable, named_algorithms, trainables_of
from .policies import Policies, policies_in
from .settings import Entry, Form, Settings, merged
from .tracing import tracer

_NEW_STACK = ("rl_module_spec", "model_config", "env_to_module_connector", "learner_connector")
_NEW_STACK += ("train_batch_size_per_learner", "learner_class")
DEFAULT_POLICY, SHARED_POLICY = "default_policy", "shared_policy"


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
        """The one algorithm, not counting removed ones beside it, which cannot run anyway."""
        found = [name for name in self.algorithms if name not in REMOVED] or self.algorithms
        return found[0] if len(found) == 1 else None

    @cached_property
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

    @property
    def shows_model(self) -> bool:
        return bool(self.find("model") or self.model.entries or self.policies.config.find("model"))

    @cached_property
    def policies(self) -> Policies:
        reads = [*self.settings.reads_of("policies"), *self.multiagent.reads_of("policies")]
        return policies_in(self.project, merged([Settings(self.find("policies"), reads)]))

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

    def new_id(self, policy: str) -> str:
        return self.module_id if policy == DEFAULT_POLICY else policy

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

    @cached_method
    def always_sets(self, key: str) -> bool:
        own, inner = self.settings.find(key), self.multiagent.find(key)
        if inner and self.multiagent.bases and always_set(self.project, self.multiagent, inner):
            own += self.settings.find("multiagent")
        return always_set(self.project, self.settings, own + inner)

    def find(self, *settings: str) -> list[Entry]:
        """The top-level entries for these canonical keys, and those in `multiagent`."""
        found, inner = self.settings.find(*settings), self.multiagent
        return found + inner.find(*settings) if inner.entries else found

    def setting(self, key: str) -> list[ast.expr]:
        """The values given for a key, under any of its spellings."""
        if key == "env":
            return list(self._envs)
        return [entry.value for entry in self.find(canonical(key))]

    @cached_property
    def _envs(self) -> list[ast.expr]:
        found = [entry.value for entry in self.find("env")]
        found += (launch.env for launch in self.launches if launch.env)
        return [n.args[0] if _is_time_limit(n) and isinstance(n, ast.Call) else n for n in found]

    def constant(self, key: str, default: Any = None) -> Any:
        """The one literal value that a key is given, `default` if it is not given, or `UNKNOWN`."""
        if key in UNCHANGED and not (self.settings.complete and self.evaluation.complete):
            return UNKNOWN
        return self.written(key, default)

    def written(self, key: str, default: Any = None) -> Any:
        """The same, whatever may arrive untraced."""
        values = [self.project.flow.constant(node) for node in self.setting(key)]
        if not values:
            return default
        if key != "env" and not self.always_sets(canonical(key)):
            values.append(default)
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
        if any(last_name(node) == SAVED for node in self.settings.opaque):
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
    unpacked = unpacked_in(base)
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
