from collections.abc import Iterator

from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ...models.family import blockers
from ...models.model import models


@rule(
    "RM205",
    Stage.TWO,
    before='self.view_requirements["obs"] = ViewRequirement(shift="-3:0")',
    after='self.view_requirements["frames"] = ViewRequirement("obs", shift="-3:0")',
)
def view_requirement(project: Project) -> Iterator[Finding]:
    """A view requirement is not a plain window on the past.

    Windows on observations, actions and rewards convert. The new stack has no view requirements, so
    any other needs a ConnectorV2.
    """
    models(project)
    return blockers(project, "view_requirement")
