"""Untraced settings that are merged into a config, and that a block can translate on arrival."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from ..index.project import Project, fact, remembered
from ..index.scopes import definitions, scope_of
from ..index.syntax import ancestors, is_read, last_name, module_of, parent, within
from .editor import builder_today, chain_end, is_plain
from .keys import ATTRIBUTE_OF, BUILDERS, RENAMED, TRANSLATOR, UNCHANGED, canonical
from .known_keys import may_be_rllibs
from .outside import is_saved_config, keys_shown
from .run import Run
from .runs import runs
from .settings import Entry, Form, Settings
from .tracing import tracer

_SCHEDULED = ("lr", "entropy_coeff")
_CONVERTED = {"num_gpus", "evaluation_config", "lr_schedule", "entropy_coeff_schedule"}
_SHED = {"optimizer", "grad_clip_by", "simple_optimizer", "eager_tracing", "use_gae", "framework"}
TRANSLATED = UNCHANGED | _CONVERTED | _SHED
_BUILDERS = ("training", "env_runners", "evaluation", "environment", "reporting", "debugging")
_NOT_ATTRIBUTES = {*ATTRIBUTE_OF, "env_config", "evaluation_config", "num_cpus_for_driver"}
_ALGORITHMS = {
    "PPO": (),
    "IMPALA": (),
    "DQN": (),
    "APPO": ("use_critic",),
    "SAC": ("lr", "lr_schedule", "train_batch_size"),
}
"""With the keys that mean something else there."""


@dataclass
class Overlay:
    place: ast.expr
    """What is merged in, the target of `config[key] = value`, or a `setattr` call."""
    keep: set[str]
    refuse: set[str]
    entry: Entry | None = None
    """For the last two."""


def is_closed(run: Run) -> bool:
    """Whether no key can arrive but those of the code and the `TRANSLATED` ones."""
    return run.settings.complete or not untranslated(run)


def untranslated(run: Run) -> list[ast.AST]:
    covered = _translation(run.project, run)[1]
    unseen = [node for settings in run.layers for node in settings.unseen if node not in covered]
    return list(dict.fromkeys([*unseen, *run.policies.opaque]))


def overlays(run: Run) -> list[Overlay]:
    return _translation(run.project, run)[0]


@remembered
def _translation(project: Project, run: Run) -> tuple[list[Overlay], set[ast.AST]]:
    """The overlays, and the unseen places that reach the config through them alone."""
    if (run.settings.complete and run.evaluation.complete) or not _can_translate(run):
        return [], set()
    launched = [launch.config for launch in run.launches if launch.config]
    made = {base for config in launched for base in tracer(project).made_at(config)}
    seeds = [*launched, *(base for base in run.settings.bases if base not in made)]
    own, inner = (
        _itself(project, tuple(seeds)),
        [entry.value for entry in run.settings.find("evaluation_config")],
    )
    stores = [entry for entry in own.entries if entry.key is None and _is_store(project, entry)]
    places = [*run.settings.overlays, *run.evaluation.overlays, *inner]
    given = {place: one for place in places if (one := _itself(project, (place,))).unseen}
    found: list[Overlay] = []
    covered, open_ = set[ast.AST](), set(own.unseen) - {entry.holder for entry in stores}
    open_.update(run.multiagent.unseen, run.policies.config.unseen)
    alone = len(given) + len(stores) == 1
    for place, settings in given.items():
        if last_name(place) == TRANSLATOR:  # An earlier run under `--partial` put it there.
            covered.add(place)
            continue
        shown = _keys_in(project, settings)
        refused = set() if place in inner else _refused(run, place, alone)
        overlay = Overlay(place, _kept(run, place, shown), refused)
        if _takes(overlay, shown) and _fits(run, overlay, settings):
            found.append(overlay)
            covered.update(settings.unseen)
        else:
            open_.update(settings.unseen)
    for entry in stores:
        place, shown = entry.holder, keys_shown(project, entry.name)
        overlay = Overlay(place, _kept(run, place, shown), _refused(run, place, False), entry)
        if _takes(overlay, shown) and not (_is_filtered(run, [place]) or _may_be_whole(run, [])):
            covered.add(place)
            keys = project.flow.constants(entry.name)
            if not all(key in UNCHANGED - {"kl_coeff"} for key in map(str, keys)):
                found.append(overlay)
    return found, covered - open_


@remembered
def _itself(project: Project, seeds: tuple[ast.expr, ...]) -> Settings:
    return tracer(project).without_overlays(seeds)


def _can_translate(run: Run) -> bool:
    """Whether the code shows the model, and the rest of the rewrite holds whatever arrives."""
    gpus = [run.project.flow.constant(value) for value in run.setting("num_gpus")]
    return (
        run.algorithm in _ALGORITHMS
        and bool(run.settings.bases)
        and run.shows_model
        and not any(isinstance(count, int | float) and count > 1 for count in gpus)
    )


def _may_be_whole(run: Run, origins: list[ast.AST]) -> bool:
    """Whether what arrives is likely a config with a model, which the block would refuse."""
    saved = any(is_saved_config(run.project, node) for node in origins)
    return saved or bool(_loose_configs(run.project) - {run})


@fact
def _loose_configs(project: Project) -> set[Run]:
    """Dicts and data files with no launch in sight."""
    is_root = tracer(project).is_root
    loose = (run for run in runs(project) if not any(map(is_root, run.settings.bases)))
    return {
        run
        for run in loose
        if all(not module_of(one.call).path.endswith((".py", ".ipynb")) for one in run.launches)
    }


def _is_store(project: Project, entry: Entry) -> bool:
    """`config[key] = value` or `setattr`. An object takes some keys otherwise than a dict does."""
    if entry.form is not Form.STORE or not is_plain(entry):
        return False
    if isinstance(entry.holder, ast.Call) and not isinstance(parent(entry.holder), ast.Expr):
        return False
    keys = project.flow.constants(entry.name) if entry.on_object else []
    return all(isinstance(key, str) and key not in _NOT_ATTRIBUTES for key in keys)


def builder_of(place: ast.AST) -> ast.Call | None:
    """The builder call into which the value is unpacked."""
    call = parent(parent(place)) if isinstance(parent(place), ast.keyword) else None
    return call if call and last_name(call) in BUILDERS else None


def _keys_in(project: Project, given: Settings) -> set[str]:
    """The keys that are known to arrive."""
    found = {key for node in given.unseen for key in keys_shown(project, node)}
    found.update(place.key for place in (*given.entries, *given.reads) if place.key)
    return found - {read.key for read in given.reads if last_name(read.node) == "pop"}


def _fits(run: Run, overlay: Overlay, given: Settings) -> bool:
    # The code's own keys are rewritten where they stand, and the untraced ones only here.
    rewritten = {*RENAMED.values(), *_CONVERTED, "env"}
    return (
        all(_takes_keywords(run, call, overlay.place) for call in _receivers(run, overlay.place))
        and not given.searched
        and (builder_of(overlay.place) is not None or not _may_be_whole(run, given.opaque))
        and not (given.find(*rewritten) or given.reads_of(*rewritten - {"env"}))
        and not _is_filtered(run, [overlay.place, *given.unseen])
    )


def _receivers(run: Run, place: ast.expr) -> Iterator[ast.Call]:
    """The builder calls that the value can reach, also from inside another dict."""
    for call in run.settings.calls:
        unpacked = [keyword.value for keyword in call.keywords if keyword.arg is None]
        if unpacked and place in tracer(run.project).trace(unpacked).nodes:
            yield call


def _takes_keywords(run: Run, call: ast.Call, place: ast.expr) -> bool:
    """Most keywords of `resources` went to other builders, so that call must be replaced whole."""
    if last_name(call) == "resources":
        return [keyword.value for keyword in call.keywords] == [place] and not run.find("num_gpus")
    return builder_today(last_name(call)) in _BUILDERS


def _takes(overlay: Overlay, keys: set[str]) -> bool:
    """Whether the block would let all of these keys through."""
    return {*map(canonical, keys)} <= (TRANSLATED | overlay.keep) - overlay.refuse


def _is_filtered(run: Run, places: list[ast.AST]) -> bool:
    """Whether the config's own keys, which are renamed, decide what is merged in."""
    loops = (ast.For, ast.DictComp)
    around = {outer for p in places for outer in (p, *ancestors(p)) if isinstance(outer, loops)}
    for node in run.settings.nodes if around else ():
        outer = parent(node)
        looks = isinstance(outer, ast.Compare | ast.For | ast.comprehension)
        looks |= getattr(outer, "attr", None) in ("keys", "items", "get")
        looks |= isinstance(outer, ast.Subscript) and is_read(outer)
        looks |= last_name(outer) in ("hasattr", "getattr")
        if looks and any(within(node, loop) for loop in around):
            made = tracer(run.project).made_at(node)
            if any(base in made for base in run.settings.bases):
                return True
    return False


