import ast
from collections.abc import Iterator

from ...configs.age import is_old
from ...configs.folding import Folded, fold
from ...configs.replay import IS_PRIORITIZED, OLD_PRIORITIZED, new_buffer, replays
from ...configs.rewrites import beside, blocker, dict_text, is_searched, movable_runs, stated
from ...configs.runs import Run
from ...configs.settings import Entry
from ...engine.edits import block, quoted
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ...index.syntax import last_name, text_of
from ..results.owners import is_made_by
from .replay_keys import BUFFER_KEY, LOOSE, PRIORITIES, STAYING

_HARMLESS = {
    "replay_sequence_length": (1, None),
    "replay_mode": ("independent",),
    "storage_unit": ("timesteps",),
    "no_local_replay_buffer": (False,),
    "replay_burn_in": (0,),
}
_TINY = (0, 1e-6, "1e-6")  # PyYAML reads the last spelling as text.
_UNUSED = ("worker_side_prioritization", "prioritized_replay", "prioritized_replay_eps")


@rule(
    "RM344",
    Stage.TWO,
    before='replay_buffer_config={"type": "MultiAgentReplayBuffer", "capacity": 5000}',
    after='replay_buffer_config={"type": "EpisodeReplayBuffer", "capacity": 5000}',
)
def replay_buffer(project: Project) -> Iterator[Finding]:
    """Replay buffers become episode buffers of the same kind and size.

    The old types pass validation and fail in `train()`. They also served single-agent runs, so the
    new type is chosen by the config's policies.
    """
    for run in filter(replays, movable_runs(project)):
        if searched := _searched_priorities(run):
            yield from _searched_buffer(run, searched)
            continue
        inner = run.inside(BUFFER_KEY)
        types = [entry.value for entry in inner.entries if entry.key == "type"]
        if any(is_made_by(project, value, "searched_buffer") for value in types):
            continue
        for entry in run.find(*LOOSE):
            yield blocker(
                run, entry.name, f"`{entry.key}` has no effect. Set it in `{BUFFER_KEY}`."
            )
        names = [_type_name(project, value) for value in types]
        if names and all("Episode" in name for name in names):
            continue
        if not (is_old(run) or any(name in IS_PRIORITIZED for name in names)):
            continue
        groups = fold(run, BUFFER_KEY, staying=STAYING)
        if groups is None:
            where = [*(entry.name for entry in (*run.find(BUFFER_KEY), *inner.entries)), run.where][
                0
            ]
            yield blocker(
                run, where, f"Write `{BUFFER_KEY}` as one plain dict, so that it can move."
            )
        for group in groups or ():
            yield from _episode_buffer(run, group)
        if run.multi_agent and not groups:
            items = {
                "type": quoted(new_buffer(True, True), run.where),
                "capacity": str(replays(run)),
            }
            text = dict_text({**items, "alpha": "0.6", "beta": "0.4"}, run.where)
            yield from stated(
                run, BUFFER_KEY, text, "Several agents need a multi-agent replay buffer."
            )


def _searched_priorities(run: Run) -> Entry | None:
    """The one place at which Tune is to pick whether replay is prioritized, if there is such."""
    entries = run.find(*LOOSE)
    if [entry.key for entry in entries] != ["prioritized_replay"] or run.find(BUFFER_KEY):
        return None
    # A searcher other than Tune's own cannot make one value follow from another.
    if run.project.files.holding("search_alg") or entries[0].builder or not is_old(run):
        return None
    callees = (getattr(one.call, "func", one.call) for one in run.launches)
    tuned = any(run.project.names.matches(callee, "ray.tune*") for callee in callees)
    return entries[0] if tuned and is_searched(run.project, entries[0].value) else None


def _searched_buffer(run: Run, entry: Entry) -> Iterator[Finding]:
    near = entry.holder
    kinds = ", ".join(quoted(new_buffer(kind, run.multi_agent), near) for kind in (True, False))
    items = {"type": f"{block('searched_buffer', 'searched_buffer')}({kinds})"}
    items |= {"capacity": str(replays(run)), "alpha": "0.6", "beta": "0.4"}
    message = "The type of the replay buffer now follows this search."
    yield from beside(run, entry, BUFFER_KEY, dict_text(items, near), message)


def _type_name(project: Project, value: ast.AST) -> str:
    origins = project.flow.origins(value)
    names = {text_of(origin) or last_name(origin) or "" for origin in origins}
    return names.pop().rpartition(".")[2] if len(names) == 1 else ""


def _episode_buffer(run: Run, group: Folded) -> Iterator[Finding]:
    values, near = group.values, group.site.holder
    name = _type_name(run.project, values["type"]) if "type" in values else OLD_PRIORITIZED
    known = {"type", "capacity", "alpha", "beta", *PRIORITIES, *_UNUSED}
    others = [
        k for k in values if k not in known and group.constant(k, 0) not in _HARMLESS.get(k, ())
    ]
    # The episode buffers add nothing to a priority, which only the tiny default makes up for.
    if IS_PRIORITIZED.get(name) and group.constant("prioritized_replay_eps", 0) not in _TINY:
        others.append("prioritized_replay_eps")
    if name not in IS_PRIORITIZED or others:
        what = f"`{others[0]}`" if others else "This type of buffer"
        message = f"{what} has no counterpart. Choose one of the episode replay buffers."
        yield blocker(run, group.site.name, message)
        return
    # Another type than the default one started from the buffer class's own capacity.
    capacity = replays(run) if name == OLD_PRIORITIZED else 10_000
    items = {
        "type": quoted(new_buffer(IS_PRIORITIZED[name], run.multi_agent), near),
        "capacity": group.text("capacity", str(capacity)),
    }
    for key in ("alpha", "beta") if IS_PRIORITIZED[name] else ():
        old = f"prioritized_replay_{key}"
        items[key] = group.text(old, group.text(key, PRIORITIES[old]))
    message = "The replay buffer now holds episodes."
    yield from group.replaced({BUFFER_KEY: dict_text(items, near)}, message)
