"""What the command does, in an order that shows a wrong call before Ray's slow import."""

import contextlib
import logging
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..intercept import ray_on_demand
from ..loading import load_config, split_spec
from ..offline import OFFLINE_ENVIRONMENT
from .destination import check_destination
from .policies import Choices
from .reader import read_checkpoint
from .report import Report


def run(old: Path, new: Path, spec: str, algorithm: str | None, choices: Choices) -> Report:
    old, new = old.absolute(), new.absolute()  # The user's code may change directory.
    check_destination(new)
    checkpoint = read_checkpoint(old)
    check_destination(new, checkpoint.folder)
    os.environ.update(OFFLINE_ENVIRONMENT)
    script = Path(split_spec(spec)[0]).resolve()
    logging.disable(logging.WARNING)  # Ray warns of its own deprecated calls on every build.
    try:
        from .convert import convert

        config = load_config(spec, algorithm)
        with ray_on_demand(), _stored_by_value(script, config):
            return convert(checkpoint, new, config, choices)
    finally:
        logging.disable(logging.NOTSET)


@contextlib.contextmanager
def _stored_by_value(script: Path, config: Any) -> Iterator[None]:
    """Pickles the classes of the config's own file as Ray does when that file is the script.

    By reference, opening the checkpoint would import the script, which may start training.
    """
    from ray import cloudpickle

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
