import ast
from collections.abc import Iterator

from ...configs.certainty import literal
from ...configs.editor import bracketed
from ...configs.keys import SAVED, TRANSLATOR
from ...configs.overlays import Overlay, builder_of, overlays, untranslated
from ...configs.rewrites import blocker, movable_runs
from ...configs.runs import Run, runs
from ...configs.saved import saved_configs
from ...engine.edits import block, code, operand, rename, replace
from ...engine.findings import Finding, Stage, automatic, manual, note, rule
from ...index.project import Project
from ...index.syntax import last_name, parent, statement_of

_MODEL_KEYS = ("model", "model_config", "rl_module_spec")


@rule(
    "RM321",
    Stage.TWO,
    before="PPO(config=pickle.load(file))",
    after='PPO(config={"env": "CartPole-v1", "num_epochs": 10})',
)
def untraced_config(project: Project) -> Iterator[Finding]:
    """Part of a config comes from somewhere that the code does not show.

    Old keys in it would be ignored without a message. Check them against the tables in
    configs.md, then add `# rllib-migrate: ignore[RM321]` to let the rest move. Settings that are
    merged into a config whose model the code shows need no check: the `new_settings` block
    translates them when they arrive, and raises for a key that it does not know to mean the same.
    """
    moving = [run for run in movable_runs(project) if not run.on_new_stack]
    shared: dict[ast.AST, list[Overlay]] = {}
    for overlay in (overlay for run in moving for overlay in overlays(run)):
        shared.setdefault(overlay.place, []).append(overlay)
    for run in moving:
        for overlay in overlays(run):
            yield from _translated(run, shared[overlay.place])
        unseen = untranslated(run)
        for load in filter(run.settings.holds, saved_configs(project)):
            if run.shows_model:
                message = "A saved config must now come from a run on the new stack."
                changes = [replace(load, f"{block(SAVED, SAVED)}({code(load)})")]
                yield automatic(load, message, changes, [run.anchor])
            else:  # Nothing in it would tell its stack.
                unseen.append(load)
        for node in unseen:
            message = (
                "Settings from here go into an RLlib config, and their keys cannot be traced. "
                "Check them for old keys, then silence this finding: see `explain RM321`."
            )
            yield blocker(run, node, message)
        if unseen and not run.settings.bases:
            yield from _reads_of_model(run)


def _translated(run: Run, overlays: list[Overlay]) -> Iterator[Finding]:
    """The experiments of one script share its overlay, so the call must suit them all."""
    place, entry = overlays[0].place, overlays[0].entry
    options = {
        "keep": set.intersection(*(overlay.keep for overlay in overlays)),
        "refuse": set.union(*(overlay.refuse for overlay in overlays)),
    }
    given = [f"{{{code(entry.name)}: {code(entry.value)}}}" if entry else code(place)]
    given += (f"{name}={literal(sorted(keys), place)}" for name, keys in options.items() if keys)
    text = bracketed(f"{block(TRANSLATOR, TRANSLATOR)}(", given, ")", 72)
    if entry:
        receiver = place.args[0] if isinstance(place, ast.Call) else getattr(place, "value", place)
        method = "update_from_dict" if entry.on_object else "update"
        changes = [replace(statement_of(place), f"{operand(receiver)}.{method}({text})")]
    elif (builder := builder_of(place)) and last_name(builder) == "resources":
        changes = [rename(builder.func, "update_from_dict"), replace(parent(place), text)]
    else:
        changes = [replace(place, text)]
    message = f"These settings cannot be traced, so `{TRANSLATOR}` translates them at run time."
    yield automatic(place, message, changes, [run.anchor])
    message += " It raises for a key that needs porting by hand."
    if run.multi_agent:
        message += " A schedule now counts environment steps, where it counted agent steps."
    yield note(place, message, [run.anchor])


def _reads_of_model(run: Run) -> Iterator[Finding]:
    """A config whose launch is not known may be the one that arrives here."""
    others = (other for other in runs(run.project) if not other.launches)
    loose = tuple(other.anchor for other in others if other.find(*_MODEL_KEYS))
    for read in run.settings.reads_of("model") if loose else ():
        message = "A config that has moved holds `_model_config` in place of `model`. Read that."
        finding = manual(read.name, message)
        finding.follows = loose
        yield finding
