from collections.abc import Iterator

from ...engine.edits import Change, block, decorate, remove
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ...index.syntax import parent
from .trajectory_hooks import DECORATOR, is_shown, waiting_hooks


@rule(
    "RM514",
    Stage.TWO,
    before="class Count(DefaultCallbacks): ...  # It has `on_postprocess_trajectory`.",
    after="@shows_trajectories\nclass Count(DefaultCallbacks): ...",
)
def watched_trajectory(project: Project) -> Iterator[Finding]:
    """An `on_postprocess_trajectory` that only takes statistics runs when the episode has ended.

    It may read the batch's length, actions and rewards, print, and fill the episode's
    `custom_metrics` and `hist_data`. It is called for each agent and each piece of the episode.
    """
    for family, hook in waiting_hooks(project).items():
        cls, owners = parent(hook.function), family.owners
        if not is_shown(cls):
            changes: list[Change] = [decorate(cls, block("trajectory_hook", DECORATOR))]
            changes += (remove(parent(call)) for call in hook.forwards)  # RLlib's does nothing.
            yield owners.automatic(cls, f"`{DECORATOR}` goes on calling `{hook.name}`.", changes)
            message = f"`{hook.name}` now sees an episode's pieces only once the episode has ended."
            yield owners.note(hook.function, message)
