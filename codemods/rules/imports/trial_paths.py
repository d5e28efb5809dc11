import ast
from collections.abc import Iterator

from ...configs.launches import option_of
from ...engine.edits import Change, Edit, block, code, rename, replace
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.syntax import (
    call_of,
    enclosing,
    is_name,
    is_read,
    last_name,
    module_of,
    parent,
    source_of,
)
from ..inference.saved_path import needs_text
from ..results.owners import is_generated
from .tune_results import is_from_tune

_LISTER = "get_trial_checkpoints_paths"
_OF_ANALYSIS = (_LISTER, "best_logdir", "get_best_logdir")
_CHECKPOINTS = ("get_best_checkpoint", "get_last_checkpoint")
_TRIALS = ("get_best_trial", "best_trial", "trials")
_HOOKS = ("on_", "log_trial_")


@rule(
    "RM135",
    Stage.ONE,
    before="folder, path = analysis.best_logdir, analysis.best_trial.checkpoint.value",
    after="folder, path = analysis.best_trial.path, analysis.best_trial.checkpoint.path",
)
def trial_paths(project: Project) -> Iterator[Finding]:
    """The paths of a finished trial and of its checkpoints are asked for as Tune has them today.

    The old members fail only once the training is over. They are rewritten where the object comes
    from Tune or is annotated as Tune's. Elsewhere they are reported, since another library's object
    may have members of the same name.
    """
    names = (*_OF_ANALYSIS, "logdir", "log_dir", "checkpoint", *_CHECKPOINTS)
    for module in project.ray_modules:
        for node in (node for name in names for node in module.attributes.get(name, ())):
            changes = _changes(project, node) if is_read(node) and not is_generated(node) else []
            if not changes:
                continue
            if is_from_tune(project, node.value) or _is_given_to_hook(project, node.value):
                yield automatic(node, "Tune now gives this path in another way.", changes)
            elif not _may_be_own(project, node):
                message = (
                    f"The code does not show whose `{node.attr}` this is. If it is Tune's, use the "
                    "`path` of the trial or checkpoint."
                )
                yield manual(node, message)


def _may_be_own(project: Project, node: ast.Attribute) -> bool:
    """Whether the member is one that the project itself defines."""
    flow = project.flow
    if node.attr not in _OF_ANALYSIS:
        return False
    classes = map(flow.class_of, flow.origins(node.value))
    if all(cls and not project.classes.inherits(cls, "ray.*") for cls in classes):
        return True
    stores = (other for other in module_of(node).attributes[node.attr] if not is_read(other))
    return bool(flow.sources(node) or option_of(node)) or source_of(node) in map(source_of, stores)


def _changes(project: Project, node: ast.Attribute) -> list[Change]:
    call, outer = call_of(node), parent(node)
    picks = parent(call or node)
    is_key = isinstance(picks, ast.Subscript) and last_name(picks.value) == "trial_dataframes"
    member = "trial_id" if is_key else "path"
    if node.attr == "checkpoint":
        is_path = getattr(outer, "attr", None) in ("value", "dir_or_data")
        is_path = is_path and _comes_from(project, node.value, _TRIALS)
        return [rename(outer, "path")] if is_path else []
    if node.attr == "logdir" and _may_be_running_trial(project, node.value):
        return [rename(node, "local_path")]
    if node.attr in ("logdir", "log_dir"):
        sources = _TRIALS if node.attr == "logdir" else ("get_best_result",)
        return [rename(node, member)] if _comes_from(project, node.value, sources) else []
    if node.attr in _CHECKPOINTS:
        whole = call or node
        uses = map(parent, project.flow.uses(whole))
        is_text = any(needs_text(project, use) for use in uses) and not project.flow.sources(whole)
        return [replace(whole, f"{code(whole)}.path")] if is_text else []
    if node.attr == "best_logdir":
        return [rename(node, f"best_trial.{member}")]
    if call is None:
        return []
    if node.attr == "get_best_logdir":
        end = module_of(call).end(call)
        return [rename(node, "get_best_trial"), Edit(end, end, f".{member}")]
    given = ", ".join(map(code, [node.value, *call.args, *call.keywords]))
    return [replace(call, f"{block('trial_checkpoints', _LISTER)}({given})")]


def _may_be_running_trial(project: Project, node: ast.AST) -> bool:
    return is_name(node, "trial") and _in_callback(project, node)


def _in_callback(project: Project, node: ast.AST) -> bool:
    cls = enclosing(node, ast.ClassDef)
    return bool(cls and project.classes.inherits(cls, "ray.tune.*Callback"))


def _is_given_to_hook(project: Project, node: ast.AST, parameter: str = "trial") -> bool:
    """Whether every origin is a trial that Tune hands to a callback."""

    def is_given(origin: ast.AST) -> bool:
        loop = parent(origin)
        if isinstance(loop, ast.For | ast.comprehension) and loop.target is origin:
            return parameter == "trial" and _is_given_to_hook(project, loop.iter, "trials")
        if not (isinstance(origin, ast.arg) and origin.arg == parameter):
            return False
        hook = parent(parent(origin))
        return getattr(hook, "name", "").startswith(_HOOKS) and _in_callback(project, hook)

    return all(map(is_given, project.flow.origins(node)))


def _comes_from(project: Project, node: ast.AST, sources: tuple[str, ...]) -> bool:
    def is_taken(origin: ast.AST) -> bool:
        loop = parent(origin)
        if isinstance(loop, ast.For | ast.comprehension) and loop.target is origin:
            origin = loop.iter
        return last_name(origin.value if isinstance(origin, ast.Subscript) else origin) in sources

    return any(map(is_taken, project.flow.origins(node)))
