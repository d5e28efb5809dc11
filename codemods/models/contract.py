"""What the config rules and the model rules tell each other."""

import ast
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Literal

from ..engine.findings import Where
from ..index.flow import Unknown
from .vocabulary import CORE_WRAPPERS


@dataclass(eq=False)
class ModelUse:
    """One policy of one config, with the old model settings that it ends up with."""

    anchor: Hashable
    """The config's anchor in its unit."""
    where: Where
    """The value of `custom_model`."""
    classes: list[ast.ClassDef]
    """Every class that the value can name."""
    algorithm: str | None
    """`PPO`, `DQN` and so on; None if the code does not show it."""
    role: Literal["model", "policy", "q"] = "model"
    """The last two are SAC's sub-models."""
    options: dict[str, Any] = field(default_factory=dict)
    """The model dict but for `custom_model_config`. A value that is no literal is `UNKNOWN`."""
    custom: dict[str, Any] = field(default_factory=dict)
    """The entries of `custom_model_config`, likewise."""
    options_complete: bool = True
    """False if there may be more keys, as with `**other` or a dict that a function loads."""
    custom_complete: bool = True
    can_flatten: bool = True
    """Whether the config's text lets the custom entries move up into `model_config`."""
    by_dotted_path: bool = False
    preprocessed: bool | Unknown = True
    """False under `_disable_preprocessor_api`, or with `preprocessor_pref=None`."""
    env: ast.expr | str | None = None
    """A single-agent config's environment, if its spaces reach the model unchanged."""

    @property
    def cores(self) -> dict[str, Any]:
        """`use_lstm` and `use_attention`, if they may be set."""
        return {key: self.options[key] for key in CORE_WRAPPERS if self.options.get(key)}


@dataclass(frozen=True)
class ModulePort:
    """What a converted class needs of the configs that use it."""

    nested: bool = False
    """`custom_model_config` stays a dict inside `model_config`; otherwise its entries move up."""
    stateful: bool = False
    """`model_config` must hold `max_seq_len`."""
    counts_steps: bool = False
    """Its state may hold a position with a limit, so `HoldLastState` must run on the env runner."""
    history: bool = False
    """The `AddHistory` connector must run on the env runner and the learner."""
    lookback: int | None = 1
    """The least `episode_lookback_horizon`; None if only the running code tells."""
