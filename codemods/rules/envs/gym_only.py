from collections.abc import Iterator

from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from ...index.syntax import ancestors, call_of
from .gym_imports import gym_aliases, modules_with_gym, uses_of_alias
from .kinds import MAKE, is_gyms_own
from .reach import reach
from .tables import is_kept


@rule(
    "RM145",
    Stage.ONE,
    before='env = gym.make("Vendor-v0")',
    after='env = gymnasium.make("GymV21Environment-v0", env_id="Vendor-v0")',
)
def gym_only(project: Project) -> Iterator[Finding]:
    """An environment for RLlib uses something of gym's that gymnasium does not have.

    That is a removed helper, or an id that another package registers with gym. It fails on both
    stacks alike, so it holds no unit back.
    """
    found = reach(project)
    for module in modules_with_gym(project):
        reported = set()
        for local in gym_aliases(module):
            for use in uses_of_alias(project, module, local).values():
                name = _first_missing(project.names.qualified(use) or "")
                wanted = found.holds(use) or not found.held.isdisjoint(ancestors(use))
                if name in reported or not wanted or found.is_foreign(use):
                    continue
                if project.names.matches(use, *MAKE) and (call := call_of(use)):
                    if not is_gyms_own(project, call):
                        continue
                    reported.add(name)
                    yield manual(
                        use,
                        "RLlib needs gymnasium's API and spaces, and this id may be known only to "
                        "gym. Use `gymnasium.make`, with shimmy's `GymV21Environment-v0` if so, "
                        "and run again to convert its wrappers.",
                    )
                elif not is_kept(name):
                    reported.add(name)
                    yield manual(use, f"gymnasium has no `{name}` of this kind. Replace it.")


def _first_missing(name: str) -> str:
    """`gym.a.b` of `gym.a.b.c`, if gymnasium lacks that already."""
    owner = name.rpartition(".")[0]
    return name if is_kept(owner) else _first_missing(owner)
