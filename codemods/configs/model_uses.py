"""Which config uses which model class, with which options."""

import ast
from collections.abc import Iterator
from typing import Any

from ..index.flow import UNKNOWN, Unknown
from ..index.project import Project, fact
from ..models.contract import ModelUse
from .certainty import always_set
from .model_options import Variant
from .model_plan import Mode, ModelPlan, model_plans
from .registry import Choice
from .rewrites import constants
from .settings import Entry
from .tracing import tracer


def is_preprocessed(variant: Variant) -> bool | Unknown:
    run = variant.run
    disabled = [
        run.constant("_disable_preprocessor_api", False),
        variant.constant("_disable_preprocessor_api", False),
    ]
    preference = run.constant("preprocessor_pref", "deepmind")
    if True in disabled or preference is None:
        return False
    return UNKNOWN if UNKNOWN in (*disabled, preference) else True


def _custom_values(variant: Variant) -> dict[str, Any]:
    project, custom = variant.run.project, variant.custom
    found: dict[str, Any] = {}
    by_key: dict[str, list[Entry]] = {}
    for entry in custom.entries:
        if entry.key:
            by_key.setdefault(entry.key, []).append(entry)
    given = variant.always("custom_model_config") or not custom.bases
    for key, entries in by_key.items():
        values = [value for entry in entries for value in constants(project, entry.value)]
        certain = (
            given
            and not custom.absent
            and always_set(project, custom if custom.bases else variant.run.settings, entries)
        )
        found[key] = values[0] if certain and all(v == values[0] for v in values) else UNKNOWN
    return found


def _uses(plan: ModelPlan, variant: Variant) -> Iterator[ModelUse]:
    run, custom = plan.run, variant.custom
    keys = (key for key in variant.keys if key != "custom_model_config")
    # A key that only some branch sets has no one value.
    options = {key: variant.constant(key, UNKNOWN) for key in keys}
    unchanged = not run.multi_agent and run.constant("observation_filter", "NoFilter") == "NoFilter"
    envs = run.setting("env") if unchanged and variant.role != "q" else []
    named: list[tuple[ast.AST, Choice]] = [
        (entry.value, choice) for entry, choice in variant.models
    ]
    if variant.unseen:
        named.append((next(n for lay in variant.layers for n in lay.model.opaque), variant.unseen))
    custom_values = _custom_values(variant) if any(choice.own for _, choice in named) else {}
    for where, choice in named:
        if choice.own:
            yield ModelUse(
                run.anchor,
                where,
                choice.own,
                run.algorithm,
                variant.role,
                options,
                custom_values,
                options_complete=variant.complete,
                custom_complete=custom.complete
                and not any(map(tracer(run.project).is_root, custom.bases))
                and (variant.complete or variant.always("custom_model_config")),
                can_flatten=plan.mode is Mode.STATIC and variant.can_flatten,
                by_dotted_path=choice.by_dotted_path,
                preprocessed=is_preprocessed(variant),
                env=envs[0] if len(envs) == 1 else None,
            )


@fact
def model_uses(project: Project) -> list[ModelUse]:
    return [
        use
        for plan in model_plans(project)
        for variant in (*plan.variants, *plan.sub_models)
        for use in _uses(plan, variant)
    ]
