from collections.abc import Iterator

from ...configs.ray_pins import is_too_old, ray_pins
from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from .inventory import RAY_VERSION

OLDEST_MINOR = 49
_NEWEST_MINOR = int(RAY_VERSION.partition(".")[2])
_WANTED = f"ray[rllib]>=2.{OLDEST_MINOR},<2.{_NEWEST_MINOR + 1}"


@rule("RM130", Stage.ONE, before="ray[rllib]==1.13.0", after=_WANTED)
def old_ray_pin(project: Project) -> Iterator[Finding]:
    """The project pins a Ray that is too old for the migrated code.

    Requirements files, `setup.py`, `setup.cfg`, `pyproject.toml` and conda environments are read.
    The pin is left to you, since other packages may have to move with it.
    """
    for place, constraint in ray_pins(project):
        if is_too_old(constraint, OLDEST_MINOR):
            yield manual(place, f"This Ray is too old for the migrated code. Use `{_WANTED}`.")
