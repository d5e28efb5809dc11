from collections.abc import Iterator

from ...configs.key_tables import GONE
from ...configs.rewrites import dropped, movable_runs
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from .lapsed_entries import is_read_by_user, lapsed_entries


@rule(
    "RM302",
    Stage.ONE,
    before='config = {"env": "CartPole-v1", "sample_async": False}',
    after='config = {"env": "CartPole-v1"}',
)
def removed_key(project: Project) -> Iterator[Finding]:
    """Keys that Ray no longer has are deleted, where nothing is lost.

    Builders reject them, and dicts ignore them.
    """
    for run in movable_runs(project):
        for entry, _, harmless in lapsed_entries(run, GONE):
            if harmless and not is_read_by_user(run.layers, entry):
                yield dropped(run, entry, f"`{entry.key}` no longer exists.")
