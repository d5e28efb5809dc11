"""Which configs use which of the project's callback classes."""

import ast

from ..index.project import Project, fact, remembered
from ..index.syntax import last_name, parent
from .overlays import is_closed
from .runs import Run, runs, runs_near

BASES = ("ray.rllib.*DefaultCallbacks", "ray.rllib.*RLlibCallback")


def users_of(project: Project, classes: list[ast.ClassDef]) -> list[Run]:
    """The runs that name one of the classes, or may. Empty if no Python code uses them."""
    named = _named_by_run(project)
    traced = [run for run, own in named.items() if set(own) & set(classes)]
    mentions = [
        use
        for cls in classes
        for use in project.flow.uses(cls)
        if isinstance(use, ast.expr) and not isinstance(parent(use), ast.ClassDef | ast.Attribute)
    ]
    mentions += (
        node
        for cls in classes
        for module in project.mentioning(cls.name)
        for text, nodes in module.strings.items()
        for node in (nodes if text.rpartition(".")[2] == cls.name else ())
    )
    near = dict.fromkeys(run for node in mentions for run in runs_near(project, node))
    unclear = [run for run in near if None in named[run]]
    return list(dict.fromkeys([*traced, *unclear]) or near)


def callers_of_hook(project: Project, parameter: ast.AST) -> list[Run]:
    """For a parameter of a callback's hook, the runs that fill it. Empty for any other node."""
    hook = parent(parent(parameter)) if isinstance(parameter, ast.arg) else None
    if not isinstance(hook, ast.FunctionDef) or not hook.name.startswith("on_"):
        return []
    cls, classes = parent(hook), project.classes
    if not isinstance(cls, ast.ClassDef) or not classes.inherits(cls, *BASES):
        return []
    return _callers(project, hook)


@remembered
def _callers(project: Project, hook: ast.FunctionDef) -> list[Run]:
    """The argument may be passed on to the same hook of a base."""
    classes = project.classes
    above = (base for base in classes.own_mro(parent(hook)) if classes.member(base, hook.name))
    return users_of(project, classes.descendants(*above))


@fact
def _named_by_run(project: Project) -> dict[Run, list[ast.AST | None]]:
    return {run: _named_classes(project, run) for run in runs(project)}


def _named_classes(project: Project, run: Run) -> list[ast.AST | None]:
    """The classes in a run's `callbacks`; None for whatever cannot be followed."""

    def parts(node: ast.AST) -> list[ast.AST] | None:
        if isinstance(node, ast.List | ast.Tuple):
            appended = (parent(parent(use)) for use in project.flow.uses(node))
            calls = (c for c in appended if last_name(c) in ("append", "extend", "insert"))
            return [*node.elts, *(given for c in calls for given in getattr(c, "args", ()))]
        if isinstance(node, ast.Lambda):
            return [node.body]
        if isinstance(node, ast.Starred):
            return [node.value]
        if isinstance(node, ast.BinOp):
            return [node.left, node.right]
        if isinstance(node, ast.Call) and last_name(node) in ("partial", "make_multi_callbacks"):
            return list(node.args[:1])
        if isinstance(node, ast.Call) and (cls := project.flow.class_of(node)):
            combines = project.classes.inherits(cls, "ray.rllib.*MultiCallbacks")
            return [cls, *(node.args[:1] if combines else ())]
        return None

    given = [*run.setting("callbacks"), *(e.value for e in run.evaluation.find("callbacks"))]
    origins = [o for value in given for o in project.flow.origins(value, parts)]
    known = (o for o in origins if not project.names.qualified(o) and not hasattr(o, "elts"))
    found: list[ast.AST | None] = [o if isinstance(o, ast.ClassDef) else None for o in known]
    return found if is_closed(run) else [*found, None]
