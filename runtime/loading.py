"""Turns `--config` into an AlgorithmConfig. This runs the user's code."""

import functools
import importlib
import importlib.util
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any
from unittest import mock

from .intercept import TrainingStarts, first_variant, training_intercepted

if TYPE_CHECKING:
    from ray.rllib.algorithms.algorithm_config import AlgorithmConfig

DATA_SUFFIXES = (".yaml", ".yml", ".json")


class ConfigError(Exception):
    """The call names no usable config. Errors in the user's own code pass through unchanged."""


def load_config(
    spec: str, algorithm: str | None = None, *, old_stack: bool = False
) -> "AlgorithmConfig":
    """Loads `file.py:name`, `package.module:name`, `file.yaml` or `file.yaml:experiment`.

    `name` is a config, a dict, or a function that returns one or starts training with one.
    `algorithm` is needed only for a dict whose file does not show which one it is for.
    """
    source, name = split_spec(spec)
    if source.endswith(DATA_SUFFIXES):
        config, named = _read_experiment(Path(source), name)
        return as_config(config, algorithm or named, old_stack=old_stack)

    with training_intercepted():
        module, started = import_source(source)
        try:
            value = attribute(module, name or "config")
        except ConfigError:
            if started is None:
                raise
            value = started.config
        if callable(value):
            try:
                value = value()
            except TrainingStarts as start:
                value, started = start.config, start
    named = algorithm or (started.algorithm if started else None)
    if named is None and isinstance(value, dict):
        named = value.get("algo_class") or _algorithm_mentioned_in(module)
    return as_config(value, named, old_stack=old_stack)


def split_spec(spec: str) -> tuple[str, str | None]:
    source, _, name = spec.rpartition(":")
    if not source or spec.endswith((".py", *DATA_SUFFIXES)):
        return spec, None
    return source, name


def import_source(source: str) -> tuple[ModuleType, TrainingStarts | None]:
    """Imports a file or a dotted module, up to the point where it starts training, if it does."""
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    name = _name_for_file(Path(source)) if source.endswith(".py") else source
    try:
        spec = (
            importlib.util.spec_from_file_location(name, Path(source).resolve())
            if source.endswith(".py")
            else importlib.util.find_spec(name)
        )
    except (ValueError, ModuleNotFoundError) as error:
        raise ConfigError(f"cannot import {source}: {error}") from error
    if spec is None or spec.loader is None:
        raise ConfigError(f"{source} is neither a Python file nor a module")
    if spec.parent:
        importlib.import_module(spec.parent)
    if getattr(sys.modules.get(name), "__file__", None) == spec.origin:
        return sys.modules[name], None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # Scripts parse the command line on import, and ours is not meant for them.
    with mock.patch.object(sys, "argv", [source]):
        try:
            spec.loader.exec_module(module)
        except TrainingStarts as start:
            return module, start
        except BaseException:
            del sys.modules[name]
            raise
    return module, None


def attribute(module: ModuleType, name: str) -> Any:
    try:
        return functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        file = Path(module.__file__ or module.__name__).name
        raise ConfigError(f"{file} defines no `{name}` when it is imported") from None


def as_config(value: Any, algorithm: Any, *, old_stack: bool = False) -> "AlgorithmConfig":
    """An unfrozen config of our own, with search spaces narrowed to their first point."""
    from ray.rllib.algorithms.algorithm_config import AlgorithmConfig

    if isinstance(value, AlgorithmConfig):
        config = first_variant(value)
        if algorithm is not None and config.algo_class is None:
            return as_config(config.to_dict(), algorithm, old_stack=old_stack)
        if isinstance(algorithm, type):
            config.algo_class = algorithm
        return _on_old_stack(config) if old_stack else config
    if not isinstance(value, dict):
        raise ConfigError(f"expected an AlgorithmConfig or a dict, not {type(value).__name__}")
    algo_class = _algorithm_class(algorithm)
    config = algo_class.get_default_config()
    # Before the update as well: the switch decides which exploration defaults it merges into.
    config = _on_old_stack(config) if old_stack else config
    config = config.update_from_dict(first_variant(value))
    config.algo_class = algo_class
    return _on_old_stack(config) if old_stack else config


