import ast
from collections.abc import Iterator

from ...configs.certainty import literal
from ...configs.editor import Later, can_place, chain_end, editor, rename_key, respell, together
from ...configs.model_options import Variant
from ...configs.model_plan import Mode, ModelPlan, model_plans, unpacking_call
from ...configs.model_text import (
    CLASS_KEYS,
    added_options,
    chosen_class,
    copied_keys,
    is_flattened,
    per_policy_spec,
    spec_text,
    static_class,
)
from ...configs.policies_text import is_reference, policies_text
from ...configs.rewrites import beside, blocker, dict_text, dropped, lost_reads, movable_runs, moved
from ...configs.run import made_for
from ...configs.scripts import is_untrained, untrained_class
from ...configs.settings import Entry, Form
from ...configs.tracing import tracer
from ...engine.edits import (
    Change,
    Edit,
    block,
    code,
    code_between,
    operand,
    quoted,
    remove,
    replace,
)
from ...engine.findings import Finding, Link, Stage, automatic, link, rule
from ...index.project import Project
from ...index.syntax import all_nodes, dict_items, is_read, last_name, module_of, parent, source_of
from ...models.vocabulary import COMMON_DEFAULTS
from ..inference.roles import built_configs

_SPEC, _OPTIONS = "rl_module_spec", "model_config"
_MOVED = "Model settings now go to `rl_module`."
_HEAD_KEYS = {"post_fcnet_hiddens": "head_fcnet_hiddens"}


@rule(
    "RM330",
    Stage.TWO,
    before='config.training(model={"custom_model": "net", "custom_model_config": {"width": 16}})',
    after="""
    config.rl_module(rl_module_spec=RLModuleSpec(module_class=Net), model_config={"width": 16})
    """,
)
def model_settings(project: Project) -> Iterator[Finding | Link]:
    """`model` becomes a module spec and one `model_config`.

    The new stack rejects `custom_model` and ignores the other options. Where the class is picked
    at run time, `chosen_model` does that. The old default network is written out wherever RLlib's
    new one would differ.
    """
    movable = set(movable_runs(project))
    for plan in model_plans(project):
        yield link(*plan.anchors)
        if plan.run not in movable:
            continue
        if plan.run.find(_OPTIONS) and plan.top.given:
            message = "Only one of `model` and `model_config` can stay. Merge the two."
            yield blocker(plan.run, plan.top.given[0].name, message)
            continue
        if _is_merged_from_dict(plan):
            message = (
                "`update_from_dict` merged model options, and now replaces them. Set them once."
            )
            yield blocker(plan.run, _updates(plan)[-1], message)
        yield from _copied_keys(plan)
        if plan.per_policy and plan.mode is Mode.STATIC:
            yield from _written_per_policy(plan)
            continue
        yield from _spec(plan)
        yield from _options(plan)


def _updates(plan: ModelPlan) -> list[ast.Call]:
    names = ("update_from_dict", "from_dict")
    return [n for n in plan.run.settings.nodes if isinstance(n, ast.Call) and last_name(n) in names]


def _is_merged_from_dict(plan: ModelPlan) -> bool:
    """Whether a dict's `model` may land on options that the config object already has."""
    in_dicts = [e for e in plan.top.given if e.builder is None and not e.on_object]
    updates = [node for node in _updates(plan) if last_name(node) == "update_from_dict"]
    if not in_dicts or not updates:
        return False
    on_one_object = (
        len({chain_end(node) for node in updates}) > 1 and len(plan.run.settings.bases) == 1
    )
    return len(in_dicts) < len(plan.top.given) or (len(in_dicts) > 1 and on_one_object)


def _added(plan: ModelPlan) -> dict[str, str]:
    options = added_options(
        plan, Variant(plan.run, [plan.top]) if plan.per_policy else plan.variants[0]
    )
    return {key: text for key, text in options.items() if text}


def _copied_keys(plan: ModelPlan) -> Iterator[Finding]:
    run = plan.run
    if run.on_new_stack:
        return
    options = added_options(plan, plan.variants[0]) if plan.variants else {}
    for key in (*copied_keys(plan), "preprocessor_pref"):
        moves_as = "head_fcnet_hiddens" if key == "hiddens" and plan.mode is Mode.RAYS else key
        for entry in run.settings.find(key):
            if options.get(moves_as, "") is None:
                message = f"The module now reads `{key}`. Give it one plain value, beside `model`."
                yield blocker(run, entry.name, message)
            elif not run.settings.reads_of(key):
                yield dropped(run, entry, f"The module now reads `{key}` from `model_config`.")


def _written_per_policy(plan: ModelPlan) -> Iterator[Finding]:
    run, edit = plan.run, editor(plan.run.project)
    yield from beside(run, plan.site, _SPEC, per_policy_spec(plan), _MOVED)
    yield from (dropped(run, entry, _MOVED) for entry in plan.top.given)
    for policy in run.policies.specs:
        entries, given = policy.config.find("model"), policy.given_config
        changes: list[Later | Change] = [edit.drop(entry) for entry in entries]
        if given and entries == policy.config.entries and isinstance(parent(given), ast.keyword):
            changes = [remove(given)]
        if policy.policy_class and is_untrained(run.project, policy):
            changes.append(replace(policy.policy_class, "None"))
        if changes:
            yield automatic(policy.node, _MOVED, together(*changes), [run.anchor])


