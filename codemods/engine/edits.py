"""The changes that a rule can ask for.

New text is written with `\\n` and four-space steps, relative to the line on which it starts; it is
given the file's own line ends and indentation. It may hold the placeholders made by `code`, `ref`,
`ref_to` and `block`, which are filled in, and their imports added, when the file is rendered.
"""

import ast
import re
from typing import NamedTuple

from ..index.lexical import blanked
from ..index.syntax import ancestors, module_of, parent
from ..index.walk import bound_name

# Python source cannot hold NUL, so the user's text can never pass for a placeholder.
PLACEHOLDER = re.compile("\0(.)([^\0]*)\0")


class Edit(NamedTuple):
    """Replaces a range. Edits inside it apply where `code` copies their text, or else lapse."""

    start: int
    end: int
    text: str
    verbatim: bool = False
    """The text already has the file's layout."""
    statements: str | None = None
    """For an insertion of whole lines: their text, for when its neighbour is removed."""


class Removal(NamedTuple):
    node: ast.AST


class Addition(NamedTuple):
    container: ast.AST
    text: str


class ImportMove(NamedTuple):
    alias: ast.alias
    target: str | None
    local: str | None


Change = Edit | Removal | Addition | ImportMove


def code(node: ast.AST) -> str:
    """Stands for the text of a node in the same file, with all other edits to it applied."""
    return code_between(*module_of(node).span(node))


def code_between(start: int, end: int) -> str:
    return f"\0={start}:{end}\0"


def operand(node: ast.expr) -> str:
    """`code`, in brackets unless it can be followed by `.name` or an operator as it is."""
    tight = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.Dict, ast.List, ast.Constant)
    bare = node.func if isinstance(node, ast.Call) else node  # Arguments have brackets already.
    broken = bare.lineno != bare.end_lineno and not isinstance(bare, ast.Dict | ast.List)
    return code(node) if isinstance(node, tight) and not broken else f"({code(node)})"


def ref(qualified: str) -> str:
    """Stands for a library's module or name, such as `ray.rllib.core.Columns`."""
    return f"\0.{qualified}\0"


def ref_to(binder: ast.AST) -> str:
    """Stands for a top-level class, function or variable of the project, from any file."""
    return f"\0>{module_of(binder).path}:{bound_name(binder)}\0"


def block(name: str, symbol: str) -> str:
    """Stands for a name that the building block `templates/blocks/<name>.py.jinja` defines."""
    return f"\0@{name}:{symbol}\0"


def quoted(text: str, near: ast.AST) -> str:
    """A string literal in the file's style, which is also valid inside an f-string there."""
    module = module_of(near)
    mark = module.quote
    for outer in ancestors(near):
        if isinstance(outer, ast.JoinedStr):
            mark = "'" if module.source(outer).lstrip("fFrR")[:1] == '"' else '"'
    body = ascii(text + "'\"")[1:-4].replace("\\'", "'").replace(mark, "\\" + mark)
    return mark + body + mark


def replace(node: ast.AST, text: str) -> Edit:
    return Edit(*module_of(node).span(node), text)


def rename(node: ast.AST, name: str) -> Edit:
    """Changes only the name of an attribute, keyword, parameter, function, class or string key."""
    module = module_of(node)
    start, end = module.start(node), module.end(node)
    if isinstance(node, ast.Attribute):
        return Edit(end - len(node.attr), end, name)
    if isinstance(node, ast.keyword | ast.arg):
        return Edit(start, start + len(node.arg or ""), name)
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        match = re.compile(r"(?:def|class)[\s\\]+(\w+)").search(module.text, start)
        return Edit(*(match.span(1) if match else (start, end)), name)
    if isinstance(node, ast.Constant):
        mark = module.text[end - 1]
        return Edit(start, end, mark + name + mark)
    return Edit(start, end, name)


def remove(node: ast.AST) -> Removal:
    """Removes a statement, decorator, parameter, argument, base, element, or a dict's entry.

    Name a dict's entry, or a keyword argument, by its value. Commas and `pass` are seen to.
    """
    outer = parent(node)
    return Removal(outer if isinstance(outer, ast.keyword) else node)


def add_item(container: ast.AST, text: str) -> Addition:
    """Appends to the arguments of a call, the parameters of a def, a class's bases or a literal."""
    return Addition(container, text)


def decorate(definition: ast.ClassDef, decorator: str) -> Edit:
    """Goes below the decorators that it already has."""
    start = module_of(definition).start(definition)
    return Edit(start, start, f"@{decorator}\n")


def insert_before(statement: ast.stmt, text: str, start: int | None = None) -> Edit:
    """`start` is where the text of an earlier line begins, to go above comments too."""
    module = module_of(statement)
    start = module.span(statement)[0] if start is None else start
    if not module.starts_line(start):
        return Edit(start, start, text + "; ")
    return Edit(start, start, text + "\n", statements=indented_as(start) + "\n" + text)


def insert_after(statement: ast.stmt, text: str) -> Edit:
    module = module_of(statement)
    start, end = module.span(statement)
    if not (module.starts_line(start) and module.ends_line(end)):
        return Edit(end, end, "; " + text)
    text = indented_as(start) + "\n" + text
    return Edit(module.line_end(end), module.line_end(end), text, statements=text)


def indented_as(offset: int) -> str:
    """Opens a text whose lines are indented relative to the line at `offset`."""
    return f"\0|{offset}\0"


def _dot(call: ast.Call) -> tuple[int, int]:
    """Where the receiver of a method call ends, with its brackets, and where the dot stands."""
    module, method = module_of(call), call.func
    assert isinstance(method, ast.Attribute)
    start = module.end(method.value)
    gap = blanked(module.text[start : module.end(method)])
    return start + gap.rfind(")") + 1, start + gap.index(".")


def remove_call(call: ast.Call) -> Change:
    """Takes one `.method(...)` out of a chain; a statement that does nothing else goes whole."""
    module, method = module_of(call), call.func
    assert isinstance(method, ast.Attribute)
    if isinstance(parent(call), ast.Expr) and not isinstance(method.value, ast.Call):
        return Removal(parent(call))
    start, end = _dot(call)[0], module.end(call)
    if module.starts_line(_dot(call)[1]) and module.ends_line(end) and module.ends_line(start):
        start, end = module.line_end(start), module.line_end(end)
    return Edit(start, end, "")


def add_call(call: ast.Call, text: str) -> Edit:
    """Adds `.method(...)` after a call, on its own line if the chain is written that way."""
    module = module_of(call)
    end = module.end(call)
    dot = _dot(call)[1] if isinstance(call.func, ast.Attribute) else module.start(call)
    if module.text[dot] != "." or not module.starts_line(dot):
        return Edit(end, end, text)
    continued = module.text[: module.line_start(dot)].rstrip("\r\n").endswith("\\")
    if module.ends_line(end) and not continued:
        end = module.line_end(end)
    return Edit(end, end, indented_as(dot) + (" \\\n" if continued else "\n") + text)


def move_import(alias: ast.alias, target: str, local: str | None = None) -> ImportMove:
    """Points an import at another dotted name; `local` renames what it binds, but not its uses.

    Import statements are changed only through this and `drop_import`.
    """
    return ImportMove(alias, target, local)


def drop_import(alias: ast.alias) -> ImportMove:
    """Removes an import if nothing reads it after the edits.

    A library import whose last use an edit removes goes without being asked.
    """
    return ImportMove(alias, None, None)
