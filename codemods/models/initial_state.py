"""`get_initial_state`, where it can return RLlib's dict itself rather than a list to convert."""

import ast
from collections.abc import Iterator

from ..engine.edits import Edit, block, code, quoted, replace
from ..index.syntax import module_of, parent, returns
from .model import Model
from .writer import Placed, without_return_type


def listed_state(model: Model) -> ast.FunctionDef | None:
    """The only definition, if it is the root's and none of the project's code needs its list."""
    family = model.family
    methods = family.methods("get_initial_state")
    if len(methods) != 1 or [parent(methods[0])] != family.roots or not model.is_recurrent:
        return None
    if model.has_memory:
        return None
    is_called = family.constructions or family.accesses.get("get_initial_state")
    is_plain = all(map(model.is_override, methods[0].decorator_list))
    return methods[0] if is_plain and not is_called else None


def state_edits(method: ast.FunctionDef) -> Iterator[Placed]:
    module = module_of(method)
    yield from without_return_type(method)
    for value in filter(None, (statement.value for statement in returns(method))):
        if isinstance(value, ast.List) and all(_is_bare(part) for part in value.elts):
            start, end = module.span(value)
            yield value, Edit(start, start + 1, "{")
            yield value, Edit(end - 1, end, "}")
            for index, part in enumerate(value.elts):
                yield part, replace(part, f"{quoted(str(index), part)}: {code(part)}")
        else:
            yield value, replace(value, f"{block('sequences', 'state_by_position')}({_one(value)})")


def _is_bare(part: ast.expr) -> bool:
    module = module_of(part)
    is_bracketed = module.text[: module.start(part)].rstrip().endswith("(")
    return not is_bracketed and not isinstance(part, ast.Starred)


def _one(value: ast.expr) -> str:
    """As a single argument."""
    return f"({code(value)})" if isinstance(value, ast.Tuple) else code(value)
