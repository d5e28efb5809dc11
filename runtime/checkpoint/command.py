"""What the command does, in an order that shows a wrong call before Ray's slow import."""

import contextlib
import logging
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..intercept import ray_on_demand
from ..launcher import launched_config
from ..loading import load_config, split_spec
from ..offline import OFFLINE_ENVIRONMENT
from .destination import check_destination
from .policies import Choices
from .reader import read_checkpoint
from .report import Report


@dataclass(frozen=True)
class ConfigSource:
    """Either `spec`, as `load_config` takes it, or the command line of a launcher."""

    spec: str | None
    launcher: tuple[str, ...]
    algorithm: str | None


def run(old: Path, new: Path, source: ConfigSource, choices: Choices) -> Report:
    old, new = old.absolute(), new.absolute()  # The user's code may change directory.
    check_destination(new)
    checkpoint = read_checkpoint(old)
    check_destination(new, checkpoint.folder)
    os.environ.update(OFFLINE_ENVIRONMENT)
    script = Path(split_spec(source.spec)[0]).resolve() if source.spec else None
    logging.disable(logging.WARNING)  # Ray warns of its own deprecated calls on every build.
    try:
        from .convert import convert

        if source.spec:
            config = load_config(source.spec, source.algorithm)
        else:
            config = launched_config(list(source.launcher))
        with ray_on_demand(), _stored_by_value(script, config):
            return convert(checkpoint, new, config, choices)
    finally:
        logging.disable(logging.NOTSET)


@contextlib.contextmanager
def _stored_by_value(script: Path | None, config: Any) -> Iterator[None]:
    """Pickles the classes of the config's own file as Ray does when that file is the script.

    By reference, opening the checkpoint would import the script, which may start training.
    """
    from ray.cloudpickle import cloudpickle

    with contextlib.ExitStack() as undo:
        for module in list(sys.modules.values()):
            if getattr(module, "__dict__", {}).get("__file__") == str(script):
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            cloudpickle.dumps(config)
        except Exception:  # Then Ray could not have pickled it either: the file is a module.
            undo.close()
        yield
