"""The members of the project's models, as code outside of them sees them."""

import ast

from ...index.project import Project, fact, remembered
from ...index.syntax import (
    MUTATORS,
    ancestors,
    argument,
    call_of,
    enclosing,
    is_read,
    last_name,
    parent,
    text_of,
)
from ...models.vocabulary import RESERVED
from .roles import roles


@fact
def models(project: Project) -> list[ast.ClassDef]:
    return project.subclasses_of("ray.rllib.models.torch.*")


@remembered
def methods(project: Project, name: str) -> list[ast.FunctionDef]:
    return list(filter(None, (project.classes.method(cls, name) for cls in models(project))))


@remembered
def _accesses(project: Project, name: str) -> list[ast.Attribute]:
    found = (project.flow.self_accesses(cls).get(name, ()) for cls in models(project))
    return [one for some in found for one in some]


def stores(project: Project, name: str) -> list[ast.Attribute]:
    return [one for one in _accesses(project, name) if not is_read(one)]


def method_around(node: ast.AST) -> str | None:
    return getattr(enclosing(node, ast.FunctionDef), "name", None)


def asked_for(use: ast.AST) -> str | None:
    """`name` of `use.name`, `hasattr(use, "name")` and `getattr(use, "name")`."""
    outer = parent(use)
    if isinstance(outer, ast.Call) and last_name(outer) in ("hasattr", "getattr"):
        return text_of(argument(outer, 1))
    return outer.attr if isinstance(outer, ast.Attribute) else None


def left_by_training(project: Project, model: ast.Attribute) -> list[str]:
    """The attributes that are read from `policy.model` and hold what a training pass put there.

    The old policy trained the very model that it handed out. These are now on the learner.
    """
    uses = project.flow.uses(model)
    if any(isinstance(use, ast.Attribute | ast.Subscript) and not is_read(use) for use in uses):
        return []  # Kept for later, when a copy made now would be stale.
    origins = [origin for _, origin in roles(project).traced(model.value)]
    after_training = bool(origins) and all(
        isinstance(origin, ast.arg) and method_around(origin) == "on_train_result"
        for origin in origins
    )
    names = list(dict.fromkeys(filter(None, map(asked_for, uses))))
    for name in names:  # Grows on the way.
        selves = (m.args.args[0] for m in methods(project, name) if m.args.args)
        reads = (asked_for(use) for own in selves for use in project.names.references(own))
        names += (read for read in dict.fromkeys(reads) if read and read not in names)
    return [
        name
        for name in names
        if (writers := _writers(project, name))
        and (after_training or (writers == {"custom_loss"} and uses == [model]))
    ]


def _writers(project: Project, name: str) -> set[str | None]:
    """The methods, other than the constructor, that set or fill an attribute which is kept."""
    accesses = _accesses(project, name)
    # What the critic reads may become a local variable.
    if name in RESERVED or "value_function" in map(method_around, accesses):
        return set()
    return {method_around(node) for node in accesses if _is_written(node)} - {"__init__"}


def _is_written(node: ast.AST) -> bool:
    for outer in ancestors(node):
        if not isinstance(outer, ast.Subscript) or outer.value is not node:
            break
        node = outer
    outer = parent(node)
    return not is_read(node) or (getattr(outer, "attr", None) in MUTATORS and bool(call_of(outer)))
