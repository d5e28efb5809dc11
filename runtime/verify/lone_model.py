"""Configs for `--model`: one class on its own, where the project has no config for it."""

import copy
from typing import Any

from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.core.rl_module import RLModule, RLModuleSpec
from ray.rllib.models import ModelCatalog
from ray.rllib.models.modelv2 import ModelV2

from ..launch import training_intercepted
from ..loading import as_config, attribute, import_source, split_spec
from .job import CannotVerify, Request

_REGISTERED_NAME = "rllib_migrate_verify"


def config_for_model(spec: str, request: Request, old_stack: bool) -> AlgorithmConfig:
    source, name = split_spec(spec)
    if name is None:
        raise CannotVerify("--model needs a class name, as in model.py:MyModel")
    with training_intercepted():
        cls = attribute(import_source(source)[0], name)
    base = ModelV2 if old_stack else RLModule
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise CannotVerify(f"{name} is not a subclass of {base.__name__}")
    config = as_config({}, request.algorithm or "PPO", old_stack=old_stack)
    if old_stack:
        ModelCatalog.register_custom_model(_REGISTERED_NAME, cls)
        return config.training(model={**request.model_config, "custom_model": _REGISTERED_NAME})
    options = request.module_config
    if options is None:
        options = _module_options(cls, request.model_config)
    return config.rl_module(rl_module_spec=RLModuleSpec(module_class=cls), model_config=options)


def _module_options(cls: type, model_config: dict) -> dict[str, Any]:
    options = copy.deepcopy(model_config)
    options.pop("custom_model", None)
    custom = options.pop("custom_model_config", {})
    return {"max_seq_len": 20, **options, **custom}
