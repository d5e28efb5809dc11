import ast
from collections.abc import Iterator

from ...configs.age import is_for_ray_one
from ...configs.certainty import text_at
from ...configs.editor import editor, is_plain, rename_key, together
from ...configs.model_plan import Layer
from ...configs.rewrites import beside, dict_text, dropped, movable_runs, stated
from ...configs.runs import Run
from ...engine.edits import code, quoted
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
    key, top = "vf_share_layers", Layer(run.settings, "model", run.model)
    entries, message = run.settings.find(key), f"`{key}` belongs in `model`."
    if len(entries) != 1 or not is_plain(entry := entries[0]) or run.settings.reads_of(key):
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


@rule(
    "RM311",
    Stage.ONE,
    before='DQNTrainer(config={"env": "CartPole-v1"})',
    after='DQN(config={"env": "CartPole-v1", "rollout_fragment_length": 4})',
)
def ray_one_default(project: Project) -> Iterator[Finding]:
    """Defaults that changed after Ray 1.x are written out.

    DQN sampled four steps for each update, and SAC's sub-models kept ReLU when given other sizes.
    """
    for run in movable_runs(project):
        steps = run.constant("n_step", 1)
        if run.algorithm == "DQN" and is_for_ray_one(run) and isinstance(steps, int) and steps < 4:
            message = "Stated DQN's old fragment length."
            yield from stated(run, "rollout_fragment_length", "4", message)
        for entry in run.settings.entries:
            value = entry.value
            if entry.key in ("Q_model", "policy_model") and isinstance(value, ast.Dict):
                if all(getattr(key, "value", None) != "fcnet_activation" for key in value.keys):
                    changes = editor(project).put(value, "fcnet_activation", quoted("relu", value))
                    yield automatic(value, "Stated SAC's old activation.", changes, [run.anchor])
