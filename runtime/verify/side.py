"""One side's process: `python -m rllib_migrate.runtime.verify.side JOB_FILE`."""

import atexit
import faulthandler
import os
import pickle
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TextIO

import torch

from ..intercept import TrainingStarts, ray_on_demand
from ..loading import ConfigError
from . import isolation, new_stack, old_stack, source, training
from .job import CannotVerify, Job
from .report import Report

MOST_FRAMES_SHOWN = 6
LONGEST_MESSAGE = 800


def run(job: Job, restart_clock: Callable[[], None]) -> Report:
    report = Report()
    try:
        config = source.load(job)
        with ray_on_demand():
            if job.request.train:
                report.curves = training.learning_curves(config, job, restart_clock)
            elif job.old_stack:
                job.recording.write_bytes(pickle.dumps(old_stack.record(config, job.request)))
            else:
                recording = pickle.loads(job.recording.read_bytes())
                new_stack.compare(config, recording, job.request, report)
    except (CannotVerify, ConfigError) as error:
        report.error = f"{_side(job)}: {error}".replace(f"{job.tree}{os.sep}", "")
    except TrainingStarts:
        report.error = f"{_side(job)}: importing a model or an environment starts training"
    except SystemExit as error:  # The reason has usually been printed, as argparse does.
        output = job.file("log").read_text(errors="replace").splitlines()[-3:]
        report.error = "\n".join([describe(error, job), "Its last output:", *output])
    except BaseException as error:
        report.error = describe(error, job)
    return report


def describe(error: BaseException, job: Job) -> str:
    """The user's own error and frames, without the layers that RLlib wraps around them."""

    def frames(of: BaseException) -> list[traceback.FrameSummary]:
        stack = traceback.extract_tb(of.__traceback__)
        return [frame for frame in stack if Path(frame.filename).is_relative_to(job.tree)]

    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    error = next((link for link in chain if frames(link)), error)
    stack = traceback.extract_tb(error.__traceback__)
    shown = frames(error)[-MOST_FRAMES_SHOWN:]
    ours = os.path.dirname(__file__)
    shown += [
        f for f in stack[-1:] if f not in shown and f.line and not f.filename.startswith(ours)
    ]
    message = "".join(traceback.format_exception_only(error))
    if len(message) > LONGEST_MESSAGE:  # Some hold whole tensors.
        message = f"{message[:LONGEST_MESSAGE]} ..."
    text = "".join([*traceback.format_list(shown), message])
    text = f"{_side(job)} failed:\n{text.rstrip()}".replace(f"{job.tree}{os.sep}", "")
    hints = getattr(error, "verify_hints", [])
    if any(frame.name.startswith("on_") for frame in frames(error)):
        hints = ["If this callback needs a whole Algorithm to run, add --no-callbacks."]
    return "\n".join([text, *hints])


def _side(job: Job) -> str:
    return "the old side" if job.old_stack else "the new side"


def _stop_after(seconds: float, stack_file: TextIO) -> None:
    faulthandler.dump_traceback_later(seconds, exit=True, file=stack_file)


def main() -> None:
    job: Job = pickle.loads(Path(sys.argv[1]).read_bytes())
    # The first optimizer imports much of torch. Now, the other side does the same meanwhile.
    torch.optim.Adam([torch.zeros(1)])
    if not sys.stdin.readline():  # The driver is gone.
        return
    with job.file("stack").open("w") as stack_file:
        _stop_after(job.request.timeout, stack_file)
        isolation.enter(job)
        report = run(job, lambda: _stop_after(job.request.timeout, stack_file))
        job.file("report").write_bytes(pickle.dumps(report))
        if "ray" in sys.modules and sys.modules["ray"].is_initialized():
            atexit._run_exitfuncs()
        # At once: learner threads and the user's own would keep the process alive.
        os._exit(0)


if __name__ == "__main__":
    main()
