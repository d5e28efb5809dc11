"""Finds today's name for one of Ray's older names."""

from functools import cache

from .inventory import exists, is_module
from .tables import MODULES, NAMES, RENAMED, STUBS


def is_rays(dotted: str | None) -> bool:
    return (dotted or "").partition(".")[0] == "ray"


@cache
def successor(dotted: str) -> str | None:
    """The name itself if Ray still has it; None if nothing does the same job."""
    if exists(dotted) and dotted not in STUBS:
        return dotted
    name = _in_moved_module(dotted.removeprefix("ray."))
    module, _, last = name.rpartition(".")
    if name.startswith("rllib.") and not exists(f"ray.{name}"):
        name = f"{module}.{RENAMED.get(last, last)}"
    name = f"ray.{NAMES.get(name, name)}"
    return name if exists(name) else None


def _in_moved_module(name: str) -> str:
    parts = name.split(".")
    for size in range(len(parts), 0, -1):
        if new := MODULES.get(".".join(parts[:size])):
            return _in_moved_module(".".join([new, *parts[size:]]))
    return name


def is_object(dotted: str) -> bool:
    """Whether this is a class, function or value, or lies inside one."""
    while "." in dotted:
        if found := successor(dotted):
            return not is_module(found)
        dotted = dotted.rpartition(".")[0]
    return False
