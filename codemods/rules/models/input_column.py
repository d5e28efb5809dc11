from collections.abc import Iterator

from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ...models.family import blocked, blockers
from ...models.model import AUTOMATIC_HISTORY, models


@rule("RM204", Stage.TWO, before='input_dict["infos"]', after='input_dict["obs"]["speed"]')
def input_column(project: Project) -> Iterator[Finding]:
    """A model reads an input that the new stack does not supply.

    Modules get observations, and the past through `history`. Anything else has to come through the
    observation, or through a ConnectorV2 on both the env runner and the learner.
    """
    for family, model in models(project).items():
        is_padded = model.is_recurrent or any(
            u.cores or not u.options_complete for u in family.uses
        )
        for count in model.inputs.counts if is_padded or not model.preprocessed else ():
            message = "The inputs are now a plain dict, without a `count`. Take a column's length."
            yield blocked(family, count, message)
        if family.constructions and not family.uses:
            continue  # Its caller decides what it is given.
        columns = {"obs", "obs_flat", *AUTOMATIC_HISTORY}
        for read in model.unsupplied_reads(model.inputs, columns):
            message = (
                f"The new stack gives a module no `{read.key}` column. Put that data into the "
                "observation, or add it with a ConnectorV2."
            )
            yield blocked(family, read.node, message)
    yield from blockers(project, "input")
