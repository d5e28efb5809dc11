"""The statements of a policy's function that run under torch, once the policy is built."""

import ast
from typing import Any

from ...index.flow import UNKNOWN
from ...index.project import Project
from ...index.syntax import (
    all_nodes,
    default_of,
    is_docstring,
    is_read,
    positional_parameters,
    text_of,
)

_SETTINGS = {"framework": "torch", "framework_str": "torch", "enable_connectors": True}


class DoesMore(Exception):
    """Says how the code departs from the pattern."""


class LiveCode:
    """`roles` says what the parameters hold, and `values` has those that are constants."""

    def __init__(
        self,
        project: Project,
        function: ast.FunctionDef,
        roles: dict[str, str],
        values: dict[str, Any] | None = None,
    ) -> None:
        self.project, self.function, self.roles = project, function, roles
        self._given = values or {}
        self.values = dict(self._given)
        self.statements: list[ast.stmt] = []
        self.constants: list[ast.Assign] = []
        self._bound = set(self.values)
        self._walk(function.body)

    @classmethod
    def of_method(cls, project: Project, method: ast.FunctionDef, *roles: str) -> "LiveCode":
        """The method, or the project's function that it only hands its arguments to."""
        names = (parameter.arg for parameter in positional_parameters(method))
        own = cls(project, method, dict(zip(names, roles, strict=False)))
        match own.statements:
            case [ast.Return(value=ast.Call(func=ast.Name() as callee) as call)]:
                match project.names.resolve(callee):
                    case [ast.FunctionDef(decorator_list=[]) as function]:
                        return own._entered(call, function)
        return own

    def _entered(self, call: ast.Call, function: ast.FunctionDef) -> "LiveCode":
        roles, values = {}, {}
        for parameter in (*positional_parameters(function), *function.args.kwonlyargs):
            given = self.project.flow.argument_for(call, parameter) or default_of(parameter)
            if role := self.role(given):
                roles[parameter.arg] = role
            elif isinstance(given, ast.Constant):
                values[parameter.arg] = given.value
            else:
                raise DoesMore(f"`{function.name}` takes further arguments")
        return LiveCode(self.project, function, roles, values)

    def once_policy_has(self, attributes: set[str]) -> "LiveCode":
        known = {f".{name}": True for name in attributes}
        return LiveCode(self.project, self.function, self.roles, self._given | known)

    def _walk(self, body: list[ast.stmt]) -> None:
        for statement in body:
            if self.statements and isinstance(self.statements[-1], ast.Return):
                return
            if isinstance(statement, ast.If) and self.value(statement.test) is not UNKNOWN:
                self._walk(statement.body if self.value(statement.test) else statement.orelse)
            elif not is_docstring(statement) and not isinstance(statement, ast.Pass):
                self._add(statement)

    def _add(self, statement: ast.stmt) -> None:
        stored = {n.id for n in all_nodes(statement) if isinstance(n, ast.Name) and not is_read(n)}
        if stored & self.roles.keys():
            raise DoesMore(f"`{self.function.name}` rebinds its arguments")
        for name in stored:
            self.values.pop(name, None)
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)]) if name not in self._bound:
                if (value := self.value(statement.value)) is not UNKNOWN:
                    self.values[name] = value
                    self.constants.append(statement)
        self._bound |= stored
        self.statements.append(statement)

    @property
    def steps(self) -> list[ast.stmt]:
        """The statements that do more than name a constant."""
        return [statement for statement in self.statements if statement not in self.constants]

    def role(self, node: ast.AST | None) -> str | None:
        match node:
            case ast.Name(id=name):
                return self.roles.get(name)
            case ast.Attribute(value=owner, attr="model" | "config"):
                return node.attr if self.role(owner) == "policy" else None
            case ast.Call(func=ast.Name(id="super")):
                return "base"
        return None

    def setting(self, node: ast.AST | None) -> str | None:
        """The key of `policy.config[KEY]`, in any of its spellings."""
        match node:
            case ast.Subscript(owner, key) | ast.Call(ast.Attribute(owner, "get"), [key, *_]):
                return text_of(key) if self.role(owner) == "config" else None
            case ast.Attribute(owner, name) if self.role(owner) in ("config", "policy"):
                return name
        return None

    def chosen(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.IfExp) and (test := self.value(node.test)) is not UNKNOWN:
            return self.chosen(node.body if test else node.orelse)
        return node

    def value(self, node: ast.expr) -> Any:
        match self.chosen(node):
            case ast.Constant(value=value):
                return value
            case ast.Name(id=name):
                return self.values.get(name, UNKNOWN)
            case ast.UnaryOp(ast.Not() | ast.USub() as op, operand):
                if (value := self.value(operand)) is UNKNOWN or isinstance(op, ast.Not):
                    return value if value is UNKNOWN else not value
                return -value if isinstance(value, int) else UNKNOWN
            case ast.BoolOp(op, parts):
                values = list(map(self.value, parts))
                ends = (v for v in values if v is UNKNOWN or bool(v) is isinstance(op, ast.Or))
                return next(ends, values[-1])
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as op], [right]):
                first, second = self.value(left), self.value(right)
                if first is not UNKNOWN and second is not UNKNOWN:
                    return (first == second) is isinstance(op, ast.Eq)
            case ast.Call(ast.Name(id="hasattr"), [owner, name]) if self.role(owner) == "policy":
                return self.values.get(f".{text_of(name)}", UNKNOWN)
            case ast.Call(ast.Attribute(owner, "loss_initialized")) if self.role(owner) == "policy":
                return True
            case other:
                return _SETTINGS.get(self.setting(other) or "", UNKNOWN)
        return UNKNOWN
