"""Pair the layers of RLlib's old default models with those of its new default modules.

Both are chains of layers, cut into sub-modules at different places, so they pair by position.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from torch import nn

_Layers = nn.Linear | nn.Conv2d | nn.LSTM

# What each old chain is made of, in the order in which data flows.
_TRUNK = ("_convs", "_hidden_layers", "lstm")
_LOGITS = ("_logits", "_logits_branch")
_SEPARATE_CRITIC = ("_value_branch_separate",)
_SAC_MODEL_KEYS = {
    "action_model.": ("policy_model_config", "policy_model"),
    ("q_net.", "twin_q_net."): ("q_model_config", "Q_model"),
}


@dataclass(frozen=True)
class LayerPair:
    old: str
    new: str
    # Set on the first layer after the convolutions: their number of output channels.
    channels: int | None = None


def pair_layers(old_names: Iterable[str], module: nn.Module) -> list[LayerPair]:
    """The pairs for one of Ray's default modules, and none for any other module."""
    old_layers = list(dict.fromkeys(name.rpartition(".")[0] for name in old_names))
    pairs: list[LayerPair] = []
    for old_parts, new_parts in _chains(old_layers, module):
        old = [name for part in old_parts for name in old_layers if name.startswith(part + ".")]
        if "lstm" in old_parts and "lstm" in old_layers:
            old.insert(sum(not name.startswith(_LOGITS) for name in old), "lstm")
        new = [layer for part in new_parts for layer in _layers(module, part)]
        if len(old) > len(new) > 0:
            # Pairing the output layers anyway leaves the surplus hidden ones to be reported.
            old = [*old[: len(new) - 1], old[-1]]
        elif len(new) > len(old) > 0:
            new = [*new[: len(old) - 1], new[-1]]
        previous = None
        for old_name, (new_name, layer) in zip(old, new, strict=False):
            flattens = isinstance(previous, nn.Conv2d) and not isinstance(layer, nn.Conv2d)
            channels = previous.weight.shape[0] if flattens and previous else None
            pairs.append(LayerPair(old_name, new_name, channels))
            previous = layer
    if pairs and "_append_free_log_std" in old_layers:
        pairs.append(LayerPair("_append_free_log_std", "pi"))
    return pairs


def _chains(
    old_layers: list[str], module: nn.Module
) -> Iterator[tuple[tuple[str, ...], tuple[str, ...]]]:
    def built(name: str) -> bool:
        return type(_part(module, name)).__module__.startswith("ray.rllib.core.models")

    if built("af"):  # DQN
        yield (*_TRUNK, *_LOGITS, "advantage_module"), ("encoder", "af")
        yield ("value_module",), ("vf",)
    elif built("pi_encoder") and built("pi"):  # SAC
        for old, new in (("action_model", "pi"), ("q_net", "qf"), ("twin_q_net", "qf_twin")):
            yield tuple(f"{old}.{part}" for part in (*_TRUNK, *_LOGITS)), (f"{new}_encoder", new)
    elif built("_pi_head"):  # BC
        yield (*_TRUNK, *_LOGITS), ("_encoder", "_pi_head")
    elif built("encoder") and built("pi"):  # PPO, APPO, IMPALA, MARWIL
        yield (*_TRUNK, *_LOGITS), ("encoder.encoder", "encoder.actor_encoder", "pi")
        # Under use_lstm, the old value head always read the LSTM.
        tower = () if "lstm" in old_layers else _SEPARATE_CRITIC
        yield (*tower, "_value_branch"), ("encoder.critic_encoder", "vf")


def _part(module: nn.Module, name: str) -> nn.Module | None:
    try:
        return module.get_submodule(name)
    except AttributeError:
        return None


def _layers(module: nn.Module, name: str) -> list[tuple[str, nn.Module]]:
    part = _part(module, name)
    found = part.named_modules(prefix=name) if part is not None else ()
    return [(path, layer) for path, layer in found if isinstance(layer, _Layers)]


def never_used(name: str, old_names: Iterable[str], has_critic: bool) -> bool:
    """Whether this weight belongs to a value branch that an old stock model built and never ran."""
    if not has_critic:
        return re.search(r"(^|\.)_value_branch(_separate)?\.", name) is not None
    under_lstm = {"lstm.weight_ih_l0", "_logits_branch._model.0.weight"}
    return name.startswith("_value_branch_separate.") and under_lstm <= set(old_names)


def activation_problems(
    pairs: list[LayerPair], module: nn.Module, old_config: Mapping[str, Any]
) -> Iterator[str]:
    """Where a default module follows a layer with another activation: shapes do not show that."""
    from ray.rllib.models.utils import get_activation_fn

    for pair in pairs:
        parent, _, index = pair.new.rpartition(".")
        chain = _part(module, parent)
        if not isinstance(chain, nn.Sequential):
            continue
        old = _old_activation(pair, pairs, module, old_config)
        if not isinstance(old, str | None):  # A class or function, which was not unpickled.
            continue
        expected = get_activation_fn(old, framework="torch")
        after = list(chain)[int(index) + 1 : int(index) + 2]
        found = (
            type(after[0]) if after and not isinstance(after[0], _Layers | nn.ZeroPad2d) else None
        )
        if found is not expected:
            had, has = (kind.__name__ if kind else "nothing" for kind in (expected, found))
            yield f"activation: {had} followed {pair.old}, but {has} follows {pair.new}"


def _old_activation(
    pair: LayerPair, pairs: list[LayerPair], module: nn.Module, config: Mapping[str, Any]
) -> Any:
    model = dict(config.get("model") or {})
    for network, keys in _SAC_MODEL_KEYS.items():
        if pair.old.startswith(network):
            model = next((config[key] for key in keys if isinstance(config.get(key), dict)), {})
    if ".dueling_" in pair.old:
        return "relu"
    tower = re.search(r"_convs|_hidden_layers|_value_branch_separate", pair.old)
    if tower is None:
        return None
    if isinstance(_part(module, pair.new), nn.Conv2d):
        return model.get("conv_activation", "relu")
    if any("_convs." in other.old for other in pairs):
        # The last fully connected layer of an image model's tower was linear.
        last = [other for other in pairs if other.old.startswith(pair.old[: tower.end()])][-1]
        return None if pair is last else model.get("post_fcnet_activation", "relu")
    if model.get("fcnet_hiddens", True):
        return model.get("fcnet_activation", "tanh")
    return model.get("post_fcnet_activation", "relu")
