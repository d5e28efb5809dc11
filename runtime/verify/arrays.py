"""Compares numbers from the two stacks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import tree

# Masks: the old stack's FLOAT_MIN and the new one's -inf mean the same.
_HUGE = 1e30
# Masked entries do not count towards the typical size of an array.
LARGEST_ORDINARY = 1e7


@dataclass(frozen=True)
class Gap:
    largest: float
    first_row: int | None = None  # The first one outside the tolerance.
    shapes: str | None = None

    @property
    def equal(self) -> bool:
        return self.first_row is None

    def __str__(self) -> str:
        return self.shapes or f"by up to {self.largest:.3g}"


def as_array(value: Any) -> np.ndarray:
    if isinstance(value, torch.Tensor):
        value = value.detach().cpu()
        value = value.float() if value.dtype == torch.bfloat16 else value
        return value.numpy().copy()
    return np.array(value)


def flat(value: Any) -> np.ndarray:
    """Any nest of numbers as one vector. Text and other objects are left out."""
    leaves = [as_array(leaf).ravel() for leaf in tree.flatten(value)]
    return np.concatenate([np.zeros(0), *(leaf for leaf in leaves if leaf.dtype.kind in "biuf")])


def gap(old: Any, new: Any, tolerance: float, floor: float = 1.0) -> Gap:
    """Allows `tolerance` times the sum of `floor`, an entry's size and the typical size."""
    old, new = (np.atleast_1d(as_array(side)).astype(np.float64) for side in (old, new))
    if old.shape != new.shape:
        return Gap(0.0, 0, f"in shape: {list(old.shape)} before, {list(new.shape)} now")
    if not old.size:
        return Gap(0.0)
    old, new = (np.nan_to_num(side.clip(-_HUGE, _HUGE), nan=2 * _HUGE) for side in (old, new))
    distance, size = np.abs(old - new), np.abs(old)
    ordinary = size[size < LARGEST_ORDINARY]
    typical = np.median(ordinary) if ordinary.size else 0.0
    outside = distance > tolerance * (floor + size + typical)
    rows = np.flatnonzero(outside.reshape(len(old), -1).any(axis=1))
    return Gap(float(distance.max()), int(rows[0]) if rows.size else None)
