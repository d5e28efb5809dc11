"""Loads the old weights into the learner, and sends them to the env runner as training does."""

from collections.abc import Iterator
from typing import Any

import torch
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from torch import nn

from ..checkpoint.weights import WeightMatch, load_weights, match_weights
from .pair import Pair
from .recording import Model
from .steady import training_options

# Fresh weights are random. A factor this large means another initialiser.
_OTHER_SCALE = 3.0
_FEWEST_TO_JUDGE_SCALE = 16


def carry_weights(pair: Pair, *, quiet: bool) -> bool:
    """False if they do not fit, so that nothing else can be compared."""
    fits = True
    for policy, model in pair.old.models.items():
        module, copy = pair.on_learner(policy), pair.on_runner(policy)
        for network in (module, copy):
            _give_lazy_layers_shapes(network, model)
        match = match_weights(model.weights, module)
        problems = [*match.problems, *_unlike_on_runner(module, copy)]
        problems += [
            f"{type(module).__name__} does not inherit {api.__name__}, which the learner needs"
            for api in pair.learner.rl_module_required_apis()
            if not isinstance(module, api)
            and (model.has_values or api is not ValueFunctionAPI)  # BC lists it, and never uses it.
            and pair.learner.should_module_be_updated(pair.names[policy])
        ]
        if problems:
            pair.report.add(policy, "weights", "differs", _first_of(problems))
            fits = False
            continue
        rescaled = list(_rescaled(model, match))
        changed = next(_changed_options(model, module, match), None)
        training_options(copy)
        load_weights(model.weights, match, module)
        copy.set_state(module.get_state(inference_only=True))
        if quiet:
            continue
        if changed:
            pair.report.add(policy, "weights", "differs", changed)
        else:
            pair.report.add(policy, "weights", "equal", f"{len(match.links)} carried over")
        if rescaled:
            detail = f"{_first_of(rescaled)} starts at another scale, which changes early training"
            pair.report.add(policy, "initial weights", "note", detail)
    return fits


def _first_of(items: list[str]) -> str:
    return items[0] + (f" (and {len(items) - 1} more)" if items[1:] else "")


def _give_lazy_layers_shapes(network: nn.Module, model: Model) -> None:
    if any(map(nn.parameter.is_lazy, network.parameters())):
        weights = {name: torch.as_tensor(value) for name, value in model.weights.items()}
        network.load_state_dict(weights, strict=False)


def _unlike_on_runner(module: Any, copy: Any) -> Iterator[str]:
    sent = module.state_dict()
    for name, weight in copy.state_dict().items():
        if name not in sent or sent[name].shape != weight.shape:
            yield f"the learner and the env runner build {name} differently"


def _changed_options(model: Model, module: nn.Module, match: WeightMatch) -> Iterator[str]:
    options = training_options(module)
    for name, value in model.training_options.items():
        if options.get(name, 0.0 if name.endswith(".dropout") else None) != value:
            yield f"{name} has changed"
    for name, value in options.items():
        if value and name not in model.training_options and "target" not in name:
            yield f"{name} is new"
    for name, link in match.links.items():
        if name in model.initial_sizes and link.tensor.requires_grad == (name in model.frozen):
            yield f"{name} is frozen on one side only"


def _rescaled(model: Model, match: WeightMatch) -> Iterator[str]:
    for name, old in model.initial_sizes.items():
        link = match.links.get(name)
        if link and link.tensor.numel() >= _FEWEST_TO_JUDGE_SCALE:
            new = link.tensor.norm().item()
            if max(old, new) > _OTHER_SCALE * min(old, new):
                yield name
