import ast
from collections.abc import Iterator

from ...engine.findings import Finding, Stage, manual, rule
from ...index.imports import imported_name
from ...index.project import Project
from .reach import reach
from .tables import REMOVED_WRAPPERS


@rule(
    "RM154",
    Stage.ONE,
    before="env = gymnasium.wrappers.FrameStack(env, 4)",
    after="env = gymnasium.wrappers.FrameStackObservation(env, 4)",
)
def removed_wrapper(project: Project) -> Iterator[Finding]:
    """Code beside RLlib uses a wrapper that gymnasium 1.0 removed.

    Today's Ray needs a later gymnasium. It fails on both stacks alike, so it holds no unit back.
    """
    for module in project.mentioning(*REMOVED_WRAPPERS):
        if module not in project.ray_modules and module not in reach(project).modules:
            continue
        named = {alias: imported_name(alias) for alias in module.nodes(ast.alias)}
        for name, advice in REMOVED_WRAPPERS.items():
            dotted = {n: project.names.qualified(n) or "" for n in module.attributes.get(name, ())}
            for node, text in [*named.items(), *dotted.items()]:
                if text.startswith("gymnasium.wrappers.") and text.endswith(f".{name}"):
                    yield manual(node, f"gymnasium no longer has `{name}`. {advice}")
