"""Writes module specs and `model_config` entries."""

import ast

from ..engine.edits import block, code, quoted, ref, ref_to
from ..index.flow import UNKNOWN
from ..index.syntax import statement_of
from ..models.contract import ModulePort
from ..models.ports import port_of
from ..models.vocabulary import CORE_WRAPPERS
from .certainty import literal, text_at
from .editor import bracketed
from .model_options import Variant, is_written_out
from .model_plan import SAC_ROLES, Mode, ModelPlan
from .model_uses import is_preprocessed
from .registry import Choice
from .rewrites import dict_text
from .scripts import is_random, is_untrained, untrained_class
from .settings import Entry

CLASS_KEYS = ("custom_model", "custom_action_dist")
_OLD_SHARED_LAYERS = {"APPO": True, "MARWIL": False, "BC": False}
"""Where the new stack, or a module's own default, would give another value."""
_SAC_SUB_MODEL_KEYS = {"fcnet_activation": "tanh", "post_fcnet_activation": "relu"}


def ports(plan: ModelPlan, variant: Variant) -> list[ModulePort]:
    return [port_of(plan.run.project, cls) for cls in variant.classes]


def is_flattened(plan: ModelPlan, variant: Variant) -> bool:
    found = ports(plan, variant)
    return plan.mode is Mode.STATIC and bool(found) and not any(port.nested for port in found)


def call_text(function: str, arguments: dict[str, str], room: int = 64) -> str:
    return bracketed(f"{function}(", [f"{k}={v}" for k, v in arguments.items()], ")", room)


def spec_text(module_class: str, model_config: str | None = None) -> str:
    arguments = {"module_class": module_class}
    arguments |= {"model_config": model_config} if model_config else {}
    return call_text(ref("ray.rllib.core.rl_module.RLModuleSpec"), arguments)


def _algorithm_wrapper(plan: ModelPlan) -> str | None:
    algorithm = plan.run.algorithm
    if algorithm == "DQN" and plan.run.constant("noisy"):
        return block("noisy_q_heads", "with_noisy_q_heads")
    if algorithm == "DQN":
        return block("q_heads", "with_q_heads")
    return block("target_network", "with_target_network") if algorithm == "APPO" else None


def _named_class(plan: ModelPlan, entry: Entry, choice: Choice) -> str:
    return code(entry.value) if is_written_out(entry, choice, plan.place) else ref_to(choice.own[0])


def _sac_class(parts: dict[str, str | None]) -> str:
    return call_text(block("sac", "sac_module"), {role: c for role, c in parts.items() if c})


def static_class(plan: ModelPlan, variant: Variant) -> str:
    if plan.sub_models:
        return _sac_class(
            {
                v.role: _named_class(plan, *v.models[0]) if v.models else None
                for v in plan.sub_models
            }
        )
    text = block("default_module", "DefaultModule")
    if variant.models:
        text = _named_class(plan, *variant.models[0])
    for option in filter(variant.constant, CORE_WRAPPERS):
        text = f"{block(*CORE_WRAPPERS[option])}({text})"
    for *_, choice in variant.distributions[:1] if _draws_actions(plan) else ():
        wrapper = block("custom_distribution", "with_distribution")
        text = f"{wrapper}({text}, {choice.text})" if choice.text else text
    wrapper = _algorithm_wrapper(plan)
    return f"{wrapper}({text})" if wrapper else text


def _draws_actions(plan: ModelPlan) -> bool:
    """DQN ignored `custom_action_dist`."""
    return plan.run.algorithm != "DQN"


def _chooser(plan: ModelPlan, variants: list[Variant], options: dict[str, str]) -> str:
    arguments = {}
    if any(variant.may_be_default for variant in variants):
        arguments["default"] = block("default_module", "DefaultModule")
    if any(variant.may_enable("use_lstm") for variant in variants):
        arguments["lstm"] = block("lstm", "with_lstm")
    if any(variant.attends for variant in variants):
        arguments["attention"] = block("attention", "with_attention")
    named = {n: c.text for v in variants for _, n, c in v.distributions if c.text}
    if named and _draws_actions(plan):
        arguments["distribution"] = block("custom_distribution", "with_distribution")
        arguments["distributions"] = dict_text(named, plan.place)
    if wrapper := _algorithm_wrapper(plan):
        arguments["wrap"] = wrapper
    return call_text(block("chosen_model", "chosen_model"), arguments | options)


def chosen_class(plan: ModelPlan, options: dict[str, str]) -> str:
    if not plan.sub_models:
        return _chooser(plan, plan.variants, options)
    return _sac_class(
        {v.role: _chooser(plan, [v], {}) if v.classes else None for v in plan.sub_models}
    )


def copied_keys(plan: ModelPlan) -> tuple[str, ...]:
    """Top-level keys that the module now reads from `model_config`."""
    keys = ("_disable_preprocessor_api", "_disable_action_flattening")
    if plan.sub_models:
        return (*keys, *SAC_ROLES)
    return (*keys, "hiddens") if plan.run.algorithms == ["DQN"] else keys


