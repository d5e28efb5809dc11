import ast
from collections.abc import Iterator

from ...configs.age import is_old
from ...configs.key_tables import GONE, OLD_STACK_ONLY, Lapsed
from ...configs.rewrites import blocker, dropped, lost_on_both_stacks, movable_runs
from ...configs.runs import Run
from ...configs.settings import Entry
from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from ...index.syntax import is_read
from .adam_epsilon import KEY as EPSILON
from .adam_epsilon import keeps_epsilon
from .lapsed_entries import is_read_by_user, lapsed_entries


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
        for entry, row, harmless in lapsed_entries(run, GONE):
            if not harmless:
                yield _unsupported(run, entry, row, "no longer exists")
        for entry, row, harmless in lapsed_entries(run, OLD_STACK_ONLY):
            if entry.setting == EPSILON and keeps_epsilon(run):
                continue
            if harmless:
                if is_old(run) and not row.still_read and not is_read_by_user(run.layers, entry):
                    yield dropped(run, entry, f"The new stack has no use for `{entry.key}`.")
            elif not row.still_read:
                yield _unsupported(run, entry, row, "has no effect on the new stack")
            elif is_old(run):
                yield _unsupported(run, entry, row, "does not carry over")
