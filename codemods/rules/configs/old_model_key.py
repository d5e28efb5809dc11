from collections.abc import Iterator

from ...configs.certainty import text_at
from ...configs.editor import editor, is_plain, rename_key, together
from ...configs.model_options import Layer
from ...configs.rewrites import beside, dict_text, dropped, movable_runs
from ...configs.runs import Run
from ...configs.settings import Form
from ...configs.tracing import tracer
from ...engine.edits import code, operand, quoted, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project


@rule(
    "RM309",
    Stage.ONE,
    before='{"vf_share_layers": True, "model": {"lstm_use_prev_action_reward": True}}',
    after="""
    {"model": {"lstm_use_prev_action": True, "lstm_use_prev_reward": True, "vf_share_layers": True}}
    """,
)
def old_model_key(project: Project) -> Iterator[Finding]:
    """Model options of Ray 0.8 and 1.x get today's names and places.

    A top-level `vf_share_layers` has no effect any more.
    """
    edit = editor(project)
    for run in movable_runs(project):
        for model in run.model, *(policy.model for policy in run.policies.specs):
            for entry in model.entries:
                if entry.key == "lstm_use_prev_action_reward" and is_plain(entry):
                    other = edit.put(entry, "lstm_use_prev_reward", code(entry.value))
                    changes = together(rename_key(entry.name, "lstm_use_prev_action"), other)
                    yield automatic(entry.name, "This option is now two.", changes, [run.anchor])
        if not run.on_new_stack:
            yield from _shared_layers(run)


def _shared_layers(run: Run) -> Iterator[Finding]:
    key, top = "vf_share_layers", Layer(run.project, run.settings, "model", run.model)
    entries, message = run.settings.find(key), f"`{key}` belongs in `model`."
    if len(entries) != 1 or not is_plain(entry := entries[0]) or run.settings.reads_of(key):
        return
    if (
        entry.form is Form.STORE
        and any(map(tracer(run.project).is_root, run.settings.bases))
        and not top.given
    ):
        receiver = operand(getattr(entry.holder, "value", entry.holder))
        target = f"{receiver}[{quoted('model', entry.value)}][{quoted(key, entry.value)}]"
        yield automatic(entry.name, message, [replace(entry.holder, target)], [run.anchor])
        return
    if not top.given and not top.model.entries:
        yield from beside(
            run, entry, "model", dict_text({key: code(entry.value)}, entry.value), message
        )
    elif top.literal and run.always_sets(key):
        text = text_at(run.project, entry.value, top.literal)
        if text is None:
            return
        edit = editor(run.project)
        replaced = (edit.drop(own) for own in top.entries(key) if own.holder is top.literal)
        changes = together(*replaced, edit.put(top.literal, key, text))
        yield automatic(top.literal, message, changes, [run.anchor])
    else:
        return
    yield dropped(run, entry, message)
