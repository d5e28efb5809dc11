from collections.abc import Iterator

from ...configs.shared_defaults import leaking_writes
from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project


@rule(
    "RM327",
    Stage.TWO,
    before='small, other = DEFAULT_CONFIG.copy(), DEFAULT_CONFIG.copy()\nsmall["model"]["dim"] = 8',
    after="""
    small, other = deepcopy(DEFAULT_CONFIG), deepcopy(DEFAULT_CONFIG)
    small["model"]["dim"] = other["model"]["dim"] = 8
    """,
)
def shared_default(project: Project) -> Iterator[Finding]:
    """A change to a dict inside a shallow copy of `DEFAULT_CONFIG` reached other configs too.

    After the move each config has dicts of its own. Whether the others were meant to get the value
    is for you to say, so the copy stays as it is until then.
    """
    for write in leaking_writes(project):
        message = (
            f"Shallow copies of `DEFAULT_CONFIG` share `{write.key}`, so this may also change "
            "other configs. Make this copy with `copy.deepcopy`, set the value in each config "
            "that needs it, and run again."
        )
        yield manual(write.node, message, [write.run.anchor], on_old_stack=True)