def added_options(plan: ModelPlan, variant: Variant) -> dict[str, str | None]:
    """What the old stack put into the model dict by itself; None where that cannot be written."""
    run, place = plan.run, plan.place
    found: dict[str, str | None] = {}
    for key in (*copied_keys(plan), *(["normalize_actions"] if plan.sub_models else [])):
        entries = run.settings.find(key)
        if entries and not (key.startswith("_") and run.constant(key) in (None, False)):
            single = len(entries) == 1 and run.always_sets(key)
            found[key] = text_at(run.project, entries[0].value, place) if single else None
    if run.constant("preprocessor_pref", "") is None:
        found["_disable_preprocessor_api"] = "True"
    elif is_preprocessed(variant) is UNKNOWN and run.find("preprocessor_pref"):
        found["preprocessor_pref"] = None
    if plan.mode is Mode.RAYS or run.on_new_stack:
        return _for_rays_module(plan, variant, found.get("hiddens", "[256]"))
    if plan.mode is Mode.STATIC:
        for sub in plan.sub_models:
            if sub.layers[0].given:
                found[sub.layers[0].key] = options_text(plan, sub, _sac_replaced(plan, sub))
        stateful = any(port.stateful for port in ports(plan, variant))
        if stateful or any(map(variant.constant, CORE_WRAPPERS)):
            found["max_seq_len"] = "20"
    if run.algorithm in _OLD_SHARED_LAYERS:
        found["vf_share_layers"] = str(_OLD_SHARED_LAYERS[run.algorithm or ""])
    return {key: text for key, text in found.items() if not variant.always(key)}


def _for_rays_module(
    plan: ModelPlan, variant: Variant, hiddens: str | None
) -> dict[str, str | None]:
    run, found = plan.run, dict[str, str | None]()
    if variant.may_enable("use_lstm"):
        found["max_seq_len"] = "20"
    if run.algorithm == "DQN" and not run.on_new_stack:
        found["head_fcnet_hiddens"] = hiddens
    if run.algorithm in _OLD_SHARED_LAYERS and not run.on_new_stack:
        found["vf_share_layers"] = str(_OLD_SHARED_LAYERS[run.algorithm or ""])
    if variant.constant("post_fcnet_hiddens") and not run.on_new_stack:
        given = [code(entry.value) for entry in variant.entries("fcnet_activation")]
        found["head_fcnet_activation"] = given[0] if given else quoted("tanh", plan.place)
    return {key: text for key, text in found.items() if not variant.always(key)}


def _sac_replaced(plan: ModelPlan, sub: Variant) -> dict[str, str]:
    """In a plain dict, a sub-model's options replaced SAC's defaults, leaving those of `model`."""
    if sub.layers[0].given[0].builder is not None:
        return {}
    top = plan.variants[0]
    found = {k: literal(v, plan.place) for k, v in _SAC_SUB_MODEL_KEYS.items()}
    if not (sub.keys and (sub.constant("post_fcnet_hiddens") or sub.classes)):
        del found["post_fcnet_activation"]
    for key in "fcnet_hiddens", "post_fcnet_hiddens", *_SAC_SUB_MODEL_KEYS:
        for entry in top.entries(key):
            found[key] = code(entry.value)
    return {key: text for key, text in found.items() if key not in sub.keys}


def options_text(plan: ModelPlan, variant: Variant, added: dict[str, str]) -> str:
    """The variant's whole `model_config`, made of copies of its inline entries."""
    items = {key: code(variant.entries(key)[0].value) for key in variant.keys}
    for key in CLASS_KEYS:
        items.pop(key, None)
    if is_flattened(plan, variant) and items.pop("custom_model_config", None):
        items |= {entry.key or "": code(entry.value) for entry in variant.custom.entries}
    return dict_text(items | added, plan.place, 48)


def per_policy_spec(plan: ModelPlan) -> str:
    by_policy = {variant.policy: variant for variant in plan.variants}
    specs = []
    for policy in plan.run.policies.specs:
        if is_untrained(plan.run.project, policy):
            options = random_options(plan) if is_random(plan.run.project, policy) else None
            text = spec_text(untrained_class(plan.run.project, policy), options)
        else:
            variant = by_policy[policy]
            added = {key: text for key, text in added_options(plan, variant).items() if text}
            options = options_text(plan, variant, added)
            text = spec_text(static_class(plan, variant), None if options == "{}" else options)
        specs.append(f"{key_text(plan, policy.entry)}: {text}")
    arguments = {"rl_module_specs": bracketed("{", specs, "}", 0)}
    return call_text(ref("ray.rllib.core.rl_module.MultiRLModuleSpec"), arguments)


def random_options(plan: ModelPlan) -> str | None:
    normalises = plan.run.constant("normalize_actions", True)
    return None if normalises else dict_text({"normalize_actions": "False"}, plan.place)


def key_text(plan: ModelPlan, entry: Entry) -> str:
    if isinstance(entry.name, ast.expr) and statement_of(entry.name) is statement_of(plan.place):
        return code(entry.name)
    return quoted(plan.run.new_id(entry.key or ""), plan.place)


def may_look_back(plan: ModelPlan) -> bool:
    """Whether a module may have a state, or read earlier steps."""
    return any(
        variant.may_enable("use_lstm")
        or variant.attends
        or any(p.stateful or p.history for p in ports(plan, variant))
        for variant in plan.variants
    )
