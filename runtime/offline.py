"""Checks that Ray and torch are there, and starts Ray without touching the network."""

import contextlib
import importlib.util
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

OFFLINE_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Launchers often open a run at an experiment tracker before they train.
    "WANDB_MODE": "disabled",
}


def missing_packages_message(command: str, *more: str) -> str | None:
    """What to install before `command` can run, or None. Imports nothing."""
    needed = ("ray", "torch", "gymnasium", "tree", *more)
    missing = [name for name in needed if importlib.util.find_spec(name) is None]
    if not missing:
        return None
    return (
        f"`{command}` runs your models, and this Python cannot import {', '.join(missing)}. "
        "In the environment that you train in, run: pip install 'rllib-migrate[verify]'"
    )


@contextlib.contextmanager
def offline_ray(num_cpus: int | None = None) -> Iterator[None]:
    """A private, local Ray. Building an Algorithm needs one; runners and learners do not."""
    import ray
    from ray._private.worker import init  # `ray.init` is replaced while user code runs.

    if ray.is_initialized():
        yield
        return
    with tempfile.TemporaryDirectory(prefix="rllib-migrate-home-") as home:
        # Without this file in HOME, Ray asks cloud metadata addresses who hosts it.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        os.environ.update(OFFLINE_ENVIRONMENT)
        try:
            with mock.patch.dict(os.environ, HOME=home, USERPROFILE=home):
                init("local", num_cpus=num_cpus, include_dashboard=False, log_to_driver=False)
            yield
        finally:
            ray.shutdown()
