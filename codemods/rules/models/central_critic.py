from collections.abc import Iterator

from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ...models.family import blocked
from ...models.model import models


@rule(
    "RM208",
    Stage.TWO,
    before="def central_value_function(self, obs, opponent_obs): ...",
    after='def value_function(self): ...  # on input_dict["obs"]["everyone"]',
)
def central_critic(project: Project) -> Iterator[Finding]:
    """A centralised critic that a custom policy calls has to be ported by hand.

    The new stack calls only `compute_values`, with one module's batch. The other agents' data must
    come through the observation, or through a learner connector.
    """
    for family in models(project):
        for name in "central_value_function", "mixing_value":
            for method in family.methods(name):
                message = (
                    f"Nothing calls `{name}` on the new stack. Put the other agents' data into the "
                    "observation, or add it with a learner connector, and use it in "
                    "`compute_values`."
                )
                yield blocked(family, method, message)
