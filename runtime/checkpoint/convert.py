"""The conversion, from an old checkpoint and a migrated config to a new checkpoint."""

import math
from pathlib import Path
from typing import Any

from ray.rllib.core.learner.learner import Learner
from ray.tune.registry import get_trainable_cls
from torch import nn

from .activations import activation_problems
from .default_models import hints
from .destination import appearing_whole
from .errors import CheckpointError
from .filters import carry_filters, find_filter
from .new_side import build_new_side
from .optimizers import carry_moments
from .policies import Choices, assign_policies, rename_weights, renamed
from .reader import OldCheckpoint, OldPolicy
from .report import Report
from .weights import load_weights, match_weights
from .writer import write_checkpoint


def convert(old: OldCheckpoint, new: Path, config: Any, choices: Choices) -> Report:
    """Writes `new`, or raises CheckpointError with every mismatch. Uses up `old`'s weights."""
    _check_config(config)
    sources = assign_policies(old.policies, list(config.policies), choices.policies)
    spaces = None
    if not choices.create_env or config.env is None:
        spaces = {module: old.policies[source].spaces() for module, source in sources.items()}
    report = Report()
    with build_new_side(config, spaces) as side:
        if spaces and config.is_multi_agent and find_filter(side.runner):
            raise CheckpointError(
                "--no-env cannot be used here: filters are kept per agent, "
                "and only the environment knows the agents."
            )
        _check_choices(old, sources, side.learner, choices, report)
        for module_id, source in sources.items():
            label = f"{module_id}: " if config.is_multi_agent else ""
            _carry_policy(old.policies[source], side.learner, module_id, label, choices, report)
        filters = {module: old.policies[source].filter() for module, source in sources.items()}
        carry_filters(filters, side.runner, report)
        if report.problems:
            lines = "\n".join(f"  {problem}" for problem in report.problems)
            raise CheckpointError(f"The checkpoint does not fit the config:\n{lines}")
        _carry_counters(old, side.learner, config, report)
        for policy in old.policies.values():
            policy.state.clear()  # Makes room for the copies that saving makes.
        with appearing_whole(new) as folder:
            write_checkpoint(folder, config, side, old.counters)
    return report


def _check_config(config: Any) -> None:
    if not (config.enable_rl_module_and_learner and config.enable_env_runner_and_connector_v2):
        raise CheckpointError("This config is on the old stack. Give the migrated one.")
    if config.algo_class is None:
        raise CheckpointError("This config does not say which algorithm it is for: add --algorithm")
    if isinstance(config.algo_class, str):
        config.algo_class = get_trainable_cls(config.algo_class)
    config.copy(copy_frozen=False).validate()


def _check_choices(
    old: OldCheckpoint, sources: dict[str, str], learner: Any, choices: Choices, report: Report
) -> None:
    for name, policy in old.policies.items():
        if (name, "") in choices.policies:
            report.not_carried.append(f"the policy {name}, as asked")
        elif name not in sources.values() and policy.state.get("weights"):
            report.problems.append(
                f"extra: the config has no policy {name}. "
                f"Use --policy {name}=NEW, or --policy {name}= to leave it out"
            )
    for name, module in learner.module.items():
        if ("", name) in choices.policies:
            report.not_carried.append(f"{name}: it starts with random weights, as asked")
        elif name not in sources and isinstance(module, nn.Module) and module.state_dict():
            report.problems.append(
                f"missing: the checkpoint has no policy {name}. "
                f"Use --policy OLD={name}, or --policy ={name} to start it afresh"
            )
    names = [name for source in sources.values() for name in old.policies[source].weights()]
    for rename in choices.renames:
        if all(renamed(name, [rename]) == name for name in names):
            report.problems.append(f"--rename: no old weight or layer is called {rename[0]}")


def _carry_policy(
    policy: OldPolicy, learner: Any, module_id: str, label: str, choices: Choices, report: Report
) -> None:
    module = learner.module[module_id].unwrapped()
    if not isinstance(module, nn.Module):  # A scripted module: any old weight is extra.
        module = nn.Module()
    dropped = [name for name in policy.weights() if renamed(name, choices.renames) is None]
    weights = rename_weights(policy.weights(), choices.renames)
    match = match_weights({k: v for k, v in weights.items() if k not in dropped}, module)
    problems = match.problems
    if policy.config and not problems:
        problems = list(activation_problems(match, module, policy.config))
    # Padding can change the outputs and leave every shape alone, so a hint is a problem too.
    problems += [f"hint: {hint}" for hint in hints(match.layers, module)]
    report.problems += [label + problem for problem in problems]
    if problems or not weights:
        return
    load_weights(weights, match, module)
    count = sum(link.tensor.numel() for link in match.links.values())
    report.carried.append(f"{label}{len(match.links)} weights ({count:,} numbers)")
    optimizers = [optimizer for _, optimizer in learner.get_optimizers_for_module(module_id)]
    stored = policy.state.get("_optimizer_variables") or []
    carry_moments(stored, weights, match.links, optimizers, label, report)

    left = _learner_state_left(policy, learner.config.get_config_for_module(module_id))
    if hasattr(module, "get_target_network_pairs"):
        left.append("target networks: old checkpoints hold none, so they start as copies")
    if branches := [name for name in match.unused if "_value_branch" in name]:
        left.append(f"{len(branches)} weights of value branches that the module has no use for")
    if dropped:
        left.append(f"{', '.join(dropped)}, as asked")
    if not policy.config:
        left.append("the old settings: without .tune_metadata, activations were not compared")
    report.not_carried += [label + sentence for sentence in left]


def _learner_state_left(policy: OldPolicy, config: Any) -> list[str]:
    """What the new learner adapts, but always takes from the config when it starts."""
    left = []
    kl_coeff = policy.state.get("current_kl_coeff")
    if isinstance(kl_coeff, float) and kl_coeff != getattr(config, "kl_coeff", kl_coeff):
        left.append(f"the adapted KL coefficient: set kl_coeff={kl_coeff:.6g} to go on from it")
    if hasattr(config, "initial_alpha") and "log_alpha" in policy.weights():
        alpha = math.exp(policy.weights()["log_alpha"].item())
        left.append(f"the learned temperature: set initial_alpha={alpha:.6g} to go on from it")
    return left


def _carry_counters(old: OldCheckpoint, learner: Any, config: Any, report: Report) -> None:
    if old.counters:
        report.carried.append(", ".join(f"{n:,} {name}" for name, n in old.counters.items()))
    for name in ("iterations", "env steps sampled"):
        if name not in old.counters:
            report.not_carried.append(f"the count of {name}: the checkpoint holds none")
    if config.is_multi_agent:
        report.not_carried.append("step counts per agent: the old stack kept only their sum")
    if getattr(config, "replay_buffer_config", None):
        report.not_carried.append("the replay buffer: it starts empty")
    # The base method only moves learning-rate schedules, which would else restart for one update.
    steps = {"num_env_steps_sampled_lifetime": old.counters.get("env steps sampled", 0)}
    Learner.after_gradient_based_update(learner, timesteps=steps)
