from collections.abc import Iterator

from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ...models.columns import LOSS_COLUMNS
from ...models.family import blocked, blockers
from ...models.model import LOSS_HISTORY, models


@rule(
    "RM210",
    Stage.TWO,
    before='loss_inputs["infos"]',
    after='batch["speed"]  # added by a learner connector',
)
def loss_column(project: Project) -> Iterator[Finding]:
    """`custom_loss` reads a column that the new train batch lacks.

    Observations (also the next), actions, rewards, advantages, value targets and history convert.
    Add any other column with a learner connector.
    """
    for family, model in models(project).items():
        columns = {"obs", "dones", *LOSS_COLUMNS, *LOSS_HISTORY}
        for read in model.unsupplied_reads(model.loss_inputs, columns):
            message = (
                f"The new train batch has no `{read.key}` column. Add it with a learner "
                "connector, and the loss in `compute_self_supervised_loss`."
            )
            yield blocked(family, read.node, message)
    yield from blockers(project, "loss")
