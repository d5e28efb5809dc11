from collections.abc import Iterator

from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from ...models.model import models
from ...models.spaces import unsupported_observations


@rule(
    "RM213",
    Stage.TWO,
    before="observation_space = Repeated(Box(0, 1, (3,)), max_len=8)",
    after='observation_space = Dict({"items": Box(0, 1, (8, 3)), "mask": MultiBinary(8)})',
)
def observation_space(project: Project) -> Iterator[Finding]:
    """A model's observations needed a preprocessor that has no counterpart.

    The new stack cannot batch `Repeated` spaces, and does not crop and resize Atari frames.
    """
    advice = {
        "Repeated": (
            "The new stack cannot batch `Repeated` observations. Use a padded Box and a mask."
        ),
        "Box": "The old stack cropped and resized frames of this shape. Do that in an env wrapper.",
    }
    for family, model in models(project).items():
        for kind, space in unsupported_observations(family):
            if kind == "Repeated" or model.preprocessed:
                yield manual(space, advice[kind], family.models[:1], gap=family.gap_for(space))
