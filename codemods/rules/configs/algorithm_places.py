"""Where a config names its algorithms."""

import ast
from collections.abc import Iterator

from ...configs.launches import Trainable
from ...configs.run import made_for
from ...configs.runs import Run


def algorithm_places(run: Run) -> Iterator[tuple[ast.AST, Trainable]]:
    for base in run.settings.bases:
        yield from ((base, trainable) for trainable in made_for(run.project, base))
    for launch in run.launches:
        yield from ((launch.call, t) for t in launch.trainables if t in run.trainables)
