import ast
from collections.abc import Iterator

from ...configs.runs import runs
from ...engine.edits import block, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from ...index.syntax import (
    ancestors,
    last_name,
    parent,
)
from ...models.catalog_calls import block_for
from ...models.class_edits import is_annotation
from ...models.family import family_by_class
from ...models.surroundings import unit_around
from ...models.vocabulary import (
    DEFAULT_NETWORK,
    DROP_INS,
    GTRXL,
    TF_BASES,
    old_base,
)


@rule(
    "RM211",
    Stage.TWO,
    before="from ray.rllib.models.torch.fcnet import FullyConnectedNetwork",
    after="from rl_blocks import FullyConnectedNetwork",
)
def model_helper(project: Project) -> Iterator[Finding]:
    """RLlib's old networks and model helpers give way to plain torch with the same results.

    They go into `rl_blocks.py`, which is yours to edit, and keep their parameter names.
    """
    tensorflow = set(project.subclasses_of(*TF_BASES))
    by_class = family_by_class(project)
    for pattern, target in DROP_INS.items():
        for node in project.references(pattern):
            outer, classes = (
                parent(node),
                [a for a in ancestors(node) if isinstance(a, ast.ClassDef)],
            )
            if isinstance(outer, ast.ClassDef) or tensorflow.intersection(classes):
                continue  # A base is the model rule's business.
            family = next(filter(None, map(by_class.get, classes)), None)
            if family and old_base(project.names.qualified(node)) and _names_a_base(node):
                continue
            if family is None and (target == DEFAULT_NETWORK or pattern == GTRXL.pattern):
                continue  # These depend on what the model around them does.
            chosen = target
            if family and target == DEFAULT_NETWORK:
                chosen = block_for(family, node) or target
            unit = family.models[:1] if family else unit_around(project, node)
            message = f"`{last_name(node)}` is replaced by plain torch in rl_blocks.py."
            found = automatic(node, message, [replace(node, block(*chosen))], unit)
            if not unit:  # Nothing ties this file to a run, so it must not tie all runs together.
                found.follows, found.if_mixed = tuple(run.anchor for run in runs(project)), []
            if unit or found.follows:
                yield found


def _names_a_base(node: ast.expr) -> bool:
    outer = parent(node)
    return (
        isinstance(outer, ast.Attribute)
        or is_annotation(node)
        or (
            isinstance(outer, ast.Call)
            and last_name(outer) in ("override", "super")
            and outer.func is not node
        )
    )
