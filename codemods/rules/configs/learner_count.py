"""How many learners take the place of the old GPU towers."""

from ...configs.rewrites import is_searched
from ...configs.runs import Run

GPUS = "num_gpus_per_learner"


def learner_count(run: Run) -> int:
    """The number of GPUs, if the batch is split over that many learners."""
    gpus = run.constant("num_gpus", 0)
    if not isinstance(gpus, int) or gpus < 2 or not run.always_sets("num_gpus"):
        return 1
    sizes = [entry.value for entry in run.find("minibatch_size")]
    plain = not any(is_searched(run.project, size) for size in sizes)
    splits = plain and run.algorithm == "PPO" and not run.find("num_learners", GPUS)
    return gpus if splits else 1
