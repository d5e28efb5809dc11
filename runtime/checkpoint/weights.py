"""Match an old model's weights with a new module's, strictly."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import nn

from .default_models import LayerPair, never_used, pair_layers

# SAC's temperature and its target moved from the model to the learner.
_OWNED_BY_SAC_LEARNER = ("log_alpha", "target_entropy")
# Filled in from the config by the default heads.
_CONSTANT = "log_std_clip_param_const"


@dataclass(frozen=True)
class Link:
    """Where one old weight goes."""

    name: str
    tensor: torch.Tensor
    channels: int | None = None

    def convert(self, array: Any) -> np.ndarray:
        """Lay out an old weight, or its gradient or moment, as the new module holds it."""
        array = np.asarray(array)
        if self.channels and array.ndim == 2:
            # Old models flatten images channel first, new ones channel last.
            array = array.reshape(len(array), self.channels, -1).transpose(0, 2, 1)
        return array.reshape(self.tensor.shape)


@dataclass
class WeightMatch:
    links: dict[str, Link] = field(default_factory=dict)  # by old name
    layers: list[LayerPair] = field(default_factory=list)  # for Ray's default modules
    unused: list[str] = field(default_factory=list)  # old names that the module does not need
    problems: list[str] = field(default_factory=list)


def match_weights(old: Mapping[str, Any], module: nn.Module) -> WeightMatch:
    """Pair an old `state_dict` with `module`: by name, or by position for a default module.

    Every missing, extra or misshapen weight is named in `problems`.
    """
    new = module.state_dict(keep_vars=True)
    match = WeightMatch(layers=pair_layers(old, module))
    layers = {pair.old: pair for pair in match.layers}
    has_critic = hasattr(module, "compute_values")
    filled = {id(t) for _, target in _target_pairs(module) for t in _tensors(target)}
    for old_name, array in old.items():
        layer, _, leaf = old_name.rpartition(".")
        pair = layers.get(layer)
        name = f"{pair.new}.{leaf}" if pair else old_name
        if name not in new:
            learner_owned = old_name in _OWNED_BY_SAC_LEARNER and hasattr(module, "qf")
            if learner_owned or never_used(old_name, old, has_critic):
                match.unused.append(old_name)
            else:
                match.problems.append(f"extra: {old_name} has no place in the new module")
            continue
        filled.add(id(new[name]))
        old_shape, new_shape = tuple(array.shape), tuple(new[name].shape)
        # Old image models end in a 1x1 convolution where new ones have a linear layer.
        if old_shape == new_shape or (pair and old_shape == (*new_shape, 1, 1)):
            reads_image = pair and leaf in ("weight", "weight_ih_l0")
            channels = pair.channels if pair and reads_image else None
            match.links[old_name] = Link(name, new[name], channels)
        else:
            where = "the new module" if name == old_name else name
            match.problems.append(
                f"misshapen: {old_name} is {list(old_shape)}, but {where} needs {list(new_shape)}"
            )
    match.problems += [
        f"missing: {name} gets no old weight"
        for name, tensor in new.items()
        if id(tensor) not in filled and not name.endswith(_CONSTANT)
    ]
    match.problems += _conflicts(old, match.links)
    return match


def load_weights(old: Mapping[str, Any], match: WeightMatch, module: nn.Module) -> None:
    """Copy the matched weights in. Target networks start as copies, as after an old restore."""
    with torch.no_grad():
        for old_name, link in match.links.items():
            link.tensor.copy_(as_tensor(link.convert(old[old_name])))
    for main, target in _target_pairs(module):
        # Not strict: a main network may hold its own target.
        target.load_state_dict(main.state_dict(), strict=False)


def as_tensor(array: np.ndarray) -> torch.Tensor:
    """A tensor on the same memory, where torch allows that."""
    return torch.from_numpy(np.require(array, requirements=["C", "W", "E"]))


def _conflicts(old: Mapping[str, Any], links: Mapping[str, Link]) -> Iterator[str]:
    first: dict[int, str] = {}
    for name, link in links.items():
        other = first.setdefault(id(link.tensor), name)
        if other != name and not np.array_equal(old[other], old[name], equal_nan=True):
            yield f"tied: {other} and {name} differ, but are one weight in the new module"


def _target_pairs(module: Any) -> list[tuple[nn.Module, nn.Module]]:
    try:
        return module.get_target_network_pairs()
    except AttributeError:  # It has none, or no learner has made them yet.
        return []


def _tensors(module: nn.Module) -> list[torch.Tensor]:
    return list(module.state_dict(keep_vars=True).values())
