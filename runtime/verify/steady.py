"""Takes chance out of a model, so that two stacks can be compared on any batch shape."""

import contextlib
import random
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.overrides import TorchFunctionMode

# Away from 0 and 1, so that whatever scales or shifts the noise still shows.
_DRAW = 0.375
_FILLED = {"rand", "rand_like", "randn", "randn_like", "exponential_"}


def seed_everything(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    torch.default_generator.manual_seed(seed)


def seeded(function: Callable) -> Callable:
    """For constructors: random tensors outside `state_dict` must start alike as well."""

    def call(*args: Any, **kwargs: Any) -> Any:
        seed_everything(0)
        return function(*args, **kwargs)

    return call


class _FixedNoise(TorchFunctionMode):
    def __torch_function__(
        self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        kwargs = kwargs or {}
        name = getattr(func, "__name__", "")
        if name.startswith("dropout") and "training" in kwargs:
            return args[0] * (1 - kwargs["p"] / 2) if kwargs["training"] else args[0]
        result = func(*args, **kwargs)
        if name in _FILLED:
            result.data.fill_(_DRAW)
        elif name in ("normal", "normal_"):
            given = args[1:] if name == "normal_" else args
            named = {"mean": 0.0, "std": 1.0, **dict(zip(("mean", "std"), given, strict=False))}
            named.update(kwargs)
            result.data.copy_(torch.as_tensor(named["mean"] + _DRAW * named["std"]).detach())
        elif name == "multinomial" and args and result.shape[-1] == 1:
            return args[0].argmax(-1, keepdim=True)
        elif name == "bernoulli" and len(args) == 1:
            return (args[0] > _DRAW).to(result.dtype)
        return result


@contextlib.contextmanager
def fixed_noise() -> Iterator[None]:
    seed_everything(0)
    with _FixedNoise():
        yield


def training_options(network: nn.Module) -> dict[str, float | None]:
    """Layer options that act only in training. Dropout that is fused into a layer is then
    switched off, since `fixed_noise` cannot reach it."""
    options = {}
    for name, layer in network.named_modules():
        if isinstance(layer, nn.modules.dropout._DropoutNd):
            options[f"{name}.p"], layer.p = layer.p, 0.0
        elif isinstance(layer, nn.RNNBase | nn.MultiheadAttention):
            options[f"{name}.dropout"], layer.dropout = layer.dropout, 0.0
        elif isinstance(layer, nn.modules.batchnorm._BatchNorm):
            options[f"{name}.momentum"] = layer.momentum
    return options


class Shaker:
    """Adds noise to weights, once each: fresh heads are near zero and would hide differences."""

    def __init__(self) -> None:
        self.initial_sizes: dict[nn.Parameter, float] = {}
        self._generator = torch.Generator().manual_seed(1)

    def shake(self, network: nn.Module) -> None:
        for weight in network.parameters():
            if weight in self.initial_sizes or nn.parameter.is_lazy(weight):
                continue
            self.initial_sizes[weight] = weight.norm().item()
            if weight.requires_grad and weight.numel():
                size = 0.4 * (len(weight) / weight.numel()) ** 0.5 if weight.dim() > 1 else 0.1
                weight.data += size * torch.randn(weight.shape, generator=self._generator)