def _spec(plan: ModelPlan) -> Iterator[Finding]:
    run = plan.run
    if plan.mode is Mode.RAYS:
        return
    if plan.mode is Mode.STATIC:
        yield from beside(
            run, plan.site, _SPEC, spec_text(static_class(plan, plan.variants[0])), _MOVED
        )
        return
    options = {} if _takes_options(plan) else _added(plan)
    chosen = chosen_class(plan, options)
    if plan.per_policy:
        yield from _chosen_per_policy(plan, chosen)
    elif plan.site or run.settings.bases:
        yield from beside(run, plan.site, _SPEC, spec_text(chosen), _MOVED)
        # A dict that is merged in may also be used alone, and must not then lose its model.
        for entry in plan.top.given if plan.site is None and _updates(plan) else ():
            if entry.holder in run.settings.parts and entry.builder is None:
                yield from beside(run, entry, _SPEC, spec_text(chosen), _MOVED)
    else:
        sites = [*plan.top.given, *filter(None, map(run.site_of, plan.top.model.entries))]
        for site in sites[: len(plan.top.given) or 1]:
            yield from beside(run, site, _SPEC, spec_text(chosen), _MOVED)


def _chosen_per_policy(plan: ModelPlan, chosen: str) -> Iterator[Finding]:
    run, named = plan.run, policies_text(plan.run)
    if named is None or plan.site is None:
        message = "Each policy needs a module spec. Finish `policies`, then set them in one place."
        yield blocker(run, run.policies.given[0].name if run.policies.given else run.where, message)
        return
    text = f"{block('policy_specs', 'policy_specs')}({named[0]}, {chosen})"
    changes = together(editor(run.project).put(plan.site, _SPEC, text), *named[1])
    yield automatic(plan.site.name, _MOVED, changes, [run.anchor])
    for policy in run.policies.specs:
        if policy.policy_class and is_untrained(run.project, policy):
            changes = [replace(policy.policy_class, untrained_class(run.project, policy))]
            yield automatic(
                policy.policy_class, "A module now plays this policy.", changes, [run.anchor]
            )


def _takes_options(plan: ModelPlan) -> bool:
    """Whether added options go into the dict, and not into `chosen_model`'s defaults."""
    if plan.mode is not Mode.CHOSEN or plan.sub_models:
        return True
    # PPO's and APPO's own `vf_share_layers` would win over a default.
    return plan.top.is_inline or plan.run.algorithm == "APPO"


def _options(plan: ModelPlan) -> Iterator[Finding]:
    run, top = plan.run, plan.top
    added = _added(plan) if _takes_options(plan) else {}
    inner = list(_inner_changes(plan))
    yield from (automatic(entry.name, _MOVED, changes, [run.anchor]) for entry, changes in inner)
    in_literal = top.literal is not None and top.literal is top.given[0].value
    if added and in_literal and top.literal:
        puts = (editor(run.project).put(top.literal, key, text) for key, text in added.items())
        yield automatic(top.literal, _MOVED, together(*puts), [run.anchor])
    if call := unpacking_call(top):
        yield _taken_out(plan, call, {} if in_literal else added)
        return
    for entry in top.given:
        if _is_left_empty(plan) and not added:
            yield dropped(run, entry, _MOVED)
        else:
            yield from _renamed(plan, entry, {} if in_literal else added)
    if added and not top.given:
        is_stored = bool(top.model.entries)
        text = dict_text(added, plan.place)
        yield from beside(run, None if is_stored else plan.site, _OPTIONS, text, _MOVED)
    if top.given or top.model.entries:
        for read in run.settings.reads_of("model"):
            yield automatic(read.name, _MOVED, [respell(read, _OPTIONS)], [run.anchor])
        if any(map(tracer(run.project).is_root, run.settings.bases)) and top.model.complete:
            unset = {read.key for read in top.model.reads if not top.entries(read.key)}
            yield from lost_reads(run, top.model, *unset)
        else:
            yield from _defaults_of_built(plan)


def _defaults_of_built(plan: ModelPlan) -> Iterator[Finding]:
    """`algo.config["model"]` held the defaults, even where the config was a plain dict."""
    run, built = plan.run, set(built_configs(plan.run.project))
    for read in plan.top.model.reads:
        node = read.node
        if not isinstance(node, ast.Subscript) or not is_read(node) or plan.top.entries(read.key):
            continue
        owners = (getattr(one, "value", None) for one in all_nodes(node.value))
        if read.key in COMMON_DEFAULTS and not built.isdisjoint(owners):
            default = literal(COMMON_DEFAULTS[read.key], node)
            text = f"{operand(node.value)}.get({code(node.slice)}, {default})"
            yield automatic(node, _MOVED, [replace(node, text)], [run.anchor])


