import ast
from collections.abc import Iterator

from ...configs.age import is_old
from ...configs.key_tables import GONE, OLD_STACK_ONLY, Lapsed
from ...configs.rewrites import blocker, dropped, lost_on_both_stacks, movable_runs
from ...configs.runs import Run
from ...configs.settings import Entry
from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from ...index.syntax import is_dict, is_read, last_name, returns
from .lapsed_entries import is_read_by_user, lapsed_entries
from .learner_setting import read_by_learner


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
    report = lost_on_both_stacks if entry.setting in GONE or row.fails else blocker
    return report(run, entry.name, message)


def _still_fails(run: Run, entry: Entry) -> bool:
    """Whether a config that has moved shows that it kept the old value."""
    if entry.setting == "vtrace":
        return run.project.flow.constant(entry.value) is False
    functions = (o for o in run.project.flow.origins(entry.value) if isinstance(o, ast.FunctionDef))
    results = (r.value for function in functions for r in returns(function) if r.value)
    origins = [origin for result in results for origin in run.project.flow.origins(result)]
    return any(is_dict(o) or last_name(o) == "summarize_episodes" for o in origins)


@rule(
    "RM347",
    Stage.TWO,
    before="config.multi_agent(observation_fn=central_view)",
    after="config.env_runners(env_to_module_connector=make_central_view)",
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
            if entry.setting in read_by_learner(run):
                continue
            if harmless:
                if is_old(run) and not row.still_read and not is_read_by_user(run.layers, entry):
                    yield dropped(run, entry, f"The new stack has no use for `{entry.key}`.")
            elif not row.still_read:
                yield _unsupported(run, entry, row, "has no effect on the new stack")
            elif is_old(run) or (row.fails and _still_fails(run, entry)):
                yield _unsupported(run, entry, row, "does not carry over")
