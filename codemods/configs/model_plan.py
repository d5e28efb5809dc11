"""Decides how a config's model settings become a module spec."""

import ast
import enum
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from ..index.flow import UNKNOWN
from ..index.project import Project, fact
from ..index.scopes import scope_of
from ..index.syntax import dict_items, module_of, parent, statement_of
from ..models import distributions
from .age import is_old
from .certainty import always_set
from .editor import chain_end, is_plain
from .files.known import where_evaluated
from .keys import canonical
from .links import is_linked
from .policies import Policy
from .registry import Choice, choice_of
from .rewrites import constants
from .runs import Run, runs
from .settings import Entry, Form, Settings, merged
from .tracing import tracer

SAC_ROLES: dict[str, Literal["policy", "q"]] = {
    "policy_model_config": "policy",
    "q_model_config": "q",
}
_PICKS_CLASS = ("custom_model", "custom_action_dist", "use_lstm")
# Ray's default module builds the old network from these.
_SHARED_KEYS = {"fcnet_hiddens", "fcnet_activation", "vf_share_layers", "free_log_std"}
_SHARED_KEYS |= {"max_seq_len", "lstm_cell_size", "log_std_clip_param"}


class Mode(enum.Enum):
    RAYS = "RLlib's own default module, with the settings renamed"
    STATIC = "the class is written into the spec"
    CHOSEN = "a block picks the class from `model_config` when the module is built"


@dataclass(eq=False)
class Layer:
    """One model dict: a config's, a policy's or a sub-model's."""

    project: Project
    owner: Settings
    key: str
    model: Settings

    @cached_property
    def given(self) -> list[Entry]:
        return self.owner.find(self.key)

    @cached_property
    def by_chain(self) -> dict[ast.expr, list[Entry]]:
        found: dict[ast.expr, list[Entry]] = {}
        for entry in self.given:
            found.setdefault(chain_end(entry.holder), []).append(entry)
        return found

    @cached_property
    def is_spread(self) -> bool:
        """Whether more than one place adds to it."""
        bases = set(self.model.bases)
        return len(self.given) > 1 or any(e.holder not in bases for e in self.model.entries)

    def entries(self, key: str) -> list[Entry]:
        return [entry for entry in self.model.entries if entry.key == key]

    def always(self, key: str) -> bool:
        project, entries = self.project, self.entries(key)
        if self.model.absent or (self.owner.absent and not self.owner.bases):
            return False
        if not self.model.bases:
            return always_set(project, self.owner, entries)
        assigned = [entry for entry in entries if entry.holder not in self.model.bases]
        inside = always_set(project, self.model, entries) or always_set(
            project, self.owner, assigned
        )
        return inside and always_set(project, self.owner, self.given)

    @property
    def literal(self) -> ast.expr | None:
        """The one dict that the settings start from, if the code spells it out."""
        model = self.model
        whole = len(model.bases) == len(self.given) == 1 and not (model.opaque or model.searched)
        return model.bases[0] if whole and dict_items(model.bases[0]) is not None else None

    @property
    def is_inline(self) -> bool:
        """Whether all of it stands in the entry itself."""
        if not self.given:
            return not self.model.entries
        own = all(entry.holder is self.given[0].value for entry in self.model.entries)
        return own and self.literal is self.given[0].value and self.model.complete


