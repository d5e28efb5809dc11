"""Decides how a config's model settings become a module spec."""

import ast
import enum
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from ..index.project import Project, fact
from ..index.syntax import statement_of
from .age import is_old
from .certainty import always_set
from .editor import is_plain
from .keys import canonical
from .model_options import Layer, Variant
from .recording import records
from .runs import Run, runs
from .scripts import is_untrained
from .settings import Entry, Form, merged
from .twins import twins

SAC_ROLES: dict[str, Literal["policy", "q"]] = {
    "policy_model_config": "policy",
    "q_model_config": "q",
}
# Ray's default module builds the old network from these.
_SHARED_KEYS = {"fcnet_hiddens", "fcnet_activation", "vf_share_layers", "free_log_std"}
_SHARED_KEYS |= {"max_seq_len", "lstm_cell_size", "log_std_clip_param"}


class Mode(enum.Enum):
    RAYS = "RLlib's own default module, with the settings renamed"
    STATIC = "the class is written into the spec"
    CHOSEN = "a block picks the class from `model_config` when the module is built"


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
    def left_behind(self) -> list[ast.ClassDef]:
        """TensorFlow models whose torch twins the config can use too."""
        pairs = twins(self.run.project) if len(self.classes) > 1 else {}
        return [cls for cls in self.classes if cls in pairs and pairs[cls][1] in self.classes]

    @property
    def anchors(self) -> list[Hashable]:
        variants = [*self.variants, *self.sub_models]
        named = (anchor for v in variants for *_, one in v.distributions for anchor in one.anchors)
        moving = (cls for cls in self.classes if cls not in self.left_behind)
        return [self.run.anchor, *moving, *named]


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
    own = [] if has_spec else [p for p in specs if p.model.nodes or is_untrained(run.project, p)]
    if not (top.given or top.model.entries or own or (is_old(run) and run.settings.bases)):
        return None
    if has_spec and not (top.given or top.model.entries):
        return None
    if run.on_new_stack and (not top.given or has_own_options(run)):
        return None
    variants = [Variant(run, [top])]
    if own:
        trained = (policy for policy in specs if not is_untrained(run.project, policy))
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
    if records(run):  # It keeps no critic on env runners.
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
