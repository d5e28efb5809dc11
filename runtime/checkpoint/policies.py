"""Decide which old policy, and which of its weights, each new module takes over."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from .errors import CheckpointError

Pairs = Sequence[tuple[str, str]]
T = TypeVar("T")


@dataclass(frozen=True)
class Choices:
    """The user's say in the conversion."""

    policies: Pairs = ()
    renames: Pairs = ()
    create_env: bool = True


def assign_policies(old: Collection[str], new: Collection[str], chosen: Pairs) -> dict[str, str]:
    """Module id to old policy id. In `chosen`, an empty side means "none"."""
    for source, target in chosen:
        for name, known, owner in ((source, old, "checkpoint"), (target, new, "config")):
            if name and name not in known:
                raise CheckpointError(
                    f"--policy: the {owner} has no policy {name!r}. It has {', '.join(known)}."
                )
    if not chosen and len(old) == len(new) == 1:
        return dict(zip(new, old, strict=True))
    left_out = {source for source, target in chosen if not target}
    sources = {name: name for name in new if name in old and name not in left_out}
    sources.update((target, source) for source, target in chosen if target)
    return {target: source for target, source in sources.items() if source}


def renamed(name: str, renames: Pairs) -> str | None:
    """The weight's name after the first rename of it or of a layer above it; None if dropped."""
    for old, new in renames:
        if name == old or name.startswith(old + "."):
            return new + name.removeprefix(old) if new else None
    return name


def rename_weights(weights: Mapping[str, T], renames: Pairs) -> dict[str, T]:
    """Keeps their order. A dropped weight keeps its name, so that later positions still count."""
    result: dict[str, T] = {}
    for name, weight in weights.items():
        new_name = renamed(name, renames) or name
        if new_name in result:
            raise CheckpointError(f"--rename gives two weights the name {new_name}.")
        result[new_name] = weight
    return result
