"""What the user asked `verify` for, and what it hands to each side's process."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..loading import split_spec

SCRATCH_PREFIX = "rllib-migrate-verify-"


class CannotVerify(Exception):
    """The comparison cannot be made, for a reason that the message gives in full."""


@dataclass(frozen=True)
class Request:
    # Exactly one of these three names what to run.
    config: str | None = None
    launcher: tuple[str, ...] = ()
    model: str | None = None

    algorithm: str | None = None
    model_config: dict = field(default_factory=dict)
    module_config: dict | None = None

    observation_spaces: tuple[str, ...] = ()
    action_spaces: tuple[str, ...] = ()
    spaces_from: Path | None = None
    no_env: bool = False
    no_callbacks: bool = False

    steps: int = 64
    tolerance: float = 1e-4
    timeout: float = 120.0
    train: int = 0
    seeds: int = 3

    @property
    def uses_stand_in(self) -> bool:
        return bool(
            self.no_env
            or self.model
            or self.spaces_from
            or self.observation_spaces
            or self.action_spaces
        )

    def with_absolute_paths(self) -> "Request":
        def absolute(word: str) -> str:
            file = split_spec(word)[0]
            return os.path.realpath(file) + word[len(file) :] if os.path.exists(file) else word

        return replace(
            self,
            config=self.config and absolute(self.config),
            model=self.model and absolute(self.model),
            launcher=(*map(absolute, self.launcher),),
        )


@dataclass(frozen=True)
class Job:
    request: Request
    old_stack: bool
    project: Path  # The real one, which is only read.
    tree: Path  # This side's copy of it.
    cwd: Path
    exchange: Path  # Where the processes leave files for each other.

    def file(self, kind: str) -> Path:
        return self.exchange / f"{'old' if self.old_stack else 'new'}.{kind}"

    @property
    def recording(self) -> Path:
        return self.exchange / "recording.pickle"

    def in_tree(self, text: str) -> str:
        """Points an absolute path into the project at this side's copy instead."""
        path = Path(text)
        if path.is_absolute() and path.is_relative_to(self.project):
            copy = self.tree / path.relative_to(self.project)
            # Not copied are, for example, virtual environments.
            if copy.exists() or not path.exists():
                return str(copy)
        return text
