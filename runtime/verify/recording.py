"""What the old side computed, as plain data for the new side's process."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

# Stands for the agent of a single-agent environment.
SOLE_AGENT = "agent"

Spaces = dict[str, tuple[Any, Any]]  # Observation and action space, by policy.
TrajectoryKey = tuple[int, Any]  # Episode number and agent.


@dataclass
class Event:
    """One call of the environment: a step, or a reset if there are no actions."""

    actions: Any
    result: tuple


@dataclass
class Tape:
    multi_agent: bool
    spaces: str
    events: list[Event] = field(default_factory=list)
    repeatable: bool = False


@dataclass
class Trajectory:
    policy: str
    first_row: int  # Every step of a rollout has its own row number, from 1.
    logits: np.ndarray
    rewards: np.ndarray
    states: list[np.ndarray]


@dataclass
class Outputs:
    """A model's answers for one training batch, with a row per step."""

    logits: np.ndarray
    values: np.ndarray | None
    distribution: dict[str, np.ndarray]
    loss: float
    extra_loss: float
    gradients: dict[str, np.ndarray | None]


@dataclass
class TrainBatch:
    rows: np.ndarray  # [steps], or [sequences, steps] for a recurrent model.
    columns: dict[str, np.ndarray]  # What postprocessing added.
    evaluating: Outputs
    training: Outputs
    layers: dict[str, tuple[np.ndarray, np.ndarray]]  # Input and output, in calling order.
    agrees_with_sampler: bool
    takes_padding: bool  # Whether it runs on sequences of several lengths at once.
    sampled_values: np.ndarray | None  # What the advantages were estimated from.


@dataclass
class Model:
    weights: dict[str, np.ndarray]
    frozen: set[str]
    initial_sizes: dict[str, float]
    training_options: dict[str, float | None]
    max_seq_len: int | None
    has_values: bool
    own_policy_class: str | None
    own_training_methods: list[str]  # Of that class.
    has_memory: bool = False  # Whether a state is a window of several steps.


@dataclass
class Rollout:
    stand_in: Spaces | None  # None for the project's own environment.
    acting: list[str] | None  # With a stand-in: the policies that act in it.
    tape: Tape
    mapping: dict[TrajectoryKey, str] = field(default_factory=dict)
    possible_policies: dict[Any, set[str]] = field(default_factory=dict)
    models: dict[str, Model] = field(default_factory=dict)
    trajectories: dict[TrajectoryKey, Trajectory] = field(default_factory=dict)
    batches: dict[str, TrainBatch] = field(default_factory=dict)


@dataclass
class Recording:
    algorithm: str
    settings: dict[str, Any]
    policy_settings: dict[str, dict[str, Any]]
    rollouts: list[Rollout]
    unchecked: list[tuple[str | None, str, str]] = field(default_factory=list)
