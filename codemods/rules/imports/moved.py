import ast
from collections.abc import Iterator

from ...engine.edits import Change, move_import, rename
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.imports import imported_name
from ...index.module import Module
from ...index.project import Project
from ...index.scopes import reads
from ...index.syntax import module_of
from ...index.walk import local_name
from .successors import successor
from .usage import binds_root, is_shared, ray_imports


@rule(
    "RM101",
    Stage.ONE,
    before="from ray.rllib.agents.ppo import PPOTrainer\n\nPPOTrainer(config=config)",
    after="from ray.rllib.algorithms.ppo import PPO\n\nPPO(config=config)",
)
def moved_import(project: Project) -> Iterator[Finding]:
    """A module or name that Ray moved is imported from its new place.

    A renamed class gets its new name throughout the file. Where that name is taken, or other files
    import the old one from this file, the old name stays, through `as`.
    """
    claimed: set[tuple[Module, str]] = set()
    for alias in ray_imports(project):
        old = imported_name(alias)
        new = successor(old)
        if new is None or new == old:
            continue
        module, last = module_of(alias), new.rpartition(".")[2]
        changes: list[Change] = [move_import(alias, new)]
        if (module, last) not in claimed and _can_rename(project, alias, last):
            claimed.add((module, last))
            changes = [move_import(alias, new, last), *(rename(n, last) for n in reads(alias))]
        yield automatic(alias, f"`{old}` is now `{new}`.", changes)


def _can_rename(project: Project, alias: ast.alias, name: str) -> bool:
    module = module_of(alias)
    if alias.asname or binds_root(alias) or name in module.names or name in module.declarations:
        return False
    if name.startswith("_"):
        return False
    old = local_name(alias)
    rebound = any(not isinstance(node.ctx, ast.Load) for node in module.names.get(old, ()))
    return len(module.declarations[old]) == 1 and not rebound and not is_shared(project, alias)
