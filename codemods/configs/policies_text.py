"""Lets code beside a config's `policies` refer to them."""

import ast

from ..engine.edits import Change, code, code_between, insert_before, operand, quoted, replace
from ..index.scopes import fresh_name, scope_of
from ..index.syntax import ancestors, module_of, statement_of
from .editor import is_plain
from .runs import Run
from .settings import Form


def is_reference(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute | ast.Subscript):
        return is_reference(node.value)
    return isinstance(node, ast.Name)


def policies_text(run: Run) -> tuple[str, list[Change]] | None:
    """An expression for the finished policies at `policies_site`, and the changes that it needs."""
    site = run.policies_site
    if site is None or not is_plain(site) or site.is_unpacked:
        return None
    given, statement = run.policies.given[0], statement_of(site.holder)
    for entry in run.policies.mapping.entries:
        same_scope = scope_of(entry.holder) is scope_of(statement)
        if same_scope and statement_of(entry.holder).lineno > statement.lineno:
            return None
    here = len(run.policies.given) == 1 and statement_of(given.holder) is statement
    if here and given.form is Form.STORE:
        return code(given.holder), []
    if here:
        return _named(given.value, "policies")
    if site.form is Form.STORE:
        named = code(site.holder), list[Change]()
    elif (named := _named(site.value, "multi_agent")) is None:
        return None
    return f"{named[0]}[{quoted(given.key or '', site.holder)}]", named[1]


def _named(value: ast.expr, wanted: str) -> tuple[str, list[Change]] | None:
    if is_reference(value):
        return code(value), []
    module, statement = module_of(value), statement_of(value)
    inner = (ast.Lambda, ast.comprehension, ast.ListComp, ast.DictComp, ast.IfExp, ast.BoolOp)
    if any(isinstance(outer, inner) for outer in ancestors(value)):
        return None
    name = fresh_name(wanted, {*module.names, *module.declarations})
    start, end = module.span(value)
    simple = isinstance(statement, ast.Assign | ast.AnnAssign | ast.Expr | ast.Return)
    if not simple or module.text[end - 1] not in ")]}":
        return name, [replace(value, f"({name} := {operand(value)})")]
    # All but the last bracket, so that the copy leaves out the replacement of the whole.
    moved = f"{name} = {code_between(start, end - 1)}{module.text[end - 1]}"
    return name, [insert_before(statement, moved), replace(value, name)]
