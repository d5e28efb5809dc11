import ast
from collections.abc import Iterator

from ...engine.edits import Change, move_import, ref, rename, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.imports import imported_name
from ...index.module import Module, local_name
from ...index.project import Project
from ...index.scopes import reads
from ...index.syntax import module_of, parent
from .inventory import exists
from .successors import successor
from .usage import binds_root, is_shared, module_members, ray_imports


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


@rule(
    "RM102",
    Stage.ONE,
    before="from ray.rllib.algorithms import ppo\n\nppo.PPOTrainer(config=config)",
    after="from ray.rllib.algorithms import ppo\n\nppo.PPO(config=config)",
)
def moved_attribute(project: Project) -> Iterator[Finding]:
    """A moved name that is reached through its module, or a star import, gets its new spelling.

    If it left that module, it is imported from the new one.
    """
    members = module_members(project)
    for node, old in members.items():
        new = successor(old)
        if new is None or (parent(node) in members and successor(members[parent(node)])):
            continue
        module, _, name = new.rpartition(".")
        if _meaning(project, node) == new:
            continue
        in_place = _meaning(project, node.value) == module
        change = rename(node, name) if in_place else replace(node, ref(new))
        yield automatic(node, f"`{old}` is now `{new}`.", [change])
    yield from _starred(project)


def _meaning(project: Project, node: ast.expr) -> str | None:
    """What the expression names once the imports have moved, if it is left as it is."""
    if isinstance(node, ast.Attribute) and node in module_members(project):
        return f"{_meaning(project, node.value)}.{node.attr}"
    return successor(project.names.qualified(node) or "")


def _starred(project: Project) -> Iterator[Finding]:
    for nodes in project.ray_references.values():
        for node in nodes:
            if isinstance(node, ast.Name) and not project.names.targets(node):
                old = project.names.qualified(node) or ""
                new, star = successor(old), successor(old.rpartition(".")[0])
                if new and new != old and not exists(f"{star}.{node.id}"):
                    yield automatic(node, f"`{old}` is now `{new}`.", [replace(node, ref(new))])
