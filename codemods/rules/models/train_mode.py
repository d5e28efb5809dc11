from collections.abc import Iterator

from ...engine.findings import Finding, Stage, note, rule
from ...index.project import Project
from ...models.model import models
from ...models.vocabulary import fits

_MODAL_LAYERS = ("torch.nn.*[dD]ropout*", "torch.nn.BatchNorm*", "torch.nn.Transformer*Layer")


@rule("RM220", Stage.TWO, before="nn.Dropout(0.5)", after="nn.Dropout(0.5)")
def train_mode(project: Project) -> Iterator[Finding]:
    """Dropout and batch norm also act in the new stack's advantage pass.

    The old stack computed those values while sampling, in eval mode. Before Ray 2.57, the new stack
    samples in train mode too.
    """
    for family in models(project):
        layers = (node for node, name in family.references if fits(name, *_MODAL_LAYERS))
        for node in [*layers, *family.accesses.get("training", ())][:1]:
            message = (
                "Dropout, batch norm and `self.training` also act when the new stack computes "
                "advantages, and before Ray 2.57 while it samples."
            )
            yield note(node, message, family.models[:1])
