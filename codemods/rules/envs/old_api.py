"""Which environments, and which calls on them, still speak the API of gym before 0.26."""

import ast

from ...index.project import Project, fact, remembered
from ...index.syntax import (
    call_of,
    enclosing,
    is_name,
    last_name,
    module_of,
    parent,
    returns,
)
from .kinds import (
    BUILT_IN,
    Traced,
    has_other_base,
    is_gyms_own,
    is_multi_agent,
    is_wrapper,
    says_all,
    trace,
)
from .reach import reach


def own_method(cls: ast.ClassDef, name: str) -> ast.FunctionDef | None:
    methods = (node for node in cls.body if isinstance(node, ast.FunctionDef))
    return next((method for method in methods if method.name == name), None)


def unpacked_into(call: ast.Call) -> list[ast.expr] | None:
    """The targets of `a, b = call`."""
    match parent(call):
        case ast.Assign(targets=[ast.Tuple(elts=targets) | ast.List(elts=targets)]):
            return targets
    return None


def takes_seed(reset: ast.FunctionDef) -> bool:
    names = {parameter.arg for parameter in (*reset.args.args, *reset.args.kwonlyargs)}
    return bool(reset.args.kwarg) or names >= {"seed", "options"}


def _shown_by(project: Project, cls: ast.ClassDef) -> bool | None:
    """True if the class's own methods show the old API, False if the new, None if neither."""
    step, reset = own_method(cls, "step"), own_method(cls, "reset")
    values = (statement.value for statement in returns(step) if statement.value) if step else ()
    origins = [origin for value in values for origin in project.flow.origins(value)]
    results = (origin.elts for origin in origins if isinstance(origin, ast.Tuple | ast.List))
    sizes = {len(r) for r in results if not any(isinstance(part, ast.Starred) for part in r)}
    if sizes & {4, 5}:
        return 4 in sizes
    if reset and not takes_seed(reset):
        return True
    return False if reset and not reset.args.kwarg else None


@fact
def old_classes(project: Project) -> set[ast.ClassDef]:
    families = reach(project).families
    classes = [cls for f in families if not any(_is_led(project, c) for c in f) for cls in f]
    shown = {cls: _shown_by(project, cls) for cls in classes}
    found = set()
    for cls in classes:
        relatives = [shown.get(other) for other in (cls, *project.classes.relatives(cls))]
        verdict = next((own for own in relatives if own is not None), None)
        if verdict is None and project.classes.inherits(cls, "gym.*"):
            verdict = not _shows_new_api(cls) and False not in shown.values()
        if verdict:
            found.add(cls)
    return found


def _is_led(project: Project, cls: ast.ClassDef) -> bool:
    """Whether a base class from another package decides what `reset` and `step` return."""
    if not has_other_base(project, cls):
        return False
    for name in "reset", "step":
        accesses = project.flow.self_accesses(cls).get(name, ())
        calls_up = any(isinstance(access.value, ast.Call) for access in accesses)
        if not project.classes.method(cls, name, after=cls if calls_up else None):
            return True
    return False


@remembered
def speaks_by_agent(project: Project, cls: ast.ClassDef) -> bool:
    """Whether the `step` that runs for this class returns dicts by agent."""
    step = project.classes.method(cls, "step")
    kinds = [
        k for k in project.classes.descendants(cls) if project.classes.method(k, "step") is step
    ]
    if is_wrapper(project, cls):
        stacks = (stack.classes for stack in reach(project).stacks if cls in stack.classes)
        kinds += (kind for stack in stacks for kind in stack[stack.index(cls) :][-1:])
    steps = filter(None, (project.classes.method(kind, "step") for kind in kinds))
    return any(map(says_all, steps)) or any(is_multi_agent(project, kind) for kind in kinds)


def _shows_new_api(node: ast.AST) -> bool:
    """Whether the node's file takes five values from a `step`."""
    calls = filter(None, map(call_of, module_of(node).attributes.get("step", ())))
    return any(len(unpacked_into(call) or ()) == 5 for call in calls)


