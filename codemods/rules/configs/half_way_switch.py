from collections.abc import Iterator

from ...configs.editor import editor
from ...configs.keys import HALF_WAY_SWITCHES, SWITCHES
from ...configs.rewrites import dropped, movable_runs, moved
from ...engine.edits import code
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project


@rule(
    "RM306",
    Stage.ONE,
    before="config.experimental(_enable_new_api_stack=False)",
    after="""
    config.api_stack(
        enable_rl_module_and_learner=False, enable_env_runner_and_connector_v2=False
    )
    """,
)
def half_way_switch(project: Project) -> Iterator[Finding]:
    """The stack switches of Ray 2.3 to 2.20 become those of `api_stack`.

    Builders reject them. Dicts ignore them, so `False` no longer selects the old stack.
    """
    for run in movable_runs(project):
        given = run.settings.find(*HALF_WAY_SWITCHES)
        kept = None if run.find(*SWITCHES) or not given else given[-1]
        for entry in given:
            message = f"`{entry.key}` is now `api_stack`'s two switches."
            if entry is not kept:
                yield dropped(run, entry, message)
                continue
            yield (finding := moved(run, entry, SWITCHES[0], message))
            if finding.changes:
                changes = editor(project).put(entry, SWITCHES[1], code(entry.value))
                yield automatic(entry.name, message, changes, [run.anchor])
