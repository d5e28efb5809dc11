"""Read a pickle as data: nothing that it names is imported or called.

Arrays of numbers are rebuilt by the functions here, which stand in for NumPy's own constructors
because those also build arrays of pointers from raw bytes. Every other name becomes `Inert`.
"""

import base64
import io
import pickle
import re
import zlib
from collections import OrderedDict
from collections.abc import Callable
from typing import IO, Any

import numpy as np

from .errors import CheckpointError

_LARGEST_TEXT_ARRAY = 256 * 2**20


class Inert:
    """Stands for any object in a pickle, and only records what it was given."""

    pickled_name = ""
    args: tuple[Any, ...]
    state: Any
    items: dict[Any, Any]

    def __new__(cls, *args: Any, **kwargs: Any) -> "Inert":
        self = super().__new__(cls)
        self.args, self.state, self.items = args, None, {}
        return self

    def __call__(self, *args: Any) -> "Inert":
        return Inert()

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.items[key] = value

    def append(self, item: Any) -> None:
        """Lets a pickle fill what was a list or a deque."""

    add = append


def fields(value: Any) -> dict[Any, Any]:
    """The entries or attributes of a dict or of an object's stand-in; else nothing."""
    if isinstance(value, Inert):
        return {**value.items, **(value.state if isinstance(value.state, dict) else {})}
    return value if isinstance(value, dict) else {}


def number_type(dtype: Any) -> np.dtype | None:
    """The NumPy type that a pickled dtype describes, if it is one of plain numbers."""
    code = dtype.args[0] if isinstance(dtype, Inert) and dtype.args else None
    if not (isinstance(code, str) and re.fullmatch(r"[biufc]\d{1,2}", code)):
        return None
    return np.dtype(code).newbyteorder(">" if dtype.state[1] == ">" else "<")


def _from_buffer(data: Any, dtype: Any, shape: Any, order: Any, axes: Any = None) -> Any:
    numbers = number_type(dtype)
    if numbers is None:
        return Inert()
    flat = np.frombuffer(data, numbers)
    if axes is not None:
        return flat.reshape(shape).transpose(axes)
    return flat.reshape(shape, order=order)


def _scalar(dtype: Any, data: Any = b"") -> Any:
    numbers = number_type(dtype)
    if numbers is not None:
        return np.frombuffer(data, numbers).item()
    # Agent and policy ids are sometimes NumPy strings.
    return data.decode("utf-32-le") if str(dtype.args[0]).startswith("U") else Inert()


class _FilledLater(np.ndarray):
    """An array in NumPy's older encoding, which creates it empty and then sets its state."""

    def __setstate__(self, state: Any) -> None:
        version, shape, dtype, is_fortran, data = state
        numbers = number_type(dtype)
        if numbers is not None:
            super().__setstate__((version, shape, numbers, is_fortran, data))


_ARRAY_CONSTRUCTORS: dict[tuple[str, str], Callable[..., Any]] = {
    (f"numpy.{core}.{module}", name): constructor
    for core in ("core", "_core")
    for module, name, constructor in (
        ("numeric", "_frombuffer", _from_buffer),
        ("multiarray", "scalar", _scalar),
        ("multiarray", "_reconstruct", lambda *args: _FilledLater(0)),
    )
}


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # Each answer is a new object, since a pickle may set attributes on what it is given.
        if constructor := _ARRAY_CONSTRUCTORS.get((module, name)):
            return lambda *args: constructor(*args)
        if (module, name) == ("collections", "OrderedDict"):
            return lambda *args: OrderedDict(*args)
        if name.startswith("_make_skeleton_"):
            # Cloudpickle's builder of classes: pickle insists on a class to make instances of.
            return lambda *args: type("Inert", (Inert,), {})
        return type("Inert", (Inert,), {"pickled_name": name})


def load(file: IO[bytes], label: object) -> Any:
    """The data in a binary pickle. `label` names the file in errors."""
    start = file.read(64)
    file.seek(0)
    if start.startswith(b"version https://git-lfs"):
        raise CheckpointError(f"{label} is a Git LFS pointer. Fetch the file: git lfs pull")
    if not start.startswith(pickle.PROTO):
        raise CheckpointError(f"{label} is {'not a pickle' if start else 'empty'}.")
    try:
        return _DataUnpickler(file).load()
    except Exception as error:  # Damaged pickles raise almost anything.
        reason = str(error) or type(error).__name__
        raise CheckpointError(f"{label} is truncated or damaged ({reason}).") from error


def as_array(value: Any) -> np.ndarray:
    """An array, also from the text that RLlib stores some as. Its own decoder runs pickles."""
    if not isinstance(value, str):
        return np.asarray(value)
    stored = zlib.decompressobj().decompress(base64.b64decode(value), _LARGEST_TEXT_ARRAY)
    return np.load(io.BytesIO(stored), allow_pickle=False)