@dataclass(eq=False)
class Variant:
    """The model settings that one policy ends up with."""

    run: Run
    layers: list[Layer]
    """Later ones win."""
    policy: Policy | None = None
    role: Literal["model", "policy", "q"] = "model"

    def entries(self, key: str) -> list[Entry]:
        found: list[Entry] = []
        for layer in reversed(self.layers):
            found += layer.entries(key)
            if layer.entries(key) and layer.always(key):
                break
        return found

    def always(self, key: str) -> bool:
        return any(layer.entries(key) and layer.always(key) for layer in self.layers)

    @cached_property
    def keys(self) -> list[str]:
        entries = (entry for layer in self.layers for entry in layer.model.entries)
        return list(dict.fromkeys(entry.key for entry in entries if entry.key))

    @cached_property
    def complete(self) -> bool:
        is_root = tracer(self.run.project).is_root
        return all(
            layer.model.complete and not any(map(is_root, layer.model.bases))
            for layer in self.layers
        )

    def constant(self, key: str, default: Any = None) -> Any:
        values = [v for e in self.entries(key) for v in constants(self.run.project, e.value)]
        values += [] if self.always(key) else [default]
        return values[0] if all(value == values[0] for value in values) else UNKNOWN

    def may_enable(self, key: str) -> bool:
        opaque = any(not layer.model.complete for layer in self.layers) and not self.always(key)
        return opaque or bool(self.constant(key))

    @cached_property
    def models(self) -> list[tuple[Entry, Choice]]:
        project, near = self.run.project, self.run.modules
        found = ((e, choice_of(project, e.value, near)) for e in self.entries("custom_model"))
        return [
            (e, choice) for e, choice in found if choice.own or choice.foreign or choice.unknown
        ]

    @cached_property
    def distributions(self) -> list[tuple[Entry, Any, distributions.Choice]]:
        """Each name that `custom_action_dist` can have, with what it stands for."""
        project = self.run.project
        return [
            (entry, name, distributions.chosen_distribution(project, name))
            for entry in self.entries("custom_action_dist")
            for name in constants(project, entry.value)
            if name is not None
        ]

    @cached_property
    def unseen(self) -> Choice | None:
        """The models that a dict which the code does not show may name."""
        opaque = [node for layer in self.layers for node in layer.model.opaque]
        if not opaque or self.always("custom_model"):
            return None
        return choice_of(self.run.project, opaque[0], self.run.modules)

    @property
    def choices(self) -> list[Choice]:
        return [*(choice for _, choice in self.models), *filter(None, [self.unseen])]

    @property
    def classes(self) -> list[ast.ClassDef]:
        return list(dict.fromkeys(cls for choice in self.choices for cls in choice.own))

    @property
    def may_be_default(self) -> bool:
        if not self.models or not self.always("custom_model"):
            return True
        return len(self.models) < len(self.entries("custom_model")) or any(
            choice.may_be_none for _, choice in self.models
        )

    @cached_property
    def custom(self) -> Settings:
        entries = self.entries("custom_model_config")
        reads = (r for layer in self.layers for r in layer.model.reads)
        held = [read.node for read in reads if read.key == "custom_model_config"]
        return tracer(self.run.project).trace([entry.value for entry in entries], held=held)

    @property
    def can_flatten(self) -> bool:
        entries, custom = self.entries("custom_model_config"), self.custom
        if not entries:
            return not custom.nodes
        entry = entries[0]
        inline = custom.nodes == [entry.value] == custom.bases and custom.complete
        same_form = type(entry.value) is type(entry.holder) and entry.form is not Form.STORE
        names = {*self.keys, "hiddens"}
        return inline and same_form and not any(e.key in names for e in custom.entries)

    def is_static(self, site: ast.AST) -> bool:
        """Whether one class, known from the text, serves it."""
        run = self.run
        if not self.complete or self.constant("use_lstm", False) is UNKNOWN:
            return False
        picking = [entry for key in _PICKS_CLASS for entry in self.entries(key)]
        if not all(map(is_plain, picking)) or any(lay.model.searched for lay in self.layers):
            return False
        if len(run.launches) > 1 and any(entry.form is Form.STORE for entry in picking):
            return False
        if any(read.key in _PICKS_CLASS for layer in self.layers for read in layer.model.reads):
            return False
        if self.constant("custom_action_dist") is UNKNOWN:
            return False
        if self.models and not (
            len(self.entries("custom_model")) == 1 and self.always("custom_model")
        ):
            return False
        return all(_is_nameable(run.project, *pair, site) for pair in self.models)


