"""`on_postprocess_trajectory` hooks that only take statistics, which can wait until the end."""

import ast

from ...index.project import Project, fact
from ...index.scopes import is_top_level
from ...index.syntax import all_nodes, has_decorator, is_read, parent, self_parameter
from ...models.mutation import is_part_altered
from .batch_hooks import is_look_at_batch, passes_nothing_on, uses_of
from .episode_data import LOGGED
from .hooks import Family, Hook, families_with_owners

TRAJECTORY_HOOK = "on_postprocess_trajectory"
DECORATOR = "shows_trajectories"
UNSUPPLIED = ("worker", "policies", "original_batches")


@fact
def waiting_hooks(project: Project) -> dict[Family, Hook]:
    found = {}
    for family in families_with_owners(project):
        hooks, owners = family.named(TRAJECTORY_HOOK), family.owners
        if len(hooks) == 1 and not hooks[0].does_nothing and owners.runs and not owners.guessed:
            if _is_reached(project, family, hooks[0]) and _can_wait(project, family, hooks[0]):
                found[family] = hooks[0]
    return found


def is_shown(cls: ast.AST) -> bool:
    return has_decorator(cls, DECORATOR)


def _is_reached(project: Project, family: Family, hook: Hook) -> bool:
    """Whether a decorator on its class would serve all who inherit it."""
    cls = parent(hook.function)
    if cls not in family.classes or (family.owners.on_new_stack and not is_shown(cls)):
        return False
    below = project.classes.descendants(cls)[1:]
    return not any(parent(end.function) in below for end in family.named("on_episode_end"))


def _can_wait(project: Project, family: Family, hook: Hook) -> bool:
    if is_shown(parent(hook.function)):
        return True
    owners, own = family.owners, self_parameter(hook.function)
    columns = set() if owners.may_set("_disable_action_flattening", False) else {"actions"}
    if not any(run.find("clip_rewards", "n_step") for run in owners.runs):
        columns.add("rewards")
    batch = uses_of(project, hook, "postprocessed_batch")
    if not all(is_look_at_batch(project, hook, use, columns) for use in batch):
        return False
    if not passes_nothing_on(project, hook) or any(
        next(uses_of(project, hook, name), None) for name in UNSUPPLIED
    ):
        return False
    if not all(isinstance(parent(call), ast.Expr) for call in hook.forwards):
        return False
    written = {getattr(parent(use), "attr", None) for use in uses_of(project, hook, "episode")}
    meanwhile = (
        getattr(parent(use), "attr", None)
        for step in family.named("on_episode_step")
        for use in uses_of(project, step, "episode")
    )
    if not written <= {*LOGGED} or not written.isdisjoint(meanwhile):
        return False
    selves = project.names.references(own) if own else []
    return all(parent(use) in hook.forwards for use in selves) and _keeps_no_state(project, hook)


def _keeps_no_state(project: Project, hook: Hook) -> bool:
    """Whether it, and the functions that it calls, leave the project's globals alone."""
    functions: list[ast.AST] = [hook.function]
    for function in functions:
        for node in all_nodes(function):
            if isinstance(node, ast.Global | ast.Nonlocal):
                return False
            if isinstance(node, ast.Call) and node not in hook.forwards:
                functions += (one for one in project.flow.callees(node) if one not in functions)
            if isinstance(node, ast.Name) and is_read(node) and is_part_altered(project, node):
                is_global = any(map(is_top_level, project.names.targets(node)))
                if is_global and not project.names.qualified(node):
                    return False
    return True
