"""Runs the old side through RolloutWorker, and records what it computes."""

import contextlib
from collections import defaultdict
from typing import Any
from unittest import mock

import numpy as np
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.evaluation.rollout_worker import RolloutWorker
from ray.rllib.models import ModelCatalog
from ray.rllib.policy.sample_batch import SampleBatch
from ray.rllib.policy.view_requirement import ViewRequirement
from torch import nn

from . import local, settings
from .arrays import as_array
from .job import CannotVerify, Request
from .mapping import possible_policies
from .old_batch import Chunk, train_batch
from .recording import SOLE_AGENT, Model, Recording, Rollout, Spaces, Trajectory
from .source import builtin_algorithm
from .spaces import spaces_by_policy
from .stand_in import use_stand_in
from .steady import Shaker, fixed_noise, seed_everything, seeded, training_options
from .tape import Recorder, repeats

_ENV_HINT = (
    "If the environment cannot be built here, give --observation-space and --action-space, "
    "or --spaces-from CHECKPOINT."
)


@local.old_stack_repaired()
def record(config: AlgorithmConfig, request: Request) -> Recording:
    algorithm = builtin_algorithm(config).__name__
    local.validate(config)
    run_settings = settings.of_run(config, algorithm)
    run_settings |= settings.ignored_by_new_stack(config)
    spaces = spaces_by_policy(config, request) if request.uses_stand_in else None
    run = _OldRun(config, request, spaces, list(spaces) if spaces else None)
    recording = Recording(algorithm, run_settings, run.policy_settings(), [run.roll_out()])
    for name in settings.not_comparable(config):
        recording.unchecked.append((None, name, "the new stack has nothing to compare it with"))

    for name, policy in run.worker.policy_map.items():
        if local.late_columns(policy.view_requirements):
            reason = "the old sampler gave them a step late; it was made to agree with its training"
            recording.unchecked.append((name, "earlier actions and rewards", reason))

    if idle := [name for name in run.rollout.models if name not in run.rollout.batches]:
        # For example opponents that join a league later.
        try:
            recording.rollouts.append(_OldRun(config, request, run.spaces(), idle).roll_out())
        except Exception as error:
            reason = f"it never acted, and made-up observations raise {type(error).__name__}"
            recording.unchecked += [(name, "outputs", reason) for name in idle]
    if not any(rollout.batches for rollout in recording.rollouts):
        raise CannotVerify("no policy with a torch model acted, so there is nothing to compare")
    return recording


