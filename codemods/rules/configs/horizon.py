import ast
from collections.abc import Iterator

from ...configs.certainty import text_at
from ...configs.editor import is_plain
from ...configs.rewrites import dropped, is_searched, movable_runs, only
from ...configs.runs import Run
from ...configs.tracing import tracer
from ...engine.edits import block, code, operand, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index import lexical
from ...index.project import Project
from ...index.scopes import fresh_name
from ...index.syntax import argument, source_of


@rule(
    "RM310",
    Stage.ONE,
    before='{"env": Maze, "horizon": 200}',
    after='{"env": time_limited(Maze, 200)}',
)
def horizon(project: Project) -> Iterator[Finding]:
    """`horizon` becomes a limit inside the environment.

    Ray ignores the key. The last step counts as terminal, as it did.
    """
    for run in movable_runs(project):
        entries = [entry for settings in run.layers for entry in settings.find("horizon")]
        if run.settings.reads_of("horizon"):
            continue
        if all(only(project, entry.value, None) for entry in entries):
            yield from (dropped(run, entry, "`horizon` no longer exists.") for entry in entries)
        elif len(entries) == 1 and run.always_sets("horizon") and is_plain(entries[0]):
            yield from _limited(run)


def _limited(run: Run) -> Iterator[Finding]:
    project, entry = run.project, run.find("horizon")[0]
    envs = [*(e.value for e in (*run.find("env"), *run.evaluation.find("env")))]
    envs += (launch.env for launch in run.launches if launch.env)
    texts = [text_at(project, entry.value, env) for env in envs]
    if (
        not envs
        or None in texts
        or any(r.receiver in run.settings.nodes for r in run.settings.reads_of("env"))
    ):
        return
    inner = (_choices(project, env) or env for env in envs)
    if any(is_searched(project, value) for value in (entry.value, *inner)):
        return
    if run.constant("soft_horizon") or run.constant("no_done_at_end"):
        return
    message = "`horizon` is now a limit inside the environment."
    yield dropped(run, entry, message)
    for env, text in zip(envs, texts, strict=True):
        limit, name = (
            block("time_limited", "time_limited"),
            fresh_name("env", lexical.names(source_of(entry.value))),
        )
        change = replace(env, f"{limit}({code(env)}, {text})")
        if choices := _choices(project, env):
            change = replace(choices, f"[{limit}({name}, {text}) for {name} in {operand(choices)}]")
        yield automatic(env, message, [change], [run.anchor])


def _choices(project: Project, node: ast.expr) -> ast.expr | None:
    """The list in `grid_search(...)` or `choice(...)`."""
    chooses = isinstance(node, ast.Call) and tracer(project).choices(node) is not None
    return argument(node, 0) if chooses and isinstance(node, ast.Call) else None
