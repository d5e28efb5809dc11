"""The loss and the layer trace that both sides compute on the same training batch.

The algorithms' own losses differ between the stacks in details that no migration can change, so
gradients are taken of a fixed mix of everything that those losses read from a model.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
import tree
from torch import nn

from .arrays import LARGEST_ORDINARY, as_array
from .recording import Outputs

TRACE_SAMPLES = 4096


def pattern(like: torch.Tensor, phase: float = 0.0) -> torch.Tensor:
    return torch.sin(0.7 * torch.arange(like.numel()) + phase).reshape(like.shape)


def distribution_inputs(logits: torch.Tensor) -> torch.Tensor:
    """Bounded, since an extreme deviation would turn rounding into a difference."""
    return torch.tanh(logits)


def total(losses: Any) -> torch.Tensor:
    return torch.stack([loss.sum() for loss in tree.flatten(losses)]).sum()


def outputs(
    network: nn.Module,
    logits: torch.Tensor,
    values: torch.Tensor | None,
    distribution: dict[str, torch.Tensor],
    with_extra_loss: Callable[[torch.Tensor], torch.Tensor],
) -> Outputs:
    parts = [logits, *([] if values is None else [values]), *distribution.values()]
    loss = torch.zeros(())
    for phase, part in enumerate(parts):
        unmasked = torch.where(part.abs() < LARGEST_ORDINARY, part, torch.zeros_like(part))
        loss = loss + (pattern(part, phase) * unmasked).mean()
    whole = with_extra_loss(loss.clone())
    network.zero_grad(set_to_none=True)
    if whole.requires_grad:
        whole.backward()
    return Outputs(
        logits=as_array(logits),
        values=None if values is None else as_array(values),
        distribution={name: as_array(value) for name, value in distribution.items()},
        loss=loss.item(),
        extra_loss=whole.item() - loss.item(),
        gradients={
            name: None if weight.grad is None else as_array(weight.grad.to_dense())
            for name, weight in network.named_parameters(remove_duplicate=False)
        },
    )


@contextlib.contextmanager
def layer_trace(network: nn.Module) -> Iterator[dict[str, tuple[np.ndarray, np.ndarray]]]:
    """Samples of what each layer takes and gives on its first call, in calling order."""
    trace: dict[str, tuple[np.ndarray, np.ndarray]] = {}
    inputs: dict[str, np.ndarray] = {}
    with contextlib.ExitStack() as hooks:
        for name, layer in network.named_modules():
            if name and (list(layer.parameters(recurse=False)) or not list(layer.children())):

                def before(_: Any, given: Any, name: str = name) -> None:
                    inputs[name] = _sample(given)

                def after(_: Any, __: Any, result: Any, name: str = name) -> None:
                    trace.setdefault(name, (inputs[name], _sample(result)))

                if not isinstance(layer, torch.jit.ScriptModule):
                    hooks.enter_context(layer.register_forward_pre_hook(before))
                    hooks.enter_context(layer.register_forward_hook(after))
        yield trace


def _sample(value: Any) -> np.ndarray:
    samples = [np.zeros(0)]
    for leaf in tree.flatten(value):
        if isinstance(leaf, torch.Tensor) and leaf.layout == torch.strided:
            # An odd stride, so as not to fall into step with a width.
            samples.append(as_array(leaf.flatten()[:: leaf.numel() // TRACE_SAMPLES | 1]))
    return np.concatenate(samples)
