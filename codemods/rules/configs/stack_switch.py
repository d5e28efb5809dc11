import ast
from collections.abc import Iterator

from ...configs.age import is_old, pinnable_bases
from ...configs.editor import pinning_editor, together
from ...configs.key_tables import OLD_STACK_ONLY
from ...configs.keys import SWITCHES
from ...configs.recording import records
from ...configs.replay import OLD_PRIORITIZED, replays
from ...configs.rewrites import blocker, dict_text, dropped, movable_runs
from ...configs.runs import Run
from ...configs.settings import Settings
from ...engine.edits import quoted, replace
from ...engine.findings import Finding, Stage, pin, rule
from ...index.flow import UNKNOWN
from ...index.project import Project


@rule(
    "RM320",
    Stage.TWO,
    before="PPOConfig().api_stack(enable_rl_module_and_learner=False).environment(Maze)",
    after="PPOConfig().environment(Maze)",
)
def stack_switch(project: Project) -> Iterator[Finding]:
    """A config that moves loses its old-stack switches, and one that stays gets them.

    Without them, today's Ray runs an old config on the new stack and ignores much of it.
    """
    for run in movable_runs(project):
        switches = run.find(*SWITCHES)
        values = [project.flow.constant(entry.value) for entry in switches]
        if UNKNOWN in values and is_old(run):
            message = "The API stack is chosen at run time. Delete the switch, or set it to False."
            yield blocker(run, switches[values.index(UNKNOWN)].name, message)
        elif run.pinned:
            yield from (dropped(run, entry, "Removed the old-stack switch.") for entry in switches)
        if is_pinned_if_held(run):
            yield from _pins(run)


def is_pinned_if_held(run: Run) -> bool:
    return not run.on_new_stack and (is_old(run) or _is_plain(run))


def _is_plain(run: Run) -> bool:
    """Whether a config with no sign of its stack means the same on both. A pin marks it as old."""
    differing = [key for key, row in OLD_STACK_ONLY.items() if row.still_read]
    unclear = run.find(*differing, "output", "replay_buffer_config") or run.environment.atari
    return bool(run.algorithm) and run.settings.complete and not unclear


def _pins(run: Run) -> Iterator[Finding]:
    put, message = pinning_editor(run.project).put, "Pinned this config to the old stack."
    if "DQN" in run.algorithms:
        message += " Ray 2.61 cannot build an old-stack DQN, so run it on the Ray that it had."
    wanted = dict.fromkeys(SWITCHES, "False")
    for key in SWITCHES:
        for entry in run.find(key) if run.pinned else ():
            if isinstance(entry.value, ast.Constant) and entry.value.value:
                yield pin(entry.name, message, [replace(entry.value, "False")], [run.anchor])
    buffers = run.inside("replay_buffer_config") if replays(run) else Settings()
    for base in buffers.bases if not buffers.find("type") else ():
        yield pin(base, message, put(base, "type", quoted(OLD_PRIORITIZED, base)), [run.anchor])
    missing = {key: value for key, value in wanted.items() if not run.find(key)}
    if records(run) and not run.find("output_write_episodes"):
        missing["output_write_episodes"] = "False"  # Else Ray refuses episodes in pieces.
    for base in pinnable_bases(run):
        if replays(run) and not run.find("replay_buffer_config"):
            buffer = {"type": quoted(OLD_PRIORITIZED, base), "capacity": str(replays(run))}
            buffer |= {"prioritized_replay_alpha": "0.6", "prioritized_replay_beta": "0.4"}
            buffer |= {"prioritized_replay_eps": "1e-6"}
            missing["replay_buffer_config"] = dict_text(buffer, base)
        if missing:
            changes = [put(base, key, value) for key, value in missing.items()]
            yield pin(base, message, together(*changes), [run.anchor])
