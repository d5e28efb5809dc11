"""The edits to a family's class statements: bases, decorators, hooks and the calls of hooks."""

import ast
from collections.abc import Iterator

from ..engine.edits import Edit, block, code, operand, ref, remove, rename, replace
from ..index.lexical import blanked
from ..index.scopes import binders_in
from ..index.syntax import argument, call_of, enclosing, last_name, module_of, parent
from .initial_state import listed_state, state_edits
from .model import Model
from .vocabulary import (
    FLATTEN,
    HOOKS,
    LOSS_API,
    MODULE,
    RECURRENT,
    RENAMED_METHODS,
    TORCH_MODULE,
    TYPE_NAMES,
    VALUE_API,
    fits,
    old_base,
)
from .writer import Placed

RUN_RNN = block("run_rnn", "run_rnn")


def base_edits(model: Model) -> Iterator[Placed]:
    family, classes = model.family, model.project.classes
    for cls in family.models:
        is_root = cls in family.roots
        new = (
            [MODULE, *[VALUE_API] * model.has_critic, *[LOSS_API] * model.has_loss]
            if is_root
            else []
        )
        if is_root and plain_constructors(model, cls):
            # RLlib must reach the RLModule's constructor, not the mixin's.
            first = next(node for node in cls.bases if isinstance(classes.base(node), ast.ClassDef))
            yield cls, replace(first, f"{new.pop(0)}, {code(first)}")
        for node in cls.bases:
            base = classes.base(node)
            old = old_base(base)
            if old:
                new += [block(*old.layers)] if old.layers else []
            if old and new:
                yield cls, replace(node, ", ".join(new))
                new = []
            elif old or fits(base, *TORCH_MODULE, "abc.ABC", "object"):
                yield cls, remove(node)


def plain_constructors(model: Model, cls: ast.ClassDef) -> list[ast.AST]:
    """The `__init__` methods of mixins that come first in the class's lookup order and stay."""
    line = [base for base in model.project.classes.own_mro(cls) if base in model.family.members]
    return [
        c for base in line for c in binders_in(base, "__init__") if c not in model.constructors.all
    ]


def hook_edits(model: Model, rewritten: set[ast.FunctionDef]) -> Iterator[Placed]:
    family = model.family
    for method in (node for cls in family.members for node in cls.body):
        if isinstance(method, ast.FunctionDef):
            for decorator in filter(model.is_override, method.decorator_list):
                given = argument(decorator, 0) if isinstance(decorator, ast.Call) else None
                names_old = given is not None and model.project.names.matches(given, "ray.*")
                if given and names_old and method is listed_state(model):
                    yield decorator, replace(given, MODULE)
                elif names_old or method.name in (*HOOKS, "__init__"):
                    yield decorator, remove(decorator)
    for old, new in RENAMED_METHODS.items():
        for method in family.methods(old):
            unused = not (model.is_recurrent or family.accesses.get(old))
            if old == "get_initial_state" and unused:
                yield method, remove(method)
            elif method is listed_state(model):
                yield from state_edits(method)
            elif method not in rewritten:
                yield method, rename(method, new)
    for name in HOOKS:
        for access in family.own_accesses.get(name, ()):
            yield from _access_edits(model, access)
    for call in model.self_calls:
        yield from _as_function(call, block("call_policy", "call_policy"), code(call.func))
    for node, name in family.references:
        owner, _, hook = name.rpartition(".")
        base = old_base(owner)
        if name == FLATTEN and (call := call_of(node)) and (given := argument(call, 0, "obs")):
            yield node, replace(call, f"{operand(given)}.flatten(1)")
        elif base is RECURRENT and hook == "forward":
            yield node, replace(node, RUN_RNN)
        elif base and base.layers and hook in ("forward", "value_function"):
            yield node, replace(node, f"{block(*base.layers)}.{RENAMED_METHODS[hook]}")


def _access_edits(model: Model, access: ast.Attribute) -> Iterator[Placed]:
    family, classes, name = model.family, model.project.classes, access.attr
    owner, call = enclosing(access, ast.ClassDef), call_of(access)
    if family.is_through_class(access):
        cls = classes.base(access.value)
        method = classes.method(cls, name) if isinstance(cls, ast.ClassDef) else None
        if method and method not in family.methods(name):
            return  # A plain torch base's own `forward`.
    elif last_name(access.value) == "super" and owner and call:
        lines = (cls for cls in family.models if owner in classes.own_mro(cls))
        if not any(classes.method(cls, name, after=owner) in family.methods(name) for cls in lines):
            loss = argument(call, 0, "policy_loss")
            default = {
                "get_initial_state": "[]",
                "metrics": "{}",
                "custom_loss": loss and code(loss),
            }
            if default.get(name):
                yield call, replace(call, default[name] or "")
                return
            if name == "forward" and RECURRENT in family.old_bases:
                yield from _as_function(call, RUN_RNN, "self")
                return
    if name == "get_initial_state" and call and not family.methods(name):
        yield call, replace(call, "[]")
    elif name in RENAMED_METHODS:
        yield access, rename(access, RENAMED_METHODS[name])


def _as_function(call: ast.Call, function: str, first: str) -> Iterator[Placed]:
    """Makes `x(a)` into `function(first, a)`."""
    module = module_of(call)
    start, after = module.span(call.func)
    opening = after + blanked(module.text[after : module.end(call)]).index("(")
    space = "" if module.ends_line(opening + 1) else " "
    yield call, Edit(start, opening + 1, f"{function}({first},{space}")


def construction_edits(model: Model) -> Iterator[Placed]:
    for cls in model.family.constructions:
        yield cls, replace(cls, f"{block('as_subnetwork', 'as_subnetwork')}({code(cls)})")


def annotation_edits(model: Model) -> Iterator[Placed]:
    for node, name in model.family.references:
        if is_annotation(node) and (old_base(name) or name.endswith(".ModelV2")):
            yield node, replace(node, MODULE)
        elif name.startswith("ray.rllib.models.") and (last := last_name(node)) in TYPE_NAMES:
            yield node, replace(node, ref(f"ray.rllib.utils.typing.{last}"))


def is_annotation(node: ast.AST) -> bool:
    while isinstance(outer := parent(node), ast.expr):
        node = outer
    return node in (getattr(outer, "annotation", None), getattr(outer, "returns", None))
