"""What today's Ray offers, known without importing it.

`ray_names.txt` has one line for each module: its name, then the names that it binds at its top
level. A lone `*` stands for names that are not listed. `tests/imports/make_inventory.py` writes it.
"""

from functools import cache
from pathlib import Path

RAY_VERSION = "2.61"
INVENTORY = Path(__file__).with_name("ray_names.txt")


@cache
def _lines() -> dict[str, str]:
    lines = INVENTORY.read_text("utf-8").splitlines()
    return {module: names for module, _, names in (line.partition(" ") for line in lines)}


@cache
def _members(module: str) -> frozenset[str]:
    return frozenset(_lines().get(module, "").split())


def is_module(dotted: str) -> bool:
    return dotted in _lines()


def exists(dotted: str) -> bool:
    """Whether `from a.b import c` works, given `a.b.c`."""
    module, _, name = dotted.rpartition(".")
    if is_module(dotted) or (name == "*" and is_module(module)):
        return True
    return not _members(module).isdisjoint((name, "*"))
