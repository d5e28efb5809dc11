import ast
from collections.abc import Iterator

from ...configs.certainty import text_at
from ...configs.editor import chain_end
from ...configs.rewrites import blocker, dropped, is_searched, lost_reads, movable_runs, moved, only
from ...configs.runs import Run
from ...configs.settings import Entry
from ...configs.tracing import tracer
from ...engine.edits import code, operand
from ...engine.findings import Finding, Stage, note, rule
from ...index.project import Project
from ...index.scopes import scope_of
from ...index.syntax import module_of

_DEFAULTS = {
    "lr": {"PPO": "5e-5", "APPO": "5e-4", "IMPALA": "5e-4", "DQN": "5e-4"},
    "entropy_coeff": {"PPO": "0.0", "APPO": "0.01", "IMPALA": "0.01"},
}


@rule(
    "RM342",
    Stage.TWO,
    before="config.training(lr=1e-3, lr_schedule=[[0, 1e-3], [1e6, 1e-5]])",
    after="config.training(lr=[[0, 1e-3], [1e6, 1e-5]])",
)
def schedule(project: Project) -> Iterator[Finding]:
    """A schedule becomes the value of `lr` or `entropy_coeff`.

    It must have two points or more, the first at step 0.
    """
    for run in movable_runs(project):
        for key in _DEFAULTS:
            entries = run.settings.find(f"{key}_schedule")
            real = [entry for entry in entries if not only(project, entry.value, None)]
            if not real and run.settings.reads_of(f"{key}_schedule"):
                continue
            for entry in entries:
                if entry in real:
                    yield from _scheduled(run, key, entry)
                else:
                    yield dropped(run, entry, f"`{entry.key}` is now part of `{key}`.")
            if real:
                yield from lost_reads(run, run.settings, key, f"{key}_schedule")
            if real and run.multi_agent:
                text = "A schedule now counts environment steps, where it counted agent steps."
                yield note(real[0].name, text, [run.anchor])


def _is_valid(run: Run, points: ast.List | ast.Tuple) -> bool:
    first = getattr(points.elts[0], "elts", None) if points.elts else None
    start = run.project.flow.constant(first[0]) if first else 0
    return len(points.elts) > 1 and not (isinstance(start, int | float) and start != 0)


def _scheduled(run: Run, key: str, entry: Entry) -> Iterator[Finding]:
    project, message = run.project, f"`{entry.key}` is now the value of `{key}`."
    origins = tracer(project).values(entry.value)
    lists = [origin for origin in origins if isinstance(origin, ast.List | ast.Tuple)]
    if not all(_is_valid(run, points) for points in lists):
        yield blocker(run, entry.name, "A schedule needs two points, the first at step 0. Add one.")
        return
    scalars = run.settings.find(key)
    always = len(lists) == len(origins)
    if always and run.always_sets(f"{key}_schedule"):
        lost, text = scalars, None
    else:
        # Where no schedule is set, the plain value must still hold.
        lost = [scalar for scalar in scalars if scalar.holder is entry.holder]
        rest = [scalar for scalar in scalars if scalar not in lost]
        text = None if always else _or_scalar(run, key, entry, lost or rest)
        if not (always or text) or any(_follows(run, scalar, entry) for scalar in rest):
            yield blocker(
                run, entry.name, f"Pass the schedule, or else the plain value, as `{key}`."
            )
            return
    yield from (dropped(run, scalar, message) for scalar in lost)
    yield moved(run, entry, key, message, text)


def _or_scalar(run: Run, key: str, entry: Entry, scalars: list[Entry]) -> str | None:
    values = [entry.value, *(scalar.value for scalar in scalars)]
    if len(scalars) > 1 or any(is_searched(run.project, value) for value in values):
        return None
    plain = _DEFAULTS[key].get(run.algorithm or "")
    for scalar in scalars:
        plain = text_at(run.project, scalar.value, entry.holder)
        plain = operand(scalar.value) if plain == code(scalar.value) else plain
    return plain and f"{operand(entry.value)} or {plain}"


def _follows(run: Run, scalar: Entry, entry: Entry) -> bool:
    """Whether the plain value may be set after the schedule, and so replace it."""
    if scope_of(scalar.holder) is not scope_of(entry.holder):
        return all(chain_end(scalar.holder) is not chain_end(b) for b in run.settings.bases)
    start = module_of(entry.value).start
    return start(scalar.value) > start(entry.value)
