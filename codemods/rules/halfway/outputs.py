import ast
from collections.abc import Iterator

from ...engine.edits import Change, add_item, code, ref, replace
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.scopes import binders_in, fresh_name, scope_of
from ...index.syntax import ancestors, argument, is_read, last_name, module_of, parent, returns
from .modules import (
    ACTOR_CRITICS,
    FORWARDS,
    PHASES,
    algorithms_of,
    is_called_by_project,
    is_from_scratch,
    layer_called,
    modules,
    own_methods,
)

INPUTS, ACTIONS, LOGP = "action_dist_inputs", "actions", "action_logp"
_MEANT_AS_INPUTS = ("logits", "action_logits", "policy_logits", "action_dist_input")
_FROM_LOGITS = {*ACTOR_CRITICS, "BC", "MARWIL"}
_TENSOR_METHODS = (
    *("squeeze", "unsqueeze", "view", "reshape", "flatten", "float", "clamp", "masked_fill"),
    *("contiguous", "transpose", "permute", "mean", "sum"),
)


def column(name: str) -> str:
    return f"{ref('ray.rllib.core.Columns')}.{name.upper()}"


def _entry_points(project: Project) -> Iterator[tuple[ast.ClassDef, ast.FunctionDef]]:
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
    for cls, method in _entry_points(project):
        for value in filter(None, (statement.value for statement in returns(method))):
            logits = value.elts[0] if isinstance(value, ast.Tuple) and value.elts else value
            if logits is value and not _is_tensor(project, value):
                continue
            no_state = logits is value or _is_empty_state(project, value)
            if (
                no_state
                and _is_tensor(project, logits)
                and not _is_taken_as_tensor(project, cls, method)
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


def _is_taken_as_tensor(project: Project, cls: ast.ClassDef, method: ast.FunctionDef) -> bool:
    """Whether the project itself does anything with the result but return or drop it."""
    if not is_called_by_project(project, cls, method.name):
        return False
    outers = [parent(parent(node)) for node in project.flow.accesses(cls)[method.name]]
    return not all(isinstance(outer, ast.Return | ast.Expr) for outer in outers)


@rule(
    "RM181",
    Stage.TWO,
    before='return {"logits": logits}',
    after="return {Columns.ACTION_DIST_INPUTS: logits}",
)
def missing_column(project: Project) -> Iterator[Finding]:
    """An RLModule's output lacks a column that RLlib needs.

    `ACTION_DIST_INPUTS` alone is enough. A module that samples `ACTIONS` itself must, for PPO, APPO
    and IMPALA, also give `ACTION_DIST_INPUTS` and `ACTION_LOGP`.
    """
    for cls, method in _entry_points(project):
        if not is_from_scratch(project, cls) or _is_taken_as_tensor(project, cls, method):
            continue
        algorithms = algorithms_of(project, cls)
        learns = bool(algorithms) and algorithms <= ACTOR_CRITICS and _has_critic(project, cls)
        served = [p for p in PHASES if not project.classes.method(cls, p)]
        phases = served if method.name == "_forward" else [method.name]
        values = filter(None, (statement.value for statement in returns(method)))
        for output in dict.fromkeys(o for value in values for o in project.flow.origins(value)):
            columns = _columns(project, output)
            if columns is None or method not in ancestors(output):
                continue
            needed = set[str]()
            if ACTIONS not in columns and (learns or phases != ["_forward_train"]):
                needed.add(INPUTS)
            if learns and "_forward_train" in phases:
                needed.add(INPUTS)
            if learns and "_forward_exploration" in phases and ACTIONS in columns:
                needed.update((INPUTS, LOGP))
            if missing := needed - columns.keys():
                assert isinstance(output, ast.Dict)
                yield _completed(project, method, output, columns, missing)


def _has_critic(project: Project, cls: ast.ClassDef) -> bool:
    """A scripted opponent has none, and is not trained."""
    kinds = project.classes.descendants(cls)
    names = ("compute_values", "_compute_values", "value_function")
    methods = (project.classes.method(kind, name) for kind in kinds for name in names)
    return any(methods) or any(value_output(project, kind) for kind in kinds)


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
        return any(_name_of(project, key) == "vf_preds" for key in keys)

    return method if outputs and all(map(has_values, outputs)) else None


def _name_of(project: Project, key: ast.AST) -> str | None:
    if project.names.matches(key, "ray.rllib.*Columns.*", "ray.rllib.*SampleBatch.*"):
        return (last_name(key) or "").lower()
    name = project.flow.constant(key)
    return name if isinstance(name, str) else None


def _columns(project: Project, output: ast.AST) -> dict[str, ast.expr] | None:
    """The values of a dict literal by column, unless it may have other keys too."""
    if not isinstance(output, ast.Dict) or not output.keys:
        return None
    for use in project.flow.uses(output):
        outer = parent(use)
        if is_read(use) and not isinstance(outer, ast.Return):
            return None
    names = [key and _name_of(project, key) for key in output.keys]
    pairs = zip(names, output.values, strict=True)
    return {name: value for name, value in pairs if name} if all(names) else None


def _completed(
    project: Project,
    method: ast.FunctionDef,
    output: ast.Dict,
    columns: dict[str, ast.expr],
    missing: set[str],
) -> Finding:
    names = " and ".join(f"`{name.upper()}`" for name in sorted(missing))
    misnamed = next((name for name in _MEANT_AS_INPUTS if name in columns), None)
    logits = columns.get(INPUTS) or columns.get(misnamed or "")
    logits = logits or _sampled_from(project, columns.get(ACTIONS))
    actions, changes = columns.get(ACTIONS), list[Change]()
    if INPUTS in missing and logits and misnamed and len(list(project.strings(misnamed))) == 1:
        changes.append(replace(output.keys[output.values.index(logits)] or output, column(INPUTS)))
    elif INPUTS in missing and isinstance(logits, ast.Name):
        changes.append(add_item(output, f"{column(INPUTS)}: {code(logits)}"))
    extra = []
    if LOGP in missing and isinstance(logits, ast.Name) and actions:
        drawn = code(actions)
        if not isinstance(actions, ast.Name):  # A second draw would be another action.
            drawn = fresh_name("actions", set(module_of(output).names))
            extra.append(replace(actions, f"({drawn} := {code(actions)})"))
        distribution = f"{method.args.args[0].arg}.get_exploration_action_dist_cls()"
        logp = f"{distribution}.from_logits({code(logits)}).logp({drawn})"
        changes.append(add_item(output, f"{column(LOGP)}: {logp}"))
    if len(changes) == len(missing):
        message = f"Added {names} to the output of `{method.name}`."
        return automatic(output, message, [*changes, *extra])
    return manual(output, f"RLlib needs {names} in the output of `{method.name}`. Add that.")


def _sampled_from(project: Project, actions: ast.expr | None) -> ast.expr | None:
    """`x` of `Categorical(logits=x).sample()` or `cls.from_logits(x).sample()`."""
    match project.flow.origins(actions) if actions else []:
        case [ast.Call(func=ast.Attribute(attr="sample" | "rsample", value=distribution))]:
            match project.flow.origins(distribution):
                case [ast.Call(func=ast.Attribute(attr="from_logits")) as call]:
                    logits = argument(call, 0, "logits")
                case [ast.Call() as call] if (last_name(call) or "").endswith("Categorical"):
                    logits = argument(call, None, "logits")
                case _:
                    return None
            # The name must mean the same where the output is built.
            if isinstance(logits, ast.Name) and scope_of(logits) is scope_of(actions):
                return logits if len(binders_in(scope_of(logits), logits.id)) == 1 else None
    return None


@rule(
    "RM182",
    Stage.TWO,
    before="def _forward(self, batch): ...\ndef compute_values(self, batch): ...",
    after=(
        "def _forward(self, batch, **kwargs): ...\n"
        "def compute_values(self, batch, embeddings=None): ..."
    ),
)
def missing_parameter(project: Project) -> Iterator[Finding]:
    """A module's method accepts what RLlib passes to it.

    Exploration passes the time step as `t`, and the losses pass `embeddings` to `compute_values`.
    """
    for cls in modules(project):
        explores = "_forward_exploration"
        explores = explores if project.classes.method(cls, explores) else "_forward"
        for method in own_methods(cls, explores, "compute_values"):
            names = [parameter.arg for parameter in (*method.args.args, *method.args.kwonlyargs)]
            passed = "t" if method.name == explores else "embeddings"
            if len(names) > 1 and passed not in names and not method.args.kwarg:
                text = "**kwargs" if method.name == explores else "embeddings=None"
                message = f"RLlib passes `{passed}` to `{method.name}`."
                yield automatic(method, message, [add_item(method, text)])
