"""Configs for `--model`: one class on its own, where the project has no config for it."""

import inspect
import re
import sys
from types import ModuleType
from typing import Any, cast

from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.core.rl_module import RLModule, RLModuleSpec
from ray.rllib.core.rl_module.apis import QNetAPI, TargetNetworkAPI
from ray.rllib.models import ModelCatalog
from ray.rllib.models.modelv2 import ModelV2

from ...codemods.engine.blocks import assemble
from ...codemods.models.vocabulary import CORE_WRAPPERS
from ...templates import Templates
from ..intercept import training_intercepted
from ..loading import as_config, attribute, import_source, split_spec
from .job import CannotVerify, Request

_REGISTERED_NAME = "rllib_migrate_verify"
# Settings of the algorithm that shape the model. `--model-config` takes them too.
_Q_SETTINGS = ("hiddens", "dueling", "double_q", "num_atoms", "v_min", "v_max", "noisy")
_RAW_OBSERVATIONS = "_disable_preprocessor_api"


def config_for_model(spec: str, request: Request, old_stack: bool) -> AlgorithmConfig:
    source, name = split_spec(spec)
    if name is None:
        raise CannotVerify("--model needs a class name, as in model.py:MyModel")
    with training_intercepted():
        cls = attribute(import_source(source)[0], name)
    base = ModelV2 if old_stack else RLModule
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise CannotVerify(f"{name} is not a subclass of {base.__name__}")
    options = {key: value for key, value in request.model_config.items() if key != "custom_model"}
    settings = {key: options[key] for key in _Q_SETTINGS if key in options}
    config = as_config(settings, request.algorithm or "PPO", old_stack=old_stack)
    if not old_stack:
        return _with_module(config, cls, options, request)
    ModelCatalog.register_custom_model(_REGISTERED_NAME, cls)
    config.experimental(_disable_preprocessor_api=options.pop(_RAW_OBSERVATIONS, False))
    model = {key: value for key, value in options.items() if key not in settings}
    return config.training(model={**model, "custom_model": _REGISTERED_NAME})


def _with_module(config: Any, cls: Any, options: dict, request: Request) -> AlgorithmConfig:
    """Adds what `migrate` would have written into a config for this class."""
    own_classes = [
        base for base in cls.__mro__ if not base.__module__.startswith(("ray.", "torch."))
    ]
    source = "".join(map(_source_of, own_classes))
    quoted = set(re.findall(r"""["'](\w+)(?=["'])""", source))
    if request.module_config is not None:
        options = request.module_config
    elif "custom_model_config" not in quoted:
        custom = options.get("custom_model_config", {})
        options = {**options, **{key: value for key, value in custom.items() if key in quoted}}
    algorithm = config.algo_class.__name__
    cores = [wrapper for option, wrapper in CORE_WRAPPERS.items() if options.get(option)]
    for name, wrapper in cores if "get_initial_state" not in source else ():
        cls = getattr(_blocks(name), wrapper)(cls)
    if algorithm == "DQN" and not issubclass(cls, QNetAPI):
        name = "noisy_q_heads" if options.get("noisy") else "q_heads"
        cls = getattr(_blocks(name), f"with_{name}")(cls)
    if algorithm == "APPO" and not issubclass(cls, TargetNetworkAPI):
        cls = _blocks("target_network").with_target_network(cls)
    if "history" in source or cores:
        history = _blocks("history").AddHistory
        config.env_runners(
            env_to_module_connector=lambda *_: history(), episode_lookback_horizon=request.steps
        )
        config.training(learner_connector=lambda *_: history(as_learner_connector=True))
    spec = RLModuleSpec(module_class=cast(Any, cls))
    return config.rl_module(rl_module_spec=spec, model_config={"max_seq_len": 20, **options})


def _source_of(cls: type) -> str:
    try:
        return inspect.getsource(cls)
    except (OSError, TypeError):  # Built in, or made at run time.
        return ""


def _blocks(name: str) -> Any:
    module = sys.modules[f"{__name__}_{name}"] = ModuleType(f"{__name__}_{name}")
    exec(assemble([name], Templates()), vars(module))
    return module
