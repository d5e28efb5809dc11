"""What the code shows of settings that come from outside it."""

import ast

from ..index.project import Project
from ..index.syntax import (
    argument,
    call_of,
    dict_items,
    last_name,
    module_of,
    parent,
    text_of,
)


def keys_shown(project: Project, node: ast.AST) -> set[str]:
    """Keys that an untraced dict, or a computed key, is known to bring."""
    found = set[str]()
    if isinstance(node, ast.DictComp):
        node = node.key
    elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
        node = node.slice
    for origin in project.flow.origins(node):
        found.update(filter(None, [text_of(origin)]))
        loop = parent(origin)
        loop = parent(loop) if isinstance(loop, ast.Tuple) else loop
        source = loop.iter if isinstance(loop, ast.For | ast.comprehension) else origin
        if last_name(source) in ("items", "keys") and isinstance(source, ast.Call):
            source = getattr(source.func, "value", source)
        for made in project.flow.origins(source):
            found.update(key for key, _ in dict_items(made) or () if isinstance(key, str))
            found.update(_attribute_names(project, made))
    return found


def _attribute_names(project: Project, node: ast.AST) -> set[str]:
    """For `vars(args)`, `args.__dict__` and `asdict(settings)`."""
    if isinstance(node, ast.Attribute) and node.attr == "__dict__":
        owner = node.value
    elif isinstance(node, ast.Call) and last_name(node) in ("vars", "asdict") and node.args:
        owner = node.args[0]
    else:
        return set()
    found = set[str]()
    for origin in project.flow.origins(owner):
        if cls := project.flow.class_of(origin):
            for kind in project.classes.own_mro(cls):
                fields = (line.target for line in kind.body if isinstance(line, ast.AnnAssign))
                found.update(filter(None, map(last_name, fields)), project.flow.self_accesses(kind))
        else:
            methods = module_of(origin).attributes.get("add_argument", ())
            found.update(map(destination, filter(None, map(call_of, methods))))
    return found


def destination(option: ast.Call) -> str:
    """The attribute in which argparse stores the option of an `add_argument` call."""
    flags = [text_of(given) or "" for given in option.args] or [""]
    flag = next((flag for flag in flags if flag.startswith("--")), flags[0])
    return text_of(argument(option, None, "dest")) or flag.lstrip("-").replace("-", "_")


def is_saved_config(project: Project, node: ast.AST) -> bool:
    """Whether this may load the whole config that Tune wrote for a run."""
    if not isinstance(node, ast.Call) or last_name(node) not in ("load", "loads"):
        return False
    return is_pickled(project, node) or "params.json" in module_of(node).text


def is_pickled(project: Project, node: ast.AST) -> bool:
    loaders = ("*pickle*.load", "*pickle*.loads", "dill.load")
    return isinstance(node, ast.Call) and project.names.matches(node.func, *loaders)
