import ast
from collections.abc import Iterator

from ...engine.edits import (
    Change,
    add_item,
    insert_after,
    insert_before,
    remove,
    rename,
)
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.syntax import (
    ancestors,
    is_docstring,
    is_read,
    last_name,
    parent,
    positional_parameters,
)
from .modules import (
    FORWARDS,
    accesses_in,
    is_from_scratch,
    modules,
    own_methods,
)
from .outputs import column, value_output

OLD_NAMES = ("value_function", "_compute_values")
_PUBLIC_FORWARDS = ("forward", "forward_train", "forward_exploration", "forward_inference")


def family_methods(project: Project, cls: ast.ClassDef, *names: str) -> list[ast.FunctionDef]:
    return [m for relative in project.classes.relatives(cls) for m in own_methods(relative, *names)]


def stand_in(project: Project, cls: ast.ClassDef) -> ast.FunctionDef | None:
    """The class's value method under an older name, unless `compute_values` exists."""
    if family_methods(project, cls, "compute_values"):
        return None
    return next(iter(own_methods(cls, *OLD_NAMES)), None)


def value_pass(project: Project, cls: ast.ClassDef) -> ast.FunctionDef | None:
    """The class's own training pass, if only that gives the values, as up to Ray 2.9."""
    if family_methods(project, cls, "compute_values", *OLD_NAMES) or not is_from_scratch(
        project, cls
    ):
        return None
    method = value_output(project, cls)
    return method if method and parent(method) is cls else None


@rule(
    "RM183",
    Stage.TWO,
    before="def value_function(self):\n    return self._value",
    after=(
        "def compute_values(self, batch, embeddings=None):\n"
        "    self._forward(batch)\n    return self._value"
    ),
)
def stashed_value(project: Project) -> Iterator[Finding]:
    """An RLModule's value comes from `compute_values`, which needs no earlier forward pass.

    PPO calls it first, on a batch that the module has not seen. Where it reads what the forward
    pass left on `self`, it now runs that pass itself.
    """
    for cls in modules(project):
        if method := stand_in(project, cls):
            yield renamed_hook(project, cls, method)
        elif method := value_pass(project, cls):
            own = method.args.args[0].arg
            text = (
                f"\ndef compute_values({own}, batch, embeddings=None):\n"
                f"    return {own}.{method.name}(batch)[{column('vf_preds')}]"
            )
            message = "RLlib now asks `compute_values` for the values."
            yield automatic(method, message, [insert_after(method, text)])
        for method in own_methods(cls, "compute_values"):
            if stash := _stale_reads(project, cls, method):
                parameters = positional_parameters(method)
                call = _forward_call(project, cls, method, stash)
                message = f"`compute_values` read `{stash[0]}`, left by an earlier forward pass."
                if call and len(parameters) > 1:
                    change = _first_line(method, f"{call}({parameters[1].arg})")
                    yield automatic(method, f"{message} It now runs that pass.", [change])
                else:
                    yield manual(method, f"{message} Compute it from the batch.")


def _stale_reads(project: Project, cls: ast.ClassDef, method: ast.FunctionDef) -> list[str]:
    inside = accesses_in(project, cls, [method])
    own = {parameter.arg for parameter in method.args.args[:1]}
    calls = (node for node in ast.walk(method) if isinstance(node, ast.Call))
    if any(a.attr in (*FORWARDS, *_PUBLIC_FORWARDS) for a in inside) or any(
        getattr(call.func, "id", None) in own for call in calls
    ):
        return []
    left = _stored(accesses_in(project, cls, family_methods(project, cls, *FORWARDS))) - _stored(
        inside
    )
    return [access.attr for access in inside if access.attr in left and is_read(access)]


def _stored(accesses: list[ast.Attribute]) -> set[str]:
    return {access.attr for access in accesses if not is_read(access) and _is_per_batch(access)}


def _is_per_batch(store: ast.Attribute) -> bool:
    """Not a counter, a flag, a running figure, or something that is made on first use."""
    statement = parent(store)
    if isinstance(statement, ast.AugAssign | ast.Delete):
        return False
    value = getattr(statement, "value", None)
    tests = [outer.test for outer in ancestors(store) if isinstance(outer, ast.If)]
    nodes = (node for root in (*tests, *filter(None, [value])) for node in ast.walk(root))
    named = (getattr(node, "attr", None) or getattr(node, "value", None) for node in nodes)
    return not isinstance(value, ast.Constant) and store.attr not in named


def _forward_call(
    project: Project, cls: ast.ClassDef, method: ast.FunctionDef, stash: list[str]
) -> str | None:
    """The method of the training pass, if it sets all of the stash and asks for no values."""
    for name in "_forward_train", "_forward":
        if forwards := family_methods(project, cls, name):
            accesses = accesses_in(project, cls, forwards)
            loops = any(access.attr == "compute_values" for access in accesses)
            if not loops and _stored(accesses).issuperset(stash):
                return f"{method.args.args[0].arg}.{name}"
    return None


def _first_line(method: ast.FunctionDef, text: str) -> Change:
    body = method.body
    return insert_before(body[1] if is_docstring(body[0]) and len(body) > 1 else body[0], text)


def renamed_hook(project: Project, cls: ast.ClassDef, method: ast.FunctionDef) -> Finding:
    parameters = [parameter.arg for parameter in positional_parameters(method)]
    stash = _stale_reads(project, cls, method)
    takes_batch = method.name == "_compute_values" and len(parameters) > 1
    forward = None
    if parameters and (stash or not takes_batch):
        forward = _forward_call(project, cls, method, stash)
    if (
        not parameters
        or (not takes_batch and len(parameters) > 1)
        or ((stash or not takes_batch) and not forward)
    ):
        return manual(
            method,
            f"RLlib never calls `{method.name}`. Write `compute_values(self, batch, "
            "embeddings=None)`, which needs no earlier forward pass.",
        )
    message = f"RLlib calls `compute_values`, not `{method.name}`."
    is_shared = len(family_methods(project, cls, method.name)) > 1
    if project.flow.accesses(cls).get(method.name) or is_shared:
        if any(own_methods(base, method.name) for base in project.classes.own_mro(cls)[1:]):
            return automatic(method, message, [])  # The base's new method serves this class too.
        own = parameters[0]
        lines = [f"{forward}(batch)"] if forward else []
        lines.append(f"return {own}.{method.name}({'batch' if takes_batch else ''})")
        text = "\n    ".join([f"\ndef compute_values({own}, batch, embeddings=None):", *lines])
        return automatic(method, message, [insert_after(method, text)])
    batch = parameters[1] if takes_batch else "batch"
    added = "embeddings=None" if takes_batch else "batch, embeddings=None"
    changes: list[Change] = [rename(method, "compute_values"), add_item(method, added)]
    # `override` would look for the new name in the old base.
    changes += (remove(node) for node in method.decorator_list if last_name(node) == "override")
    if forward:
        changes.append(_first_line(method, f"{forward}({batch})"))
    return automatic(method, message, changes)
