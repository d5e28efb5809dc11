import ast
from collections.abc import Iterator

from ...configs.links import is_linked
from ...configs.model_plan import Mode, model_plans
from ...configs.policies_text import is_reference
from ...configs.registry import Registration, is_tensorflow, registrations
from ...configs.runs import Run, runs
from ...engine.edits import Change, block, code, drop_import, insert_after, remove, replace
from ...engine.findings import Finding, Link, Stage, automatic, link, rule
from ...index.module import Module
from ...index.project import Project
from ...index.syntax import block_of, module_of, parent, statement_of
from ..results.owners import is_block


@rule(
    "RM331",
    Stage.TWO,
    before="for name, cls in NETS.items():\n    ModelCatalog.register_custom_model(name, cls)",
    after="for name, cls in NETS.items():\n    register_model(name, cls)",
)
def model_registration(project: Project) -> Iterator[Finding | Link]:
    """A registration goes, or becomes `register_model` if a name is picked at run time.

    The new stack does not look into the catalog. A call that registers several models does not tie
    them together: while only some have moved, `register_model` stands beside it.
    """
    modes: dict[Registration, set[Mode]] = {}
    for plan in model_plans(project):
        for choice in (c for v in (*plan.variants, *plan.sub_models) for c in v.choices):
            for registration in choice.registrations:
                modes.setdefault(registration, set()).add(plan.mode)
    in_use = {cls for plan in model_plans(project) for cls in plan.classes}
    unseen = [run for run in runs(project) if run.settings.opaque and not run.model.nodes]
    left_behind = {cls for plan in model_plans(project) for cls in plan.left_behind}
    for registration in registrations(project):
        call = registration.call
        classes = [cls for cls in registration.classes.own if cls not in left_behind]
        if not classes or all(is_tensorflow(project, cls) for cls in classes):
            continue
        # A config that cannot be traced may name what is registered where it runs.
        naming = [run for run in unseen if _can_see(run, module_of(call))]
        naming = [] if registration in modes else naming
        kept = bool(naming) or Mode.CHOSEN in modes.get(registration, ())
        is_statement = isinstance(parent(call), ast.Expr)
        succeeded = _has_successor(project, call)
        if not succeeded and (kept or not is_statement or _is_in_loop(call)):
            message = "`register_custom_model` is now `register_model`."
            finding = automatic(call, message, _replaced(call), classes)
        else:
            changes = [remove(parent(call)), *_unused_imports(project, registration)]
            message = "Specs name the class, so it is not registered."
            finding = automatic(call, message, changes, classes)
        apart = is_statement and _serves_several_names(registration)
        for group in [[cls] for cls in classes] if apart else [classes]:
            # One that cannot be pinned fails either way, and holds back no model that others use.
            spare = in_use.isdisjoint(group)
            yield link(*group, *(run.anchor for run in naming if spare or run.settings.bases))
        if apart:
            finding.unit, finding.follows = (), tuple(classes)
            finding.if_mixed = [_added_beside(registration)] if kept and not succeeded else []
        yield finding


def _serves_several_names(registration: Registration) -> bool:
    """Whether each class has a name of its own, and the arguments can be evaluated twice."""
    call, names = registration.call, registration.names
    several = len(registration.classes.own) > 1 and (names is None or len(names) > 1)
    return several and len(call.args) == 2 and all(map(is_reference, call.args))


def _has_successor(project: Project, call: ast.Call) -> bool:
    """Whether `register_model` stands next to it, since some of its classes moved earlier."""
    statement = statement_of(call)
    following = block_of(statement)[block_of(statement).index(statement) + 1 :][:1]
    callees = (getattr(getattr(other, "value", None), "func", other) for other in following)
    return any(is_block(project, callee, "register_model") for callee in callees)


def _added_beside(registration: Registration) -> Change:
    call = registration.call
    text = f"{block('chosen_model', 'register_model')}({', '.join(map(code, call.args))})"
    return insert_after(statement_of(call), text)


def _can_see(run: Run, module: Module) -> bool:
    """Whether one script can hold both."""
    project = run.project
    return any(
        own is module or is_linked(project, own, module) or is_linked(project, module, own)
        for own in run.modules
    )


def _is_in_loop(call: ast.Call) -> bool:
    return isinstance(parent(parent(call)), ast.For)


def _replaced(call: ast.Call) -> list[Change]:
    changes: list[Change] = [replace(call.func, block("chosen_model", "register_model"))]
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
