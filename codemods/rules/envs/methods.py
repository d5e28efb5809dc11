import ast
from collections.abc import Iterator

from ...configs.runs import runs
from ...engine.edits import (
    Change,
    Edit,
    add_item,
    code,
    indented_as,
    insert_before,
    replace,
)
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.lexical import blanked
from ...index.project import Project
from ...index.scopes import binders_in
from ...index.syntax import (
    all_nodes,
    call_of,
    is_docstring,
    last_name,
    module_of,
    own_nodes,
    returns,
    within,
)
from .names import fresh_names
from .old_api import (
    changed_calls,
    is_passed_on,
    old_classes,
    own_method,
    speaks_by_agent,
    takes_seed,
)
from .reach import reach

UNIT = ("environments",)
"""Methods, callers and imports change together or not at all."""


@rule(
    "RM141",
    Stage.ONE,
    before="def reset(self):\n    return self.observe()",
    after="def reset(self, *, seed=None, options=None):\n    return self.observe(), {}",
)
def reset_method(project: Project) -> Iterator[Finding]:
    """An environment's `reset` takes `seed` and `options`, and returns an info dict as well.

    RLlib no longer calls `seed()`, so `reset` does, or passes the seed to the env inside.
    """
    for cls in reach(project).classes:
        method = own_method(cls, "reset")
        if method is None:
            continue
        is_old = cls in old_classes(project)
        changes = _signature(project, cls, method) if is_old or not takes_seed(method) else []
        for statement in returns(method) if is_old else ():
            value = statement.value
            if value and not (isinstance(value, ast.Call) and is_passed_on(project, value)):
                text = f"({code(value)})" if _is_loose(value) else code(value)
                changes.append(replace(value, f"{text}, {{}}"))
        if is_old and method.returns and changes and not _returns_nothing(method):
            changes.append(replace(method.returns, f"tuple[{code(method.returns)}, dict]"))
        if changes:
            message = "`reset` takes `seed` and `options`, and returns an info dict too."
            yield automatic(method, message, changes, UNIT)


def _is_loose(value: ast.expr) -> bool:
    """A tuple without brackets of its own."""
    if not isinstance(value, ast.Tuple) or not value.elts:
        return False
    module = module_of(value)
    return module.start(value) == module.start(value.elts[0]) or module.source(value)[-1] != ")"


def _returns_nothing(method: ast.FunctionDef) -> bool:
    return isinstance(method.returns, ast.Constant)


def _signature(project: Project, cls: ast.ClassDef, method: ast.FunctionDef) -> list[Change]:
    arguments, module = method.args, module_of(method)
    if arguments.kwarg and not _forwards_elsewhere(project, method):
        return []
    given = {parameter.arg for parameter in (*arguments.args, *arguments.kwonlyargs)}
    missing = [name for name in ("seed", "options") if name not in given]
    used = {node.id for node in all_nodes(method) if isinstance(node, ast.Name)}
    if any(name in used and not binders_in(method, name) for name in missing):
        # A parameter of that name would hide a variable that the method reads.
        return (
            [] if arguments.kwarg else [add_item(method, f"**{fresh_names(method, 'kwargs')[0]}")]
        )
    if not missing:
        return []
    star = [] if arguments.vararg or arguments.kwonlyargs else ["*"]
    text = ", ".join([*star, *(f"{name}=None" for name in missing)])
    changes: list[Change] = [add_item(method, text)]
    if arguments.kwarg:
        at = module.text.rindex("**", 0, module.start(arguments.kwarg))
        changes = [Edit(at, at, f"{text}, ")]
    if "seed" in missing and "seed" not in used and _wants_seed(project, cls):
        changes += _seeding(project, cls, method)
    return changes


def _forwards_elsewhere(project: Project, method: ast.FunctionDef) -> bool:
    """Whether `**kwargs` goes on to something that would not know `seed`."""
    calls = (node for node in own_nodes(method) if isinstance(node, ast.Call))
    unpacking = (call for call in calls if any(k.arg is None for k in call.keywords))
    return any(call not in changed_calls(project) for call in unpacking)


def _wants_seed(project: Project, cls: ast.ClassDef) -> bool:
    """RLlib's check resets each multi-agent env with one fixed seed, which would make all alike."""
    return not speaks_by_agent(project, cls) or any(run.setting("seed") for run in runs(project))


def _seeding(project: Project, cls: ast.ClassDef, method: ast.FunctionDef) -> list[Change]:
    own = method.args.args[0].arg if method.args.args else "self"
    inner = [
        n for n in own_nodes(method) if n in changed_calls(project) and last_name(n) == "reset"
    ]
    seeder = project.classes.method(cls, "seed")
    accesses = project.flow.self_accesses(cls)
    if seeder and len(seeder.args.args) > 1:
        if any(call_of(access) and within(access, method) for access in accesses.get("seed", ())):
            return []
        text = f"if seed is not None:\n    {own}.seed(seed)"
    elif len(inner) == 1:
        return [add_item(inner[0], "seed=seed")]
    elif "np_random" in accesses and not project.classes.method(cls, "reset", after=cls):
        text = "super().reset(seed=seed)"
    else:
        return []
    body = method.body
    first = body[1] if is_docstring(body[0]) and len(body) > 1 else body[0]
    module = module_of(method)
    return [insert_before(first, text)] if module.starts_line(module.start(first)) else []


def insert_element(previous: ast.expr, following: ast.expr, text: str) -> Edit:
    """Puts an element between two others, on a line of its own if they each have one."""
    module = module_of(previous)
    end, start = module.end(previous), module.start(following)
    comma = end + blanked(module.text[end:start]).index(",") + 1
    if module.starts_line(module.start(previous)) and module.ends_line(comma):
        at = module.line_end(comma)
        return Edit(at, at, f"{indented_as(module.start(previous))}\n{text},")
    return Edit(comma, comma, f" {text},")
