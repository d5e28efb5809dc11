"""Compare a module's activations with those of an old default model: shapes do not show them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ray.rllib.models.utils import get_activation_fn
from torch import nn

from .default_models import Layer, submodule
from .weights import WeightMatch

_STOCK_LAYER = re.compile(
    r"(?P<tower>(?:(?P<network>action_model|q_net|twin_q_net)\.)?"
    r"(?:_convs|_hidden_layers|_value_branch_separate|advantage_module|value_module))"
    r"\.\w+\._model\.\d"
)
_SAC_OPTIONS = {
    "action_model": ("policy_model_config", "policy_model"),
    "q_net": ("q_model_config", "Q_model"),
    "twin_q_net": ("q_model_config", "Q_model"),
}


def activation_problems(
    match: WeightMatch, module: nn.Module, old_config: Mapping[str, Any]
) -> Iterator[str]:
    layers = {
        old.rpartition(".")[0]: link.name.rpartition(".")[0] for old, link in match.links.items()
    }
    stock = [found for old in layers if (found := _STOCK_LAYER.fullmatch(old))]
    last_of_tower = {found["tower"]: found[0] for found in stock}
    for found in stock:
        old, new = found[0], layers[found[0]]
        options = _model_options(old_config, found["network"])
        parent, _, index = new.rpartition(".")
        chain = submodule(module, parent)
        if options.get("custom_model") or not isinstance(chain, nn.Sequential):
            continue
        name = _old_activation(
            old,
            options,
            in_image_model=f"{found['network'] or ''}._convs".lstrip(".") in last_of_tower,
            is_conv=isinstance(submodule(module, new), nn.Conv2d),
            is_last=last_of_tower[found["tower"]] == old,
        )
        if not isinstance(name, str | None):  # A class or function, which was not unpickled.
            continue
        expected = get_activation_fn(name, framework="torch")
        after = list(chain)[int(index) + 1 : int(index) + 2]
        actual = next((type(x) for x in after if not isinstance(x, Layer | nn.ZeroPad2d)), None)
        if actual is not expected:
            had, has = (kind.__name__ if kind else "nothing" for kind in (expected, actual))
            yield f"activation: {had} followed {old}, but {has} follows {new}"


def _model_options(config: Mapping[str, Any], sac_network: str | None) -> dict[str, Any]:
    keys = ("model", *_SAC_OPTIONS.get(sac_network or "", ()))
    parts = [config[key] for key in keys if isinstance(config.get(key), dict)]
    return {name: value for part in parts for name, value in part.items()}


def _old_activation(
    layer: str, options: Mapping[str, Any], *, in_image_model: bool, is_conv: bool, is_last: bool
) -> Any:
    if layer.startswith(("advantage_module", "value_module")):
        return "relu" if ".dueling_" in layer else None
    if not in_image_model:
        kind = "fcnet" if options.get("fcnet_hiddens") else "post_fcnet"
        return options.get(f"{kind}_activation")
    # The value tower ends in its output, and the last dense layer of the other was linear too.
    if is_last and ("_value_branch" in layer or not is_conv):
        return None
    return options.get("conv_activation" if is_conv else "post_fcnet_activation")
