from collections.abc import Iterator

from ...configs.age import is_old
from ...configs.rewrites import blocker, movable_runs, moved, renamed_reads
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from .learner_count import learner_count

_OLD, _NEW = "train_batch_size", "train_batch_size_per_learner"


@rule(
    "RM340",
    Stage.TWO,
    before="config.training(train_batch_size=4000)",
    after="config.training(train_batch_size_per_learner=4000)",
)
def batch_size(project: Project) -> Iterator[Finding]:
    """The train batch size is now given per learner.

    SAC ignores the old key. With several learners it stays, since RLlib then divides it.
    """
    for run in movable_runs(project):
        entries, always = run.settings.find(_OLD), run.algorithm in ("SAC", "CQL")
        if not entries or run.find(_NEW) or not (is_old(run) or always):
            continue
        if learner_count(run) > 1 or run.constant("num_learners", 0) not in (0, 1):
            if always:
                yield blocker(run, entries[0].name, f"SAC ignores `{_OLD}`. Set `{_NEW}`.")
        elif always or (run.settings.complete and not run.settings.reads_of(_OLD)):
            yield from (moved(run, entry, _NEW, f"`{_OLD}` is now `{_NEW}`.") for entry in entries)
            yield from renamed_reads(run, run.settings, _OLD, _NEW)
