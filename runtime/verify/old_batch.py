"""Runs an old model on one training batch, as its policy's loss would."""

import contextlib
import copy
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
import torch
import tree
from ray.rllib.algorithms.dqn.dqn_torch_policy import compute_q_values
from ray.rllib.policy.rnn_sequencing import pad_batch_to_sequences_of_same_size
from ray.rllib.policy.sample_batch import SampleBatch, concat_samples

from . import probe
from .arrays import gap
from .recording import Model, Outputs, TrainBatch
from .steady import fixed_noise

# An extra loss may read these. The stacks estimate them differently, so the old ones go to both.
_SHARED_COLUMNS = ("advantages", "value_targets", "action_logp")


@dataclass
class Chunk:
    """One agent's steps in one episode and fragment."""

    first_row: int
    batch: SampleBatch


def train_batch(
    policy: Any, model: Model, chunks: list[Chunk], algorithm: str, tolerance: float
) -> TrainBatch:
    # Sequences of one length need no padding, which the stacks do differently.
    if model.max_seq_len is None:
        batches = [_steps(chunks)]
    else:
        lengths = {int(n) for chunk in chunks for n in chunk.batch[SampleBatch.SEQ_LENS]}
        batches = [_sequences(chunks, length) for length in sorted(lengths, reverse=True)]

    def run(rows: np.ndarray, columns: dict, *, training: bool) -> Outputs:
        batch = SampleBatch(copy.deepcopy(columns), _zero_padded=True, _max_seq_len=rows.shape[-1])
        batch.set_training(True)
        policy._lazy_tensor_dict(batch)
        policy.model.train(training and trains_alike(policy.model, model))
        with fixed_noise():
            return _outputs(policy, model, batch, algorithm, extra_loss=training)

    def agrees_with_sampler(rows: np.ndarray, columns: dict) -> bool:
        logits = run(rows, columns, training=False).logits
        return gap(columns[SampleBatch.ACTION_DIST_INPUTS], logits, tolerance / 2).equal

    agrees = all(agrees_with_sampler(*batch) for batch in batches)
    rows, columns = batches[0]
    with probe.layer_trace(policy.model) as layers:
        evaluating = run(rows, columns, training=False)
    return TrainBatch(
        rows=rows,
        columns={name: columns[name] for name in _SHARED_COLUMNS if name in columns},
        evaluating=evaluating,
        training=run(rows, columns, training=True),
        layers=layers,
        agrees_with_sampler=agrees,
        takes_padding=len(batches) == 1 or _takes_padding(policy, chunks),
        sampled_values=columns.get(SampleBatch.VF_PREDS),
    )


def _takes_padding(policy: Any, chunks: list[Chunk]) -> bool:
    """Some models index by time, and were only ever given whole episodes."""
    batch: Any = concat_samples([chunk.batch.copy() for chunk in chunks])
    pad_batch_to_sequences_of_same_size(
        batch, policy.max_seq_len, view_requirements=policy.view_requirements
    )
    policy.model.eval()
    try:
        with fixed_noise():
            policy.model(policy._lazy_tensor_dict(batch))
    except Exception:
        return False
    return True


def trains_alike(network: torch.nn.Module, model: Model) -> bool:
    """Batch norm over sequences sees each stack's own padding, so it stays in evaluation mode."""
    norm = torch.nn.modules.batchnorm._BatchNorm
    return model.max_seq_len is None or not any(isinstance(m, norm) for m in network.modules())


def _steps(chunks: list[Chunk]) -> tuple[np.ndarray, dict]:
    rows = [chunk.first_row + np.arange(chunk.batch.count) for chunk in chunks]
    return np.concatenate(rows), _joined([dict(chunk.batch) for chunk in chunks])


def _sequences(chunks: list[Chunk], length: int) -> tuple[np.ndarray, dict]:
    rows, sequences = [], []
    for chunk in chunks:
        lengths = np.asarray(chunk.batch[SampleBatch.SEQ_LENS])
        for index in np.flatnonzero(lengths == length):
            steps = lengths[:index].sum() + np.arange(length)
            rows.append(chunk.first_row + steps)
            sequence = {}
            for name, column in chunk.batch.items():
                once = name.startswith("state_in_") or name == SampleBatch.SEQ_LENS
                at = [index] if once else steps
                sequence[name] = tree.map_structure(lambda x, at=at: x[at], _arrays(name, column))
            sequences.append(sequence)
    return np.stack(rows), _joined(sequences)


def _arrays(name: str, column: Any) -> Any:
    return np.array(column, dtype=object) if name == SampleBatch.INFOS else column


def _joined(parts: list[dict]) -> dict:
    return {
        name: tree.map_structure(
            lambda *leaves: np.concatenate(leaves), *(_arrays(name, part[name]) for part in parts)
        )
        for name in parts[0]
        if all(name in part for part in parts)
    }


def _outputs(
    policy: Any, model: Model, batch: SampleBatch, algorithm: str, *, extra_loss: bool
) -> Outputs:
    network = policy.model
    values, distribution = None, {}
    if algorithm == "DQN":
        logits = compute_q_values(policy, network, batch, explore=False)[0]
    elif algorithm == "SAC":
        features = network(batch, [], None)[0]
        logits = network.get_action_model_outputs(features)[0]
        values = _soft_q_values(policy, features, batch)
    else:
        logits = network(batch)[0]
        # Some models give [B, 1], which the old loss broadcast. The numbers are what counts.
        values = network.value_function().reshape(-1) if model.has_values else None
        made = policy.dist_class(probe.distribution_inputs(logits), network)
        distribution["logp"] = made.logp(batch[SampleBatch.ACTIONS]).reshape(-1)
        with contextlib.suppress(NotImplementedError):
            distribution["entropy"] = made.entropy().reshape(-1)

    def with_extra_loss(loss: torch.Tensor) -> torch.Tensor:
        if not extra_loss or algorithm == "SAC" or model.own_policy_class:
            return loss
        return probe.total(network.custom_loss([loss], batch))

    return probe.outputs(network, logits, values, distribution, with_extra_loss)


def _soft_q_values(policy: Any, features: Any, batch: Any) -> torch.Tensor:
    discrete = isinstance(policy.action_space, gym.spaces.Discrete)
    actions = None if discrete else probe.pattern(batch[SampleBatch.ACTIONS])
    values = policy.model.get_q_values(features, actions)[0]
    if policy.config["twin_q"]:
        values = torch.min(values, policy.model.get_twin_q_values(features, actions)[0])
    return values.reshape(-1)