def _kept(run: Run, place: ast.expr, shown: set[str]) -> set[str]:
    """The user's own keys, and `env` unless the code names one that has shaped the rewrite."""
    builder = builder_of(place)
    found = {key for key in shown if not may_be_rllibs(key) and not builder}
    takes_env = not run.setting("env") and (not builder or last_name(builder) == "environment")
    return found | {"env"} if takes_env else found


def _refused(run: Run, place: ast.expr, alone: bool) -> set[str]:
    found = set(_ALGORITHMS[run.algorithm or ""])
    for key in _SCHEDULED:
        schedule, entries = f"{key}_schedule", run.settings.find(key)
        # A schedule won whenever it was set. Now it is the plain key's value, and the last wins.
        if any(run.project.flow.constant(value) is not None for value in run.setting(schedule)):
            found |= {key, schedule}
        others = run.settings.reads_of(key, schedule) or run.policies.config.find(key)
        if others or not (alone and _comes_last(run, place, entries + run.find(schedule))):
            found.add(schedule)
    found.update(key for key in ("gamma", "lambda") if run.policies.config.find(key))
    fragments = run.find("rollout_fragment_length") if run.algorithm == "DQN" else []
    if any(entry.holder is parent(place) for entry in fragments):  # RM311 may have appended it.
        found.add("rollout_fragment_length")
    if run.settings.reads_of("num_gpus") and not run.find("num_gpus"):
        found.add("num_gpus")
    if run.environment.multi_agent and not run.setting("seed"):  # Its `reset` ignores the seed.
        found.add("seed")
    builder = builder_of(place)
    if builder is None:
        return found
    owners = {"num_gpus": "resources", "seed": "debugging", "rollout_fragment_length": ""}
    return {key for key in found if owners.get(key, "training") == last_name(builder)}


def _comes_last(run: Run, place: ast.expr, entries: list[Entry]) -> bool:
    """Whether the merge happens once, after these entries. In doubt the answer is no."""
    if any(isinstance(outer, ast.For | ast.While | ast.DictComp) for outer in ancestors(place)):
        return False
    merge = parent(parent(place)) if isinstance(parent(place), ast.keyword) else parent(place)
    start = module_of(place).start
    operands = [n for n in ast.walk(merge) if isinstance(n, ast.Name) and start(n) < start(place)]
    names = [name for name in operands if run.settings.holds(name)]
    if any(isinstance(binder, ast.arg) for name in names for binder in definitions(name)):
        return False
    earlier = {made for name in names for made in tracer(run.project).made_at(name)}
    earlier |= {chain_end(made) for made in earlier}

    def precedes(entry: Entry) -> bool:
        if entry.builder is builder_of(place) is not None:
            return True
        if scope_of(entry.holder) is not scope_of(place):
            return chain_end(entry.holder) in earlier
        in_place = entry.holder not in run.settings.parts or entry.holder in earlier
        return (in_place or within(entry.holder, merge)) and start(entry.name) < start(place)

    return all(map(precedes, entries))