@remembered
def make_moves(project: Project, call: ast.Call) -> bool:
    """Whether gymnasium can build what this `make` builds."""
    classes = trace(project, call).classes
    if classes:
        return any(cls in reach(project).classes for cls in classes)
    wanted = reach(project).holds(call) or "rllib" in module_of(call).text
    held = (stack for stack in reach(project).stacks if reach(project).held & set(stack.classes))
    if is_gyms_own(project, call) or any(call in stack.makes for stack in held):
        return False
    return wanted and not is_foreign_env(project, call)


def is_foreign_env(project: Project, call: ast.Call) -> bool:
    found = reach(project)
    return bool(found.foreign) and any(map(found.is_foreign, project.flow.uses(call)))


@remembered
def receiver_of(project: Project, access: ast.Attribute) -> Traced:
    value, classes = access.value, project.classes
    if isinstance(value, ast.Call) and is_name(value.func, "super"):
        cls = enclosing(access, ast.ClassDef)
        method = cls and classes.method(cls, access.attr, after=cls)
        if cls is None or method:
            return Traced([parent(method)] if method else [])
        if is_wrapper(project, cls) or classes.inherits(cls, *BUILT_IN):
            return Traced(inside=[cls])
        return Traced()
    named = [node for node in project.names.resolve(value) if isinstance(node, ast.ClassDef)]
    if named:
        return Traced(named)
    cls = enclosing(access, ast.ClassDef)
    if cls and project.names.matches(value, "gym*Wrapper", *BUILT_IN):
        return Traced(inside=[cls])
    return trace(project, value)


def changes_api(project: Project, traced: Traced) -> bool:
    """Whether this run changes what the environment's `reset` and `step` return."""
    if not old_classes(project).isdisjoint((*traced.classes, *traced.inside)):
        return True
    return not traced.classes and any(
        project.names.matches(call.func, "gym.*")
        and make_moves(project, call)
        and not _shows_new_api(call)
        for call in traced.makes
    )


def _by_agent(project: Project, traced: Traced) -> bool:
    return any(speaks_by_agent(project, cls) for cls in (*traced.classes[:1], *traced.inside))


def _returns_nothing(project: Project, name: str, traced: Traced) -> bool:
    methods = [project.classes.method(cls, name) for cls in traced.classes]
    bare = (m and not any(statement.value for statement in returns(m)) for m in methods)
    kinds = project.classes.descendants(*traced.classes) if traced.is_self else ()
    overridden = any(project.classes.method(kind, name) not in methods for kind in kinds)
    return bool(methods) and all(bare) and not overridden


def can_truncate(project: Project, traced: Traced) -> bool:
    """The converted methods never truncate; time limits around them do."""
    if _by_agent(project, traced):
        return False
    return (traced.wrapped and not traced.bare) or bool(traced.inside) or not traced.classes


@fact
def changed_calls(project: Project) -> dict[ast.Call, Traced]:
    """The calls of `reset` and `step` whose result gets another shape."""
    found = {}
    may_change = old_classes(project) or project.files.importing("gym")
    for module in reach(project).modules if may_change else ():
        for access in (*module.attributes.get("reset", ()), *module.attributes.get("step", ())):
            call = call_of(access)
            if call and changes_api(project, traced := receiver_of(project, access)):
                if not _returns_nothing(project, access.attr, traced):
                    found[call] = traced
    return found


def is_passed_on(project: Project, call: ast.Call) -> bool:
    """`return self.env.step(action)` in a `step` that changes too."""
    method = enclosing(call, (ast.FunctionDef, ast.Lambda))
    return (
        call in changed_calls(project)
        and isinstance(parent(call), ast.Return)
        and getattr(method, "name", None) == getattr(call.func, "attr", "")
        and parent(method) in old_classes(project)
        and (
            last_name(call) == "reset"
            or speaks_by_agent(project, parent(method))
            == _by_agent(project, changed_calls(project)[call])
        )
    )