def _taken_out(plan: ModelPlan, call: ast.Call, added: dict[str, str]) -> Finding:
    """`model` stays in a dict of keywords, from which each builder now takes its share."""
    unpacked = [keyword.value for keyword in call.keywords if keyword.arg is None]
    if len(unpacked) > 1 or not is_reference(unpacked[0]) or plan.site is None:
        message = "`model` is now `rl_module(model_config=)`. Take it out of these keywords."
        return blocker(plan.run, call.func, message)
    source, key = source_of(unpacked[0]), quoted("model", call)
    model = f"{source}.get({key}, {{}})"
    text = f"{{**{dict_text(added, call)}, **{model}}}" if added else model
    rest = replace(unpacked[0], f"{{k: v for k, v in {source}.items() if k != {key}}}")
    changes = together(rest, editor(plan.run.project).put(plan.site, _OPTIONS, text))
    return automatic(call.func, _MOVED, changes, [plan.run.anchor])


def _is_left_empty(plan: ModelPlan) -> bool:
    if plan.mode is Mode.CHOSEN or not plan.top.is_inline or plan.run.settings.reads_of("model"):
        return False
    variant = plan.variants[0]
    flattened = is_flattened(plan, variant) and not variant.custom.entries
    return set(variant.keys) <= {*CLASS_KEYS, *(["custom_model_config"] if flattened else [])}


def _renamed(plan: ModelPlan, entry: Entry, added: dict[str, str]) -> Iterator[Finding]:
    run, items = plan.run, []
    if entry.form is Form.ARGUMENT and plan.top.is_spread:
        # `training(model=)` merged, and `rl_module(model_config=)` replaces.
        chain = plan.top.by_chain[chain_end(entry.holder)]
        if entry != max(chain, key=lambda e: module_of(e.value).start(e.value)):
            yield dropped(run, entry, _MOVED)
            return
        receiver: ast.AST = entry.holder
        while isinstance(receiver, ast.Call) and isinstance(receiver.func, ast.Attribute):
            receiver = receiver.func.value
        if isinstance(receiver, ast.Name | ast.Attribute) and not made_for(run.project, receiver):
            items.append(f"**{code(receiver)}._model_config")
        items += (f"**{operand(e.value)}" for e in chain if e != entry)
    if added and plan.top.model.searched:
        message = f"Add {', '.join(f'`{key}`' for key in added)} to each choice of model."
        yield blocker(run, entry.name, message)
    elif added:
        items.insert(0, f"**{dict_text(added, entry.value)}")
    value, text = entry.value, None
    if items and isinstance(value, ast.Dict) and value.keys and value.lineno == value.end_lineno:
        start, end = module_of(value).span(value)
        text = "{" + ", ".join([*items, code_between(start + 1, end - 1)]) + "}"
    elif items:
        text = "{" + ", ".join([*items, f"**{operand(value)}"]) + "}"
    if entry.builder and not can_place(entry, _OPTIONS):
        message = "`model` is now `rl_module(model_config=)`. Take it out of this dict."
        yield blocker(run, entry.name, message)
    else:
        yield moved(run, entry, _OPTIONS, _MOVED, text)


def _inner_changes(plan: ModelPlan) -> Iterator[tuple[Entry, Later]]:
    """Changes inside the model dict."""
    edit, variant = editor(plan.run.project), plan.variants[0] if plan.variants else None
    if plan.mode is Mode.CHOSEN or variant is None:
        return
    for entry in plan.top.model.entries:
        if entry.key in CLASS_KEYS:
            yield entry, edit.drop(entry)
        elif entry.key == "custom_model_config" and is_flattened(plan, variant):
            yield (
                entry,
                together(_flattened(plan, entry)) if variant.custom.entries else edit.drop(entry),
            )
        elif plan.mode is Mode.RAYS and entry.key in _HEAD_KEYS:
            yield entry, together(rename_key(entry.name, _HEAD_KEYS[entry.key or ""]))
        elif plan.mode is Mode.RAYS and entry.key == "post_fcnet_activation":
            renamed = together(rename_key(entry.name, "head_fcnet_activation"))
            yield entry, renamed if plan.run.on_new_stack else edit.drop(entry)


def _flattened(plan: ModelPlan, entry: Entry) -> Change:
    """Puts the entries of `custom_model_config` in its place."""
    module, inner = module_of(entry.value), entry.value
    alone = len(plan.top.given) == 1 and plan.top.is_inline
    if alone and set(plan.variants[0].keys) <= {*CLASS_KEYS, entry.key} and not _added(plan):
        return replace(entry.holder, code(inner))
    parts = inner.keys if isinstance(inner, ast.Dict) else getattr(inner, "keywords", [])
    values = [value for _, value in dict_items(inner) or ()]
    spans = [(module.start(p), module.end(v)) for p, v in zip(parts, values, strict=True)]
    if len(spans) > 1 and module.starts_line(spans[0][0]):  # Comments stay between the entries.
        return Edit(
            module.start(entry.name), module.end(inner), code_between(spans[0][0], spans[-1][1])
        )
    separator = ",\n" if module.starts_line(module.start(entry.name)) else ", "
    text = separator.join(code_between(start, end) for start, end in spans)
    return Edit(module.start(entry.name), module.end(inner), text)
