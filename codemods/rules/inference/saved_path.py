import ast
from collections.abc import Iterator

from ...configs.age import is_for_ray_one
from ...configs.ray_pins import is_pinned_before
from ...engine.edits import block, operand, replace
from ...engine.findings import Finding, Stage, automatic, note, rule
from ...index.imports import imported_name
from ...index.project import Project
from ...index.syntax import (
    all_nodes,
    argument,
    call_of,
    enclosing,
    is_name,
    is_read,
    last_name,
    module_of,
    parent,
)
from ..results.owners import is_generated
from .actions import as_function_call
from .roles import Role, algorithm_attributes, roles


@rule(
    "RM602",
    Stage.ONE,
    before='print(f"Saved to {algo.save()}")',
    after='print(f"Saved to {algo.save().checkpoint.path}")',
)
def saved_path(project: Project) -> Iterator[Finding]:
    """`save` returns a result object, where it returned the checkpoint's path.

    The path is taken from it if the code treats the value as text. Before Ray 2.7, `save` also
    made a numbered folder for each checkpoint, where it now overwrites the last one. Code that
    shows that age keeps those folders, through a building block: it pins such a Ray, imports
    `ray.rllib.agents` or only `gym`, sets `horizon`, or uses the result as a path.
    """
    for node in algorithm_attributes(project):
        call = call_of(node) if node.attr == "save" else None
        uses = project.flow.uses(call) if call else []
        outers = [parent(use) for use in uses if not is_generated(use)]  # Blocks take both forms.
        if any(getattr(outer, "attr", None) in ("checkpoint", "metrics") for outer in outers):
            continue
        if call and _can_number(project, node, call):
            if _predates_one_folder(project, node, outers):
                changes = as_function_call(call, block("save_numbered", "save_numbered"))
                yield automatic(call, "Each checkpoint keeps a folder of its own.", changes)
                continue
            if _may_overwrite(project, node, call):
                message = (
                    "Each `save` into this folder now replaces the last checkpoint. Ray before 2.7 "
                    "numbered them: if you used that, add the iteration to the path."
                )
                yield note(call, message)
        if call and any(_takes_text(project, outer) for outer in outers):
            changes = [replace(call, f"{operand(call)}.checkpoint.path")]
            yield automatic(call, "`save` no longer returns the path itself.", changes)


def _can_number(project: Project, method: ast.Attribute, call: ast.Call) -> bool:
    if project.flow.callees(call) or roles(project).of(method.value) != {Role.ALGORITHM}:
        return False
    if len(call.args) > 1 or any(keyword.arg != "checkpoint_dir" for keyword in call.keywords):
        return False
    if isinstance(method.value, ast.Call) and is_name(method.value.func, "super"):
        return False
    return not any(run.on_new_stack for run in roles(project).owners(method.value).runs)


def _predates_one_folder(project: Project, method: ast.Attribute, outers: list[ast.AST]) -> bool:
    """Whether the code can only have run on a Ray before 2.7."""
    runs = roles(project).owners(method.value).runs
    if any(map(is_for_ray_one, runs)) or is_pinned_before(project, 7):
        return True
    # Ray 2.3 dropped these keys, and gym.
    if any(run.find("horizon", "soft_horizon", "no_done_at_end") for run in runs):
        return True
    modules = {module_of(method), *(module for run in runs for module in run.modules)}
    imported = (imported_name(alias) for module in modules for alias in module.nodes(ast.alias))
    if any(name.partition(".")[0] == "gym" for name in imported):
        if not project.files.holding("gymnasium"):
            return True
    return any(needs_text(project, outer) for outer in outers)


def _may_overwrite(project: Project, method: ast.Attribute, call: ast.Call) -> bool:
    """Whether a loop saves into one folder, in old code that does not tell its Ray."""
    loop, folder = enclosing(call, (ast.For, ast.While)), argument(call, 0, "checkpoint_dir")
    if loop is None or folder is None:
        return False
    changing = {
        node.id for node in all_nodes(loop) if isinstance(node, ast.Name) and not is_read(node)
    }
    fixed = not any(
        getattr(node, "id", None) in changing or last_name(node) == "iteration"
        for node in all_nodes(folder)
    )
    runs = roles(project).owners(method.value).runs
    keys = {entry.key for run in runs for entry in run.settings.entries}
    return fixed and not keys.isdisjoint(("num_rollout_workers", "num_workers"))


def needs_text(project: Project, outer: ast.AST) -> bool:
    """Whether this fails on the result object, which `save` has returned since Ray 2.7."""
    if is_generated(outer):
        return False  # The blocks take either.
    if isinstance(outer, ast.Call):
        takes_path = last_name(outer) in ("open", "write", "Path")
        return takes_path or project.names.matches(outer.func, "os.*", "shutil.*")
    methods = ("split", "rsplit", "replace", "endswith", "startswith", "rstrip")
    joined = isinstance(outer, ast.BinOp) and isinstance(outer.op, ast.Add)
    return joined or getattr(outer, "attr", None) in methods


def _takes_text(project: Project, outer: ast.AST) -> bool:
    shows = last_name(outer) in ("print", "format", "str", "info", "from_checkpoint")
    if isinstance(outer, ast.FormattedValue | ast.BinOp) or (isinstance(outer, ast.Call) and shows):
        return True
    return needs_text(project, outer)
