import ast
from collections.abc import Iterator

from ...configs.model_plan import Mode, model_plans
from ...configs.registry import DISTRIBUTION, MODEL, Registration, is_tensorflow, registrations
from ...configs.runs import runs
from ...engine.edits import Change, block, code, drop_import, remove, replace
from ...engine.findings import Finding, Link, Stage, automatic, link, rule
from ...index.project import Project
from ...index.syntax import module_of, parent

_REPLACEMENT = {MODEL: "register_model", DISTRIBUTION: "register_distribution"}


@rule(
    "RM331",
    Stage.TWO,
    before="for name, cls in NETS.items():\n    ModelCatalog.register_custom_model(name, cls)",
    after="for name, cls in NETS.items():\n    register_model(name, cls)",
)
def model_registration(project: Project) -> Iterator[Finding | Link]:
    """`ModelCatalog`'s registrations go, or become `register_model` if a name is picked at run time.

    The new stack does not look into the catalog.
    """
    modes: dict[Registration, set[Mode]] = {}
    for plan in model_plans(project):
        for variant in (*plan.variants, *plan.sub_models):
            for choice in (*variant.choices, *(choice for _, choice in variant.distributions)):
                for registration in choice.registrations:
                    modes.setdefault(registration, set()).add(plan.mode)
    unseen = [
        run.anchor for run in runs(project) if not run.settings.complete and not run.model.nodes
    ]
    for kind, name in _REPLACEMENT.items():
        for registration in registrations(project, kind):
            call, classes = registration.call, registration.classes.own
            if not classes or all(is_tensorflow(project, cls) for cls in classes):
                continue
            if registration not in modes:  # A config that cannot be traced may name it.
                yield link(*classes, *unseen)
            wanted = Mode.CHOSEN in modes.get(registration, ()) or (
                unseen and registration not in modes
            )
            if wanted or not isinstance(parent(call), ast.Expr) or _is_in_loop(call):
                changes = _replaced(registration, name)
                yield automatic(call, f"`{kind}` is now `{name}`.", changes, classes)
            else:
                changes = [remove(parent(call)), *_unused_imports(project, registration)]
                yield automatic(
                    call, "Specs name the class, so it is not registered.", changes, classes
                )


def _is_in_loop(call: ast.Call) -> bool:
    return isinstance(parent(parent(call)), ast.For)


def _replaced(registration: Registration, name: str) -> list[Change]:
    call = registration.call
    changes: list[Change] = [replace(call.func, block("chosen_model", name))]
    by_name = sorted(call.keywords, key=lambda keyword: not (keyword.arg or "").endswith("name"))
    for keyword, wanted in zip(call.keywords, by_name, strict=True):
        changes += [replace(keyword, code(wanted.value))] if keyword.arg else []
    return changes


def _unused_imports(project: Project, registration: Registration) -> Iterator[Change]:
    """The import of the class can go if nothing imports it from here, or needs its side effects."""
    given = registration.given
    if not isinstance(given, ast.Name) or module_of(given).path.endswith("__init__.py"):
        return
    for alias in project.names.targets(given):
        source = project.imports.source_of(alias) if isinstance(alias, ast.alias) else None
        if source is None or not isinstance(alias, ast.alias):
            continue
        local = all(module_of(use) is module_of(given) for use in project.names.references(alias))
        statements = source.module.tree.body
        if local and not any(isinstance(getattr(s, "value", None), ast.Call) for s in statements):
            yield drop_import(alias)