class _OldRun:
    def __init__(
        self,
        original: AlgorithmConfig,
        request: Request,
        stand_in: Spaces | None,
        acting: list[str] | None,
    ) -> None:
        self.request = request
        self.builtin = builtin_algorithm(original)
        self.algorithm = self.builtin.__name__
        callbacks = stand_in is None and not request.no_callbacks
        self.config = config = local.for_rollout(original, request.steps, callbacks=callbacks)
        if hasattr(config, "n_step"):
            vars(config)["n_step"] = 1  # The new stack sums these rewards later, in its buffer.
        if stand_in is not None:
            use_stand_in(config, stand_in, acting or [])
        self.shaker = Shaker()
        self.worker: Any = self._build_worker()
        self.recorder = Recorder(self.worker.env)
        self.rollout = Rollout(stand_in, acting, self.recorder.tape)
        self.chunks: dict[str, list[Chunk]] = defaultdict(list)
        self._episodes: dict[int, Any] = {}
        self._ended: set[tuple[int, Any]] = set()
        for name, policy in self.worker.policy_map.items():
            if isinstance(getattr(policy, "model", None), nn.Module):
                self.rollout.models[name] = self._prepare(policy)

    def _build_worker(self) -> RolloutWorker:
        config = self.config
        if config.env is None:
            raise CannotVerify(f"the config names no environment. {_ENV_HINT}")
        create = Algorithm._get_env_id_and_creator(config.env, config)[1]

        def create_env(context: Any) -> Any:
            seed_everything(0)
            with local.hint(_ENV_HINT):
                return create(context)

        get_model = ModelCatalog.get_model_v2

        def build_model(*args: Any, **kwargs: Any) -> Any:
            # Models that it builds inside itself go on drawing from the same seed.
            with mock.patch.object(ModelCatalog, "get_model_v2", staticmethod(get_model)):
                network = seeded(get_model)(*args, **kwargs)
            if isinstance(network, nn.Module):  # Before a first call can cache anything.
                self.shaker.shake(network)
            return network

        config.policy_map_capacity = len(config.policies)  # Never swapped out to Ray's store.
        algo_class: Any = config.algo_class
        with mock.patch.object(ModelCatalog, "get_model_v2", staticmethod(build_model)):
            worker = RolloutWorker(
                env_creator=create_env,
                config=config,
                default_policy_class=algo_class.get_default_policy_class(config),
            )
        if not hasattr(worker.env, "step"):
            raise CannotVerify(f"external and vector environments cannot be replayed. {_ENV_HINT}")
        return worker

    def _prepare(self, policy: Any) -> Model:
        network = policy.model
        self.shaker.shake(network)
        sizes = {name: self.shaker.initial_sizes[w] for name, w in network.named_parameters()}
        policy.config["explore"] = False
        # The policy has dropped the columns that its own loss does not read.
        for column in (SampleBatch.ACTION_DIST_INPUTS, SampleBatch.ACTIONS, SampleBatch.REWARDS):
            policy.view_requirements.setdefault(
                column, ViewRequirement(used_for_compute_actions=False)
            )
        policy.compute_actions_from_input_dict = fixed_noise()(
            policy.compute_actions_from_input_dict
        )
        is_builtin = type(policy) is self.builtin.get_default_policy_class(self.config)
        return Model(
            weights={name: as_array(value) for name, value in network.state_dict().items()},
            frozen={name for name, w in network.named_parameters() if not w.requires_grad},
            initial_sizes=sizes,
            training_options=training_options(network),
            max_seq_len=policy.config["model"]["max_seq_len"] if policy.is_recurrent() else None,
            has_values=self.algorithm != "DQN" and policy.config.get("beta") != 0,
            has_memory=local.has_memory(policy.view_requirements),
            own_policy_class=None if is_builtin else type(policy).__name__,
            own_training_methods=[
                method
                for method in ("loss", "postprocess_trajectory")
                if not getattr(getattr(policy, method, None), "__module__", "ray.").startswith(
                    "ray."
                )
            ],
        )

    def policy_settings(self) -> dict[str, dict[str, Any]]:
        is_trained = self.worker.is_policy_to_train or (lambda *_: True)
        return {
            name: {
                **settings.of_policy(spec.config, self.config, self.algorithm),
                **settings.of_optimizers(getattr(self.worker.policy_map[name], "_optimizers", [])),
                "policies_to_train": bool(is_trained(name, None)),
            }
            if name in self.rollout.models
            else {}
            for name, spec in self.worker.policy_dict.items()
        }

    def spaces(self) -> Spaces:
        specs = self.worker.policy_dict.items()
        return {name: (spec.observation_space, spec.action_space) for name, spec in specs}

    def roll_out(self) -> Rollout:
        worker, rollout = self.worker, self.rollout
        users_mapping, users_hook = (
            worker.policy_mapping_fn,
            worker.callbacks.on_postprocess_trajectory,
        )

        def map_agent(agent: Any, *args: Any, **kwargs: Any) -> str:
            policy = users_mapping(agent, *args, **kwargs)
            rollout.mapping[self.recorder.episode, self._agent(agent)] = policy
            return policy

        def after_postprocessing(**arguments: Any) -> None:
            users_hook(**arguments)
            self._keep(**arguments)

        worker.policy_mapping_fn = map_agent
        worker.callbacks.on_postprocess_trajectory = after_postprocessing
        worker.sample()
        worker.sample()
        if rollout.stand_in is None and self.config.is_multi_agent:
            episode = next(iter(self._episodes.values()), None)

            def choose(agent: Any, number: int) -> str:
                with mock.patch.object(episode, "episode_id", number):
                    return users_mapping(agent, episode, worker=worker)

            rollout.possible_policies = possible_policies({a for _, a in rollout.mapping}, choose)
        rollout.tape.repeatable = rollout.stand_in is not None or self._env_repeats()
        for name, chunks in self.chunks.items():
            policy, model = worker.policy_map[name], rollout.models[name]
            rollout.batches[name] = train_batch(
                policy, model, chunks, self.algorithm, self.request.tolerance
            )
        return rollout

    def _agent(self, agent: Any) -> Any:
        return agent if self.rollout.tape.multi_agent else SOLE_AGENT

    def _keep(
        self, *, episode: Any, agent_id: Any, policy_id: str, postprocessed_batch: Any, **_: Any
    ) -> None:
        self._episodes.setdefault(episode.episode_id, episode)
        if policy_id not in self.rollout.models:
            return
        batch = postprocessed_batch.copy()
        logits = batch[SampleBatch.ACTION_DIST_INPUTS]
        if np.isnan(logits).any():
            raise CannotVerify(f"the model of {policy_id} gives NaN, which compares with nothing")
        count = sum(column.startswith("state_out_") for column in batch)
        states = [batch[f"state_out_{index}"] for index in range(count)]
        key = list(self._episodes).index(episode.episode_id), self._agent(agent_id)
        if key in self._ended:  # After a cut, the old sampler hands over finished agents again.
            return
        if batch.is_terminated_or_truncated():
            self._ended.add(key)
        trajectories = self.rollout.trajectories
        if (known := trajectories.get(key)) is None:
            first_row = 1 + len(trajectories) * self.request.steps
            trajectories[key] = Trajectory(policy_id, first_row, logits, batch["rewards"], states)
        else:
            first_row = known.first_row + len(known.logits)
            known.logits = np.concatenate([known.logits, logits])
            known.rewards = np.concatenate([known.rewards, batch["rewards"]])
            known.states = list(map(np.concatenate, zip(known.states, states, strict=True)))
        self.chunks[policy_id].append(Chunk(first_row, batch))

    def _env_repeats(self) -> bool:
        # An environment that cannot be closed, or be built twice, just counts as not repeating.
        with contextlib.suppress(Exception):
            self.worker.env.close()
        with contextlib.suppress(Exception):
            env = self.worker.make_sub_env_fn(0)
            try:
                return repeats(env, self.rollout.tape, self.request.tolerance)
            finally:
                with contextlib.suppress(Exception):
                    env.close()
        return False
