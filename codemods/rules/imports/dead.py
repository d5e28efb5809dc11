import ast
from collections.abc import Iterator

from ...configs.algorithms import REMOVED, algorithm_class, algorithm_named
from ...engine.findings import Finding, Stage, manual, note, rule
from ...index.imports import imported_name
from ...index.names import fits
from ...index.project import Project
from ...index.syntax import statement_of
from .inventory import RAY_VERSION, exists, is_module
from .tables import ADVICE
from .usage import is_guarded, module_members, ray_imports


@rule(
    "RM104",
    Stage.TWO,
    before="from ray.tune.logger import UnifiedLogger",
    after="from ray.tune.logger import LoggerCallback",
)
def dead_import(project: Project) -> Iterator[Finding]:
    """The code needs a module or name that Ray no longer has, and nothing does the same job.

    It fails on both stacks alike, so it holds no unit back. An import whose failure the code
    catches is only a note.
    """
    # This runs in stage two in order to see only what no rule of stage one could replace.
    dead: dict[ast.AST, str] = {alias: imported_name(alias) for alias in ray_imports(project)}
    for node, name in module_members(project).items():
        if is_module(name.rpartition(".")[0]):
            dead[node] = name
    by_statement: dict[tuple[ast.stmt, str], dict[str, ast.AST]] = {}
    for node, name in dead.items():
        if not exists(name):
            by_statement.setdefault((statement_of(node), _advice(name)), {}).setdefault(name, node)
    for (statement, advice), nodes in by_statement.items():
        first, *others = nodes
        names = ", ".join(f"`{n}`" for n in [first, *(n.rpartition(".")[2] for n in others)])
        node = nodes[first]
        if isinstance(node, ast.alias) and is_guarded(statement):
            yield note(node, f"Ray {RAY_VERSION} has no {names}, so the fallback always runs.")
        else:
            yield manual(node, f"Ray {RAY_VERSION} has no {names}. {advice}", on_old_stack=True)


def _advice(name: str) -> str:
    if algorithm := removed_algorithm(name):
        return (
            f"RLlib dropped {algorithm}. Choose one of the algorithms that remain, or keep this "
            "code on the Ray release that you used."
        )
    relative = name.removeprefix("ray.")
    return next(
        advice for patterns, advice in ADVICE.items() if fits(relative, tuple(patterns.split("|")))
    )


def removed_algorithm(name: str) -> str | None:
    """The algorithm that a dotted name belongs to, if RLlib dropped it."""
    parts = name.split(".")
    if parts[1:3] not in (["rllib", "agents"], ["rllib", "algorithms"], ["rllib", "contrib"]):
        return None
    named = [*map(algorithm_named, parts[3:]), (algorithm_class(parts[-1]) or [None])[0]]
    return next((algorithm for algorithm in reversed(named) if algorithm in REMOVED), None)
