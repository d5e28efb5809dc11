"""The named arguments of Ray's launchers, however they are passed."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from ...configs.files.known import data_files
from ...configs.settings import Entry, Form
from ...configs.tracing import tracer
from ...engine.edits import Change, remove, rename
from ...index.project import Project, fact
from ...index.syntax import argument, parent, statement_of

INIT, RUN, EXPERIMENT, RUN_CONFIG, SYNC_CONFIG = (
    "ray.init",
    "ray.tune*.run",
    "ray.tune*.Experiment",
    "ray.*.RunConfig",
    "ray.*.SyncConfig",
)
TUNER = "ray.tune*.Tuner"
RUN_EXPERIMENTS = "ray.tune*.run_experiments"


class Argument(NamedTuple):
    key: str
    name: ast.AST
    value: ast.expr
    holder: ast.expr
    """The call, the dict, or the target of an assignment to one of its items."""

    def renamed(self, key: str) -> Change:
        return rename(self.name, key)

    def removed(self) -> Change:
        is_store = isinstance(self.holder, ast.Subscript)
        return remove(statement_of(self.holder) if is_store else self.value)


def arguments(project: Project, launcher: str) -> list[list[Argument]]:
    """For each call, its keywords and the entries of the dicts that it unpacks."""
    known = _arguments(project)
    if launcher not in known:
        known[launcher] = [_of_call(project, call) for call in project.calls_to(launcher)]
        if launcher == EXPERIMENT:
            known[launcher] += _of_experiment_dicts(project)
    return known[launcher]


def all_arguments(project: Project, launcher: str) -> list[Argument]:
    return list(dict.fromkeys(given for group in arguments(project, launcher) for given in group))


@fact
def _arguments(project: Project) -> dict[str, list[list[Argument]]]:
    return {}


def _of_call(project: Project, call: ast.Call) -> list[Argument]:
    named = [Argument(k.arg, k, k.value, call) for k in call.keywords if k.arg]
    unpacked = [keyword.value for keyword in call.keywords if keyword.arg is None]
    return named + (_entries(project, unpacked) if unpacked else [])


def _of_experiment_dicts(project: Project) -> Iterator[list[Argument]]:
    for call in project.calls_to(RUN_EXPERIMENTS):
        if experiments := argument(call, 0, "experiments"):
            entries = tracer(project).trace([experiments]).entries
            yield _entries(project, [entry.value for entry in entries], parents=experiments)
    for experiment in data_files(project).experiments:
        if experiment.call is None:
            yield _entries(project, [experiment.mapping])
    for call in project.calls_to(f"{EXPERIMENT}.from_json"):
        if spec := argument(call, 1, "spec"):
            yield _entries(project, [spec])


def _entries(
    project: Project, dicts: list[ast.expr], parents: ast.expr | None = None
) -> list[Argument]:
    if parents is not None:
        # `experiments[name]["local_dir"] = ...`, where the experiments may come from a file.
        outers = (parent(use) for use in tracer(project).trace([parents]).nodes)
        items = (outer for outer in outers if isinstance(outer, ast.Subscript))
        dicts = [*dicts, *(item for item in items if isinstance(item.ctx, ast.Load))]
    settings = tracer(project).trace(dicts)
    # A key that the project itself reads back cannot change.
    read = {read.key for read in settings.reads}
    entries = (entry for entry in settings.entries if _is_editable(entry) and entry.key not in read)
    return [Argument(e.key, e.name, e.value, e.holder) for e in entries if e.key]


def _is_editable(entry: Entry) -> bool:
    plain = isinstance(entry.name, ast.Constant | ast.keyword)
    return plain and entry.form in (Form.ITEM, Form.KEYWORD, Form.STORE)
