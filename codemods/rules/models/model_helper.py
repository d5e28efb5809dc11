import ast
from collections.abc import Iterator

from ...configs.runs import runs_near
from ...engine.edits import block, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from ...index.syntax import (
    ancestors,
    last_name,
    module_of,
    parent,
)
from ...models.class_edits import is_annotation
from ...models.family import Family, families, family_by_class
from ...models.vocabulary import (
    DROP_INS,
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
    by_class, by_file = family_by_class(project), _families_by_file(project)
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
            if family is None and target[0] == "default_network":
                continue
            near = [family] if family else by_file.get(module_of(node).path, [])
            unit = [f.models[0] for f in near] or [run.anchor for run in runs_near(project, node)]
            if unit:
                message = f"`{last_name(node)}` is replaced by plain torch in rl_blocks.py."
                yield automatic(node, message, [replace(node, block(*target))], unit)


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


def _families_by_file(project: Project) -> dict[str, list[Family]]:
    """For each file, the families that it holds, or whose files import it."""
    found: dict[str, list[Family]] = {}
    for family in families(project):
        modules = {module_of(cls) for cls in family.ancestry}
        aliases = (alias for module in modules for alias in module.nodes(ast.alias))
        imported = {source.module for source in map(project.imports.source_of, aliases) if source}
        for module in modules | imported:
            found.setdefault(module.path, []).append(family)
    return found
