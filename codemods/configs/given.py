"""Finds a model option by its name alone, whether or not it is part of a known config."""

import ast
from collections.abc import Iterator

from ..index.project import Project
from ..index.syntax import parent, statement_of


def values_given(project: Project, option: str) -> Iterator[ast.expr]:
    """For a keyword, in a dict, or in an item assignment."""
    yield from (keyword.value for keyword in project.keywords(option))
    for key in project.strings(option):
        outer, statement = parent(key), statement_of(key)
        if isinstance(outer, ast.Dict) and key in outer.keys:
            yield outer.values[outer.keys.index(key)]
        elif isinstance(statement, ast.Assign) and outer in statement.targets:
            yield statement.value
