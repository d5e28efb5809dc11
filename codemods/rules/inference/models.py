"""What code may do with `policy.model` once that is the env runner's module."""

import ast
from collections.abc import Iterator

from ...engine.edits import Change, block, code, replace
from ...index.project import Project
from ...index.syntax import argument, call_of, enclosing, is_read, last_name, parent, text_of
from ..results.owners import Owners, Unconvertible, is_generated

_READS = ("state_dict", "parameters", "named_parameters", "modules", "named_modules", "children")
_READS += ("named_children", "buffers", "named_buffers", "eval", "training", "__class__")
_READS += ("action_space",)
_QUIET = (
    "print",
    "type",
    "str",
    "repr",
    "isinstance",
    "format",
    "info",
    "debug",
    "pprint",
    "write",
)
_CHANGES = ("load_state_dict", "requires_grad_", "copy_", "fill_", "zero_", "apply", "add_", "mul_")
_CHANGES += ("register_forward_hook", "reset_parameters", "to", "cuda")
_ADVICE = "`get_module()` is the env runner's copy, which takes and returns dicts of columns."


def model_use(project: Project, model: ast.expr, owners: Owners) -> Iterator[Change]:
    """Raises `Unconvertible` for anything but a look at the layers and their weights."""
    if not is_read(model):
        raise Unconvertible(_ADVICE)
    for use in project.flow.uses(model):
        outer = parent(use)
        if is_generated(use) or not isinstance(use, ast.expr):
            continue
        if isinstance(outer, ast.Attribute):
            yield from _attribute(project, outer, owners)
        elif call_of(use):
            raise Unconvertible(f"The model is called. {_ADVICE}")
        elif isinstance(outer, ast.Call | ast.keyword) and not project.flow.sinks(use):
            call = parent(outer) if isinstance(outer, ast.keyword) else outer
            if project.names.matches(call.func, "torch.save", "torch.jit.*", "torch.onnx.*"):
                raise Unconvertible("The exported module would take other inputs. Export it anew.")
            asked = text_of(argument(call, 1)) if last_name(call) == "hasattr" else None
            if last_name(call) not in _QUIET and asked not in (*_READS, "get_initial_state"):
                raise Unconvertible(f"The model goes to code that cannot be followed. {_ADVICE}")


def _attribute(project: Project, node: ast.Attribute, owners: Owners) -> Iterator[Change]:
    call = call_of(node)
    if node.attr == "get_initial_state" and call:
        yield replace(call, f"{block('run_module', 'initial_state')}({code(node.value)})")
    elif node.attr in ("variables", "trainable_variables") and call and not call.keywords:
        yield replace(call, f"list({code(node.value)}.parameters())")
    elif node.attr not in _READS and not (owners.have_custom_models and _is_layer(project, node)):
        raise Unconvertible(f"The model's `{node.attr}` is used. {_ADVICE}")
    elif _is_changed(project, node):
        raise Unconvertible("Training would not see a change to the env runner's module.")


def _is_layer(project: Project, node: ast.Attribute) -> bool:
    """Whether the project's models make this attribute once, with a call, in `__init__`."""
    classes = project.subclasses_of("ray.rllib.models.torch.*")
    accesses = (project.flow.self_accesses(cls).get(node.attr, ()) for cls in classes)
    stores = [one for some in accesses for one in some if not is_read(one)]

    def builds(store: ast.Attribute) -> bool:
        made, method = getattr(parent(store), "value", None), enclosing(store, ast.FunctionDef)
        if not isinstance(made, ast.Call) or not method or method.name != "__init__":
            return False
        return project.names.matches(made.func, "torch.nn.*", "*SlimFC", "*SlimConv2d")

    return bool(stores) and all(map(builds, stores))


def _is_changed(project: Project, node: ast.expr) -> bool:
    """Whether anything that is reached from the attribute is written to."""

    def onwards(part: ast.AST) -> list[ast.AST]:
        outer = parent(part)
        if isinstance(outer, ast.Attribute | ast.Subscript) and outer.value is part:
            return [outer]
        if isinstance(outer, ast.For | ast.comprehension) and outer.iter is part:
            return list(getattr(outer.target, "elts", [outer.target]))
        copies = last_name(part) in ("state_dict", "clone", "item", "tolist", "numel")
        return [outer] if call_of(part) and not copies else []

    for part in project.flow.uses(node, onwards):
        outer = parent(part)
        stored = isinstance(part, ast.Attribute | ast.Subscript) and not is_read(part)
        changer = isinstance(outer, ast.Call) and project.names.matches(
            outer.func, "torch.nn.init.*", "torch.optim.*"
        )
        if stored or changer or getattr(part, "attr", None) in _CHANGES:
            return True
    return False
