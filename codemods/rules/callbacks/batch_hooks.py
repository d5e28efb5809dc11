"""`on_learn_on_batch` hooks that only look at the batch, which a learner can go on calling."""

import ast
from collections.abc import Iterator

from ...configs.model_plan import model_plans
from ...configs.model_text import may_look_back
from ...configs.runs import Run
from ...index.project import Project, fact
from ...index.syntax import all_nodes, is_read, last_name, parent, text_of
from ...models.mutation import is_changed_in_place
from ..inference.models import is_changed
from ..results.owners import is_made_by
from .hooks import Family, Hook, families_with_owners

HOOK = "on_learn_on_batch"
_COLUMNS = {"obs", "new_obs", "actions", "rewards", "terminateds"}
_OWN_COLUMNS = {
    "PPO": {"action_logp", "action_dist_inputs", "advantages", "value_targets"},
    "DQN": set(),
    "SAC": set(),
}
_CONSTANTS = {"CUR_OBS": "obs", "NEXT_OBS": "new_obs"}


@fact
def watching_families(project: Project) -> list[Family]:
    """Those whose hooks only take statistics, in runs that can all supply the batch."""
    found = []
    for family in families_with_owners(project):
        hooks = [hook for hook in family.named(HOOK) if not hook.does_nothing]
        runs = family.owners.runs
        if hooks and runs and not family.owners.guessed and all(map(_can_supply, runs)):
            own = set.intersection(*(_OWN_COLUMNS[run.algorithm or ""] for run in runs))
            if all(_only_looks(project, hook, _COLUMNS | own) for hook in hooks):
                found.append(family)
    return found


def calls_batch_hook(run: Run) -> bool:
    return any(run in family.owners.runs for family in watching_families(run.project))


def _can_supply(run: Run) -> bool:
    if run.algorithm not in _OWN_COLUMNS:
        return False
    if run.on_new_stack or run.find("learner_class"):
        given = run.setting("learner_class")
        return bool(given) and all(is_made_by(run.project, one, "with_batch_hook") for one in given)
    others = run.find("_disable_preprocessor_api") or run.policies.config.find("gamma", "lambda")
    plan = next((plan for plan in model_plans(run.project) if plan.run is run), None)
    return bool(plan and run.settings.bases and not others and not may_look_back(plan))


def _only_looks(project: Project, hook: Hook, columns: set[str]) -> bool:
    asked = (getattr(parent(use), "attr", None) for use in uses_of(project, hook, "policy"))
    batch = uses_of(project, hook, "train_batch")
    return (
        passes_nothing_on(project, hook)
        and all(name in ("action_space", "observation_space") for name in asked)
        and all(is_look_at_batch(project, hook, use, columns) for use in batch)
    )


def passes_nothing_on(project: Project, hook: Hook) -> bool:
    """Whether its `**kwargs` go to the base class's hook at most."""
    spread = hook.function.args.kwarg
    return not spread or all(_is_passed_on(hook, use) for use in project.names.references(spread))


def is_look_at_batch(project: Project, hook: Hook, use: ast.AST, columns: set[str]) -> bool:
    outer = parent(use)
    if isinstance(outer, ast.Subscript):
        is_known = is_read(outer) and _column(project, outer) in columns
        return is_known and _is_only_read(project, hook, outer)
    return last_name(outer) in ("count", "len")


def uses_of(project: Project, hook: Hook, name: str) -> Iterator[ast.AST]:
    """Where a parameter's value is used, and not just handed on within the project."""
    for use in project.flow.uses(hook.parameters[name]) if name in hook.parameters else ():
        is_use = isinstance(use, ast.expr) and is_read(use)
        if is_use and not project.flow.sinks(use) and not _is_passed_on(hook, use):
            yield use


def _is_passed_on(hook: Hook, use: ast.AST) -> bool:
    return parent(parent(use)) in hook.forwards


def _column(project: Project, read: ast.Subscript) -> str | None:
    name = project.names.qualified(read.slice) or ""
    if name.startswith("ray.rllib."):
        constant = name.rpartition(".")[2]
        return _CONSTANTS.get(constant, constant.lower())
    return text_of(read.slice)


def _is_only_read(project: Project, hook: Hook, column: ast.Subscript) -> bool:
    """The columns are arrays. On a GPU they were tensors, which only that code expects."""
    updated = is_changed_in_place(project, column)
    outers = map(parent, project.flow.uses(column))
    as_tensor = any(getattr(outer, "attr", None) in ("cpu", "detach", "numpy") for outer in outers)
    asks = any(last_name(node) in ("is_tensor", "isinstance") for node in all_nodes(hook.function))
    return not (updated or is_changed(project, column) or (as_tensor and not asks))
