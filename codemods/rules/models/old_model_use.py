import ast
from collections.abc import Iterator

from ...configs.runs import runs
from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from ...index.syntax import ancestors, last_name, parent
from ...models.family import families
from ...models.surroundings import unit_around
from ...models.vocabulary import OLD_BASES, TF_BASES


@rule(
    "RM212",
    Stage.TWO,
    before='model = ModelCatalog.get_model_v2(obs_space, action_space, 4, options, "torch")',
    after=("module = Net(observation_space=space, action_space=actions, model_config=options)"),
)
def old_model_use(project: Project) -> Iterator[Finding]:
    """Code outside the models builds one through the old catalog, or tests for an old base.

    The catalog cannot build an RLModule, and `isinstance(module, TorchModelV2)` would turn false
    without a word.
    """
    if not families(project):
        return
    inside = {cls for family in families(project) for cls in family.models}
    inside.update(project.subclasses_of(*TF_BASES, "ray.rllib.models.*action_dist.*"))
    bases = project.references(*(base.pattern for base in OLD_BASES), "ray.rllib.models.*.ModelV2")
    places = [
        (node, "The old catalog cannot build an RLModule. Construct the module's class directly.")
        for node in project.references("ray.rllib.*ModelCatalog.get_model_v2")
    ]
    places += (
        (node, f"A converted model is no `{last_name(node)}`. Test for `TorchRLModule`.")
        for node in bases
        if _is_tested_for(node)
    )
    for node, message in places:
        if inside.isdisjoint(ancestors(node)):
            unit = unit_around(project, node) or [run.anchor for run in runs(project)]
            yield manual(node, message, unit)


def _is_tested_for(node: ast.AST) -> bool:
    outer = parent(node)
    outer = parent(outer) if isinstance(outer, ast.Tuple) else outer
    return isinstance(outer, ast.Call) and last_name(outer) in ("isinstance", "issubclass")
