"""Findings about the migration itself. The engine raises most of them; here they get their text."""

import ast
from collections.abc import Iterator

from ..engine.analysis import HELD, RELATED, STALE_TODO
from ..engine.decide import OPEN_GAP, UNPARSED_NEIGHBOUR
from ..engine.findings import Finding, Stage, manual, rule
from ..engine.markers import gap_text
from ..index.project import Project


@rule(HELD, Stage.TWO, before="class Net(TorchModelV2): ...", after="class Net(TorchModelV2): ...")
def held_back(project: Project) -> list[Finding]:
    """A model stays on the old stack because its unit has a blocker.

    A unit is a model family, the configs that use it and the code that reads those runs. Half a
    unit would run and train something else. Clear the blockers and run again, or pass `--partial`.
    """
    return []


@rule(
    RELATED,
    Stage.TWO,
    before="rllib-migrate migrate model.py",
    after="rllib-migrate migrate model.py --with-related",
)
def needs_other_files(project: Project) -> list[Finding]:
    """The named files cannot move without others.

    No file is edited unless it is named, or `--with-related` is given.
    """
    return []


@rule(
    OPEN_GAP,
    Stage.TWO,
    before='raise NotImplementedError("TODO(rllib-migrate): ...")\nport_me()',
    after="ported()",
)
def open_gap(project: Project) -> Iterator[Finding]:
    """A gap that `--partial` left is still open.

    Port the statement below the `raise`, then delete the `raise`.
    """
    for module in project.mentioning("migrate"):
        for statement in module.nodes(ast.Raise):
            if text := gap_text(statement):
                yield manual(statement, f"Close this gap, then delete the `raise`: {text}")


@rule(UNPARSED_NEIGHBOUR, Stage.TWO, before="print 'training', Net", after='print("training", Net)')
def unparsed_neighbour(project: Project) -> list[Finding]:
    """A file that does not parse may use this class.

    It could hold a config or a subclass, so the class waits until the file can be read.
    """
    return []


@rule(STALE_TODO, Stage.TWO, before="# TODO(rllib-migrate): RM210 ...\nported()", after="ported()")
def stale_todo(project: Project) -> list[Finding]:
    """A TODO comment whose finding is gone is removed.

    Each run writes these comments anew, so they always match what `check` reports.
    """
    return []
