"""Builds the new side's env runner and learner, and compares them with the recording."""

import contextlib
from typing import Any
from unittest import mock

from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.core.rl_module import RLModule, RLModuleSpec
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from ray.rllib.utils.pre_checks.env import check_multiagent_environments

from . import local, settings
from .job import Request
from .new_learner import check_learner
from .new_sampler import check_sampler
from .new_weights import carry_weights
from .pair import Pair
from .recording import Recording, Rollout
from .report import Report
from .source import builtin_algorithm
from .stand_in import use_stand_in
from .steady import seed_everything, seeded

_construct = RLModule.__init__


def compare(
    config: AlgorithmConfig, recording: Recording, request: Request, report: Report
) -> None:
    algorithm = builtin_algorithm(config).__name__
    if algorithm != recording.algorithm:
        report.add(None, "settings", "differs", f"{recording.algorithm} is now {algorithm}")
        return
    local.validate(config)
    names = _module_ids(list(recording.policy_settings), list(config.policies), report)
    if names is None:
        return
    for policy, name, reason in recording.unchecked:
        report.add(policy, name, "unchecked", reason)
    for rollout in recording.rollouts:
        first = rollout is recording.rollouts[0]
        pair = _build(config, rollout, request, report, names, algorithm)
        if first:
            _check_settings(config, recording, pair)
        else:
            for policy in rollout.batches:
                reason = "it never acted there, so it was given made-up observations"
                report.add(policy, "environment", "unchecked", reason)
        if not carry_weights(pair, quiet=not first):
            report.add(None, "outputs", "unchecked", "the weights have to fit first")
            return
        episodes = check_sampler(pair, first=first)
        if episodes is None:
            return
        check_learner(pair, episodes)
        env = pair.runner.env.unwrapped.envs[0].unwrapped
        if config.is_multi_agent and rollout.stand_in is None and not config.disable_env_checking:
            check_multiagent_environments(env)
        with contextlib.suppress(Exception):
            env.close()


def _module_ids(old: list[str], new: list[str], report: Report) -> dict[str, str] | None:
    if len(old) == len(new) == 1:  # A multi-agent run can no longer use "default_policy".
        return {old[0]: new[0]}
    if changed := sorted(set(old) ^ set(new)):
        report.add(None, "settings", "differs", f"only one side has the policy {changed[0]}")
        return None
    return {name: name for name in old}


def _build(
    original: AlgorithmConfig,
    rollout: Rollout,
    request: Request,
    report: Report,
    names: dict[str, str],
    algorithm: str,
) -> Pair:
    callbacks = rollout.stand_in is None and not request.no_callbacks
    config = local.for_rollout(original, request.steps, callbacks=callbacks)
    # The check steps the environment, which the old side's did not go through. It runs last.
    config.disable_env_checking = True
    if rollout.stand_in is not None:
        use_stand_in(config, rollout.stand_in, rollout.acting or [])
    if add_inputs := getattr(config.algo_class, "with_critic_inputs", None):
        config = add_inputs(config)  # As the `CentralCritic` block does when the algorithm starts.
    runner_class = MultiAgentEnvRunner if config.is_multi_agent else SingleAgentEnvRunner
    with (
        mock.patch.object(RLModuleSpec, "build", seeded(RLModuleSpec.build)),
        mock.patch.object(RLModule, "__init__", _construct_loudly),
    ):
        seed_everything(0)
        runner = (config.env_runner_cls or runner_class)(config=config)
        learner = config.build_learner(spaces=runner.get_spaces())
    return Pair(rollout, runner, learner, names, algorithm, request, report)


def _construct_loudly(module: Any, *args: Any, **kwargs: Any) -> None:
    """So that RLlib cannot hide or swallow an AttributeError in `setup`."""

    def setup() -> None:
        del module.setup
        try:
            module.setup()
        except AttributeError as error:
            if "'NoneType'" in str(error) and getattr(module, "_catalog_ctor_error", None):
                raise module._catalog_ctor_error from None  # Why there is no catalog.
            raise RuntimeError(f"setup() failed: {error}") from error

    vars(module)["setup"] = setup
    _construct(module, *args, **kwargs)
    vars(module).pop("setup", None)


def _check_settings(config: AlgorithmConfig, recording: Recording, pair: Pair) -> None:
    report = pair.report
    if pair.request.model:
        report.add(None, "settings", "unchecked", "--model compares a class, not a config")
        return
    found = settings.of_run(config, pair.algorithm)
    replaced = settings.replacements_in(config, pair.runner._env_to_module.connectors)
    # New callbacks are no difference: the migration adds some to keep result keys.
    found |= {**replaced, "callbacks": replaced["callbacks"] and recording.settings["callbacks"]}
    changed, count = settings.differing(recording.settings, found), len(found)
    for policy, old in recording.policy_settings.items():
        module_id = pair.names[policy]
        if not old:
            _check_heuristic(pair, policy)
            continue
        new = settings.of_policy(config.get_config_for_module(module_id), config, pair.algorithm)
        new["policies_to_train"] = bool(pair.learner.should_module_be_updated(module_id))
        optimizers = pair.learner.get_optimizers_for_module(module_id)
        new |= settings.of_optimizers([optimizer for _, optimizer in optimizers])
        suffix = f" of {policy}" if len(pair.names) > 1 else ""
        changed += [name + suffix for name in settings.differing(old, new)]
        count += len(new)
    if changed:
        report.add(None, "settings", "differs", ", ".join(changed))
    else:
        report.add(None, "settings", "equal", f"{count} compared")


def _check_heuristic(pair: Pair, policy: str) -> None:
    """The new stack ignores a `policy_class`, and puts a default network in its place."""
    if type(pair.on_learner(policy)).__name__.startswith("Default"):
        pair.report.add(policy, "weights", "differs", "it had no model, and has a default one now")
    else:
        reason = "the old policy has no torch model; its actions were replayed"
        pair.report.add(policy, "outputs", "unchecked", reason)
