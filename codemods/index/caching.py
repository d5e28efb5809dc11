"""`functools.cached_property` as Python 3.12 has it. Before that, each first use takes a lock."""

import functools
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    cached_property = functools.cached_property
else:

    class cached_property(functools.cached_property):
        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            setattr(instance, self.attrname, value := self.func(instance))
            return value
