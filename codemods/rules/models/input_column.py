from collections.abc import Iterator

from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ...models.family import blocked, blockers
from ...models.model import AUTOMATIC_HISTORY, STATE_KEY, models


@rule("RM204", Stage.TWO, before='input_dict["infos"]', after='input_dict["obs"]["speed"]')
def input_column(project: Project) -> Iterator[Finding]:
    """A model reads an input that the new stack does not supply.

    Modules get observations, and the past through `history`. Anything else has to come through the
    observation, or through a ConnectorV2 on both the env runner and the learner.
    """
    for family, model in models(project).items():
        if family.constructions and not family.uses:
            continue  # Its caller decides what it is given.
        known = {"obs", "obs_flat", *AUTOMATIC_HISTORY, *model.views.declared, *model.inputs.stored}
        for read in model.inputs.reads:
            of_state = read.key == "seq_lens" or STATE_KEY.fullmatch(read.key)
            if read.key not in known and not (of_state and model.is_recurrent):
                message = (
                    f"The new stack gives a module no `{read.key}` column. Put that data into the "
                    "observation, or add it with a ConnectorV2."
                )
                yield blocked(family, read.node, message)
    yield from blockers(project, "input")
