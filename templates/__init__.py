"""Jinja templates for generated code, and their loader."""

from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import jinja2

BUILT_IN = Path(__file__).parent


class TemplateError(Exception):
    """A template is missing or does not render."""


def _environment(*folders: Path) -> "jinja2.Environment":
    import jinja2  # Only runs that render pay for the import.

    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders, encoding="utf-8-sig"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )


@cache
def _built_in() -> "jinja2.Environment":
    """Shared by a process's projects, so that each template is compiled once."""
    return _environment(BUILT_IN)


class Templates:
    """The built-in templates, behind those of an optional folder of overrides."""

    def __init__(self, overrides: Path | None = None) -> None:
        self._overrides = overrides

    @cached_property
    def _environment(self) -> "jinja2.Environment":
        return _environment(self._overrides, BUILT_IN) if self._overrides else _built_in()

    def render(self, template: str, /, **variables: Any) -> str:
        """Renders `<template>.py.jinja`."""
        file = f"{template}.py.jinja"
        try:
            return self._environment.get_template(file).render(**variables)
        except Exception as error:  # A user's template can raise anything.
            raise TemplateError(f"template {file}: {error}") from error
