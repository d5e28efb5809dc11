import ast
from collections.abc import Iterator

from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ...index.scopes import binders_in
from ...index.syntax import (
    argument,
    call_of,
    is_read,
    last_name,
    parent,
)
from ...models.attributes import Attributes
from ...models.catalog_calls import block_for
from ...models.class_edits import is_annotation
from ...models.family import blocked
from ...models.model import Model, models
from ...models.vocabulary import (
    DROP_INS,
    FLATTEN,
    HOOKS,
    NETWORKS,
    RECURRENT,
    RENAMED_METHODS,
    TORCH_MODULE,
    TYPE_NAMES,
    VIEW_REQUIREMENT,
    fits,
    old_base,
)

_GONE = (
    "from_batch",
    "import_from_h5",
    "context",
    "__call__",
    "var_list",
)
_NOT_IN_NETWORKS = {"from_batch", "last_output", "_last_output", "view_requirements", "custom_loss"}
_NOT_IN_NETWORKS |= {"metrics", "time_major", "is_time_major", "framework", "tower_stats"}
_OLD_STACK = ("ray.rllib.models.*", "ray.rllib.policy.rnn_sequencing.*", VIEW_REQUIREMENT)
_STILL_USED = ("ray.rllib.models.torch.misc*", "ray.rllib.models.utils*")
_DISTRIBUTIONS = "ray.rllib.models.*action_dist.*"  # These have rules of their own.
_HANDLED_HOOKS = {"__init__", "forward", "value_function"}


@rule(
    "RM206",
    Stage.TWO,
    before="logits, _ = self.from_batch(batch)",
    after='logits, _ = self({"obs": batch["obs"]})',
)
def old_model_api(project: Project) -> Iterator[Finding]:
    """A model uses a part of the old model API that has no exact replacement.

    Examples are RLlib's wrapper classes, `Repeated` observations and `from_batch`.
    """
    for family, model in models(project).items():
        attributes = Attributes(model)
        for name in _GONE:
            accesses = family.own_accesses.get(name, [])
            own = family.methods(name) or not all(map(is_read, accesses))
            nodes = family.methods(name) if name in ("__call__", "context") else []
            for node in nodes if own else accesses:
                yield blocked(
                    family,
                    node,
                    f"An RLModule has no `{name}` of this kind. Do without it, then run again.",
                )
        for name in attributes.inlined_methods():
            for access in family.accesses.get(name, ()):
                call = call_of(access)
                if call is None or call.args or call.keywords:
                    yield blocked(
                        family,
                        access,
                        f"An RLModule has no `{name}`. Use torch's `parameters()` or "
                        "`state_dict()`.",
                    )
        yield from _odd_hooks(model)
        yield from _asked_of_networks(model)
        taken = {*attributes.renamed, "model_config", "view_requirements", *RENAMED_METHODS}
        for name in sorted(taken & attributes.by_string.keys()):
            yield blocked(
                family,
                attributes.by_string[name],
                f"`{name}` gets another name, but is looked up here by a string. Write "
                f"`self.{name}`.",
            )
        reported = set()
        for node, name in family.references:
            if name not in reported and (message := _complaint(model, node, name)):
                reported.add(name)
                yield blocked(family, node, message)
        for access in family.accesses.get("unbatch_all", ()):
            yield blocked(family, access, _REPEATED)


def _asked_of_networks(model: Model) -> Iterator[Finding]:
    project = model.project
    for node, name in model.family.references:
        call = call_of(node) if fits(name, *NETWORKS) else None
        for outer in map(parent, project.flow.uses(call) if call else ()):
            if outer in model.views.memory.handled:
                continue
            if isinstance(outer, ast.Attribute) and outer.attr in _NOT_IN_NETWORKS:
                message = f"The network's replacement has no `{outer.attr}`. Do without it."
                yield blocked(model.family, outer, message)


def _odd_hooks(model: Model) -> Iterator[Finding]:
    family, classes = model.family, model.project.classes
    for name in HOOKS:
        bound = [binder for cls in family.members for binder in binders_in(cls, name)]
        bound += (node for node in family.own_accesses.get(name, ()) if not is_read(node))
        for node in bound if name != "metrics" else ():
            if not isinstance(node, ast.FunctionDef) or parent(node) not in family.members:
                message = f"`{name}` is not a plain method here. Define it with `def` in the class."
                yield blocked(family, node, message)
    if model.keeps_last_output and (family.constructions or model.self_calls):
        message = "Only RLlib's own calls still set `last_output`. Keep the output in `forward`."
        yield blocked(family, family.roots[0], message)
    for cls in family.models if model.preprocessor and "obs" in model.inputs.keys else ():
        first = next(b for b in classes.mro(cls) if old_base(b) or fits(b, *TORCH_MODULE))
        if cls in family.roots and not old_base(first):
            message = (
                f"`{cls.name}` inherits from `nn.Module` first, so its observations were never "
                "unpacked. List the RLlib base first and read `obs_flat`."
            )
            yield blocked(family, cls, message)


_REPEATED = (
    "The new stack cannot batch `Repeated` observations. Make the space a padded Box with a mask "
    "in the env, then run again."
)


def _complaint(model: Model, node: ast.expr, name: str) -> str | None:
    outer, (owner, _, last) = parent(node), name.rpartition(".")
    if ".Repeated" in name:
        return _REPEATED
    if (
        not fits(name, *_OLD_STACK)
        or fits(name, *_STILL_USED, _DISTRIBUTIONS)
        or last in TYPE_NAMES
    ):
        return None
    if fits(name, "*ModelCatalog.register_custom_model"):  # RM331 sees to it.
        return None
    if fits(name, "*ModelCatalog.get_model_v2") and not block_for(model.family, node):
        return (
            "This `get_model_v2` may build a custom or wrapped model. Construct that class "
            "directly, then run again."
        )
    if any(fits(name, pattern, f"{pattern}.*") for pattern in DROP_INS) and not old_base(owner):
        return None
    if isinstance(outer, ast.ClassDef) or (
        isinstance(outer, ast.Call) and model.is_override(outer)
    ):
        return None
    if (base := old_base(owner)) and last in _HANDLED_HOOKS:
        if last == "__init__" or base.layers or (base is RECURRENT and last == "forward"):
            return None
    if is_annotation(node) and (old_base(name) or last == "ModelV2"):
        return None
    if fits(name, VIEW_REQUIREMENT) and (
        model.family.own_accesses.get("view_requirements") and call_of(node)
    ):
        return None
    if name == FLATTEN and (call := call_of(node)) and argument(call, 0, "obs"):
        return None
    if isinstance(outer, ast.Call) and last_name(outer) == "super":
        return None
    if last == "AttentionWrapper":
        return "Only `use_attention` converts this wrapper. Set that, or build a `GTrXLNet`."
    return (
        f"`{last}` belongs to the old stack and has no replacement. Write it in plain torch, then "
        "run again."
    )
