"""What code may do with `policy.model` once that is the env runner's module."""

import ast
from collections.abc import Iterator

from ...engine.edits import Change, block, code, replace
from ...index.project import Project
from ...index.syntax import (
    MUTATORS,
    all_nodes,
    ancestors,
    argument,
    call_of,
    enclosing,
    is_read,
    last_name,
    parent,
    text_of,
)
from ...models.vocabulary import HOOKS, RESERVED
from ..results.owners import Owners, Unconvertible, is_generated
from .members import method_around, methods, models, stores
from .model_calls import called_model

_READS = ("state_dict", "parameters", "named_parameters", "modules", "named_modules", "children")
_READS += ("named_children", "buffers", "named_buffers", "eval", "training", "__class__")
_READS += ("action_space",)
_QUIET = ("print", "type", "str", "repr", "isinstance", "format")
_QUIET += ("info", "debug", "pprint", "write")
_CHANGES = ("load_state_dict", "requires_grad_", "copy_", "fill_", "zero_", "apply", "add_", "mul_")
_CHANGES += ("register_forward_hook", "reset_parameters", "to", "cuda", *MUTATORS)
_ADVICE = "`get_module()` is the env runner's copy, which takes and returns dicts of columns."


def model_use(
    project: Project, model: ast.expr, owners: Owners, fetched: list[str]
) -> Iterator[Change]:
    """Raises `Unconvertible` for anything but a look at the layers, their weights and `fetched`."""
    if not is_read(model):
        raise Unconvertible(_ADVICE)
    for use in project.flow.uses(model):
        outer = parent(use)
        if is_generated(use) or not isinstance(use, ast.expr):
            continue
        runs_it = call_of(use) or getattr(outer, "attr", None) in ("forward", "value_function")
        if runs_it and (change := called_model(project, use, owners)):
            yield change
        elif isinstance(outer, ast.Attribute):
            yield from _attribute(project, outer, owners, fetched)
        elif call_of(use):
            raise Unconvertible(f"The model is called. {_ADVICE}")
        elif isinstance(outer, ast.Call | ast.keyword) and not project.flow.sinks(use):
            call = parent(outer) if isinstance(outer, ast.keyword) else outer
            if project.names.matches(call.func, "torch.save", "torch.jit.*", "torch.onnx.*"):
                raise Unconvertible("The exported module would take other inputs. Export it anew.")
            asked = text_of(argument(call, 1)) if last_name(call) == "hasattr" else None
            is_kept = asked in (*_READS, "get_initial_state") or _is_own(
                project, asked or "", use, fetched
            )
            if last_name(call) not in _QUIET and not is_kept:
                raise Unconvertible(f"The model goes to code that cannot be followed. {_ADVICE}")


def _attribute(
    project: Project, node: ast.Attribute, owners: Owners, fetched: list[str]
) -> Iterator[Change]:
    call = call_of(node)
    if node.attr == "get_initial_state" and call:
        yield replace(call, f"{block('run_module', 'initial_state')}({code(node.value)})")
    elif node.attr in ("variables", "trainable_variables") and call and not call.keywords:
        yield replace(call, f"list({code(node.value)}.parameters())")
    elif node.attr not in _READS and not (
        owners.have_custom_models and _is_own(project, node.attr, node, fetched)
    ):
        raise Unconvertible(f"The model's `{node.attr}` is used. {_ADVICE}")
    elif call and (call.args or call.keywords) and _may_compute(project, node.attr):
        raise Unconvertible(f"The model's `{node.attr}` is given inputs. {_ADVICE}")
    elif is_changed(project, node):
        raise Unconvertible("Training would not see a change to the env runner's module.")


def _may_compute(project: Project, name: str) -> bool:
    """Whether a method of that name does more with the model than, say, to save its weights."""
    selves = (method.args.args[0] for method in methods(project, name) if method.args.args)
    uses = (use for own in selves for use in project.names.references(own))
    return any(getattr(parent(use), "attr", None) not in _READS for use in uses)


def _is_own(project: Project, name: str, site: ast.AST, fetched: list[str]) -> bool:
    """Whether this is a member of the project's models that their conversion leaves as it is."""
    if name in RESERVED or name in HOOKS:
        return False
    if name in fetched:
        return True
    if found := methods(project, name):
        return all(_only_looks(project, method, site, fetched) for method in found)
    written = stores(project, name)
    return bool(written) and all(_is_built_once(project, store) for store in written)


def _is_built_once(project: Project, store: ast.Attribute) -> bool:
    method, made = enclosing(store, ast.FunctionDef), getattr(parent(store), "value", None)
    if not method or method.name != "__init__" or made is None:
        return False
    old = (n for n in all_nodes(made) if project.names.matches(n, "ray.*"))
    inner = isinstance(made, ast.Call) and project.flow.class_of(made) in models(project)
    return not inner and not _is_setting(made) and all("Slim" in (last_name(n) or "") for n in old)


def _is_setting(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and node.id in ("obs_space", "model_config")


def _only_looks(
    project: Project, method: ast.FunctionDef, site: ast.AST, fetched: list[str]
) -> bool:
    """A method may also return what the last action's forward pass left, outside of training."""
    in_hook = any(getattr(outer, "name", "").startswith("on_") for outer in ancestors(site))
    own = method.args.args[0] if method.args.args else None
    for use in project.names.references(own) if own else ():
        member = parent(use)
        if not isinstance(member, ast.Attribute) or not is_read(member):
            return False
        places = set(map(method_around, stores(project, member.attr)))
        allowed = {"__init__", *(() if in_hook else ("forward", "forward_rnn"))}
        if member.attr not in (*fetched, *_READS) and (not places or places - allowed):
            return False
        if is_changed(project, member):
            return False
    return True


def is_changed(project: Project, node: ast.expr) -> bool:
    """Whether anything that is reached from the attribute is written to."""

    def onwards(part: ast.AST) -> list[ast.AST]:
        outer = parent(part)
        if isinstance(outer, ast.Attribute | ast.Subscript) and outer.value is part:
            return [outer]
        if isinstance(outer, ast.For | ast.comprehension) and outer.iter is part:
            return list(getattr(outer.target, "elts", [outer.target]))
        copies = last_name(part) in ("state_dict", "clone", "item", "tolist", "numel", "copy")
        return [outer] if call_of(part) and not copies else []

    parts = project.flow.uses(node, onwards)
    for part in parts:
        outer = parent(part)
        stored = isinstance(part, ast.Attribute | ast.Subscript) and not is_read(part)
        # A target that merely receives the value is no change to it.
        stored = stored and (part is node or getattr(part, "value", None) in parts)
        changer = isinstance(outer, ast.Call) and project.names.matches(
            outer.func, "torch.nn.init.*", "torch.optim.*"
        )
        if stored or changer or getattr(part, "attr", None) in _CHANGES:
            return True
    return False
