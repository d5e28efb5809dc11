from collections.abc import Iterator

from ...engine.findings import Finding, Stage, note, rule
from ...index.project import Project
from ...models.model import models


@rule(
    "RM223",
    Stage.TWO,
    before='ViewRequirement("actions", shift="-3:-1")',
    after='History("actions", shift="-3:-1")',
)
def longer_history(project: Project) -> Iterator[Finding]:
    """Past actions and rewards are now the same in sampling and in training.

    With a view further back than one step, the old sampler and the old train batch could disagree
    about them by a step, or at an episode's start. Both now get the documented values.
    """
    for family, model in models(project).items():
        views = [view for views in model.views.declared.values() for view in views]
        if views and model.views.lookback != 1:
            message = (
                "With views further back than one step, the old sampler and train batch could "
                "disagree on past actions and rewards. They now agree."
            )
            yield note(views[0], message, family.models[:1])
