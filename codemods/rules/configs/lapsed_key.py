import ast
from collections.abc import Iterator

from ...configs.age import is_old
from ...configs.key_tables import GONE, OLD_STACK_ONLY, Lapsed
from ...configs.rewrites import blocker, dropped, lost_on_both_stacks, movable_runs, only
from ...configs.runs import Run
from ...configs.settings import Entry, Settings
from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from ...index.syntax import is_read


def _lapsed(run: Run, table: dict[str, Lapsed]) -> Iterator[tuple[Entry, Lapsed, bool]]:
    """Each entry of the table, and whether its value can go."""
    for settings in run.layers:
        for entry in settings.entries:
            row = table.get(entry.setting or "")
            if row and (not row.algorithms or run.algorithm in row.algorithms):
                yield (
                    entry,
                    row,
                    row.harmless is None or only(run.project, entry.value, *row.harmless),
                )


def _is_read(layers: list[Settings], entry: Entry) -> bool:
    """The user's own code may still want a key that RLlib does not."""
    return entry.builder is None and any(s.reads_of(entry.setting or "") for s in layers)


def _lost_defaults(run: Run) -> Iterator[Finding]:
    """Reads that relied on Ray's default for a key that it no longer has."""
    for read in run.settings.reads_of(*GONE, "horizon") if run.settings.complete else ():
        needed = isinstance(read.node, ast.Subscript | ast.Attribute) and is_read(read.node)
        if needed and not run.settings.find(read.setting):
            message = f"This reads `{read.key}`, which configs no longer hold. Use a variable."
            yield lost_on_both_stacks(run, read.name, message)


def _unsupported(run: Run, entry: Entry, row: Lapsed, reason: str) -> Finding:
    message = f"`{entry.key}` {reason}. {row.advice}"
    if not row.blocks:
        return manual(entry.name, message, on_old_stack=entry.setting in GONE)
    return (lost_on_both_stacks if entry.setting in GONE else blocker)(run, entry.name, message)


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
        for entry, _, harmless in _lapsed(run, GONE):
            if harmless and not _is_read(run.layers, entry):
                yield dropped(run, entry, f"`{entry.key}` no longer exists.")


@rule(
    "RM347",
    Stage.TWO,
    before='config.training(opt_type="rmsprop")',
    after="config.learners(learner_class=RMSpropLearner)",
)
def old_stack_key(project: Project) -> Iterator[Finding]:
    """Keys that only the old stack reads are deleted, or reported if their value matters.

    The new stack accepts most of them without a message, and does something else.
    """
    for run in movable_runs(project):
        yield from _lost_defaults(run)
        for entry, row, harmless in _lapsed(run, GONE):
            if not harmless:
                yield _unsupported(run, entry, row, "no longer exists")
        for entry, row, harmless in _lapsed(run, OLD_STACK_ONLY):
            if harmless:
                if is_old(run) and not row.still_read and not _is_read(run.layers, entry):
                    yield dropped(run, entry, f"The new stack has no use for `{entry.key}`.")
            elif not row.still_read:
                yield _unsupported(run, entry, row, "has no effect on the new stack")
            elif is_old(run):
                yield _unsupported(run, entry, row, "does not carry over")
