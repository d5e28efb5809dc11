"""Read the layouts of old-stack checkpoints into one plain form. Needs neither Ray nor torch."""

import contextlib
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from . import unpickling
from .errors import CheckpointError
from .unpickling import Inert, as_array, fields

if TYPE_CHECKING:
    from gymnasium import Space

_ALGORITHM_STATE = "algorithm_state.pkl"
_POLICY_STATE = "policy_state.pkl"
_RAY_1_STATE = re.compile(r"checkpoint-(\d+)")


@dataclass
class FilterStatistics:
    count: int
    mean: np.ndarray
    squared_deviations: np.ndarray  # their sum
    clip: float | None
    demean: bool
    destd: bool


@dataclass
class OldPolicy:
    state: dict[str, Any]  # as Ray stored it
    config: dict[str, Any]  # empty where the checkpoint holds none
    stored_spaces: tuple[Any, Any]
    stored_filter: Any

    def weights(self) -> dict[str, np.ndarray]:
        weights = self.state.get("weights")
        if not weights:  # A scripted policy.
            return {}
        if not isinstance(weights, dict) or any(str(name).endswith("/kernel") for name in weights):
            raise CheckpointError(
                "These are not the weights of a torch model. TensorFlow weights cannot be carried."
            )
        for name, array in weights.items():
            if not (isinstance(name, str) and isinstance(array, np.ndarray)):
                raise CheckpointError(f"The weight {name!r} is not an array of numbers.")
        return weights

    def spaces(self) -> "tuple[Space, Space]":
        """The observation and action space."""
        from .spaces import rebuild_space

        with _understood("A space in the checkpoint"):
            return rebuild_space(self.stored_spaces[0]), rebuild_space(self.stored_spaces[1])

    def filter(self) -> FilterStatistics | None:
        stored = self.stored_filter
        if stored is None and self.config.get("observation_filter") not in (None, "NoFilter"):
            raise CheckpointError(
                "This policy's observation filter is stored beside it, not in it. "
                "Give the whole checkpoint, the folder that holds policies/."
            )
        if stored is None or (isinstance(stored, Inert) and stored.pickled_name == "NoFilter"):
            return None
        with _understood("The observation filter"):
            return _statistics(fields(stored))


@dataclass
class OldCheckpoint:
    folder: Path
    policies: dict[str, OldPolicy]
    # Those that it records, of: iterations, env steps sampled, env steps trained, episodes.
    counters: dict[str, int] = field(default_factory=dict)


def read_checkpoint(path: Path | str) -> OldCheckpoint:
    """Reads an Algorithm or Policy checkpoint, given its folder or its state file."""
    try:
        file = _state_file(Path(path))
        with _understood(str(file)):
            state = _load(file)
            if "weights" in state:
                return _read_policy_checkpoint(file, state)
            if isinstance(state["worker"], bytes):
                return _read_ray_1(file, state)
            return _read_ray_2(file, state)
    except OSError as error:
        raise CheckpointError(f"Cannot read {error.filename or path}: {error.strerror}.") from error


@contextlib.contextmanager
def _understood(what: str) -> Iterator[None]:
    try:
        yield
    except (CheckpointError, OSError):
        raise
    except Exception as error:  # A foreign pickle may hold any structure.
        raise CheckpointError(
            f"{what} is not as RLlib's old stack stores it ({type(error).__name__}: {error})."
        ) from error


def _load(file: Path) -> Any:
    with file.open("rb") as stream:
        return unpickling.load(stream, file)


def _state_file(path: Path) -> Path:
    if not path.exists():
        raise CheckpointError(f"{path} does not exist.")
    folder = path if path.is_dir() else path.parent
    if (folder / "learner_group").is_dir() or (folder / "module_state.pkl").exists():
        raise CheckpointError(f"{path} is already a checkpoint of the new stack.")
    if path.is_file():
        return path
    names = sorted(child.name for child in path.iterdir())
    states = [
        name
        for name in names
        if name in (_ALGORITHM_STATE, _POLICY_STATE) or _RAY_1_STATE.fullmatch(name)
    ]
    if len(states) == 1:
        return path / states[0]
    if choices := states or [name for name in names if re.fullmatch(r"checkpoint_\d+", name)]:
        raise CheckpointError(f"Name one checkpoint in {path}, such as {path / choices[-1]}")
    if any(name.endswith((".msgpck", ".msgpack")) for name in names):
        raise CheckpointError(f"{path} is in msgpack format. Give the checkpoint it was made from.")
    raise CheckpointError(
        f"{path} is not an RLlib checkpoint: "
        f"it has no {_ALGORITHM_STATE}, {_POLICY_STATE} or checkpoint-N file."
    )


