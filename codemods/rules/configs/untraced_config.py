import ast
from collections.abc import Iterator

from ...configs.rewrites import blocker, movable_runs
from ...configs.runs import Run, runs
from ...configs.unpacked import TRANSLATOR, translatable
from ...engine.edits import block, code, replace
from ...engine.findings import Finding, Stage, automatic, manual, note, rule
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
    configs.md, then add `# rllib-migrate: ignore[RM321]` to let the rest move. Keywords that are
    unpacked into PPO's `training` need no check: the `training_settings` block translates them
    when they arrive, and raises for a key that it does not know to mean the same.
    """
    for run in movable_runs(project):
        if run.on_new_stack:
            continue
        unseen = [node for settings in run.layers for node in settings.opaque]
        unseen += (e.holder for settings in run.layers for e in settings.entries if e.key is None)
        for value, covered in translatable(run):
            unseen = [node for node in unseen if node not in covered]
            yield from _translated(run, value)
        for node in dict.fromkeys([*unseen, *run.policies.opaque]):
            message = (
                "Settings from here go into an RLlib config, and their keys cannot be traced. "
                "Check them for old keys, then silence this finding: see `explain RM321`."
            )
            yield blocker(run, node, message)
        if unseen and not run.settings.bases:
            yield from _reads_of_model(run)


def _translated(run: Run, value: ast.expr) -> Iterator[Finding]:
    message = f"These keywords cannot be traced, so `{TRANSLATOR}` translates them at run time."
    changes = [replace(value, f"{block(TRANSLATOR, TRANSLATOR)}({code(value)})")]
    yield automatic(value, message, changes, [run.anchor])
    message += " It raises for a key that needs porting by hand."
    if run.multi_agent:
        message += " A schedule now counts environment steps, where it counted agent steps."
    yield note(value, message, [run.anchor])


def _reads_of_model(run: Run) -> Iterator[Finding]:
    """A config whose launch is not known may be the one that arrives here."""
    others = (other for other in runs(run.project) if not other.launches)
    loose = tuple(other.anchor for other in others if other.find(*_MODEL_KEYS))
    for read in run.settings.reads_of("model") if loose else ():
        message = "A config that has moved holds `_model_config` in place of `model`. Read that."
        finding = manual(read.name, message)
        finding.follows = loose
        yield finding
