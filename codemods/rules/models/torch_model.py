import ast
from collections.abc import Iterator
from functools import partial

from ...engine.findings import Finding, Link, Stage, automatic, link, rule
from ...index.project import Project
from ...index.syntax import enclosing, module_of
from ...models.conversion import Conversion
from ...models.family import families, family_by_class
from ...models.model import models


@rule(
    "RM200",
    Stage.TWO,
    before="""
    class Net(TorchModelV2, nn.Module):
        def forward(self, input_dict, state, seq_lens):
            return self.pi(input_dict["obs"]), state
    """,
    after="""
    class Net(TorchRLModule, ValueFunctionAPI):
        def _forward(self, batch, **kwargs):
            return {Columns.ACTION_DIST_INPUTS: self.pi(batch[Columns.OBS])}
    """,
)
def torch_model(project: Project) -> Iterator[Finding | Link]:
    """A torch ModelV2 becomes a native RLModule.

    The new stack runs no ModelV2. The module keeps its parameter names, sees the inputs and
    settings that the old stack prepared, and computes the same logits, values and state.
    """
    for family in families(project):
        yield link(*family.models, *(use.anchor for use in family.uses))
        for built in family.constructions:
            outer = family_by_class(project).get(enclosing(built, ast.ClassDef) or built)
            yield link(family.models[0], *(outer.models[:1] if outer else ()))
    for family, model in models(project).items():
        conversion, done = Conversion(model), set()
        places = [
            *((cls, f"`{cls.name}` becomes an RLModule.") for cls in family.models),
            *(
                (cls, f"`{cls.name}` moves with the models that inherit it.")
                for cls in family.members
            ),
            *(
                (node, f"This moves with `{family.roots[0].name}`.")
                for node, _ in conversion.without_templates
            ),
        ]
        for index, (node, message) in enumerate(places):
            path = module_of(node).path
            if path not in done or index < len(family.models):
                changes = [] if path in done else partial(conversion.changes_in, path)
                yield automatic(node, message, changes, family.models[:1])
            done.add(path)
