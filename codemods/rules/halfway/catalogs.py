import ast
from collections.abc import Iterator

from ...engine.edits import remove
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.scopes import reads
from ...index.syntax import argument, call_of

# Method -> the position at which it took `view_requirements`.
TOOK_VIEWS = {"__init__": 3, "get_tokenizer_config": 2, "_get_encoder_config": 3}
_NAME = "view_requirements"


@rule(
    "RM175",
    Stage.ONE,
    before="super().get_tokenizer_config(space, settings, view_requirements)",
    after="super().get_tokenizer_config(space, settings)",
)
def catalog_views(project: Project) -> Iterator[Finding]:
    """A custom catalog no longer takes or passes on `view_requirements`.

    Ray's catalogs never used them, and now raise an error even for None.
    """
    for cls in project.subclasses_of("ray.rllib.*Catalog"):
        if project.classes.inherits(cls, "ray.rllib.*ModelCatalog"):
            continue
        passed = list(_passed_on(cls))
        for node in passed:
            yield automatic(node, f"Removed `{_NAME}`.", [remove(node)])
        for method in cls.body:
            if isinstance(method, ast.FunctionDef) and method.name in TOOK_VIEWS:
                for parameter in (*method.args.args, *method.args.kwonlyargs):
                    if parameter.arg != _NAME:
                        continue
                    if set(reads(parameter)) <= set(passed):
                        yield automatic(parameter, f"Removed `{_NAME}`.", [remove(parameter)])
                    else:
                        yield manual(parameter, f"Ray no longer passes `{_NAME}`. Do without it.")


def _passed_on(cls: ast.ClassDef) -> Iterator[ast.expr]:
    for node in ast.walk(cls):
        if isinstance(node, ast.Attribute) and node.attr in TOOK_VIEWS and (call := call_of(node)):
            named_base = node.attr == "__init__" and not isinstance(node.value, ast.Call)
            if given := argument(call, TOOK_VIEWS[node.attr] + named_base, _NAME):
                yield given