def is_written_out(entry: Entry, choice: Choice, site: ast.AST) -> bool:
    """Whether the value is the class itself, in a form that can stand at the site."""
    return choice.direct and statement_of(entry.value) is statement_of(site)


def _is_nameable(project: Project, entry: Entry, choice: Choice, site: ast.AST) -> bool:
    if len(choice.own) != 1 or choice.foreign or choice.unknown:
        return False
    if choice.guessed or choice.searched or choice.may_be_none:
        return False
    if is_written_out(entry, choice, site):
        return True
    places = where_evaluated(project, site)
    return all(_is_reachable(project, choice.own[0], place) for place in places)


def _is_reachable(project: Project, cls: ast.ClassDef, site: ast.AST) -> bool:
    here = module_of(site)
    if not isinstance(parent(cls), ast.Module):
        return False
    if module_of(cls) is here:
        return scope_of(site) is not here.tree or cls.lineno < statement_of(site).lineno
    importable = module_of(cls).path.removesuffix(".py").rpartition("/")[2].isidentifier()
    return importable and not is_linked(project, module_of(cls), here)


@dataclass(eq=False)
class ModelPlan:
    run: Run
    top: Layer
    variants: list[Variant]
    mode: Mode = Mode.CHOSEN
    per_policy: bool = False
    """The policies have modules of their own."""
    site: Entry | None = None
    """The entry beside which the spec is set; None for where the config is made."""
    sub_models: list[Variant] = field(default_factory=list)

    @property
    def place(self) -> ast.AST:
        return self.site.holder if self.site else self.run.where

    @property
    def classes(self) -> list[ast.ClassDef]:
        variants = [*self.variants, *self.sub_models]
        return list(dict.fromkeys(cls for variant in variants for cls in variant.classes))

    @property
    def anchors(self) -> list[Hashable]:
        variants = [*self.variants, *self.sub_models]
        named = (anchor for v in variants for *_, one in v.distributions for anchor in one.anchors)
        return [self.run.anchor, *self.classes, *named]


def is_random(project: Project, policy: Policy) -> bool:
    origins = project.flow.origins(policy.policy_class) if policy.policy_class else []
    return bool(origins) and all(
        project.names.matches(origin, "ray.rllib.*.RandomPolicy") for origin in origins
    )


def has_own_options(run: Run) -> bool:
    """Whether a config on the new stack gives its module options, so that `model` is unused."""
    specs = (o for value in run.setting("rl_module_spec") for o in run.project.flow.origins(value))
    keywords = (node for spec in specs for node in ast.walk(spec) if isinstance(node, ast.keyword))
    return bool(run.find("model_config")) or any(
        canonical(keyword.arg or "") in ("model_config", "rl_module_specs") for keyword in keywords
    )


def _plan(run: Run, shared: set[ast.AST]) -> ModelPlan | None:
    top, specs = Layer(run.project, run.settings, "model", run.model), run.policies.specs
    has_spec = bool(run.find("rl_module_spec"))
    own = [] if has_spec else [p for p in specs if p.model.nodes or is_random(run.project, p)]
    if not (top.given or top.model.entries or own or (is_old(run) and run.settings.bases)):
        return None
    if has_spec and not (top.given or top.model.entries):
        return None
    if run.on_new_stack and (not top.given or has_own_options(run)):
        return None
    variants = [Variant(run, [top])]
    if own:
        trained = (policy for policy in specs if not is_random(run.project, policy))
        variants = [
            Variant(run, [top, Layer(run.project, p.config, "model", p.model)], p) for p in trained
        ]
        if run.policies.opaque or run.policies.mapping.opaque:
            variants.append(Variant(run, [top]))
    plan = ModelPlan(run, top, variants, per_policy=bool(own))
    if run.algorithm in ("SAC", "CQL") and not run.on_new_stack:
        for key, role in SAC_ROLES.items():
            layer = Layer(run.project, run.settings, key, run.inside(key))
            plan.sub_models.append(Variant(run, [layer], role=role))
    plan.site = _site(plan)
    if run.on_new_stack or _fits_rays_module(plan):
        plan.mode = Mode.RAYS
    elif _is_static(plan, shared):
        plan.mode = Mode.STATIC
    return plan


