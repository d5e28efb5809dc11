import ast
from collections.abc import Iterator

from ...engine.edits import code, ref, replace
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.syntax import is_read, last_name, parent, returns
from .modules import (
    ACTOR_CRITICS,
    FORWARDS,
    PHASES,
    algorithms_of,
    is_called_by_project,
    layer_called,
    modules,
    own_methods,
)

INPUTS, ACTIONS, LOGP = "action_dist_inputs", "actions", "action_logp"
_FROM_LOGITS = {*ACTOR_CRITICS, "BC", "MARWIL"}
_TENSOR_METHODS = (
    *("squeeze", "unsqueeze", "view", "reshape", "flatten", "float", "clamp", "masked_fill"),
    *("contiguous", "transpose", "permute", "mean", "sum"),
)


def column(name: str) -> str:
    return f"{ref('ray.rllib.core.Columns')}.{name.upper()}"


def entry_points(project: Project) -> Iterator[tuple[ast.ClassDef, ast.FunctionDef]]:
    """The forward methods whose results go to RLlib."""
    for cls in modules(project):
        replaced = all(project.classes.method(cls, phase) for phase in PHASES)
        for method in own_methods(cls, *(PHASES if replaced else FORWARDS)):
            yield cls, method


@rule(
    "RM180",
    Stage.TWO,
    before="def _forward(self, batch, **kwargs):\n    return self.pi(batch['obs'])",
    after=(
        "def _forward(self, batch, **kwargs):\n"
        "    return {Columns.ACTION_DIST_INPUTS: self.pi(batch['obs'])}"
    ),
)
def bare_tensor(project: Project) -> Iterator[Finding]:
    """An RLModule's forward method returns a dict of columns, not a tensor.

    Otherwise RLlib fails with "Tensor.__contains__ only supports Tensor or scalar".
    """
    for cls, method in entry_points(project):
        for value in filter(None, (statement.value for statement in returns(method))):
            logits = value.elts[0] if isinstance(value, ast.Tuple) and value.elts else value
            if logits is value and not _is_tensor(project, value):
                continue
            no_state = logits is value or _is_empty_state(project, value)
            if (
                no_state
                and _is_tensor(project, logits)
                and not is_taken_as_tensor(project, cls, method)
                and algorithms_of(project, cls) <= _FROM_LOGITS
                and not _is_choice(project, logits)
            ):
                change = replace(value, f"{{{column(INPUTS)}: {code(logits)}}}")
                yield automatic(value, f"`{method.name}` returns a dict of columns.", [change])
            else:
                yield manual(
                    value,
                    f"`{method.name}` must return a dict of columns, such as "
                    "`Columns.ACTION_DIST_INPUTS`, and any state as `Columns.STATE_OUT`.",
                )


def _is_tensor(project: Project, node: ast.AST, seen: tuple[ast.AST, ...] = ()) -> bool:
    def is_one(origin: ast.AST) -> bool:
        if origin in seen:
            return True
        match origin:
            case ast.BinOp(op=operator) if not isinstance(operator, ast.BitOr):
                return True
            case ast.Name() if isinstance(parent(origin), ast.AugAssign):
                return not isinstance(parent(origin).op, ast.BitOr)
            case ast.Call(func=ast.Attribute(attr=name)) if name in _TENSOR_METHODS:
                return True
            case ast.Subscript(slice=ast.Tuple() | ast.Slice()):
                return True
            case ast.Call(func=function):
                own = project.flow.origins(function)
                classes = filter(None, map(project.flow.class_of, own))
                forwards = filter(None, (project.classes.method(c, "forward") for c in classes))
                values = [r.value for forward in forwards for r in returns(forward) if r.value]
                if values:
                    return all(_is_tensor(project, value, (*seen, origin)) for value in values)
                return project.names.matches(function, "torch.*") or bool(
                    layer_called(project, origin)
                )
        return False

    origins = project.flow.origins(node)
    return all(is_one(origin) or _is_from_layer_list(project, origin) for origin in origins)


def _is_from_layer_list(project: Project, call: ast.AST) -> bool:
    """`layer(x)` in a loop over a `ModuleList`, or `self.layers[i](x)`."""
    owners: list[ast.AST] = []
    for callee in project.flow.origins(call.func) if isinstance(call, ast.Call) else ():
        owner = (
            callee.value
            if isinstance(callee, ast.Subscript)
            else getattr(parent(callee), "iter", callee)
        )
        owners += project.flow.origins(owner)
    lists = (project.names.matches(getattr(o, "func", o), "torch.nn.ModuleList") for o in owners)
    return bool(owners) and all(lists)


def _is_choice(project: Project, node: ast.AST) -> bool:
    return any(last_name(o) in ("argmax", "multinomial") for o in project.flow.origins(node))


def _is_empty_state(project: Project, pair: ast.expr) -> bool:
    state = getattr(pair, "elts", [])[1:]
    return len(state) == 1 and project.flow.constant(state[0]) in ([], {}, None, ())


def is_taken_as_tensor(project: Project, cls: ast.ClassDef, method: ast.FunctionDef) -> bool:
    """Whether the project itself does anything with the result but return or drop it."""
    if not is_called_by_project(project, cls, method.name):
        return False
    outers = [parent(parent(node)) for node in project.flow.accesses(cls)[method.name]]
    return not all(isinstance(outer, ast.Return | ast.Expr) for outer in outers)


def value_output(project: Project, cls: ast.ClassDef) -> ast.FunctionDef | None:
    """The method of the training pass, if it returns the values as `VF_PREDS`."""
    method = project.classes.method(cls, "_forward_train") or project.classes.method(
        cls, "_forward"
    )
    values = [statement.value for statement in returns(method)] if method else []
    outputs = [origin for value in values if value for origin in project.flow.origins(value)]

    def has_values(output: ast.AST) -> bool:
        stores = (parent(use) for use in project.flow.uses(output))
        keys = [
            store.slice
            for store in stores
            if isinstance(store, ast.Subscript) and not is_read(store)
        ]
        keys += filter(None, getattr(output, "keys", ()))
        return any(name_of(project, key) == "vf_preds" for key in keys)

    return method if outputs and all(map(has_values, outputs)) else None


def name_of(project: Project, key: ast.AST) -> str | None:
    if project.names.matches(key, "ray.rllib.*Columns.*", "ray.rllib.*SampleBatch.*"):
        return (last_name(key) or "").lower()
    name = project.flow.constant(key)
    return name if isinstance(name, str) else None
