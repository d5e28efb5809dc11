import ast
from collections.abc import Iterator

from ...configs.certainty import conditions
from ...configs.editor import editor, together
from ...configs.rewrites import movable_runs
from ...configs.runs import Run
from ...configs.settings import Entry, Form
from ...engine.edits import remove, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from ...index.scopes import definitions, scope_of
from ...index.syntax import call_of, is_read, parent, source_of, statement_of


@rule(
    "RM316",
    Stage.ONE,
    before="""
    replay = config.replay_buffer_config
    replay.update({"capacity": 600})
    config.training(replay_buffer_config=replay)
    """,
    after='config.replay_buffer_config.update({"capacity": 600})',
)
def handed_back(project: Project) -> Iterator[Finding]:
    """A config's own dict that is changed under another name, and handed back, is changed in place.

    That means the same, and lets the dict's entries move to their new keys.
    """
    for run in movable_runs(project):
        for entry in run.settings.find("replay_buffer_config", "exploration_config"):
            if entry.form is Form.ARGUMENT and (assignment := _taken_from(run, entry)):
                uses = project.names.references(assignment.targets[0])
                changed = [use for use in uses if use is not entry.value]
                if changed and all(_changes(use, assignment) for use in changed):
                    edits = [replace(use, source_of(assignment.value)) for use in changed]
                    changes = together(remove(assignment), *edits, editor(project).drop(entry))
                    message = f"`{entry.key}` is now changed in place."
                    yield automatic(entry.name, message, changes, [run.anchor])


def _taken_from(run: Run, entry: Entry) -> ast.Assign | None:
    """`name = config.key`, where `config` is the very object that gets the name back."""
    binders = definitions(entry.value) if isinstance(entry.value, ast.Name) else []
    assignment = parent(binders[0]) if len(binders) == 1 else None
    if not isinstance(assignment, ast.Assign) or len(assignment.targets) > 1:
        return None
    is_own = any(read.node is assignment.value for read in run.settings.reads_of(entry.key or ""))
    forks = (fork for fork in run.settings.forks if scope_of(fork) is scope_of(assignment))
    uncopied = all(statement_of(fork).lineno >= statement_of(entry.value).lineno for fork in forks)
    alone = len(run.settings.bases) == len(run.settings.find(entry.key or "")) == 1
    owner = getattr(assignment.value, "value", None)
    return assignment if is_own and uncopied and alone and isinstance(owner, ast.Name) else None


def _changes(use: ast.AST, assignment: ast.Assign) -> bool:
    outer = parent(use)
    updates = getattr(outer, "attr", None) == "update" and call_of(outer) is not None
    stores = isinstance(outer, ast.Subscript) and outer.value is use and not is_read(outer)
    beside = scope_of(use) is scope_of(assignment) and conditions(use) == conditions(assignment)
    return (updates or stores) and beside