def _on_old_stack(config: "AlgorithmConfig") -> "AlgorithmConfig":
    if not config.enable_rl_module_and_learner:
        return config
    return config.api_stack(
        enable_rl_module_and_learner=False, enable_env_runner_and_connector_v2=False
    )


def _algorithm_class(algorithm: Any) -> Any:
    from ray.rllib.algorithms.registry import ALGORITHMS

    if algorithm is None:
        raise ConfigError("this config does not say which algorithm it is for: add --algorithm")
    if not isinstance(algorithm, str):
        return algorithm
    for name, load in ALGORITHMS.items():
        if name.lower() == algorithm.lower():
            return load()[0]
    raise ConfigError(f"RLlib has no algorithm {algorithm!r}; it has {', '.join(ALGORITHMS)}")


def _algorithm_mentioned_in(module: ModuleType) -> str | None:
    from ray.rllib.algorithms.registry import ALGORITHMS

    text = Path(module.__file__ or "").read_bytes()
    # A quoted name is what Tune is given; a class may merely be imported.
    for pattern in (r"""["']({})["']""", r"\b({})(?:Config|Trainer)?\b"):
        if names := set(re.findall(pattern.format("|".join(ALGORITHMS)).encode(), text)):
            return names.pop().decode() if len(names) == 1 else None
    return None


def _name_for_file(path: Path) -> str:
    """The name under which the project's other files import this one; extends `sys.path`."""
    if not path.is_file():
        raise ConfigError(f"{path} does not exist")
    path = path.resolve()
    top = path.parent
    while (top / "__init__.py").is_file() and top.name.isidentifier():
        top = top.parent
    # A package without `__init__.py`, as the migrated file's own import shows.
    in_namespace = f"from {top.name}.rl_blocks import".encode() in path.read_bytes()
    top = top.parent if in_namespace else top
    if str(top) not in sys.path:
        sys.path.insert(0, str(top))
    hides_package = in_namespace and path.with_stem(path.parent.name).is_file()
    if str(path.parent) not in sys.path and not hides_package:  # As when it runs as a script.
        sys.path.append(str(path.parent))
    parts = path.relative_to(top).with_suffix("").parts
    return ".".join(part.replace(".", "_") for part in parts if part != "__init__")


def _read_experiment(path: Path, name: str | None) -> tuple[dict, str | None]:
    """A plain config, one Tune experiment, or a mapping of names to experiments."""
    import yaml

    class Loader(yaml.SafeLoader):
        """Reads `5e-5` as a number, as YAML 1.2 and Hydra do. PyYAML would make it text."""

    exponent = re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+$")
    Loader.add_implicit_resolver("tag:yaml.org,2002:float", exponent, list("-+0123456789"))
    try:
        data = yaml.load(path.read_bytes(), Loader)
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)  # Its own text would quote the file.
        line = f":{mark.line + 1}" if mark else ""
        raise ConfigError(f"{path}{line} is not plain YAML") from None
    if not isinstance(data, dict):
        raise ConfigError(f"{path} holds no mapping of settings")
    experiments = [key for key, value in data.items() if isinstance(value, dict) and "run" in value]
    if name is None and len(experiments) > 1:
        raise ConfigError(f"{path} holds several experiments: name one, as {path}:{experiments[0]}")
    if name is not None and not isinstance(data.get(name), dict):
        raise ConfigError(f"{path} has no experiment {name!r}")
    if name is not None or experiments:
        data = data[name or experiments[0]]
    if "run" not in data:
        return data, None
    config = dict(data.get("config") or {})
    if "env" in data:
        config.setdefault("env", data["env"])
    return config, data["run"]
