from collections.abc import Iterator

from ...configs.rewrites import dropped, movable_runs, moved
from ...engine.edits import code, quoted
from ...engine.findings import Finding, Stage, rule
from ...index.flow import UNKNOWN
from ...index.project import Project


@rule("RM312", Stage.ONE, before='{"use_pytorch": True}', after='{"framework": "torch"}')
def use_pytorch(project: Project) -> Iterator[Finding]:
    """`use_pytorch` of Ray 0.8 is now `framework`.

    The old key is ignored.
    """
    for run in movable_runs(project):
        for entry in run.find("use_pytorch"):
            message, value = "`use_pytorch` is now `framework`.", project.flow.constant(entry.value)
            torch, tf = quoted("torch", entry.value), quoted("tf", entry.value)
            text = f"{torch} if {code(entry.value)} else {tf}" if value is UNKNOWN else torch
            if run.find("framework"):
                yield dropped(run, entry, message)
            else:
                yield moved(run, entry, "framework", message, text if value else tf)
