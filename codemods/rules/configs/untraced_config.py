from collections.abc import Iterator

from ...configs.rewrites import blocker, movable_runs
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project


@rule(
    "RM321",
    Stage.TWO,
    before="PPO(config=pickle.load(file))",
    after='PPO(config={"env": "CartPole-v1", "num_epochs": 10})',
)
def untraced_config(project: Project) -> Iterator[Finding]:
    """Part of a config comes from somewhere that the code does not show.

    Old keys in it would be ignored without a message. Check them against the tables in
    configs.md, then add `# rllib-migrate: ignore[RM321]` to let the rest move.
    """
    for run in movable_runs(project):
        if run.on_new_stack:
            continue
        unseen = [node for settings in run.layers for node in settings.opaque]
        unseen += (e.holder for settings in run.layers for e in settings.entries if e.key is None)
        for node in dict.fromkeys([*unseen, *run.policies.opaque]):
            message = (
                "Settings from here go into an RLlib config, and their keys cannot be traced. "
                "Check them for old keys, then silence this finding: see `explain RM321`."
            )
            yield blocker(run, node, message)
