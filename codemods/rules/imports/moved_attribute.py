import ast
from collections.abc import Iterator

from ...engine.edits import ref, rename, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from ...index.syntax import parent
from .inventory import exists
from .successors import successor
from .usage import module_members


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
