import ast
from collections.abc import Iterator

from ...configs.rewrites import only
from ...configs.runs import runs_near
from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from ...index.syntax import enclosing, is_read, last_name, parent
from ..results.owners import is_generated
from .creators import adapt, creators_of
from .reach import reach, runs_using

_COPIES = "num_envs_per_env_runner"


@rule(
    "RM161",
    Stage.TWO,
    before='register_env("maze", lambda config: Maze(9000 + config.vector_index))',
    after='register_env("maze", numbered_copies(lambda config: Maze(9000 + config.vector_index)))',
)
def vector_index(project: Project) -> Iterator[Finding]:
    """The copies of an environment that reads `vector_index` are numbered.

    The new stack leaves it at 0 for all, so seeds, ports and file names would collide without a
    word. A run with one environment on each env runner needs nothing.
    """
    by_name = (n for n in project.strings("vector_index") if last_name(parent(n)) == "getattr")
    for access in *filter(is_read, project.attributes("vector_index")), *by_name:
        if is_generated(access):
            continue
        cls = enclosing(access, ast.ClassDef)
        kinds = project.classes.descendants(cls) if cls else []
        runs = [run for kind in kinds for run in runs_using(project, kind)]
        for run in runs or runs_near(project, access):
            evaluated = (entry.value for entry in run.evaluation.find(_COPIES))
            is_alone = run.constant(_COPIES, 1) == 1 and all(only(project, v, 1) for v in evaluated)
            if is_alone or run.on_new_stack or run.is_obsolete:
                continue
            if not reach(project).holds(access):
                break
            if creators_of(project, run) and not run.find("gym_env_vectorize_mode"):
                message = "Numbered the copies, which would all have `vector_index` 0."
                yield from adapt(project, run, "numbered_copies", message)
            else:
                message = (
                    "The new stack gives every copy of the environment `vector_index` 0. "
                    "Number the copies yourself, or use one per env runner."
                )
                yield manual(access, message, [run.anchor])
