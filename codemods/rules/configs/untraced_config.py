from collections.abc import Iterator

from ...configs.rewrites import blocker, movable_runs
from ...configs.runs import Run, runs
from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project

_MODEL_KEYS = ("model", "model_config", "rl_module_spec")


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
        if unseen and not run.settings.bases:
            yield from _reads_of_model(run)


def _reads_of_model(run: Run) -> Iterator[Finding]:
    """A config whose launch is not known may be the one that arrives here."""
    others = (other for other in runs(run.project) if not other.launches)
    loose = tuple(other.anchor for other in others if other.find(*_MODEL_KEYS))
    for read in run.settings.reads_of("model") if loose else ():
        message = "A config that has moved holds `_model_config` in place of `model`. Read that."
        finding = manual(read.name, message)
        finding.follows = loose
        yield finding
