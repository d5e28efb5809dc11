"""The three methods of a policy with a centralised critic, each checked step by step."""

import ast

from ...index.project import Project
from ...index.syntax import all_nodes, argument, is_name, parent
from ..keys import key_of
from .gathering import COLUMNS, Gathering
from .live_code import DoesMore, LiveCode

CRITIC = "central_value_function"
PPO_POLICY = "ray.rllib.*.PPOTorchPolicy"
_CONVERSIONS = ("ray.rllib.*.convert_to_torch_tensor", "ray.rllib.*.convert_to_numpy")


def critic_aliases(project: Project, constructor: ast.FunctionDef, depth: int = 0) -> set[str]:
    """The attributes under which a constructor keeps the critic, which is all that it may add."""
    live = LiveCode.of_method(project, constructor, "policy", "spaces", "actions", "config")
    found: set[str] = set()
    for statement in live.steps:
        match statement:
            case ast.Assign([ast.Attribute(owner, name)], value) if _is_critic(live, value, set()):
                if live.role(owner) == "policy":
                    found.add(name)
                    continue
            case ast.Expr(ast.Call(ast.Attribute(owner, "__init__"), given, [])):
                roles = [live.role(node) for node in given if live.role(node) != "policy"]
                if _is_stock(live, owner) and roles == ["spaces", "actions", "config"]:
                    continue
                match project.names.resolve(owner):
                    case [ast.ClassDef() as mixin] if not roles and not depth:
                        if own := project.classes.method(mixin, "__init__"):
                            found |= critic_aliases(project, own, 1)
                            continue
        raise DoesMore("its constructor does more than name the critic")
    return found


def _is_stock(live: LiveCode, owner: ast.expr) -> bool:
    return live.role(owner) == "base" or live.project.names.matches(owner, PPO_POLICY)


def _is_critic(live: LiveCode, node: ast.expr, aliases: set[str]) -> bool:
    if not isinstance(node, ast.Attribute):
        return False
    role = live.role(node.value)
    return (role, node.attr) == ("model", CRITIC) or (role == "policy" and node.attr in aliases)


def _column(live: LiveCode, node: ast.AST | None) -> str | None:
    if isinstance(node, ast.Subscript) and live.role(node.value) == "batch":
        return key_of(live.project, node.slice)
    return None


def _unconverted(live: LiveCode, node: ast.expr) -> ast.expr:
    """Without the steps between arrays and tensors."""
    match live.chosen(node):
        case ast.Call(ast.Attribute(inner, "cpu" | "detach" | "numpy"), [], []):
            return _unconverted(live, inner)
        case ast.Call(func, [inner, *_]) if live.project.names.matches(func, *_CONVERSIONS):
            return _unconverted(live, inner)
        case other:
            return other


def _critic_arguments(live: LiveCode, node: ast.expr, aliases: set[str]) -> list[ast.expr]:
    match _unconverted(live, node):
        case ast.Call(func, given, []) if _is_critic(live, func, aliases):
            columns = [_unconverted(live, part) for part in given]
            if columns and all(_column(live, column) for column in columns):
                return columns
    raise DoesMore("its values are not the critic's answer to columns of the batch")


def loss_columns(project: Project, method: ast.FunctionDef, aliases: set[str]) -> list[str | None]:
    """What the critic is given, in a loss that is PPO's own but for that."""
    live = LiveCode.of_method(project, method, "policy", "model", "distribution", "batch")
    given: list[ast.expr] = []
    used: list[ast.expr] = []
    names: dict[str, ast.expr] = {}

    def is_value_function(node: ast.AST) -> bool:
        owner = live.role(getattr(node, "value", None))
        return getattr(node, "attr", "") == "value_function" and owner == "model"

    def is_stock_loss(node: ast.expr | None) -> bool:
        if not isinstance(node, ast.Call) or node.keywords:
            return False
        func = names.get(getattr(node.func, "id", ""), node.func)
        roles = [live.role(part) for part in node.args if live.role(part) != "policy"]
        is_loss = (
            isinstance(func, ast.Attribute) and func.attr == "loss" and _is_stock(live, func.value)
        )
        return is_loss and roles == ["model", "distribution", "batch"]

    result = None
    for statement in live.steps:
        match statement:
            case ast.Assign([target], ast.Lambda(body=body)) if is_value_function(target):
                given = _critic_arguments(live, body, aliases)
            case ast.Assign([target], ast.Name(id=saved)) if is_value_function(target):
                if not is_value_function(names.get(saved, statement)):
                    break
                given = []
            case ast.Assign([ast.Name(id=name)], value) if is_stock_loss(value):
                result, used = name, given
            case ast.Assign([ast.Name(id=name)], value) if name != result:
                if not isinstance(live.chosen(value), ast.Attribute):
                    break
                names[name] = live.chosen(value)
            case ast.Assign([ast.Attribute(owner)], ast.Call(func)) if is_value_function(func):
                if live.role(owner) != "policy":  # There it is kept for statistics.
                    break
            case ast.Expr(ast.Call(ast.Attribute(ast.Name() as mixin, "__init__"), [policy])):
                bases = project.classes.own_mro(parent(method))
                if live.role(policy) != "policy" or project.classes.base(mixin) not in bases[1:]:
                    break
            case ast.Return(value) if is_stock_loss(value) or is_name(value, result):
                return [_column(live, part) for part in (given if is_stock_loss(value) else used)]
            case _:
                break
    raise DoesMore("its loss does more than swap the critic")


