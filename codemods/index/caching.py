"""Keeps what an object has worked out, for as long as the object lives."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

Key = TypeVar("Key")
T = TypeVar("T")

if TYPE_CHECKING:
    cached_property = functools.cached_property
else:

    class cached_property(functools.cached_property):
        """As Python 3.12 has it. Before that, each first use takes a lock."""

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            setattr(instance, self.attrname, value := self.func(instance))
            return value


class _Answers(dict[Any, Any]):
    def __init__(self, method: Callable[[Any, Any], Any], instance: object) -> None:
        self._method, self._instance = method, instance

    def __missing__(self, key: object) -> Any:
        found = self[key] = self._method(self._instance, key)
        return found


def cached_method(method: Callable[[Any, Key], T]) -> "cached_property[Callable[[Key], T]]":
    """For a method of one argument. Its callers share the answer, and must not change it."""
    return cached_property(lambda instance: _Answers(method, instance).__getitem__)
