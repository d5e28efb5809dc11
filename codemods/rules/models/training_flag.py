from collections.abc import Iterator

from ...engine.findings import Finding, Stage, note, rule
from ...index.project import Project
from ...models.model import models


@rule("RM222", Stage.TWO, before='input_dict["is_training"]', after="False")
def training_flag(project: Project) -> Iterator[Finding]:
    """`is_training` was always False in `forward`, and stays so.

    The flag was lost when the old stack copied the batch. `self.training` does what was meant, but
    trains differently.
    """
    for family, model in models(project).items():
        for node in model.inputs.training_flags:
            message = (
                "`is_training` was False even during training, so it stays False. `self.training` "
                "would do what was meant."
            )
            yield note(node, message, family.models[:1])
