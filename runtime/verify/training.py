"""Trains one side for `--train`, and measures its returns at the environment."""

import contextlib
from collections.abc import Callable, Iterator
from statistics import fmean
from typing import Any
from unittest import mock

from ray.rllib.algorithms.algorithm_config import AlgorithmConfig

from ..offline import offline_ray
from . import local
from .job import Job
from .report import Curve
from .tape import by_agent, is_multi_agent


class _Meter:
    """The stacks smooth their own `episode_return_mean` differently; this is the same on both."""

    def __init__(self) -> None:
        self.steps = 0
        self.returns: list[float] = []

    def watch(self, env: Any) -> None:
        step, reset, multi_agent = env.step, env.reset, is_multi_agent(env)
        total = 0.0

        def start(**kwargs: Any) -> Any:
            nonlocal total
            total = 0.0
            return reset(**kwargs)

        def count(actions: Any) -> Any:
            nonlocal total
            result = _, rewards, *ends, _ = step(actions)
            self.steps += 1
            total += float(sum(by_agent(rewards, multi_agent).values()))
            if any(end.get("__all__") if multi_agent else end for end in ends):
                self.returns.append(total)
            return result

        env.step, env.reset = count, start

    def take_mean(self) -> float | None:
        returns, self.returns = self.returns, []
        return fmean(returns) if returns else None


def learning_curves(
    original: AlgorithmConfig, job: Job, restart_clock: Callable[[], None]
) -> list[Curve]:
    curves = []
    with (
        offline_ray(num_cpus=1),
        _algorithm_patches(job),
        job.file("progress").open("ab", 0) as marks,
    ):
        for seed in range(job.request.seeds):
            config = local.in_this_process(original, callbacks=not job.request.no_callbacks)
            config.seed = seed
            config.min_time_s_per_iteration = 0  # Iterations must not depend on speed.
            algorithm: Any = config.build_algo()
            meter, runner = _Meter(), algorithm.env_runner
            envs = (
                runner.async_env.get_sub_environments()
                if job.old_stack
                else runner.env.unwrapped.envs
            )
            for env in envs:
                meter.watch(env)
            curve = Curve("old" if job.old_stack else "new", seed, [], [])
            for _ in range(job.request.train):
                algorithm.train()
                curve.steps.append(meter.steps)
                curve.returns.append(meter.take_mean())
                marks.write(b".")
                restart_clock()
            algorithm.stop()
            curves.append(curve)
    return curves


@contextlib.contextmanager
def _algorithm_patches(job: Job) -> Iterator[None]:
    with contextlib.ExitStack() as patches:
        for module in ("ray.tune.trainable.trainable", "ray.rllib.algorithms.algorithm"):
            # Keeps the runs' logs out of ~/ray_results.
            folder = str(job.exchange / "results")
            patches.enter_context(mock.patch(f"{module}.DEFAULT_STORAGE_PATH", folder, create=True))
        if job.old_stack:
            patches.enter_context(local.old_stack_repaired())
        yield
