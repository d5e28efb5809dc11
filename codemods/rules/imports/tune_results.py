"""Whether a value is what a Tune run gave back: its analysis, its results or its trials."""

import ast

from ...configs.collected import taken_from
from ...index.project import Project
from ...index.syntax import is_name, last_name, parent

_TYPES = ("ExperimentAnalysis", "Analysis", "Tuner", "ResultGrid", "Result", "Trial")
_MAKERS = [f"ray.tune*.{name}" for name in (*_TYPES, "run", "run_experiments", "Tuner.restore")]
_MAKERS += ("ray.air*.Result", "ray.train*.Result")
_PARTS = ("fit", "get_results", "_experiment_analysis", "get_best_result")
_PARTS += ("get_best_trial", "best_trial", "trials")
_PICKERS = ("list", "sorted", "reversed", "max", "min")


def is_from_tune(project: Project, value: ast.AST) -> bool:
    """Every origin must show it, by the call that made it or by an annotation."""

    def is_tunes(node: ast.AST) -> bool:
        declared = parent(node) if isinstance(parent(node), ast.AnnAssign) else node
        kinds = _types(getattr(declared, "annotation", None) or getattr(node, "func", node))
        return bool(kinds) and all(project.names.matches(kind, *_MAKERS) for kind in kinds)

    def through(node: ast.AST) -> list[ast.AST] | None:
        if is_tunes(node):
            return []
        return None if project.flow.sources(node) else _wholes(project, node)

    origins = project.flow.origins(value, through)
    origins = [origin for origin in origins if getattr(origin, "value", origin) is not None]
    return bool(origins) and all(map(is_tunes, origins))


def _types(annotation: ast.AST) -> list[ast.AST]:
    match annotation:
        case ast.Constant(value=None):
            return []
        case ast.BinOp(op=ast.BitOr()):
            return [*_types(annotation.left), *_types(annotation.right)]
        case ast.Subscript() if last_name(annotation.value) in ("Optional", "List", "list"):
            return _types(annotation.slice)
    return [annotation]


def _wholes(project: Project, node: ast.AST) -> list[ast.AST]:
    """What the value is a part or an element of, or the elements of a list."""
    loop = parent(node)
    is_looped = isinstance(loop, ast.For | ast.comprehension) and loop.target is node
    if is_looped or isinstance(node, ast.Subscript):
        members = [member for one in taken_from(project, node) for member in one.members]
        return [*members] or [loop.iter if is_looped else getattr(node, "value", node)]
    match node:
        case (ast.Attribute() as part) | ast.Call(func=ast.Attribute() as part) if (
            part.attr in _PARTS
        ):
            return [part.value]
        case ast.Call(args=[whole]) if any(is_name(node.func, name) for name in _PICKERS):
            return [whole]
    return []
