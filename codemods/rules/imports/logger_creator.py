import ast
from collections.abc import Iterator

from ...configs.launches import trainables_of
from ...configs.runs import runs_of
from ...engine.edits import remove
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.syntax import parent


@rule(
    "RM129",
    Stage.ONE,
    before="algo = PPO(config=config, logger_creator=make_logger)",
    after="algo = PPO(config=config)\nwriter.log(algo.train())",
)
def logger_creator(project: Project) -> Iterator[Finding]:
    """An algorithm no longer takes a `logger_creator`, and writes no logs of its own.

    Dropping it would lose the logs without a word, so that is left to you.
    """
    for keyword in project.keywords("logger_creator"):
        call = parent(keyword)
        if isinstance(call, ast.Call) and (
            trainables_of(project, call.func) or runs_of(project, call)
        ):
            if project.flow.constant(keyword.value) is None:
                yield automatic(keyword, "Removed `logger_creator`.", [remove(keyword.value)])
            else:
                yield manual(
                    keyword,
                    "An algorithm no longer takes `logger_creator`. Remove it, and either log what "
                    "`train()` returns or run through Tune with a `storage_path`.",
                )
