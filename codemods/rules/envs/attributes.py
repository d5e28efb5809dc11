import ast
from collections.abc import Iterator

from ...engine.edits import Change, Edit, code, operand, quoted, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.module import Module
from ...index.project import Project
from ...index.syntax import call_of, enclosing, is_read, last_name, module_of, parent, text_of
from .kinds import Traced, is_wrapper, trace
from .methods import UNIT
from .old_api import make_moves, receiver_of
from .reach import reach
from .tables import FORWARDED


def members(project: Project, cls: ast.ClassDef) -> set[str]:
    """The names that the class's own code defines, on the class or on its instances."""
    found: set[str] = set()
    for owner in project.classes.own_mro(cls):
        for statement in owner.body:
            targets = getattr(statement, "targets", [getattr(statement, "target", statement)])
            found.update(getattr(t, "name", None) or getattr(t, "id", "") for t in targets)
        accesses = project.flow.self_accesses(owner)
        found.update(name for name, nodes in accesses.items() if not all(map(is_read, nodes)))
    return found


def _leaves_gym(project: Project, traced: Traced) -> bool:
    """Whether this run moves the environment, or a wrapper around it, to gymnasium."""
    classes = [cls for cls in (*traced.classes, *traced.inside) if cls in reach(project).classes]
    return any(project.classes.inherits(cls, "gym.*") for cls in classes) or any(
        project.names.matches(call.func, "gym.*") and make_moves(project, call)
        for call in traced.makes
    )


@rule(
    "RM146",
    Stage.ONE,
    before="env = gym.make(name)\nenv.seed(1)\nprint(env.goal)",
    after="env = gym.make(name)\nenv.reset(seed=1)\nprint(env.unwrapped.goal)",
)
def wrapped_attribute(project: Project) -> Iterator[Finding]:
    """An attribute of the environment inside a wrapper is reached through `unwrapped`.

    gymnasium's wrappers do not pass on other attributes, nor a `mode` for `render`, and an
    environment has no `seed()` unless it defines one.
    """
    if not project.files.importing("gym"):
        return
    found = reach(project)
    defined = {cls: members(project, cls) for cls in found.classes}
    wrappers = [cls for cls in found.classes if is_wrapper(project, cls)]
    of_wrappers = set[str]().union(*(defined[cls] for cls in wrappers))
    of_envs = set[str]().union(*(names for cls, names in defined.items() if cls not in wrappers))
    wanted = {name for name in of_envs | of_wrappers if not name.startswith("_")} | {"seed"}
    for module in found.modules:
        yield from _asked_by_name(project, module, wanted)
        for name in sorted(wanted.intersection(module.attributes)):
            for access in filter(is_read, module.attributes[name]):
                call = call_of(access)
                takes_mode = name == "render" and call and (call.args or call.keywords)
                if (name in FORWARDED and not takes_mode) or not _may_be_env(access.value):
                    continue
                if name != "seed" and _is_own_attribute(project, access):
                    continue
                traced = receiver_of(project, access)
                if traced.bare or not _leaves_gym(project, traced):
                    continue
                change = _reached(project, access, traced, defined, name in of_wrappers)
                if change:
                    message = f"gymnasium does not pass `{name}` on to the environment."
                    yield automatic(access, message, [change], UNIT)


def _asked_by_name(project: Project, module: Module, wanted: set[str]) -> Iterator[Finding]:
    """`hasattr(env, "goal")` would turn false without a word."""
    for call in filter(
        None, map(call_of, (*module.names.get("hasattr", ()), *module.names.get("getattr", ())))
    ):
        if len(call.args) < 2 or text_of(call.args[1]) not in wanted.difference(FORWARDED):
            continue
        traced = trace(project, call.args[0])
        wraps = traced.wrapped or any(is_wrapper(project, cls) for cls in traced.classes)
        if wraps and not traced.bare and _leaves_gym(project, traced) and _may_be_env(call.args[0]):
            env, name, *default = map(code, call.args)
            has, get = f"{env}.has_wrapper_attr({name})", f"{env}.get_wrapper_attr({name})"
            text = f"({get} if {has} else {default[0]})" if default else get
            change = replace(call, has if last_name(call) == "hasattr" else text)
            message = "gymnasium's wrappers do not pass attributes on."
            yield automatic(call, message, [change], UNIT)


def _is_own_attribute(project: Project, access: ast.Attribute) -> bool:
    """`self.name` outside a wrapper, which is most accesses."""
    owners = project.flow.sources(access.value) if type(access.value) is ast.Name else []
    cls = len(owners) == 1 and type(owners[0]) is ast.arg and project.flow.class_of(owners[0])
    return bool(cls) and not is_wrapper(project, cls)


def _may_be_env(value: ast.expr) -> bool:
    return isinstance(value, ast.Name | ast.Attribute | ast.Subscript)


def _reached(
    project: Project,
    access: ast.Attribute,
    traced: Traced,
    defined: dict[ast.ClassDef, set[str]],
    on_a_wrapper: bool,
) -> Change | None:
    name, call = access.attr, call_of(access)
    owners = [cls for cls in traced.classes if name in defined.get(cls, ())]
    if name == "seed" and call and not owners and not traced.inside:
        if isinstance(parent(call), ast.Expr) and len(call.args) == 1:
            if enclosing(call, ast.ClassDef) not in defined:
                return replace(call, f"{operand(access.value)}.reset(seed={code(call.args[0])})")
        return None
    outermost = traced.classes[:1] if not traced.makes or len(traced.classes) > 1 else []
    if any(isinstance(n, ast.ClassDef) for n in project.names.resolve(access.value)):
        return None
    for cls in outermost:
        kinds = project.classes.descendants(cls)
        has_it = any(defined.get(kind, set()) & {name, "__getattr__"} for kind in kinds)
        if has_it and (is_wrapper(project, cls) or not traced.wrapped):
            return None
    if not traced.wrapped and not any(is_wrapper(project, cls) for cls in outermost):
        return None
    if on_a_wrapper and name != "render":
        return replace(access, f"{operand(access.value)}.get_wrapper_attr({quoted(name, access)})")
    end = module_of(access).end(access) - len(name)
    return Edit(end, end, "unwrapped.")
