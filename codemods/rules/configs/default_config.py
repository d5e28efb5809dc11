import ast
from collections.abc import Iterator

from ...configs.age import default_of_algorithm
from ...configs.algorithms import KEPT
from ...configs.editor import editor
from ...configs.rewrites import movable_runs
from ...configs.shared_defaults import leaking_writes
from ...engine.edits import ref
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.syntax import call_of, is_read, module_of, parent


@rule(
    "RM303",
    Stage.ONE,
    before="config = ppo.DEFAULT_CONFIG.copy()",
    after="config = PPOConfig().to_dict()",
)
def default_config(project: Project) -> Iterator[Finding]:
    """`DEFAULT_CONFIG` is now the config class's `to_dict()`.

    It stays a dict: a config object would ignore several of the keys that are assigned to it.
    """
    bases = [base for run in movable_runs(project) for base in run.settings.bases]
    changed = {(module_of(b), project.names.qualified(b)) for b in bases if _is_changed_in_place(b)}
    shared = {write.base for write in leaking_writes(project)}
    for run in movable_runs(project):
        for base in run.settings.bases:
            algorithm = default_of_algorithm(project, base)
            if algorithm not in (*KEPT, ""):
                continue
            if _is_changed_in_place(base):
                message = "`DEFAULT_CONFIG` is gone, so changing it has no effect. Change a copy."
                yield manual(base, message)
                continue
            if (module_of(base), project.names.qualified(base)) in changed or base in shared:
                continue
            package = f"{algorithm.lower()}.{algorithm}" if algorithm else "Algorithm"
            made = f"{ref(f'ray.rllib.algorithms.{package}Config')}()"
            changes = editor(project).remake(base, _with_copy(project, base), made)
            message = "`DEFAULT_CONFIG` is now the config class's `to_dict()`."
            yield automatic(base, message, changes, [run.anchor])


def _is_changed_in_place(node: ast.AST) -> bool:
    outer = parent(node)
    while isinstance(outer, ast.Subscript) and outer.value is node:
        if not is_read(outer):
            return True
        node, outer = outer, parent(outer)
    return getattr(outer, "attr", None) == "update"


def _with_copy(project: Project, node: ast.AST) -> ast.AST:
    outer = parent(node)
    if isinstance(outer, ast.Call) and project.names.matches(outer.func, "copy.*copy"):
        return outer
    return (getattr(outer, "attr", None) == "copy" and call_of(outer)) or node
