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

_OLD, _NEW = "train_batch_size", "train_batch_size_per_learner"
_GPUS = "num_gpus_per_learner"


def _learners(run: Run) -> int:
    """The number of GPUs, if the batch is split over that many learners."""
    gpus = run.constant("num_gpus", 0)
    if not isinstance(gpus, int) or gpus < 2 or not run.always_sets("num_gpus"):
        return 1
    sizes = [entry.value for entry in run.find("minibatch_size")]
    plain = not any(is_searched(run.project, size) for size in sizes)
    splits = plain and run.algorithm == "PPO" and not run.find("num_learners", _GPUS)
    return gpus if splits else 1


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
        if _learners(run) > 1 or run.constant("num_learners", 0) not in (0, 1):
            if always:
                yield blocker(run, entries[0].name, f"SAC ignores `{_OLD}`. Set `{_NEW}`.")
        elif always or (run.settings.complete and not run.settings.reads_of(_OLD)):
            yield from (moved(run, entry, _NEW, f"`{_OLD}` is now `{_NEW}`.") for entry in entries)
            yield from renamed_reads(run, run.settings, _OLD, _NEW)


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
        entries, learners = run.settings.find("num_gpus"), _learners(run)
        message = f"`num_gpus` is now `{_GPUS}`."
        unused = all(constants(project, entry.value) == [0] for entry in entries)
        if unused or run.find(_GPUS):
            if is_old(run) and not run.settings.reads_of("num_gpus"):
                yield from (
                    dropped(run, e, "The new stack does not read `num_gpus`.") for e in entries
                )
        elif learners > 1:
            for entry in entries:
                yield moved(run, entry, "num_learners", message)
                yield from beside(run, entry, _GPUS, "1", message)
            yield from _shared_minibatch(run, learners)
            yield from lost_reads(run, run.settings, "num_gpus", "minibatch_size")
        else:
            yield from (found for entry in entries for found in _one_learner(run, entry, message))
            yield from renamed_reads(run, run.settings, "num_gpus", _GPUS)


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
        yield moved(run, entry, _GPUS, message)
    else:
        yield moved(run, entry, _GPUS, message, f"{block('one_gpu', 'one_gpu')}({code(value)})")
        text = "More than one GPU now needs `num_learners`. Until that is set, it is an error."
        yield note(entry.name, text, [run.anchor])


def _shared_minibatch(run: Run, learners: int) -> Iterator[Finding]:
    message = "Each learner takes its share of the minibatch."
    for entry in run.find("minibatch_size"):
        changes = [replace(entry.value, f"{operand(entry.value)} // {learners}")]
        yield automatic(entry.name, message, changes, [run.anchor])
    if not run.always_sets("minibatch_size"):
        yield from beside(run, None, "minibatch_size", f"128 // {learners}", message)
