"""Supplies what the project reads from results and the new stack leaves out."""

import ast
from collections.abc import Iterator

from ...configs.runs import Run
from ...engine.edits import block
from ...engine.findings import Finding, Stage, automatic, manual
from ...index.project import Project, fact
from .chains import chains
from .names import flat_names
from .owners import Owners
from .paths import TRAINED, Path
from .targets import target_of


def readers(project: Project) -> Iterator[tuple[ast.AST, Owners, Path]]:
    """Each place that reads a result, with the old path that it reads."""
    yield from ((c.node, c.owners, c.paths[0]) for c in chains(project) if not c.writes)
    yield from ((name.node, name.owners, name.path) for name in flat_names(project))


@fact
def counting_trained_steps(project: Project) -> set[Run]:
    """The runs that need the `CountTrainedSteps` connector."""
    return {
        run
        for _, owners, path in readers(project)
        if getattr(target_of(path, Stage.TWO, owners), "path", None) == TRAINED
        for run in owners.runs
    }


def with_callback(
    wanted: list[tuple[ast.AST, Owners]], hook: str, function: str, optional: bool = False
) -> Iterator[Finding]:
    by_run: dict[Run, ast.AST] = {}
    for node, owners in wanted:
        for run in owners.runs:
            if not (optional and run.on_new_stack):
                by_run.setdefault(run, node)
    for run, reader in by_run.items():
        given = run.setting(hook)
        if any(function in ast.unparse(value) for value in given):
            continue
        places = [] if given else run.add_setting(hook, block(function, function))
        for where, changes in places:
            message = f"Added the `{function}` callback, which supplies results that are read."
            yield automatic(where, message, changes, [run.anchor])
        if not places and not optional:
            message = (
                "The new stack does not report returns by policy or as lists, and no callback can "
                f"be added to the config. Log them in `{hook}` with `metrics_logger`."
            )
            yield manual(reader, message, [run.anchor])
