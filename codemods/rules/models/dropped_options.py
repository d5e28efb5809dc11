from collections.abc import Iterator

from ...engine.findings import Finding, Stage, note, rule
from ...index.project import Project
from ...models.model import models


@rule(
    "RM221",
    Stage.TWO,
    before='{"custom_model_config": {"width": 7, "misspelt": 1}}  # width stays 64',
    after='{"custom_model_config": {"width": 7, "misspelt": 1}}  # width stays 64',
)
def dropped_options(project: Project) -> Iterator[Finding]:
    """Options that the old stack dropped stay dropped.

    It passed `custom_model_config` as keywords only if the constructor took every one, and never
    under `use_lstm`, `use_attention` or DQN's heads, or to a class named by its path. `setup` does
    the same; delete that check to let the options take effect.
    """
    for family, model in models(project).items():
        for use, certain in model.settings.dropping_uses.items():
            if certain:
                message = (
                    f"The old stack passed none of these options to `{family.roots[0].name}` as "
                    "keywords, so its defaults still apply."
                )
                yield note(use.where, message, family.models[:1])
