"""Carry optimizer moments. The old stack stores them by position, the new one in another order."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch

from .report import Report
from .unpickling import fields
from .weights import Link, as_tensor

# Old SAC has one optimizer for each of these, in this order, and a last one for its temperature.
_SAC_NETWORKS = ("action_model.", "q_net.", "twin_q_net.")
# A setting that only this kind of optimizer has.
_KINDS = {"betas": "Adam", "alpha": "RMSprop", "nesterov": "SGD"}


class _CannotCarry(Exception):
    pass


def carry_moments(
    stored: list[Any],
    weights: Mapping[str, np.ndarray],
    links: Mapping[str, Link],
    optimizers: list[torch.optim.Optimizer],
    label: str,
    report: Report,
) -> None:
    """Only moments and step counts move. Learning rates and the like come from the config."""
    if not optimizers:
        return
    if not stored:
        report.not_carried.append(f"{label}optimizer moments: the checkpoint holds none")
        return
    owners = {
        id(parameter): optimizer
        for optimizer in optimizers
        for group in optimizer.param_groups
        for parameter in group["params"]
    }
    groups = _parameter_groups(weights, links)
    try:
        moments = [
            moment
            for names, state in zip(groups, stored, strict=False)
            for moment in _moments(names, fields(state), weights, links, owners)
        ]
    except _CannotCarry as reason:
        report.not_carried.append(f"{label}optimizer moments: {reason}")
        return
    for parameter, state in moments:
        owners[id(parameter)].state[parameter] = state
    if moments:
        report.carried.append(f"{label}optimizer moments of {len(moments)} weights")
    if len(stored) > len(groups) + ("log_alpha" in weights):
        report.not_carried.append(f"{label}the moments of the policy's additional optimizers")


def _parameter_groups(weights: Mapping[str, Any], links: Mapping[str, Link]) -> list[list[str]]:
    """What each old optimizer was given: the weights in order, less buffers and second names."""
    seen: set[int] = set()
    names = []
    for name in weights:
        if name in links:
            tensor = links[name].tensor
            if not isinstance(tensor, torch.nn.Parameter) or id(tensor) in seen:
                continue
            seen.add(id(tensor))
        names.append(name)
    if "log_alpha" not in weights or "target_entropy" not in weights:
        return [names]
    groups = ([name for name in names if name.startswith(net)] for net in _SAC_NETWORKS)
    return [group for group in groups if group]


def _moments(
    names: list[str],
    stored: dict[str, Any],
    weights: Mapping[str, np.ndarray],
    links: Mapping[str, Link],
    owners: Mapping[int, torch.optim.Optimizer],
) -> Iterator[tuple[torch.Tensor, dict[str, torch.Tensor]]]:
    groups = [fields(group) for group in stored.get("param_groups", [])]
    unmatched = _CannotCarry("the old optimizer did not hold exactly the model's parameters")
    count = len(groups[0].get("params", ())) if len(groups) == 1 else None
    if count != len(names):  # What the user left out may have been buffers.
        names = [name for name in names if name in links]
    if count != len(names):
        raise unmatched
    for name, key in zip(names, groups[0]["params"], strict=True):
        state = fields(fields(stored.get("state")).get(key))
        arrays = {part: value for part, value in state.items() if part != "step"}
        arrays = {part: value for part, value in arrays.items() if value is not None}
        if any(getattr(value, "shape", None) != weights[name].shape for value in arrays.values()):
            raise unmatched
        link = links.get(name)
        if not arrays or link is None or id(link.tensor) not in owners:
            continue
        old_kind, new_kind = _kind(groups[0]), _kind(owners[id(link.tensor)].defaults)
        if old_kind != new_kind or old_kind is None:
            raise _CannotCarry(
                f"the old optimizer was {old_kind or 'of an unknown kind'} "
                f"and the new one is {new_kind or 'of an unknown kind'}"
            )
        moments = {
            part: as_tensor(link.convert(value)).to(link.tensor.dtype)
            for part, value in arrays.items()
        }
        if "step" in state:
            moments["step"] = torch.tensor(float(state["step"]))
        yield link.tensor, moments


def _kind(settings: Mapping[str, Any]) -> str | None:
    kind = next((kind for key, kind in _KINDS.items() if key in settings), None)
    if kind == "Adam":  # Adamax and others have `betas` too, and other moments.
        if "amsgrad" not in settings:
            return None
        return "AMSGrad" if settings["amsgrad"] else "Adam"
    return kind
