"""Turns `forward` and `value_function` into the RLModule's passes.

A feed-forward `forward` that only RLlib calls takes the batch itself. Any other keeps its body and
signature as `_run_policy`, and a generated `_forward` hands it the inputs that it used to get.
"""

import ast
from collections.abc import Iterator
from typing import Any

from ..engine.edits import Edit, Removal, add_item, block, code, insert_after, operand, replace
from ..index.scopes import fresh_name, reads
from ..index.syntax import (
    enclosing,
    is_docstring,
    is_name,
    last_name,
    module_of,
    positional_parameters,
    returns,
)
from .columns import Columns
from .initial_state import listed_state
from .model import Model, is_empty_list
from .stash import Split, Untangler
from .value_shape import is_flat
from .vocabulary import COLUMNS, RECURRENT, RUN_CRITIC, RUN_POLICY
from .writer import Placed, local_names, reheaded, render, without_return_type


class ForwardEdits:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._family = family = model.family
        self._critic = model.lone_method("value_function") if model.has_critic else None
        self.rewritten: set[ast.FunctionDef] = set()
        """The hooks that get a new header here, rather than just a new name."""
        self._calls_rnn = RECURRENT in family.old_bases and not family.methods("forward")
        self._calls_rnn &= model.has_stable_shape

    def changes(self) -> Iterator[Placed]:
        model = self._model
        entry = model.lone_method("forward")
        variables: dict[str, Any] = {"call": None, "carried": None, "inputs": None}
        if entry and self._can_take_batch(entry):
            changes = list(self._taking_batch(entry, variables))
        else:
            changes = list(self._keeping_signature(variables))
        yield from changes
        values = None
        if model.has_critic and self._critic not in self.rewritten:
            values = f"self.{RUN_CRITIC}()"
            if model.is_recurrent:
                values = f"{block('sequences', 'Sequences')}(batch).values({values})"
            elif not all(
                is_flat(model.project, r.value)
                for m in self._family.methods("value_function")
                for r in returns(m)
            ):
                values += ".reshape(-1)"
        for root in self._family.roots:
            yield root, self._generated(root, values, variables)
        for cls in () if self._calls_rnn else model.using_stock_forward:
            yield cls, _after_hooks(cls, ["forward_rnn"], render(model, "stock_forward", cls))

    def _generated(self, root: ast.ClassDef, values: str | None, variables: dict[str, Any]) -> Edit:
        model, family, classes = self._model, self._family, self._model.project.classes
        own = {
            name: classes.method(root, name)
            for name in ("get_initial_state", "custom_loss", "metrics")
        }

        parts = [
            render(
                model,
                "forward",
                root,
                recurrent=model.is_recurrent,
                memory=model.has_memory,
                keeps_last_output=model.keeps_last_output,
                values=values,
                **variables,
            )
        ]
        if model.is_recurrent and not listed_state(model):
            given = {"needs_default": not own["get_initial_state"], "memory": model.has_memory}
            parts.insert(0, render(model, "initial_state", root, **given))
        if model.project.options.action_columns == "all":
            parts.append(render(model, "action_columns", root))
        if model.has_loss:
            steps = "steps" if model.is_recurrent else None
            fallbacks = [
                ("custom_loss", "self, policy_loss, loss_inputs", "policy_loss"),
                ("metrics", "self", "{}"),
            ]
            parts.append(
                render(
                    model,
                    "loss",
                    root,
                    recurrent=model.is_recurrent,
                    loss_inputs=family.methods("custom_loss")
                    and Columns(model, root, "rows", steps).loss_inputs(),
                    metrics=bool(family.methods("metrics")),
                    defaults=[f for f in fallbacks if family.methods(f[0]) and not own[f[0]]],
                )
            )
        hooks = ["forward", "forward_rnn", *(["value_function"] if values else [])]
        return _after_hooks(root, hooks, "\n".join(filter(None, parts)))

    def _can_take_batch(self, entry: ast.FunctionDef) -> bool:
        model = self._model
        use = model.inputs
        if (
            model.is_recurrent
            or model.reads_history(use)
            or model.unpacks_late
            or use.passed_whole
            or len(positional_parameters(entry)) < 2
        ):
            return False
        if any(reads(rest) for rest in (entry.args.vararg, entry.args.kwarg) if rest):
            return False
        if len(positional_parameters(entry)) > 4 or entry.args.kwonlyargs:
            return False
        if not all(
            isinstance(read.node, ast.Subscript) and read.key in ("obs", "obs_flat")
            for read in use.reads
        ):
            return False
        if len(use.keys) > 1 and use.changes_in_place():
            return False
        return all(_delegates(r.value) or _is_stateless_pair(r.value) for r in returns(entry))

    def _taking_batch(self, entry: ast.FunctionDef, variables: dict[str, Any]) -> Iterator[Placed]:
        model = self._model
        taken = local_names(entry, self._critic) - {
            p.arg for p in positional_parameters(entry)[1:2]
        }
        batch = fresh_name("batch", taken)
        columns = Columns(model, entry, batch, None)
        bindings: dict[str, str] = {}
        inputs: dict[ast.AST, str | None] = {}
        for key in sorted(model.inputs.keys):
            nodes = [read.node for read in model.inputs.reads_of(key)]
            repeats = (ast.For, ast.While, ast.Lambda, ast.ListComp, ast.DictComp, ast.GeneratorExp)
            once = (
                len(nodes) == 1
                and not enclosing(nodes[0], repeats)
                and not model.inputs.changes_in_place()
            )
            local = None if once or columns.is_plain(key) else fresh_name(key, taken)
            if local:
                bindings[local] = columns.observations(key)
            for node in nodes:
                inputs[node] = local
                yield node, replace(node, local or columns.observations(key))
        passed_back = {getattr(r.value, "elts", [None])[-1] for r in returns(entry)}
        for parameter, value in zip(positional_parameters(entry)[2:], ("[]", "None"), strict=False):
            if any(node not in passed_back for node in reads(parameter)):
                bindings[parameter.arg] = value
        split = self._split(entry, inputs, {*taken, batch, *bindings})
        remade = {} if model.inputs.changes_in_place() else bindings
        remade = {
            name: remade[name]
            for name in (split.carried if split else ())
            if name in inputs.values() and name in remade
        }
        carried = [name for name in (split.carried if split else ()) if name not in remade]
        self.rewritten.add(entry)
        name = RUN_POLICY if carried else "_forward"
        kwargs = fresh_name("kwargs", taken)
        yield from reheaded(
            entry,
            render(
                model,
                "entry",
                entry,
                name=name,
                batch=batch,
                kwargs=kwargs,
                bindings=list(bindings.items()),
            ),
        )
        for statement in returns(entry):
            pair: Any = statement.value
            logits = code(pair.elts[0]) if isinstance(pair, ast.Tuple) else f"{code(pair)}[0]"
            if not carried:
                yield pair, replace(pair, f"{{{COLUMNS}.ACTION_DIST_INPUTS: {logits}}}")
            elif isinstance(pair, ast.Tuple):
                yield pair, replace(pair.elts[1], _packed(carried))
            else:
                yield pair, replace(pair, f"{logits}, {_packed(carried)}")
        if carried:
            variables.update(call=f"self.{RUN_POLICY}(batch)", sampling_targets="logits, _")
            self._carry(carried, variables, "logits, {}")
        if split:
            opening = [f"{name} = {value}" for name, value in remade.items()]
            yield from self._critic_edits(
                split, carried, opening, batch, f"self.{RUN_POLICY}({batch})"
            )

    def _call(self) -> dict[str, str]:
        """The template variables that run the old body."""
        recurrent = self._model.is_recurrent
        columns = Columns(
            self._model, self._family.roots[0], "batch", "steps" if recurrent else None
        )
        state = "steps.state, steps.seq_lens" if recurrent else "[], None"
        if self._calls_rnn:
            sequences = columns.observations("obs_flat", "cut") + ".float()"
            return {"inputs": sequences, "call": f"self.forward_rnn(inputs, {state})"}
        return {"inputs": columns.input_dict(), "call": f"self.{RUN_POLICY}(inputs, {state})"}

    def _keeping_signature(self, variables: dict[str, Any]) -> Iterator[Placed]:
        model = self._model
        targets = "logits, state" if model.is_recurrent else "logits, _"
        variables.update(self._call(), sampling_targets=targets)
        entry = model.lone_method("forward_rnn" if self._calls_rnn else "forward")
        if entry is None or not all(len(getattr(r.value, "elts", ())) == 2 for r in returns(entry)):
            return
        taken = local_names(entry, self._critic)
        split = self._split(entry, {}, {*taken, "batch"})
        if not split or not split.carried:
            return
        for statement in returns(entry):
            pair: Any = statement.value
            yield pair, add_item(pair, _packed(split.carried))
        yield from without_return_type(entry)
        variables["sampling_targets"] += ", _"
        self._carry(split.carried, variables, "logits, _, {}")
        taken = {*local_names(self._critic, *split.critic), *split.carried}
        is_renamed = self._critic and split.read_as("embeddings", self._critic)
        carried = ["embeddings"] if is_renamed else split.carried
        yield from self._critic_edits(split, carried, [], fresh_name("batch", taken), None)

    def _split(
        self, entry: ast.FunctionDef, inputs: dict[ast.AST, str | None], taken: set[str]
    ) -> Split | None:
        critic = self._critic
        if critic is None or self._model.has_loss or len(positional_parameters(critic)) != 1:
            return None
        if self._model.has_memory:  # Its values for the advantages need whole passes.
            return None
        if "embeddings" in local_names(critic):
            return None
        return Untangler(self._family, entry, critic, inputs, taken).split()

    def _carry(self, carried: list[str], variables: dict[str, Any], targets: str) -> None:
        taken = ("logits", "batch", "steps", "inputs", "kwargs", "state")
        name = carried[0] if len(carried) == 1 and carried[0] not in taken else "embeddings"
        variables.update(carried=name, training_targets=targets.format(name))

    def _critic_edits(
        self, split: Split, carried: list[str], opening: list[str], batch: str, call: str | None
    ) -> Iterator[Placed]:
        critic, recurrent = self._critic, self._model.is_recurrent
        assert critic is not None
        self.rewritten.add(critic)
        variables = {"batch": batch, "call": call, "carried": ", ".join(carried)}
        inlined = _only_returned(critic, split)
        moved = split.critic[:-1] if inlined else split.critic
        statements = [*opening, *(line for statement in moved for line in split.lines(statement))]
        yield from reheaded(
            critic,
            render(self._model, "compute_values", critic, statements=statements, **variables),
        )
        values: list[Any] = [statement.value for statement in returns(critic)]
        replaced = {module_of(critic).span(value) for value in values if inlined}
        for change in split.changes:
            if not isinstance(change, Edit) or (change.start, change.end) not in replaced:
                yield critic, change
        for value in filter(None, values):
            result = inlined or value
            if recurrent:
                steps = f"{block('sequences', 'Sequences')}({batch})"
                yield value, replace(value, f"{steps}.values({code(result)})")
            elif not is_flat(self._model.project, value):
                yield value, replace(value, f"{operand(result)}.reshape(-1)")
            elif inlined:
                yield value, replace(value, code(result))


