"""Jinja templates for generated code, and their loader."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import jinja2

BUILT_IN = Path(__file__).parent


class TemplateError(Exception):
    """A template is missing or does not render."""


class Templates:
    """The built-in templates, behind those of an optional folder of overrides."""

    def __init__(self, overrides: Path | None = None) -> None:
        self.folders = [overrides, BUILT_IN] if overrides else [BUILT_IN]

    @cached_property
    def _environment(self) -> "jinja2.Environment":
        import jinja2  # Only runs that render pay for the import.

        return jinja2.Environment(
            loader=jinja2.FileSystemLoader(self.folders, encoding="utf-8-sig"),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
        )

    def render(self, template: str, /, **variables: Any) -> str:
        """Renders `<template>.py.jinja`."""
        file = f"{template}.py.jinja"
        try:
            return self._environment.get_template(file).render(**variables)
        except Exception as error:  # A user's template can raise anything.
            raise TemplateError(f"template {file}: {error}") from error
