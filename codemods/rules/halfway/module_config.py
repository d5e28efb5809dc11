import ast
from collections.abc import Iterator

from ...engine.edits import Change, Edit, code, quoted, remove, rename, replace
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.scopes import reads
from ...index.syntax import (
    call_of,
    is_name,
    is_read,
    module_of,
    parent,
    positional_parameters,
    statement_of,
    text_of,
)
from ...models.vocabulary import COMMON_DEFAULTS
from .modules import MODULE, all_modules, own_methods

# A field of `RLModuleConfig` -> the attribute of the module that holds it now.
FIELDS = {
    "observation_space": "observation_space",
    "action_space": "action_space",
    "inference_only": "inference_only",
    "learner_only": "learner_only",
    "model_config_dict": "model_config",
    "get_catalog": "catalog",
}
MULTI_FIELDS = {"modules": "rl_module_specs"}
_CONFIG = "ray.rllib.*.RLModuleConfig"


@rule(
    "RM171",
    Stage.ONE,
    before="def __init__(self, config):\n    super().__init__(config)",
    after="def __init__(self, **kwargs):\n    super().__init__(**kwargs)",
)
def config_constructor(project: Project) -> Iterator[Finding]:
    """An RLModule is built from keywords, not from an `RLModuleConfig`.

    What the constructor read from the config, it reads from the module.
    """
    for cls in all_modules(project):
        for method in own_methods(cls, "__init__"):
            yield from _constructor(project, method)
    for call in project.calls_to(_CONFIG):
        holder = parent(call) if isinstance(parent(call), ast.keyword) else call
        outer = parent(holder)
        alone = isinstance(outer, ast.Call) and [*outer.args, *outer.keywords] == [holder]
        if alone and call.keywords and not call.args and _builds_a_module(project, outer):
            module = module_of(call)
            changes: list[Change] = [
                Edit(module.start(holder), module.start(call.keywords[0]), ""),
                Edit(module.end(call.keywords[-1]), module.end(call), ""),
                *(rename(k, FIELDS[k.arg]) for k in call.keywords if k.arg == "model_config_dict"),
            ]
            yield automatic(call, "A module takes these keywords itself.", changes)
        else:
            yield manual(call, "A module no longer takes an `RLModuleConfig`. Pass it keywords.")


def _builds_a_module(project: Project, call: ast.Call) -> bool:
    own = project.flow.class_of(call) in all_modules(project)
    return own or project.names.matches(call.func, MODULE)


def _constructor(project: Project, method: ast.FunctionDef) -> Iterator[Finding]:
    parameters = positional_parameters(method)
    if len(parameters) < 2 or parameters[1].arg != "config":
        return
    own, config = parameters[:2]
    handed = [node for node in reads(config) if _is_handed_to_base(project, node)]
    names = {parameter.arg for parameter in (*parameters, *method.args.kwonlyargs)}
    if not handed or "observation_space" in names or (method.args.defaults and method.args.kwarg):
        return
    others = [node for node in reads(config) if node not in handed]
    built = statement_of(handed[0]).end_lineno or 0
    fields = [parent(node) for node in others]
    if (
        len(names) > 2
        or any(node.lineno <= built for node in others)
        or not all(successor(field) for field in fields)
    ):
        yield manual(
            method,
            "An RLModule is now built from keywords such as `observation_space` and "
            "`model_config`. Move this code to `setup()`, and read them from `self`.",
        )
        return
    changes = [change for field in fields for change in from_module(project, field, own.arg)]
    if method.args.kwarg:
        changes += map(remove, [config, *handed])
    else:
        module, last = module_of(method), [config, *method.args.defaults][-1]
        changes.append(Edit(module.start(config), module.end(last), "**kwargs"))
        passed = (parent(n) if isinstance(parent(n), ast.keyword) else n for n in handed)
        changes += (replace(node, "**kwargs") for node in passed)
    yield automatic(method, "An RLModule is now built from keywords.", changes)


def _is_handed_to_base(project: Project, node: ast.Name) -> bool:
    call = parent(parent(node)) if isinstance(parent(node), ast.keyword) else parent(node)
    match call:
        case ast.Call(func=ast.Attribute(attr="__init__", value=base)):
            if isinstance(base, ast.Call):
                return is_name(base.func, "super")
            own = set(project.names.resolve(base)).intersection(all_modules(project))
            return bool(own) or project.names.matches(base, MODULE)
    return False


def successor(field: ast.AST) -> str | None:
    if not isinstance(field, ast.Attribute) or not is_read(field):
        return None
    if field.attr == "get_catalog" and not call_of(field):
        return None
    return {**FIELDS, **MULTI_FIELDS}.get(field.attr)


def from_module(project: Project, field: ast.Attribute, module: str) -> list[Change]:
    text = f"{module}.{successor(field)}"
    if field.attr == "get_catalog":
        return [replace(parent(field), text)]
    changes: list[Change] = [replace(field, text)]
    if field.attr == "model_config_dict":
        here = (use for use in project.flow.uses(field) if module_of(use) is module_of(field))
        changes += filter(None, map(_with_default, here))
    return changes


def _with_default(settings: ast.AST) -> Change | None:
    read = parent(settings)
    if isinstance(read, ast.Subscript) and read.value is settings and is_read(read):
        key = read.slice
    elif getattr(read, "attr", None) == "get" and (call := call_of(read)) and call.args:
        read, key = call, call.args[0]
    else:
        return None
    name = text_of(key)
    # Each algorithm supplies its own `vf_share_layers`.
    if name not in COMMON_DEFAULTS or name == "vf_share_layers":
        return None
    default = COMMON_DEFAULTS[name]
    literal = quoted(default, key) if isinstance(default, str) else repr(default)
    return replace(read, f"{code(settings)}.get({code(key)}, {literal})")
