"""Hooks that only the old stack calls."""

import ast
from collections.abc import Iterator

from ...engine.edits import remove
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ...index.syntax import parent
from .batch_hooks import HOOK, watching_families
from .hooks import families_with_owners
from .trajectory_hooks import waiting_hooks

DEAD_HOOKS = {
    "on_postprocess_trajectory": "Move its work to a learner connector.",
    "on_learn_on_batch": "Move its work to a Learner's `compute_loss_for_module`.",
    "on_create_policy": "Move its work to the module's `setup`, or to `on_algorithm_init`.",
    "on_sub_environment_created": (
        "Move its work to `on_environment_created`, which is called once for the whole vector env."
    ),
}


@rule(
    "RM511",
    Stage.TWO,
    before="def on_postprocess_trajectory(self, *, postprocessed_batch, **kwargs): ...",
    after="class ShapeRewards(ConnectorV2): ...",
)
def hook_never_called(project: Project) -> Iterator[Finding]:
    """The new stack never calls this hook, and does not say so.

    Reward shaping or a central critic's inputs would vanish from training. A hook that does
    nothing is removed.
    """
    for family in families_with_owners(project):
        for hook in family.named(*DEAD_HOOKS):
            function, owners = hook.function, family.owners
            is_watching = hook.name == HOOK and family in watching_families(project)
            if is_watching or hook is waiting_hooks(project).get(family):
                continue
            if not hook.does_nothing:
                message = f"The new stack never calls `{hook.name}`. {DEAD_HOOKS[hook.name]}"
                yield owners.manual(function, message)
            elif isinstance(function, ast.FunctionDef) and parent(function) in family.classes:
                if not owners.on_new_stack:
                    message = f"Removed `{hook.name}`, which does nothing and is no longer called."
                    yield owners.automatic(function, message, [remove(function)])
