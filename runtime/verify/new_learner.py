"""Builds a training batch with the new learner's connectors, and compares what it computes."""

import contextlib
from collections.abc import Callable
from typing import Any
from unittest import mock

import gymnasium as gym
import numpy as np
import torch
import tree
from ray.rllib.connectors.learner import GeneralAdvantageEstimation
from ray.rllib.core import Columns
from ray.rllib.core.rl_module.apis import SelfSupervisedLossAPI
from ray.rllib.utils.metrics.metrics_logger import MetricsLogger

from ..checkpoint.weights import match_weights
from . import probe
from .arrays import Gap, as_array, gap
from .old_batch import trains_alike
from .pair import ROW, SAMPLED, Pair
from .recording import Outputs
from .steady import fixed_noise

# Gradients are sums over the batch, and gather more rounding than outputs do.
_GRADIENT_SLACK = 10
_PER_SEQUENCE = (Columns.STATE_IN, Columns.SEQ_LENS, "next_state_in")
_CRITIC_INPUTS = "critic_inputs"


def check_learner(pair: Pair, episodes: list[Any]) -> None:
    learner = pair.learner
    pipeline = learner._learner_connector
    # It would call compute_values, whose result is checked here first.
    pipeline.connectors = [
        piece for piece in pipeline.connectors if not isinstance(piece, GeneralAdvantageEstimation)
    ]
    for episode in episodes:  # As the learner does.
        for agent, chunk in list(getattr(episode, "agent_episodes", {}).items()):
            if not len(chunk):
                del episode.agent_episodes[agent]
    batches = pipeline(
        rl_module=learner.module,
        batch={},
        episodes=episodes,
        shared_data={},
        metrics=MetricsLogger(),
    )
    for policy in pair.old.batches:
        if pair.names[policy] in batches:
            _PolicyCheck(pair, policy, dict(batches[pair.names[policy]])).run()
        else:
            pair.report.add(policy, "training batch", "unchecked", "the learner makes none for it")


