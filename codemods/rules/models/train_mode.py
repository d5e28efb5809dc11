from collections.abc import Iterator

from ...engine.findings import Finding, Stage, note, rule
from ...index.project import Project
from ...models.model import models
from ...models.vocabulary import fits


@rule("RM220", Stage.TWO, before="nn.Dropout(0.5)", after="nn.Dropout(0.5)")
def train_mode(project: Project) -> Iterator[Finding]:
    """Dropout and batch norm also act in the new stack's advantage pass.

    The old stack computed those values while sampling, in eval mode. Before Ray 2.57, the new stack
    samples in train mode too.
    """
    for family in models(project):
        for node, name in family.references:
            if fits(name, "torch.nn.*[dD]ropout*", "torch.nn.BatchNorm*"):
                message = "Dropout and batch norm also act when the new stack computes advantages, and before Ray 2.57 while it samples."
                yield note(node, message, family.models[:1])
                break
