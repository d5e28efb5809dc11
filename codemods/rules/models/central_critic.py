from collections.abc import Iterator

from ...configs.runs import runs
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ...models.central.algorithm import converted_algorithms
from ...models.central.hooks import CRITIC
from ...models.family import blocked
from ...models.model import Model, models


@rule(
    "RM208",
    Stage.TWO,
    before="def central_value_function(self, obs, opponent_obs): ...",
    after='def value_function(self): ...  # on input_dict["obs"]["everyone"]',
)
def central_critic(project: Project) -> Iterator[Finding]:
    """A centralised critic that a custom policy calls has to be ported by hand.

    The new stack calls only `compute_values`, with one module's batch. The other agents' data must
    come through the observation, or through a learner connector. A policy that only swaps the
    critic converts (RM215).
    """
    for family, model in models(project).items():
        for name in CRITIC, "mixing_value":
            for method in family.methods(name):
                if name == CRITIC and _is_accounted_for(model):
                    continue
                message = (
                    f"Nothing calls `{name}` on the new stack. Put the other agents' data into the "
                    "observation, or add it with a learner connector, and use it in "
                    "`compute_values`."
                )
                yield blocked(family, method, message)


def _is_accounted_for(model: Model) -> bool:
    """Whether only converted algorithms call it, or nothing does in the runs that use the class."""
    family, project = model.family, model.project
    algorithms = converted_algorithms(project)
    for node in (*project.attributes(CRITIC), *project.strings(CRITIC)):
        if not family.holds(node) and not any(one.replaces(node) for one in algorithms):
            return False
    if algorithms:
        has_time_axis = model.is_recurrent or any(use.cores for use in family.uses)
        return model.has_critic and not has_time_axis
    anchors = {use.anchor for use in family.uses}
    trainables = [t for run in runs(project) if run.anchor in anchors for t in run.trainables]
    return bool(trainables) and all(t.algorithm and not t.custom for t in trainables)