def _after_hooks(cls: ast.ClassDef, names: list[str], text: str) -> Edit:
    hooks = [node for node in cls.body if isinstance(node, ast.FunctionDef) and node.name in names]
    return insert_after((hooks or cls.body)[-1], text) if text else Edit(0, 0, "")


def _only_returned(critic: ast.FunctionDef, split: Split) -> ast.expr | None:
    """`x`, where the moved `self.value = x` would be followed by a bare `return self.value`."""
    gone = {change.node for change in split.changes if isinstance(change, Removal)}
    body = [s for s in critic.body if s not in gone and not is_docstring(s)]
    match split.critic[-1:], body:
        case [ast.Assign(targets=[target]) as last], [ast.Return(value=ast.Attribute() as read)]:
            is_same = ast.unparse(target) == ast.unparse(read)
            if is_same and last.lineno == last.end_lineno and split.lines(last) == [code(last)]:
                return last.value
    return None


def _packed(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"({', '.join(names)})"


def _delegates(node: ast.AST | None) -> bool:
    """Whether it calls a helper or an inner model, which gives the output and the state."""
    if not isinstance(node, ast.Call):
        return False
    owner = getattr(node.func, "value", None)
    return owner is None or is_name(owner, "self") or last_name(node) == "forward"


def _is_stateless_pair(node: ast.AST | None) -> bool:
    if (
        not isinstance(node, ast.Tuple)
        or len(node.elts) != 2
        or isinstance(node.elts[0], ast.Starred)
    ):
        return False
    return isinstance(node.elts[1], ast.Name) or is_empty_list(node.elts[1])
