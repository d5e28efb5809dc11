import ast
import sys
from collections.abc import Iterator

from ...configs.launches import option_of
from ...engine.edits import Change, Edit, block, code, rename, replace
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.syntax import call_of, enclosing, is_name, is_read, last_name, module_of, parent
from ..inference.saved_path import needs_text
from ..results.owners import is_generated

_LISTER = "get_trial_checkpoints_paths"
_CHECKPOINTS = ("get_best_checkpoint", "get_last_checkpoint")
_TRIALS = ("get_best_trial", "best_trial", "trials")


@rule(
    "RM135",
    Stage.ONE,
    before="folder, path = analysis.best_logdir, analysis.best_trial.checkpoint.value",
    after="folder, path = analysis.best_trial.path, analysis.best_trial.checkpoint.path",
)
def trial_paths(project: Project) -> Iterator[Finding]:
    """The paths of a finished trial and of its checkpoints are asked for as Tune has them today.

    The old members fail only once the training is over. On an object that another library made
    they are reported, since it may have members of the same name.
    """
    names = (_LISTER, "best_logdir", "get_best_logdir", "logdir", "log_dir", "checkpoint")
    names += _CHECKPOINTS
    for module in project.ray_modules:
        for node in (node for name in names for node in module.attributes.get(name, ())):
            changes = _changes(project, node) if is_read(node) and not is_generated(node) else []
            if changes and (library := _other_library(project, node)):
                message = (
                    f"`{node.attr}` is read on an object from `{library}`. If that is a result of "
                    "Tune, use the `path` of its trial or checkpoint."
                )
                yield manual(node, message)
            elif changes:
                yield automatic(node, "Tune now gives this path in another way.", changes)


def _other_library(project: Project, node: ast.Attribute) -> str | None:
    """The package that the owner comes from, unless it is Ray. Python's own only pass it on."""
    waiting, seen = [node.value], set[ast.AST]()
    while waiting:
        for origin in project.flow.origins(waiting.pop()):
            if origin in seen:
                continue
            seen.add(origin)
            library = (project.names.qualified(origin) or "ray").partition(".")[0]
            if library != "ray" and library not in sys.stdlib_module_names:
                return library
            loop = parent(origin)
            if isinstance(loop, ast.For | ast.comprehension) and loop.target is origin:
                waiting.append(loop.iter)
            elif isinstance(origin, ast.Call):
                waiting.append(origin.func)
            elif isinstance(origin, ast.Attribute | ast.Subscript):
                waiting.append(origin.value)
    return None


def _changes(project: Project, node: ast.Attribute) -> list[Change]:
    call, outer = call_of(node), parent(node)
    picks = parent(call or node)
    is_key = isinstance(picks, ast.Subscript) and last_name(picks.value) == "trial_dataframes"
    member = "trial_id" if is_key else "path"
    if node.attr == "checkpoint":
        is_path = getattr(outer, "attr", None) in ("value", "dir_or_data")
        is_path = is_path and _comes_from(project, node.value, _TRIALS)
        return [rename(outer, "path")] if is_path else []
    if node.attr == "logdir" and _is_running_trial(project, node.value):
        return [rename(node, "local_path")]
    if node.attr in ("logdir", "log_dir"):
        sources = _TRIALS if node.attr == "logdir" else ("get_best_result",)
        return [rename(node, member)] if _comes_from(project, node.value, sources) else []
    if node.attr in _CHECKPOINTS:
        whole = call or node
        uses = map(parent, project.flow.uses(whole))
        is_text = any(needs_text(project, use) for use in uses) and not project.flow.sources(whole)
        return [replace(whole, f"{code(whole)}.path")] if is_text else []
    stores = (other for other in module_of(node).attributes[node.attr] if not is_read(other))
    is_option = node.attr == "best_logdir" and option_of(node)
    if (
        any(map(project.flow.class_of, project.flow.origins(node.value)))
        or any(stores)
        or is_option
    ):
        return []
    if node.attr == "best_logdir":
        return [rename(node, f"best_trial.{member}")]
    if call is None:
        return []
    if node.attr == "get_best_logdir":
        end = module_of(call).end(call)
        return [rename(node, "get_best_trial"), Edit(end, end, f".{member}")]
    given = ", ".join(map(code, [node.value, *call.args, *call.keywords]))
    return [replace(call, f"{block('trial_checkpoints', _LISTER)}({given})")]


def _is_running_trial(project: Project, node: ast.AST) -> bool:
    """As Tune's callbacks get it."""
    cls = enclosing(node, ast.ClassDef)
    return bool(
        is_name(node, "trial") and cls and project.classes.inherits(cls, "ray.tune.*Callback")
    )


def _comes_from(project: Project, node: ast.AST, sources: tuple[str, ...]) -> bool:
    def is_taken(origin: ast.AST) -> bool:
        loop = parent(origin)
        if isinstance(loop, ast.For | ast.comprehension) and loop.target is origin:
            origin = loop.iter
        return last_name(origin.value if isinstance(origin, ast.Subscript) else origin) in sources

    return all(map(is_taken, project.flow.origins(node)))
