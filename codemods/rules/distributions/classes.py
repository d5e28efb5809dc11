import ast
from collections.abc import Iterator

from ...engine.edits import block, ref, replace
from ...engine.findings import Finding, Link, Stage, automatic, link, manual, rule
from ...index.project import Project
from ...index.syntax import ancestors, module_of, parent
from ...models.distributions import (
    OLD_MODELS,
    OLD_PACKAGES,
    REPLACEMENTS,
    distribution_classes,
    registrations,
)

TORCH_MODULE = "ray.rllib.core.rl_module.torch.TorchRLModule"


@rule(
    "RM290",
    Stage.TWO,
    before="class Cautious(TorchCategorical): ...",
    after="class Cautious(CategoricalActions): ...",
)
def old_distribution(project: Project) -> Iterator[Finding | Link]:
    """An action distribution gets a base in `rl_blocks.py`, and keeps its methods.

    The new stack's distributions see neither the model nor flat actions. `with_distribution`
    gives the class both, so autoregressive ones work as before. TensorFlow distributions and
    subclasses of `TorchMultiActionDistribution` need a person.
    """
    distributions = set(distribution_classes(project))
    owners = distributions | set(project.subclasses_of(*OLD_MODELS))
    by_module: dict[object, list[ast.AST]] = {}
    for anchor in (*owners, *(registration.call for registration in registrations(project))):
        by_module.setdefault(module_of(anchor), []).append(anchor)
    for cls in distribution_classes(project):
        users = (outer for use in project.names.references(cls) for outer in _classes_around(use))
        yield link(cls, *project.classes.own_mro(cls), *users)

    reported: set[tuple[object, ...]] = set()
    for nodes in project.ray_references.values() if by_module else ():
        for node in sorted(nodes, key=lambda node: node.lineno):
            name = project.names.qualified(node) or ""
            if not name.startswith("ray.rllib.models."):
                continue
            around = _classes_around(node)
            inside = [cls for cls in around if cls in owners]
            if name.startswith(OLD_PACKAGES) and _is_class(name):
                # Helpers and registrations move with the classes beside them.
                if unit := inside or (() if around else by_module.get(module_of(node))):
                    if name in REPLACEMENTS or (name, *unit) not in reported:
                        yield _replace_class(node, name, [*unit, *around])
                    reported.add((name, *unit))
            elif distributions.intersection(around):
                yield from _other_reference(node, name, inside)


def _classes_around(node: ast.AST) -> list[ast.ClassDef]:
    return [outer for outer in ancestors(node) if isinstance(outer, ast.ClassDef)]


def _is_class(name: str) -> bool:
    """As opposed to a member of a class, such as `TorchCategorical.logp`."""
    return name.split(".")[-2].islower()


def _replace_class(node: ast.expr, name: str, unit: list[ast.AST]) -> Finding:
    short = name.rpartition(".")[2]
    if name in REPLACEMENTS:
        message = f"Replaced `{short}` with `{REPLACEMENTS[name][1]}`."
        return automatic(node, message, [replace(node, block(*REPLACEMENTS[name]))], unit)
    if ".tf." in name:
        reason = f"`{short}` needs TensorFlow, which the new stack lacks. Port this code to torch"
    else:
        reason = f"`{short}` has no automatic replacement. Rewrite this code"
    return manual(
        node,
        f"{reason} with a subclass of `ray.rllib.core.distribution.distribution.Distribution` "
        "(`TorchMultiDistribution` for nested actions), and set it as the module's "
        "`action_dist_cls`.",
        unit,
    )


def _other_reference(node: ast.expr, name: str, unit: list[ast.ClassDef]) -> Iterator[Finding]:
    short = name.rpartition(".")[2]
    if short in ("ModelV2", "TorchModelV2") and not isinstance(parent(node), ast.Attribute):
        message = f"The model of a distribution is now a `TorchRLModule`, not a `{short}`."
        yield automatic(node, message, [replace(node, ref(TORCH_MODULE))], unit)
    elif short == "ModelCatalog":
        message = "`ModelCatalog` belongs to the old stack. Name the distribution classes here."
        yield manual(node, message, unit)