def _read_ray_1(file: Path, state: dict[str, Any]) -> OldCheckpoint:
    worker = unpickling.load(io.BytesIO(state.pop("worker")), file)
    metadata = _tune_metadata(file.with_name(file.name + ".tune_metadata"))
    result = fields(metadata.get("last_result"))
    shared = fields(result.get("config"))
    policies = {}
    for name, policy_state in worker["state"].items():
        spec = worker.get("policy_specs", {}).get(name)
        _, seen, done, own = (spec.args if isinstance(spec, Inert) else spec) or (None,) * 4
        own = fields(own)
        model = {**fields(shared.get("model")), **fields(own.get("model"))}
        config = {**shared, **own, "model": model} if shared else {}
        stored_filter = worker["filters"].get(name)
        policies[str(name)] = OldPolicy(policy_state, config, (seen, done), stored_filter)
    number = _RAY_1_STATE.fullmatch(file.name)
    counts = {
        "training_iteration": int(number[1]) if number else None,
        **fields(fields(state.get("train_exec_impl")).get("counters")),
        **fields(result.get("info")),
    }
    return OldCheckpoint(file.parent, policies, _counters(counts, metadata))


def _read_ray_2(file: Path, state: dict[str, Any]) -> OldCheckpoint:
    worker = state["worker"]
    folders = sorted(path for path in (file.parent / "policies").iterdir() if path.is_dir())
    filters = {str(name): stored for name, stored in worker["filters"].items()}
    policies = {
        folder.name: _policy(_load(folder / _POLICY_STATE), filters.get(folder.name))
        for folder in folders
        if not folder.name.startswith(".")
    }
    counts = {**state, **fields(state.get("counters"))}
    metadata = _tune_metadata(file.with_name(".tune_metadata"))
    return OldCheckpoint(file.parent, policies, _counters(counts, metadata))


def _read_policy_checkpoint(file: Path, state: dict[str, Any]) -> OldCheckpoint:
    folder = file.resolve().parent
    name = folder.name if folder.parent.name == "policies" else "default_policy"
    counters = _counters({"num_env_steps_sampled": state.get("global_timestep")}, {})
    return OldCheckpoint(folder, {name: _policy(state, None)}, counters)


def _policy(state: dict[str, Any], stored_filter: Any) -> OldPolicy:
    spec = fields(state.get("policy_spec"))
    if stored_filter is None:
        _, connectors = fields(state.get("connector_configs")).get("agent") or (None, [])
        stored_filter = next((kept for name, kept in connectors if "MeanStd" in name), None)
    stored_spaces = spec.get("observation_space"), spec.get("action_space")
    return OldPolicy(state, fields(spec.get("config")), stored_spaces, stored_filter)


def _tune_metadata(file: Path) -> dict[str, Any]:
    # Copies of a checkpoint often lack this file, and only counters and settings are in it.
    return fields(_load(file)) if file.exists() else {}


def _counters(counts: dict[str, Any], metadata: dict[str, Any]) -> dict[str, int]:
    found = {
        "iterations": metadata.get("iteration", counts.get("training_iteration")),
        "env steps sampled": counts.get("num_env_steps_sampled", counts.get("num_steps_sampled")),
        "env steps trained": counts.get("num_env_steps_trained", counts.get("num_steps_trained")),
        "episodes": metadata.get("episodes_total"),
    }
    return {name: int(count) for name, count in found.items() if count is not None}


def _statistics(stored: dict[str, Any]) -> FilterStatistics:
    running = stored.get("running_stats", stored.get("rs"))
    running = fields(running[0] if isinstance(running, list) and len(running) == 1 else running)

    def first(*names: str) -> Any:
        for name in names:
            if name in running:
                return running[name]
        raise CheckpointError(
            "The observation filter cannot be carried: only a MeanStdFilter over one array can."
        )

    return FilterStatistics(
        count=int(first("num_pushes", "_n")),
        mean=as_array(first("mean_array", "_M")).astype(np.float64),
        # Despite its name, `std_array` held this sum too.
        squared_deviations=as_array(first("sum_sq_diff_array", "std_array", "_S")).astype(float),
        clip=stored["clip"] and float(stored["clip"]),
        demean=bool(stored["demean"]),
        destd=bool(stored["destd"]),
    )
