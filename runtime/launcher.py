"""Runs the user's own command line in this process, to get the config that it would train with."""

import re
import runpy
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from .intercept import TrainingStarts, training_intercepted
from .loading import ConfigError, as_config

if TYPE_CHECKING:
    from ray.rllib.algorithms.algorithm_config import AlgorithmConfig


def launched_config(command: Sequence[str], *, old_stack: bool = False) -> "AlgorithmConfig":
    """`command` is `python SCRIPT.py ARGS` or `python -m MODULE ARGS`. It becomes `sys.argv`."""
    start = _launch(list(command))
    return as_config(start.config, start.algorithm, old_stack=old_stack)


def _launch(command: list[str]) -> TrainingStarts:
    if re.fullmatch(r"(python[\d.]*|py)(\.exe)?", Path(command[0]).name):
        command = command[1:]
        while command and re.fullmatch(r"-[uBOqs]+|-[WX].*", command[0]):
            command = command[2 if command[0] in ("-W", "-X") else 1 :]
    as_module = command[:1] == ["-m"] and len(command) > 1
    if not as_module and not (command and command[0].endswith(".py")):
        raise ConfigError("after --, give `python SCRIPT.py ...` or `python -m MODULE ...`")
    sys.argv = command[as_module:]
    try:
        with training_intercepted():
            if as_module:
                sys.path.insert(0, str(Path.cwd()))
                runpy.run_module(command[1], run_name="__main__", alter_sys=True)
            else:
                _run_script(Path(command[0]))
    except TrainingStarts as start:
        return start
    except SystemExit as stop:
        if stop.code:
            raise
    raise ConfigError("the launcher ended without building an algorithm or starting Tune")


def _run_script(path: Path) -> None:
    if not path.is_file():
        raise ConfigError(f"{path} does not exist")
    path = path.resolve()
    sys.path.insert(0, str(path.parent))
    # Not runpy: the script must stay `__main__` afterwards, for its classes to be found.
    script: Any = ModuleType("__main__")
    script.__file__, script.replaced_main = str(path), sys.modules["__main__"]
    sys.modules["__main__"] = script
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(script))