class _PolicyCheck:
    def __init__(self, pair: Pair, policy: str, batch: dict) -> None:
        self.pair, self.policy, self.batch = pair, policy, batch
        self.critic_inputs = batch.pop(_CRITIC_INPUTS, None)
        self.module = pair.on_learner(policy)
        self.model, self.old = pair.old.models[policy], pair.old.batches[policy]
        self.links = match_weights(self.model.weights, self.module).links
        rows = batch[ROW].long()
        self.rows = as_array(rows * batch.get(Columns.LOSS_MASK, torch.ones_like(rows)))

    def run(self) -> None:
        self.module.eval()
        self._check_rewards()
        if not self._values_have_the_right_shape():
            return
        self._check_against_runner()
        if (chosen := self._same_batch()) is None:
            return
        old, new = self.old.evaluating, self._outputs(chosen, training=False)
        with fixed_noise():
            fresh = self._values(_select(self.batch, chosen), None)
        self._judge(f"learner {self.pair.scores}", chosen, (old.logits, new.logits, ""))
        if old.values is not None and fresh is not None:
            fresh = self._real_steps(fresh).reshape(-1)
            self._judge(
                "Q-values" if self.pair.algorithm == "SAC" else "values",
                chosen,
                (old.values, new.values, ""),
                (self._values_for_advantages(fresh), fresh, "only without `embeddings`"),
            )
        if self.critic_inputs is not None and self.old.sampled_values is not None:
            central = self._values({**self.batch, _CRITIC_INPUTS: self.critic_inputs}, None)
            found = self.pair.gap(self.old.sampled_values, as_array(central)[chosen])
            self.pair.judge(self.policy, "central values", [(found, "in the critic or its inputs")])
        if old.distribution:
            gaps = [
                (self.pair.gap(value, new.distribution[name]), f"in {name}()")
                for name, value in old.distribution.items()
            ]
            self.pair.judge(self.policy, "action distribution", gaps)
        trained = self._outputs(chosen, training=True)
        self._check_extra_loss(trained)
        self._check_gradients(trained)

    def _values_for_advantages(self, new: torch.Tensor) -> np.ndarray | None:
        """An attention network sees further back in training than it did while sampling."""
        sampled, trained = self.old.sampled_values, self.old.evaluating.values
        if sampled is None or not self.model.has_memory:
            return trained
        if self.pair.gap(trained, new).equal and not self.pair.gap(sampled, new).equal:
            detail = "the advantages now come from the longer memory that the loss sees"
            self._report("values", "note", detail)
            return trained
        return sampled

    def _report(self, name: str, result: Any, detail: str) -> None:
        self.pair.report.add(self.policy, name, result, detail)

    def _check_rewards(self) -> None:
        real = self.rows > 0
        rewards = dict(zip(self.rows[real], as_array(self.batch["rewards"])[real], strict=True))
        gaps = []
        for (episode, _), old in self.pair.old.trajectories.items():
            if old.policy == self.policy:
                new = [rewards.get(old.first_row + t, r) for t, r in enumerate(old.rewards)]
                found = self.pair.gap(old.rewards, new)
                place = f"step {found.first_row} of episode {episode}"
                gaps.append((found, f"first at {place} (clip_rewards, or shaping in a callback)"))
        self.pair.judge(self.policy, "rewards", gaps)

    def _whole_batch(self) -> list[Any]:
        """Indices that cover it: in one piece, unless that was too much for the old model too."""
        if self.old.takes_padding or Columns.SEQ_LENS not in self.batch:
            return [slice(None)]
        lengths = as_array(self.batch[Columns.SEQ_LENS])
        return [np.flatnonzero(lengths == length) for length in np.unique(lengths)]

    def _values_have_the_right_shape(self) -> bool:
        if self.pair.algorithm == "SAC":
            return True
        for index in self._whole_batch():
            # Before any forward pass, as when PPO estimates advantages.
            with fixed_noise(), torch.no_grad():
                values = self._values(_select(self.batch, index), None)
            shape = self.rows[index].shape
            if values is not None and values.shape != shape:
                axes = ["B", "T"][: len(shape)]
                sizes = dict(zip(shape, axes, strict=True)) | {1: "1"}
                given = ", ".join(sizes.get(size, str(size)) for size in values.shape)
                needed = f"the loss needs [{', '.join(axes)}]"
                self._report("values", "differs", f"compute_values gives shape [{given}]; {needed}")
                return False
        return True

    def _check_against_runner(self) -> None:
        name = "learner and env runner"
        if not self.old.agrees_with_sampler:
            self._report(name, "unchecked", "the old model's sampling and training disagree, too")
            return
        gaps = []
        for index in self._whole_batch():
            with fixed_noise(), torch.no_grad():
                logits = as_array(self._forward(_select(self.batch, index))[0])
            sampled, real = as_array(self.batch[SAMPLED][index]), self.rows[index] > 0
            if logits.shape == sampled.shape:
                logits, sampled = logits[real], sampled[real]
            gaps.append((self.pair.gap(sampled, logits), f"in the {self.pair.scores} of one step"))
        self.pair.judge(self.policy, name, gaps)

    def _same_batch(self) -> list[int] | None:
        """Which of the new rows or sequences make up the old side's batch."""
        length = self.rows.shape[1] if self.rows.ndim > 1 else None
        if length != self.model.max_seq_len:
            self._report("training batch", "differs", "max_seq_len, or whether there is a state")
            return None
        starts = [rows.reshape(len(rows), -1)[:, 0] for rows in (self.old.rows, self.rows)]
        index = {row: position for position, row in enumerate(starts[1])}
        if all(row in index for row in starts[0]):
            chosen = [index[row] for row in starts[0]]
            if np.array_equal(self._real_steps(self.rows[chosen]), self.old.rows.ravel()):
                return chosen
        self._report("training batch", "differs", "the learner's batch holds other steps")
        return None

    def _real_steps(self, value: Any) -> Any:
        """One row per step, without padding."""
        if self.old.rows.ndim == 1:
            return value
        return value[:, : self.old.rows.shape[1]].reshape(-1, *value.shape[2:])

    def _forward(self, batch: dict) -> tuple[torch.Tensor, dict]:
        if self.pair.algorithm == "SAC":
            return self.module.forward_exploration(batch)[Columns.ACTION_DIST_INPUTS], {}
        module = self.module
        # RLlib's own `forward_train` would switch to training mode.
        overridden = not module.forward_train.__module__.startswith("ray.")
        out = module.forward_train(batch) if overridden else module._forward_train(batch)
        return out["qf_preds" if self.pair.algorithm == "DQN" else Columns.ACTION_DIST_INPUTS], out

    def _values(self, batch: dict, embeddings: Any) -> torch.Tensor | None:
        if not self.model.has_values:
            return None
        if self.pair.algorithm == "SAC":
            return self._soft_q_values(batch[Columns.OBS], probe.pattern(batch[Columns.ACTIONS]))
        if not hasattr(self.module, "compute_values"):  # A module that is never trained.
            return None
        if embeddings is None:
            return self.module.compute_values(batch)
        return self.module.compute_values(batch, embeddings=embeddings)

    def _soft_q_values(self, obs: Any, actions: torch.Tensor) -> torch.Tensor:
        module = self.module
        # Until Ray gave its own Q-networks a second input, they took the actions joined on.
        joined = type(module.qf_encoder).__name__ == "TorchMLPEncoder"
        if joined and not isinstance(module.action_space, gym.spaces.Discrete):
            obs = torch.cat([obs, actions], dim=-1)
        return module.compute_q_values({Columns.OBS: obs, Columns.ACTIONS: actions}).reshape(-1)

    def _outputs(self, chosen: list[int], *, training: bool) -> Outputs:
        batch, module = _select(self.batch, chosen), self.module
        for name, column in self.old.columns.items():
            batch[name] = torch.zeros(batch[ROW].shape)
            steps = torch.as_tensor(column).reshape(self.old.rows.shape)
            batch[name][..., : steps.shape[-1]] = steps
        module.train(training and trains_alike(module, self.model))
        with fixed_noise():
            if self.pair.algorithm == "SAC":  # Its training pass samples, and keeps no logits.
                logits, out = module._forward_inference(batch)[Columns.ACTION_DIST_INPUTS], {}
            else:
                logits, out = self._forward(batch)
            values = self._values(batch, out.get(Columns.EMBEDDINGS))
            distribution = {}
            for name in self.old.evaluating.distribution:
                made = module.get_train_action_dist_cls().from_logits(
                    probe.distribution_inputs(logits)
                )
                result = made.logp(batch[Columns.ACTIONS]) if name == "logp" else made.entropy()
                distribution[name] = self._real_steps(result).reshape(-1)
            return probe.outputs(
                module,
                self._real_steps(logits),
                None if values is None else self._real_steps(values).reshape(-1),
                distribution,
                self._with_extra_loss(batch, out) if training else lambda loss: loss,
            )

    def _with_extra_loss(self, batch: dict, out: dict) -> Callable[[torch.Tensor], torch.Tensor]:
        """What a module or a Learner subclass makes of RLlib's loss, if that were `loss`."""
        learner, module_id = self.pair.learner, self.pair.names[self.policy]

        def total(loss: torch.Tensor) -> torch.Tensor:
            if self.pair.algorithm == "SAC" or self.model.own_policy_class:
                return loss
            builtin = next(c for c in type(learner).__mro__ if c.__module__.startswith("ray."))
            with mock.patch.object(builtin, "compute_loss_for_module", lambda *_, **__: loss):
                losses = learner.compute_losses(fwd_out={module_id: out}, batch={module_id: batch})
            return probe.total(list(losses.values()))

        return total

    def _judge(self, name: str, chosen: list[int], *pairs: tuple[Any, Any, str]) -> None:
        gaps: list[tuple[Gap, str]] = []
        for old, new, place in pairs:
            found = self.pair.gap(old, new)
            gaps.append((found, place or ("" if found.equal else self._first_layer(chosen))))
        self.pair.judge(self.policy, name, gaps)

    def _first_layer(self, chosen: list[int]) -> str:
        batch = _select(self.batch, chosen)
        if self.old.rows.ndim > 1:  # Without padding, the layers see the old shapes.
            length = self.old.rows.shape[1]
            for name in batch.keys() - _PER_SEQUENCE:
                batch[name] = tree.map_structure(lambda x: x[:, :length], batch[name])
            batch[Columns.SEQ_LENS] = batch[Columns.SEQ_LENS].clamp(max=length)
        # A module that insists on its padding leaves a shorter trace, and a vaguer place.
        with probe.layer_trace(self.module) as trace, contextlib.suppress(Exception), fixed_noise():
            if self.pair.algorithm == "DQN":
                self.module.compute_q_values(batch)
            else:
                self._values(batch, self._forward(batch)[1].get(Columns.EMBEDDINGS))
        renamed = {
            old.rpartition(".")[0]: link.name.rpartition(".")[0] for old, link in self.links.items()
        }
        agreeing = []
        for old_name, samples in self.old.layers.items():
            name = renamed.get(old_name, old_name)
            if name not in trace:
                continue
            for end, old, new in zip(("input", "output"), samples, trace[name], strict=True):
                found = self.pair.gap(old, new)
                if not found.equal and found.shapes is None:
                    report = self.pair.report
                    report.first_layer = report.first_layer or f"{name}, in its {end}"
                    return f"first in the {end} of {name}"
            agreeing.append(name)
        if agreeing:
            return f"after the layers: all agree, up to {agreeing[-1]}"
        return "in a module that shares no layer names with the old one"

    def _check_extra_loss(self, new: Outputs) -> None:
        old = self.old.training
        learner, methods = self.pair.learner, self.model.own_training_methods
        stock = type(learner).__module__.startswith("ray.") and not (
            learner.config._learner_connector or isinstance(self.module, SelfSupervisedLossAPI)
        )
        if methods and stock:
            detail = f"nothing replaces {self.model.own_policy_class}.{methods[0]}"
            self._report("loss", "differs", detail)
        elif self.model.own_policy_class:
            detail = f"{self.model.own_policy_class} is a Policy class of your own"
            self._report("loss", "unchecked", detail)
        elif old.extra_loss or new.extra_loss:
            # It is a difference of two float32 sums, each with its rounding.
            floor = 1e-2 * (1 + abs(old.loss))
            found = gap(old.extra_loss, new.extra_loss, self.pair.request.tolerance, floor)
            place = "in custom_loss" if new.extra_loss else "custom_loss is no longer added"
            self.pair.judge(self.policy, "extra loss", [(found, place)])

    def _check_gradients(self, new: Outputs) -> None:
        old = self.old.training
        sizes = [
            np.abs(np.nan_to_num(g)).max()
            for g in old.gradients.values()
            if g is not None and g.size
        ]
        tolerance = _GRADIENT_SLACK * self.pair.request.tolerance
        gaps = []
        for name, before in old.gradients.items():
            if (link := self.links.get(name)) is None:
                continue
            zero = np.zeros(link.tensor.shape)
            before = zero if before is None else link.convert(before)
            now = new.gradients.get(link.name)
            # Where a gradient cancels to nothing, rounding from the others is all that is left.
            floor = np.abs(np.nan_to_num(before)).max(initial=0) + 1e-3 * max(sizes, default=0)
            found = gap(before, zero if now is None else now, tolerance, floor)
            how = "which gets none now" if now is None else "in training mode"
            gaps.append((found, f"first at {link.name}, {how}"))
        self.pair.judge(self.policy, "gradients", gaps)


def _select(batch: dict, index: Any) -> dict:
    """A copy of some rows: models change their input in place."""
    return {
        name: tree.map_structure(lambda x: x[index].clone() if torch.is_tensor(x) else x, column)
        for name, column in batch.items()
    }
