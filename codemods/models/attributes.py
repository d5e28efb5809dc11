"""Attributes: those that the old base set, and those whose names the new base takes."""

import ast
from collections.abc import Iterator

from ..engine.edits import code, quoted, remove, rename, replace
from ..index.caching import cached_property
from ..index.scopes import binders_in
from ..index.syntax import (
    argument,
    call_of,
    is_name,
    is_read,
    module_of,
    on_lines_of,
    own_nodes,
    parent,
    text_of,
)
from .model import Model
from .vocabulary import GTRXL, MEMORY_VIEWS, RECURRENT, RESERVED, RESERVED_BY_WRAPPERS, TORCH_MODULE
from .writer import Placed

_ONLY_IF_USED = {"history", "keywords"}
_CONSTANTS = {"time_major": "False", "tower_stats": "{}"}


class Attributes:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._family = model.family

    @cached_property
    def by_string(self) -> dict[str, ast.Call]:
        """Names in `getattr(self, "name")` and its relatives."""
        wanted = (
            call
            for cls in self._family.members
            for name in ("getattr", "hasattr", "setattr")
            for call in map(call_of, on_lines_of(cls, module_of(cls).names.get(name, [])))
            if call and is_name(argument(call, 0), "self")
        )
        return {text_of(argument(call, 1)) or "": call for call in wanted}

    def is_used(self, name: str) -> bool:
        reads = (
            n
            for n in self._family.accesses.get(name, ())
            if is_read(n) or isinstance(parent(n), ast.AugAssign)
        )
        return any(reads) or name in self.by_string

    def _keeps_meaning(self, name: str, store: ast.Attribute) -> bool:
        """`self.action_space = action_space` only repeats what the new base does."""
        if name == "framework":
            return text_of(getattr(parent(store), "value", None)) == "torch"
        constructors = self._model.constructors
        role = {"observation_space": "obs_space", "action_space": "action_space"}.get(name)
        if not role or not constructors.stores_argument(store, role):
            return False
        same = all(call.is_unchanged(role) for call in constructors.chained)
        return same and (role == "action_space" or not self._model.preprocessor)

    @cached_property
    def renamed(self) -> dict[str, str]:
        model, family, found = self._model, self._family, {}
        reserved = {*RESERVED, "action_space"} - _ONLY_IF_USED
        reserved |= (
            {"history"}
            if model.has_history or model.may_be_wrapped or family.constructions
            else set()
        )
        reserved |= {"keywords"} if model.settings.dropping_uses else set()
        reserved |= {"_build_layers"} if any(base.layers for base in family.old_bases) else set()
        if model.may_be_wrapped or any(use.algorithm == "APPO" for use in family.uses):
            reserved |= RESERVED_BY_WRAPPERS
        for name in sorted(reserved):
            stores = [node for node in family.accesses.get(name, ()) if not is_read(node)]
            defined = any(binders_in(cls, name) for cls in family.ancestry)
            if defined or not all(self._keeps_meaning(name, store) for store in stores):
                found[name] = model.fresh_attribute(f"own_{name.lstrip('_')}")
        if self.is_used("action_space") and not model.constructors.passes_on("action_space"):
            found["action_space"] = model.fresh_attribute("own_action_space")
        settings = model.settings
        if settings.reads is None and (settings.attribute_accesses or settings.inlined[1:]):
            found["model_config"] = model.fresh_attribute("options")
        return found

    @cached_property
    def old_space_is_new(self) -> bool:
        """Whether `self.obs_space` can simply be spelled `self.observation_space`."""
        model = self._model
        accesses, constructors = self._family.accesses.get("obs_space", ()), model.constructors
        return (
            bool(model.settings.inlined)
            and not (model.preprocessor or model.self_calls or model.unpacks_late)
            and "obs_space" not in self.by_string
            and all(is_read(node) or parent(node) in constructors.echoes for node in accesses)
            and constructors.passes_on("obs_space")
        )

    @cached_property
    def assigned(self) -> dict[str, str]:
        """Role -> attribute, for the constructor's arguments that must be kept on the instance."""
        model, family = self._model, self._family
        wanted = {role for role in ("obs_space", "num_outputs", "name") if self.is_used(role)}
        wanted |= self.renamed.keys() & {"action_space", "model_config"}
        if family.constructions:
            wanted |= {"obs_space", "action_space", "num_outputs"}
        if model.self_calls or model.unpacks_late:
            wanted.add("obs_space")
        if RECURRENT in family.old_bases and (
            family.methods("forward") or not model.has_stable_shape
        ):
            wanted.add("num_outputs")
        if self.old_space_is_new:
            wanted.discard("obs_space")
        return {role: self.renamed.get(role, role) for role in wanted}

    @cached_property
    def idle(self) -> list[ast.stmt]:
        """The assignments that only repeat what the new base, or generated code, does."""
        found = list(self._model.constructors.echoes)
        if "observation_space" not in self.renamed and not self._family.constructions:
            accesses = self._family.accesses.get("observation_space", ())
            found += (parent(node) for node in accesses if not is_read(node))
        return found

    def constants(self) -> dict[str, str]:
        found = {name: value for name, value in _CONSTANTS.items() if self.is_used(name)}
        if self._model.self_calls and not self._model.preprocessed:
            found["_preprocessed"] = "False"
        if self._model.has_memory and GTRXL not in self._family.old_bases:
            found[MEMORY_VIEWS] = "{}"
        return found

    def changes(self) -> Iterator[Placed]:
        family = self._family
        yield from ((echo, remove(echo)) for echo in self.idle)
        for old, new in self.renamed.items():
            nodes = family.accesses.get(old, ())
            if any(self._holds_weights(node) for node in nodes):
                # Under another name, the old weights would not load.
                yield from (
                    (n, replace(n, f"{code(n.value)}._modules[{quoted(old, n)}]")) for n in nodes
                )
                continue
            binders = (binder for cls in family.ancestry for binder in binders_in(cls, old))
            yield from ((node, rename(node, new)) for node in (*nodes, *binders))
            for cls in family.ancestry:
                setters = (
                    n for n in own_nodes(cls) if isinstance(n, ast.FunctionDef) and n.name == old
                )
                for decorator in (d for setter in setters for d in setter.decorator_list):
                    if isinstance(decorator, ast.Attribute) and is_name(decorator.value, old):
                        yield decorator, rename(decorator.value, new)
        if self.old_space_is_new:
            yield from (
                (n, rename(n, "observation_space")) for n in family.accesses.get("obs_space", ())
            )
        for name, text in self.inlined_methods().items():
            for call in filter(None, map(call_of, family.accesses.get(name, ()))):
                receiver = getattr(call.func, "value", call)
                yield call, replace(call, text.format(code(receiver)))

    def inlined_methods(self) -> dict[str, str]:
        texts = {
            "is_time_major": "False",
            "last_output": "{}._last_output",
            "variables": "list({}.parameters())",
            "trainable_variables": "[p for p in {}.parameters() if p.requires_grad]",
        }
        return {name: text for name, text in texts.items() if self._model.inherits(name)}

    def _holds_weights(self, access: ast.Attribute) -> bool:
        return not is_read(access) and builds_layer(self._model, access)


def builds_layer(model: Model, target: ast.AST) -> bool:
    """Whether what is assigned here is a new torch module."""
    project = model.project
    for origin in project.flow.origins(target):
        if isinstance(origin, ast.Call):
            cls = project.flow.class_of(origin)
            if cls and project.classes.inherits(cls, *TORCH_MODULE, "torch.nn.[A-Z]*"):
                return True
            if project.names.matches(
                origin.func, "torch.nn.[A-Z]*", "ray.rllib.models.torch.*.[A-Z]*"
            ):
                return not project.names.matches(origin.func, "*.Parameter")
    return False
