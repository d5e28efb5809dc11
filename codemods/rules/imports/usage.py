"""How a project imports and reaches Ray's names."""

import ast
from collections.abc import Iterator

from ...index.imports import imported_name
from ...index.project import Project, fact
from ...index.syntax import ancestors, is_read, last_name, module_of, parent
from ...index.walk import local_name
from .successors import is_object, is_rays

_IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}


@fact
def ray_imports(project: Project) -> list[ast.alias]:
    aliases = (alias for module in project.ray_modules for alias in module.imports.get("ray", ()))
    return [alias for alias in aliases if is_rays(imported_name(alias))]


@fact
def module_members(project: Project) -> dict[ast.Attribute, str]:
    """Attributes read from one of Ray's modules, such as `ppo.PPOTrainer`, with their names."""
    found = {}
    for nodes in project.ray_references.values():
        for node in nodes:
            owner = project.names.qualified(node.value) if isinstance(node, ast.Attribute) else None
            if isinstance(node, ast.Attribute) and owner and not is_object(owner):
                found[node] = f"{owner}.{node.attr}"
    return {node: name for node, name in found.items() if "__" not in name}


def binds_root(alias: ast.alias) -> bool:
    """`import a.b` binds `a`."""
    return isinstance(parent(alias), ast.Import) and not alias.asname


def is_shared(project: Project, alias: ast.alias) -> bool:
    """Whether the bound name is needed by other files, or by a string such as one in `__all__`."""
    module = module_of(alias)
    if module.path.endswith("__init__.py") and parent(parent(alias)) is module.tree:
        return True
    foreign = (node for node in project.names.references(alias) if module_of(node) is not module)
    return local_name(alias) in module.quoted or any(foreign)


def is_unused(project: Project, alias: ast.alias) -> bool:
    reads = filter(is_read, module_of(alias).names.get(local_name(alias), ()))
    return alias.name != "*" and not any(reads) and not is_shared(project, alias)


def is_guarded(node: ast.AST) -> bool:
    """Whether the code is prepared for this import to fail."""
    path = [node, *ancestors(node)]
    for child, outer in zip(path, path[1:], strict=False):
        if isinstance(outer, ast.FunctionDef):
            break
        if isinstance(outer, ast.Try) and child in outer.body:
            if any(map(_survives_import_error, outer.handlers)):
                return True
    return False


def _survives_import_error(handler: ast.ExceptHandler) -> bool:
    kinds = getattr(handler.type, "elts", [handler.type])
    caught = any(kind is None or last_name(kind) in _IMPORT_ERRORS for kind in kinds)
    return caught and not isinstance(handler.body[-1], ast.Raise)


def readers(project: Project, alias: ast.alias) -> Iterator[ast.expr]:
    """Every expression, in any file, that reads what the import binds."""
    seen, queue = {alias}, list[ast.AST]([alias])
    for binder in queue:
        for node in project.names.references(binder):
            if isinstance(node, ast.expr):
                yield node
            elif isinstance(node, ast.alias) and node not in seen:
                seen.add(node)
                queue.append(node)