def unpacking_call(layer: Layer) -> ast.Call | None:
    """The one `training(**keywords)` through which the model dict arrives, if it does."""
    calls = {entry.builder if entry.is_unpacked else None for entry in layer.given}
    return calls.pop() if len(calls) == 1 else None


def _site(plan: ModelPlan) -> Entry | None:
    run, top = plan.run, plan.top
    if plan.per_policy:
        return run.policies_site
    if builder := unpacking_call(top):
        return Entry("model", builder.func, builder, builder, Form.ARGUMENT, builder)
    given = top.given or [e for variant in plan.sub_models for e in variant.layers[0].given][-1:]
    if len(given) == 1 and is_plain(given[0]) and always_set(run.project, run.settings, given):
        return given[0]
    named = top.entries("custom_model")
    return (
        run.site_of(named[0])
        if len(named) == 1 and not given and top.always("custom_model")
        else None
    )


def _fits_rays_module(plan: ModelPlan) -> bool:
    run, variant = plan.run, Variant(plan.run, [plan.top])
    # The new default critic of SAC is another network.
    if plan.per_policy or plan.sub_models or not run.environment.flat or not variant.complete:
        return False
    if run.algorithm == "DQN" and (run.constant("noisy") or run.constant("num_atoms", 1) != 1):
        return False
    if run.algorithm == "DQN" and not run.constant("hiddens", [256]):
        return False
    others = {key for key in variant.keys if key not in _SHARED_KEYS and variant.constant(key)}
    if "post_fcnet_hiddens" in others and run.algorithm == "PPO" and plan.top.is_inline:
        # The old network appended these layers to its trunk; with two towers that is a head.
        if variant.constant("vf_share_layers", False) is False:
            others -= {"post_fcnet_hiddens", "post_fcnet_activation"}
    return not others and variant.constant("fcnet_hiddens", True) not in ([], ())


def _is_static(plan: ModelPlan, shared: set[ast.AST]) -> bool:
    run, variants = plan.run, [*plan.variants, *plan.sub_models]
    layers = list(dict.fromkeys(layer for variant in variants for layer in variant.layers))
    if any(base in shared for layer in layers for base in layer.model.bases):
        return False
    if any(len(layer.given) > 1 or (layer.given and not layer.literal) for layer in layers):
        return False
    if plan.site is None and (len(run.settings.bases) != 1 or plan.top.given):
        return False
    if plan.per_policy or plan.sub_models:
        # Their text is copied into one place.
        here = statement_of(plan.place)
        nodes = [entry.holder for layer in layers for entry in layer.given]
        nodes += (policy.node for policy in run.policies.specs if plan.per_policy)
        if not all(layer.is_inline for layer in layers) or plan.top.model.reads:
            return False
        if any(statement_of(node) is not here for node in nodes):
            return False
        if plan.per_policy and not run.policies.is_literal:
            return False
    return all(variant.is_static(plan.place) for variant in variants)


@fact
def model_plans(project: Project) -> list[ModelPlan]:
    """One for each config that has model settings, or that relies on the old default model."""
    seen: set[ast.AST] = set()
    shared: set[ast.AST] = set()
    for run in runs(project):
        bases = merged([run.model, *(policy.model for policy in run.policies.specs)]).bases
        shared |= seen.intersection(bases)
        seen.update(bases)
    plans = list(filter(None, (_plan(run, shared) for run in runs(project))))
    # A config that no stack of today's Ray can run holds back no model that others use.
    in_use = _families(plan for plan in plans if not plan.run.is_obsolete)
    return [p for p in plans if not p.run.is_obsolete or in_use.isdisjoint(_families([p]))]


def _families(plans: Iterable[ModelPlan]) -> set[ast.ClassDef]:
    lines = (p.run.project.classes.own_mro(cls) for p in plans for cls in p.classes)
    return {cls for line in lines for cls in line}