class Postprocessing:
    """It gathers inputs, asks the critic, and runs GAE from the last value."""

    def __init__(self, project: Project, method: ast.FunctionDef, aliases: set[str]) -> None:
        roles = "policy", "batch", "others", "episode"
        plain = LiveCode.of_method(project, method, *roles)
        if plain.function is method or not {"batch", "others"} <= {*plain.roles.values()}:
            raise DoesMore("its postprocessing is not a function of its own")
        self.live = live = plain.once_policy_has(aliases)
        statements = live.statements
        at = next((i for i, s in enumerate(statements) if self._value_stores(s)), None)
        if at is None:
            raise DoesMore("its postprocessing does not set the values")
        asked = [_critic_arguments(live, v, aliases) for v in self._value_stores(statements[at])]
        if len({tuple(_column(live, part) for part in given) for given in asked}) != 1:
            raise DoesMore("it asks the critic in several ways")
        self.arguments = asked[0]
        self.columns = [_column(live, part) for part in self.arguments]
        self._rest = statements[at + 1 :]
        self._check_advantages()
        steps = [statement for statement in statements[:at] if statement not in live.constants]
        self.gathering = Gathering(live, steps)
        if not set(self.columns) <= self.gathering.stored | COLUMNS:
            raise DoesMore("the critic reads a column that is neither observed nor gathered")
        self.kept = self._without_idle_constants(statements[:at])

    def _value_stores(self, statement: ast.stmt) -> list[ast.expr]:
        """What it stores as the values, if that is all that each of its branches does."""
        match statement:
            case ast.Assign([target], value) if _column(self.live, target) == "vf_preds":
                return [value]
            case ast.If(body=[first], orelse=[second]):
                branches = self._value_stores(first), self._value_stores(second)
                return [*branches[0], *branches[1]] if all(branches) else []
        return []

    def _check_advantages(self) -> None:
        live, names = self.live, dict[str, ast.expr]()

        def named(node: ast.expr | None) -> ast.expr | None:
            return names.get(node.id, node) if isinstance(node, ast.Name) else node

        def last_of(node: ast.expr | None) -> str | None:
            match named(node):
                case ast.Subscript(column, index) if live.value(index) == -1:
                    return _column(live, column)
            return None

        for statement in self._rest[:-1]:
            match statement:
                case ast.Assign([ast.Name(id=name)], value) if name not in names:
                    names[name] = value
                case ast.If(test, [ast.Assign([one], zero)], [ast.Assign([other], last)]) if (
                    isinstance(one, ast.Name) and is_name(other, one.id) and one.id not in names
                ):
                    names[one.id] = ast.IfExp(test, zero, last)
                case _:
                    raise DoesMore("its postprocessing does more than compute advantages")
        match self._rest[-1:] and named(getattr(self._rest[-1], "value", None)):
            case ast.Call(func) as call if live.project.names.matches(
                func, "ray.*.compute_advantages"
            ):
                keys = "rollout", "last_r", "gamma", "lambda_", "use_gae"
                batch, last, *options = (argument(call, i, key) for i, key in enumerate(keys))
                settings = [(live.setting(option) or "").rstrip("_") for option in options]
                match named(last):
                    case ast.IfExp(done, ast.Constant(0), value) if (
                        isinstance(self._rest[-1], ast.Return)
                        and live.role(batch) == "batch"
                        and last_of(done) in ("terminateds", "dones")
                        and last_of(value) == "vf_preds"
                        and settings in (["gamma", "lambda", "use_gae"], ["gamma", "lambda", ""])
                        and len([*call.args, *call.keywords]) == 2 + sum(map(bool, settings))
                        and {*names.values()} <= {call, named(last), named(done), named(value)}
                    ):
                        return
        raise DoesMore("its advantages are not the config's GAE from the last value")

    def _without_idle_constants(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        """Most only picked a branch. What stays must not need a parameter that goes."""
        live = self.live
        needed = self.gathering.names.union(*map(_names, self.arguments))
        idle = [s for s in live.constants if needed.isdisjoint(_names(s.targets[0]))]
        kept = [statement for statement in statements if statement not in idle]
        gone = {node.arg for node in all_nodes(live.function.args) if isinstance(node, ast.arg)}
        gone -= {name for name, role in live.roles.items() if role in ("batch", "others")}
        if gone & needed or any(_names(s.value) for s in live.constants if s in kept):
            raise DoesMore("it gathers the critic's inputs by the config")
        return kept


def _names(root: ast.AST) -> set[str]:
    return {node.id for node in all_nodes(root) if isinstance(node, ast.Name)}
