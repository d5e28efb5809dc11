"""Pair the layers of RLlib's old default models with those of its new default modules.

Both are chains of layers, cut into sub-modules at different places, so they pair by position.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from torch import nn

Layer = nn.Linear | nn.Conv2d | nn.LSTM

# What each old chain is made of, in the order in which data flows.
_TRUNK = ("_convs", "_hidden_layers", "lstm")
_LOGITS = ("_logits", "_logits_branch")
_SEPARATE_CRITIC = ("_value_branch_separate",)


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
            channels = None
            if isinstance(previous, nn.Conv2d) and not isinstance(layer, nn.Conv2d):
                channels = previous.out_channels
            pairs.append(LayerPair(old_name, new_name, channels))
            previous = layer
    head = "_pi_head" if submodule(module, "_pi_head") is not None else "pi"
    if pairs:
        pairs += [
            LayerPair(old, head) for old in old_layers if old.endswith("_append_free_log_std")
        ]
    return pairs


def _chains(
    old_layers: list[str], module: nn.Module
) -> Iterator[tuple[tuple[str, ...], tuple[str, ...]]]:
    def built(name: str) -> bool:
        return type(submodule(module, name)).__module__.startswith("ray.rllib.core.models")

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


def submodule(module: nn.Module, name: str) -> nn.Module | None:
    try:
        return module.get_submodule(name)
    except AttributeError:
        return None


def _layers(module: nn.Module, name: str) -> list[tuple[str, nn.Module]]:
    part = submodule(module, name)
    found = part.named_modules(prefix=name) if part is not None else ()
    return [(path, layer) for path, layer in found if isinstance(layer, Layer)]


def never_used(name: str, old_names: Iterable[str], has_critic: bool) -> bool:
    """Whether this weight belongs to a value branch that an old stock model built and never ran."""
    if not has_critic:
        return re.search(r"(^|\.)_value_branch(_separate)?\.", name) is not None
    under_lstm = {"lstm.weight_ih_l0", "_logits_branch._model.0.weight"}
    return name.startswith("_value_branch_separate.") and under_lstm <= set(old_names)


def hints(pairs: list[LayerPair], module: nn.Module) -> Iterator[str]:
    """Known ways in which a new default module differs from the old model of the same settings."""
    if not pairs:
        return
    if submodule(module, "encoder.critic_encoder.lstm") is not None:
        yield "the old LSTM served policy and value alike: set vf_share_layers=True"
    if submodule(module, "qf_encoder.base_encoders") is not None:
        yield "Ray's default SAC critic is now another network: `migrate` generates the old one"
    for pair, following in zip(pairs, pairs[1:], strict=False):
        parent, _, index = pair.new.rpartition(".")
        before = submodule(module, f"{parent}.{int(index) - 1}") if following.channels else None
        if isinstance(before, nn.ZeroPad2d) and any(before.padding):
            yield 'the last old convolution had no padding: end its conv_filters entry with "valid"'
            break
