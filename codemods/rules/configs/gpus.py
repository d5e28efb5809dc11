import ast
from collections.abc import Iterator

from ...configs.age import is_old
from ...configs.rewrites import (
    beside,
    blocker,
    constants,
    dropped,
    is_searched,
    lost_reads,
    movable_runs,
    moved,
    renamed_reads,
)
from ...configs.runs import Run
from ...configs.settings import Entry
from ...engine.edits import block, code, operand, replace
from ...engine.findings import Finding, Stage, automatic, note, rule
from ...index.project import Project
from ...index.syntax import is_name
from .learner_count import GPUS, learner_count


@rule(
    "RM341",
    Stage.TWO,
    before="config.resources(num_gpus=1)",
    after="config.learners(num_gpus_per_learner=1)",
)
def gpus(project: Project) -> Iterator[Finding]:
    """GPUs now belong to learners.

    With `num_gpus` the new stack trains on the CPU. PPO on several GPUs gets a learner for each,
    and shares the minibatch out among them. A count that only the running code tells is checked
    when it runs.
    """
    for run in movable_runs(project):
        entries, learners = run.settings.find("num_gpus"), learner_count(run)
        message = f"`num_gpus` is now `{GPUS}`."
        # A zero may undo what arrives untraced.
        unused = all(constants(project, e.value) == [0] and run.settings.complete for e in entries)
        if unused or run.find(GPUS):
            if is_old(run) and not run.settings.reads_of("num_gpus"):
                yield from (
                    dropped(run, e, "The new stack does not read `num_gpus`.") for e in entries
                )
        elif learners > 1:
            for entry in entries:
                yield moved(run, entry, "num_learners", message)
                yield from beside(run, entry, GPUS, "1", message)
            yield from _shared_minibatch(run, learners)
            yield from lost_reads(run, run.settings, "num_gpus", "minibatch_size")
        else:
            yield from (found for entry in entries for found in _one_learner(run, entry, message))
            yield from renamed_reads(run, run.settings, "num_gpus", GPUS)
        for entry in run.settings.find("num_cpus_per_learner") if is_old(run) else ():
            if constants(project, entry.value) == [0]:
                text = "The old stack ignored this. Tune now rejects a learner without resources."
                yield dropped(run, entry, text)


def _one_learner(run: Run, entry: Entry, message: str) -> Iterator[Finding]:
    project, value = run.project, entry.value
    counts = constants(project, value)
    known = [count for count in counts if isinstance(count, int | float)]
    is_flag = is_name(getattr(value, "func", None), "int") and "is_available" in ast.unparse(value)
    if any(count > 1 for count in known):
        text = (
            "Several GPUs now need a learner each. Set `num_learners` and `num_gpus_per_learner=1` "
            "in place of `num_gpus`, and divide the batch and minibatch sizes among the learners."
        )
        yield blocker(run, entry.name, text)
    elif known == counts or is_flag or is_searched(project, value):
        yield moved(run, entry, GPUS, message)
    else:
        yield moved(run, entry, GPUS, message, f"{block('one_gpu', 'one_gpu')}({code(value)})")
        text = "More than one GPU now needs `num_learners`. Until that is set, it is an error."
        yield note(entry.name, text, [run.anchor])


def _shared_minibatch(run: Run, learners: int) -> Iterator[Finding]:
    message = "Each learner takes its share of the minibatch."
    for entry in run.find("minibatch_size"):
        changes = [replace(entry.value, f"{operand(entry.value)} // {learners}")]
        yield automatic(entry.name, message, changes, [run.anchor])
    if not run.always_sets("minibatch_size"):
        yield from beside(run, None, "minibatch_size", f"128 // {learners}", message)
