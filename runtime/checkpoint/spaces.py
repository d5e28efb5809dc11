"""Rebuild the spaces that an old checkpoint records: as dicts from Ray 2, as objects before."""

from typing import Any

import numpy as np
from gymnasium import spaces

from .errors import CheckpointError
from .unpickling import Inert, as_array, fields, number_type


def rebuild_space(stored: Any) -> spaces.Space:
    """The environment's own space, as it was before RLlib's preprocessor."""
    parts = fields(stored)
    if parts.get("original_space") is not None:
        return rebuild_space(parts["original_space"])
    kind = stored.pickled_name if isinstance(stored, Inert) else parts.get("space")
    if isinstance(kind, dict):
        return rebuild_space(kind)
    match str(kind).lower().replace("-", ""):
        case "box":
            dtype: Any = number_type(parts["dtype"]) or np.dtype(parts["dtype"])
            return spaces.Box(as_array(parts["low"]), as_array(parts["high"]), dtype=dtype)
        case "discrete":
            return spaces.Discrete(int(parts["n"]), start=int(parts.get("start", 0)))
        case "multidiscrete":
            return spaces.MultiDiscrete(as_array(parts["nvec"]))
        case "multibinary":
            return spaces.MultiBinary(parts["n"])
        case "tuple":
            return spaces.Tuple([rebuild_space(part) for part in parts["spaces"]])
        case "dict":
            return spaces.Dict([(key, rebuild_space(s)) for key, s in parts["spaces"].items()])
    what = f"a space of the kind {kind!r}, which cannot be rebuilt" if kind else "no spaces"
    raise CheckpointError(f"The checkpoint records {what}.")
