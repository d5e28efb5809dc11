import ast
from collections.abc import Iterator

from ...engine.edits import Change, add_item, code, quoted
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.syntax import text_of
from .arguments import EXPERIMENT, Argument, all_arguments

CHECKPOINT_OPTIONS = {
    "checkpoint_freq": "checkpoint_frequency",
    "checkpoint_at_end": "checkpoint_at_end",
    "keep_checkpoints_num": "num_to_keep",
    "checkpoint_score_attr": "checkpoint_score_attribute",
}


@rule(
    "RM123",
    Stage.ONE,
    before='tune.Experiment("a", PPO, checkpoint_freq=5)',
    after='tune.Experiment("a", PPO, checkpoint_config={"checkpoint_frequency": 5})',
)
def experiment_checkpoints(project: Project) -> Iterator[Finding]:
    """An experiment's checkpoint options move into `checkpoint_config`.

    This concerns `Experiment` and the dicts of `run_experiments`; `tune.run` still takes them.
    """
    everything = all_arguments(project, EXPERIMENT)
    by_holder: dict[ast.expr, list[Argument]] = {}
    for given in everything:
        if given.key in CHECKPOINT_OPTIONS:
            by_holder.setdefault(given.holder, []).append(given)
    taken = {given.holder for given in everything if given.key == "checkpoint_config"}
    for holder, options in by_holder.items():
        names = ", ".join(f"`{given.key}`" for given in options)
        scores = (text_of(g.value) for g in options if g.key == "checkpoint_score_attr")
        ordered = any(score is None or score.startswith("min-") for score in scores)
        if ordered or holder in taken or isinstance(holder, ast.Subscript):
            yield manual(options[0].name, f"Move {names} into `checkpoint_config`.")
            continue
        items = (f"{quoted(CHECKPOINT_OPTIONS[g.key], holder)}: {code(g.value)}" for g in options)
        key = "checkpoint_config"
        lead = f"{quoted(key, holder)}: " if isinstance(holder, ast.Dict) else f"{key}="
        changes: list[Change] = [add_item(holder, f"{lead}{{{', '.join(items)}}}")]
        changes += (given.removed() for given in options)
        yield automatic(options[0].name, f"Moved {names} into `checkpoint_config`.", changes)
