import ast
from collections.abc import Iterator

from ...configs.editor import builder_today, can_place, editor, is_plain, respell, together
from ...configs.keys import ATTRIBUTE_OF, BUILDER_OF, PRIVATE, RENAMED
from ...configs.rewrites import dropped, movable_runs
from ...configs.runs import Run
from ...configs.settings import Entry, Form, Settings
from ...engine.edits import rename
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.syntax import last_name


@rule(
    "RM301",
    Stage.ONE,
    before="config.rollouts(num_rollout_workers=4).training(sgd_minibatch_size=64)",
    after="config.env_runners(num_env_runners=4).training(minibatch_size=64)",
)
def renamed_key(project: Project) -> Iterator[Finding]:
    """Config keys and builder methods get today's names.

    In a dict, many old keys are accepted and have no effect. Reads of a key follow it.
    """
    for run in movable_runs(project):
        for settings in run.layers:
            for entry in settings.entries:
                yield from _entry(run, settings, entry)
            for read in settings.reads:
                if read.key in RENAMED:
                    message = f"`{read.key}` is now `{read.setting}`."
                    yield automatic(read.name, message, [respell(read, read.setting)], [run.anchor])
            for call in settings.calls:
                if (today := builder_today(last_name(call))) != last_name(call):
                    yield _builder(run, call, today or "")


def _builder(run: Run, call: ast.Call, name: str) -> Finding:
    def changes() -> list:
        return [] if editor(run.project).is_emptied(call) else [rename(call.func, name)]

    return automatic(call.func, f"`{last_name(call)}` is now `{name}`.", changes, [run.anchor])


def _entry(run: Run, settings: Settings, entry: Entry) -> Iterator[Finding]:
    key, edit = entry.setting, editor(run.project)
    if key is None:
        return
    untranslated = entry.on_object and entry.key in ATTRIBUTE_OF
    builder = BUILDER_OF.get(key) if entry.builder else None
    misplaced = builder not in (None, builder_today(entry.method)) and key not in PRIVATE
    if entry.key not in RENAMED and not untranslated and not misplaced:
        return
    message = f"`{entry.key}` is now `{key}`" + (f", in `{builder}`." if misplaced else ".")
    if untranslated:
        message = f"Assigned to a config object, `{entry.key}` must be `{ATTRIBUTE_OF[key]}`."
    twins = [other for other in settings.find(key) if other.holder is entry.holder]
    if twins[-1] != entry:
        yield dropped(run, entry, f"`{entry.key}` is now `{key}`, which is set again here.")
    elif not misplaced:
        earlier = (edit.drop(twin) for twin in twins[:-1] if twin.key not in RENAMED)
        yield automatic(entry.name, message, together(respell(entry, key), *earlier), [run.anchor])
    elif entry.form is Form.ARGUMENT and is_plain(entry) and can_place(entry, key):
        yield automatic(entry.name, message, edit.move(entry, key), [run.anchor])
    else:
        yield manual(entry.name, f"{message} Pass it there, not through this dict.")
