"""Stops the user's code at the point where training would start, and keeps its config."""

import atexit
import contextlib
import inspect
from collections.abc import Iterator
from typing import Any, NoReturn
from unittest import mock

from .offline import offline_ray


class TrainingStarts(BaseException):
    """Unwinds the user's code. Not an Exception, so that their `except Exception` lets it by."""

    def __init__(self, algorithm: Any, config: Any) -> None:
        self.algorithm = algorithm
        self.config = config


def first_variant(config: Any) -> Any:
    """Picks the same point of a Tune search space every time."""
    from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
    from ray.tune.search.variant_generator import generate_variants

    def pick(space: dict) -> dict:
        variant = next(generate_variants({"config": space}, random_state=0))[1]
        return variant["config"]

    if isinstance(config, AlgorithmConfig):
        config = config.copy(copy_frozen=False)
        vars(config).update(pick(vars(config)))
        return config
    return pick(config)


def _start_trial(trainable: Any, config: Any) -> NoReturn:
    from ray.rllib.algorithms.algorithm import Algorithm
    from ray.rllib.algorithms.registry import ALGORITHMS
    from ray.tune.registry import get_trainable_cls

    if isinstance(trainable, str) and trainable not in ALGORITHMS:
        trainable = get_trainable_cls(trainable)
    if isinstance(trainable, str) or (
        isinstance(trainable, type) and issubclass(trainable, Algorithm)
    ):
        raise TrainingStarts(trainable, config or {})
    # The user's own trainable: it builds the algorithm itself.
    config = first_variant(config or {})
    trainable(config if isinstance(config, dict) else config.to_dict())
    raise RuntimeError("the trainable given to Tune returned without building an RLlib algorithm")


def _start_experiment(experiment: Any) -> NoReturn:
    spec = getattr(experiment, "spec", experiment)
    config = dict(spec.get("config") or {})
    if "env" in spec:
        config.setdefault("env", spec["env"])
    _start_trial(spec["run"], config)


def _run_experiments(experiments: Any, *_: Any, **__: Any) -> NoReturn:
    if isinstance(experiments, dict):
        experiments = list(experiments.values())
    _start_experiment(experiments[0] if isinstance(experiments, list) else experiments)


def _run(run_or_experiment: Any, *_: Any, config: Any = None, **__: Any) -> NoReturn:
    if isinstance(run_or_experiment, list) or hasattr(run_or_experiment, "spec"):
        _run_experiments(run_or_experiment)
    _start_trial(run_or_experiment, config)


def _make_tuner(self: Any, trainable: Any = None, *, param_space: Any = None, **_: Any) -> None:
    self.trial = (trainable, param_space)


def _make_algorithm(self: Any, config: Any = None, env: Any = None, **_: Any) -> NoReturn:
    config = config or {}
    if env is not None:
        config = {**config, "env": env} if isinstance(config, dict) else config.environment(env)
    raise TrainingStarts(type(self), config)


def _with_parameters(trainable: Any, **parameters: Any) -> Any:
    if inspect.isclass(trainable):
        return trainable
    return lambda config: trainable(config, **parameters)


def _start_ray_on_demand() -> None:
    """Stands in for Ray's own start on first use, for code that really needs actors."""
    import ray

    if not ray.is_initialized():
        running = contextlib.ExitStack()
        running.enter_context(offline_ray())
        atexit.register(running.close)


@contextlib.contextmanager
def ray_on_demand() -> Iterator[None]:
    """Ignores the user's `ray.init()`, which may name a cluster, and never starts Ray online."""
    with (
        mock.patch("ray.init", lambda *_, **__: None),
        mock.patch("ray._private.auto_init_hook.auto_init_ray", _start_ray_on_demand),
    ):
        yield


@contextlib.contextmanager
def training_intercepted() -> Iterator[None]:
    """Inside, every way to start training raises `TrainingStarts` instead."""
    from ray import tune
    from ray.rllib.algorithms.algorithm import Algorithm
    from ray.tune import tune as tune_module

    with (
        ray_on_demand(),
        mock.patch.object(Algorithm, "__init__", _make_algorithm),
        mock.patch.multiple(
            tune.Tuner, __init__=_make_tuner, fit=lambda self: _start_trial(*self.trial)
        ),
        mock.patch.multiple(
            tune, run=_run, run_experiments=_run_experiments, with_parameters=_with_parameters
        ),
        mock.patch.multiple(tune_module, run=_run, run_experiments=_run_experiments),
    ):
        yield
