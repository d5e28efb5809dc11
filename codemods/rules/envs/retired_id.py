from collections.abc import Iterator

from ...configs.runs import runs
from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from ...index.syntax import text_of
from .kinds import registered_as
from .tables import RETIRED_IDS


@rule("RM151", Stage.ONE, before='{"env": "Pendulum-v0"}', after='{"env": "Pendulum-v1"}')
def retired_id(project: Project) -> Iterator[Finding]:
    """A config names a version of an environment that gymnasium no longer has.

    A new version is a slightly different task, so the choice is left to you.
    """
    values = (value for run in runs(project) for value in run.setting("env"))
    for origin in dict.fromkeys(o for value in values for o in project.flow.origins(value)):
        new = RETIRED_IDS.get(text_of(origin) or "")
        if new and not registered_as(project, origin):
            yield manual(origin, f"gymnasium no longer has this version. The nearest is `{new}`.")
