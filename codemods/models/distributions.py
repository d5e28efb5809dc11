"""The project's action distributions, and the names under which they are registered."""

import ast
from collections.abc import Hashable
from dataclasses import dataclass

from ..engine.edits import block, ref_to
from ..index.project import Project, fact
from ..index.syntax import argument, call_of, parent

OLD_PACKAGES = (
    "ray.rllib.models.torch.torch_action_dist.",
    "ray.rllib.models.tf.tf_action_dist.",
    "ray.rllib.models.action_dist.",
    "ray.rllib.models.ActionDistribution",
)
_TORCH = OLD_PACKAGES[0]
_BASE = ("custom_actions", "CustomActions")
REPLACEMENTS = {
    "ray.rllib.models.ActionDistribution": _BASE,
    "ray.rllib.models.action_dist.ActionDistribution": _BASE,
    f"{_TORCH}ActionDistribution": _BASE,
    f"{_TORCH}TorchDistributionWrapper": _BASE,
    f"{_TORCH}TorchBeta": ("beta_actions", "BetaActions"),
    f"{_TORCH}TorchCategorical": ("categorical_actions", "CategoricalActions"),
    f"{_TORCH}TorchDeterministic": ("deterministic_actions", "DeterministicActions"),
    f"{_TORCH}TorchDiagGaussian": ("gaussian_actions", "GaussianActions"),
    f"{_TORCH}TorchDirichlet": ("dirichlet_actions", "DirichletActions"),
    f"{_TORCH}TorchMultiCategorical": ("multi_categorical_actions", "MultiCategoricalActions"),
    f"{_TORCH}TorchSquashedGaussian": ("squashed_actions", "SquashedGaussianActions"),
}
OLD_MODELS = ("ray.rllib.models.*ModelV2", "ray.rllib.models.torch.*Network")


@dataclass(frozen=True)
class Registration:
    call: ast.Call
    name: str | None
    """None if only the running code tells."""
    target: ast.ClassDef | str | None
    """A top-level class, or a key of `REPLACEMENTS`; None for anything else."""

    @property
    def anchors(self) -> tuple[Hashable, ...]:
        return (self.call, self.target) if isinstance(self.target, ast.ClassDef) else (self.call,)


@dataclass(frozen=True)
class Choice:
    """What a config's `custom_action_dist` stands for."""

    text: str | None
    """The second argument of `with_distribution`; None if the code does not show one class."""
    anchors: tuple[Hashable, ...]
    """What must be in the config's unit, whether or not the config can move."""


@fact
def distribution_classes(project: Project) -> list[ast.ClassDef]:
    return project.subclasses_of(*(f"{package}*" for package in OLD_PACKAGES))


@fact
def registrations(project: Project) -> list[Registration]:
    calls = project.calls_to("ray.rllib.*ModelCatalog.register_custom_action_dist")
    found = [
        _registration(
            project, c, argument(c, 0, "action_dist_name"), argument(c, 1, "action_dist_class")
        )
        for c in calls
    ]
    for node in project.references("ray.tune.registry._global_registry.register"):
        call = call_of(node)
        kind = call and argument(call, 0, "category")
        if call and kind and project.names.matches(kind, "ray.*RLLIB_ACTION_DIST"):
            name, value = argument(call, 1, "key"), argument(call, 2, "value")
            found.append(_registration(project, call, name, value))
    return found


def _registration(
    project: Project, call: ast.Call, name: ast.expr | None, value: ast.expr | None
) -> Registration:
    origins = project.flow.origins(value) if value else []
    target = None
    if len(origins) == 1:
        (origin,) = origins
        if isinstance(origin, ast.ClassDef):
            target = origin if isinstance(parent(origin), ast.Module) else None
        elif (qualified := project.names.qualified(origin)) in REPLACEMENTS:
            target = qualified
    text = project.flow.constant(name)
    return Registration(call, text if isinstance(text, str) else None, target)


def chosen_distribution(project: Project, name: object) -> Choice:
    """`name` is the option's value, or anything but a string if that is unknown."""
    known = isinstance(name, str)
    fitting = [r for r in registrations(project) if not known or r.name in (name, None)]
    anchors = tuple(anchor for registration in fitting for anchor in registration.anchors)
    targets = {r.target if known and r.name else None for r in fitting}
    target = targets.pop() if len(targets) == 1 else None
    if isinstance(target, ast.ClassDef):
        return Choice(ref_to(target), anchors)
    return Choice(target and block(*REPLACEMENTS[target]), anchors)
