import ast
from collections.abc import Iterator

from ...configs.editor import is_plain
from ...configs.rewrites import beside, movable_runs
from ...configs.runs import Run
from ...configs.settings import Form
from ...configs.shared_defaults import leaking_writes
from ...configs.tracing import tracer
from ...engine.edits import code, operand, replace
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.syntax import last_name, parent, statement_of, text_of
from ..inference.roles import built_configs
from ..results.values import step_from

_MOVED = "The keys of `multiagent` are now at the top level."
_GONE = "A config no longer has `multiagent`. Use its keys directly."


@rule(
    "RM305",
    Stage.ONE,
    before='config = PPOConfig().to_dict()\nconfig["multiagent"]["policies"] = policies',
    after='config = PPOConfig().to_dict()\nconfig["policies"] = policies',
)
def missing_sub_dict(project: Project) -> Iterator[Finding]:
    """Code that reaches into a default config's `multiagent` or `evaluation_config` is adjusted.

    The first one's keys are now at the top level, and the second one is None until it is set.
    """
    done: set[ast.AST] = set()
    for run in movable_runs(project):
        for entry in run.settings.find("multiagent"):
            if entry.on_object and entry.form is Form.STORE and is_plain(entry):
                receiver = operand(getattr(entry.holder, "value", entry.holder))
                text = f"{receiver}.multi_agent(**{operand(entry.value)})"
                changes = [replace(statement_of(entry.holder), text)]
                yield automatic(entry.name, "`multiagent` is now a method.", changes, [run.anchor])
        if any(map(tracer(project).is_root, run.settings.bases)):
            done.update(read.node for read in run.settings.reads_of("multiagent"))
            # RM327 has to find such a write again.
            if not any(write.run is run for write in leaking_writes(project)):
                yield from _reads(run)
    for config in built_configs(project):
        step = step_from(config)
        if step and text_of(step.key) == "multiagent" and step.node not in done:
            if step_from(step.node):
                yield automatic(step.node, _MOVED, [replace(step.node, code(config))])
            elif step.how == "index":
                yield manual(step.node, _GONE)


def _reads(run: Run) -> Iterator[Finding]:
    given = run.settings.find("multiagent")
    for read in run.settings.reads_of("multiagent"):
        if given and not read.on_object or not isinstance(read.node, ast.Subscript | ast.Attribute):
            continue
        outer = parent(read.node)
        if isinstance(outer, ast.Subscript) or (
            last_name(outer) == "update" and not read.on_object
        ):
            changes = [replace(read.node, code(read.receiver))]
            yield automatic(read.node, _MOVED, changes, [run.anchor])
        else:
            yield manual(read.node, _GONE)
    if run.evaluation.entries and not run.find("evaluation_config") and run.algorithm != "DQN":
        message = "`evaluation_config` is None until it is set."
        yield from beside(run, None, "evaluation_config", "{}", message)
