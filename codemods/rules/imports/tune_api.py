import ast
from collections.abc import Iterator

from ...configs.algorithms import KEPT
from ...engine.edits import Change, Edit, code, move_import, operand, quoted, ref, replace
from ...engine.findings import Finding, Stage, automatic, manual, note, rule
from ...index.project import Project
from ...index.scopes import reads
from ...index.syntax import argument, call_of, last_name, module_of, parent, text_of
from .arguments import EXPERIMENT, RUN, arguments

TUNES_OWN = ("RunConfig", "CheckpointConfig", "FailureConfig", "report", "get_checkpoint")
ALGORITHM_NAMES = {"Impala": "IMPALA"}
_TUNER = "ray.tune*.Tuner"
_TAKES_A_NAME = {
    RUN: (0, "run_or_experiment"),
    _TUNER: (0, "trainable"),
    EXPERIMENT: (1, "run"),
    "ray.*.get_trainable_cls": (0, "trainable_name"),
    "ray.rllib.*.get_algorithm_class": (0, "alg"),
    "ray.rllib.*.get_trainer_class": (0, "alg"),
}


@rule(
    "RM124",
    Stage.ONE,
    before="tune.Tuner(PPO, run_config=air.RunConfig(stop=stop))",
    after="tune.Tuner(PPO, run_config=tune.RunConfig(stop=stop))",
)
def tunes_own_class(project: Project) -> Iterator[Finding]:
    """Tune is given its own `RunConfig`, `CheckpointConfig` and `report`, not AIR's or Train's.

    Those of Ray Train now reject what Tune needs. What may reach a Ray Train trainer is left alone.
    """
    if not project.calls_to(RUN, _TUNER):
        return
    patterns = (f"ray.{package}*.{name}" for package in ("air", "train") for name in TUNES_OWN)
    nodes = project.references(*patterns)
    names = (name for name in project.ray_references if name.endswith("Trainer"))
    if project.references(*(f"ray.train*.{name}" for name in names)):
        nodes = [node for node in nodes if _reaches_tune(project, node)]
    for node in nodes:
        name = (project.names.qualified(node) or "").rpartition(".")[2]
        change: Change = replace(node, f"{ref('ray.tune')}.{name}")
        match project.names.targets(node) if isinstance(node, ast.Name) else []:
            case [ast.alias() as alias] if module_of(alias) is module_of(node):
                if set(reads(alias)) <= set(nodes) and project.imports.source_of(alias) is None:
                    node, change = alias, move_import(alias, f"ray.tune.{name}")
        yield automatic(node, f"Tune has its own `{name}`.", [change])


def _reaches_tune(project: Project, node: ast.expr) -> bool:
    call = call_of(node)
    for use in project.flow.uses(call) if call else ():
        taker = parent(parent(use)) if isinstance(parent(use), ast.keyword) else None
        if isinstance(taker, ast.Call):
            if project.names.matches(taker.func, RUN, _TUNER):
                return True
            if last_name(taker) == "RunConfig" and taker is not call:
                return _reaches_tune(project, taker.func)
    return False


@rule(
    "RM125",
    Stage.ONE,
    before="tune.report(score=score, **result)",
    after='tune.report({"score": score, **result})',
)
def report_keywords(project: Project) -> Iterator[Finding]:
    """`tune.report` takes its metrics as one dict.

    It used to take keywords.
    """
    for call in project.calls_to("ray.tune.report"):
        keys = [keyword.arg for keyword in call.keywords]
        if call.args or not keys or "metrics" in keys:
            continue
        items = [
            f"{quoted(k.arg, call)}: {code(k.value)}" if k.arg else f"**{code(k.value)}"
            for k in call.keywords
        ]
        module = module_of(call)
        start, end = module.start(call.keywords[0]), module.end(call.keywords[-1])
        text = code(call.keywords[0].value) if keys == [None] else f"{{{', '.join(items)}}}"
        yield automatic(call, "`tune.report` takes a dict.", [Edit(start, end, text)])


@rule(
    "RM126",
    Stage.ONE,
    before='config = {"policy_mapping_fn": tune.function(choose)}',
    after='config = {"policy_mapping_fn": choose}',
)
def tune_function(project: Project) -> Iterator[Finding]:
    """`tune.function(f)` is just `f`.

    Tune has long stopped taking functions in a config for things to sample from.
    """
    for call in project.calls_to("ray.tune.function", "ray.tune.sample.function"):
        if len(call.args) == 1:
            listed = isinstance(parent(call), ast.Dict | ast.Call | ast.keyword) and not call_of(
                call
            )
            whole = (
                isinstance(parent(call), ast.stmt)
                and call.args[0].lineno == call.args[0].end_lineno
            )
            text = code(call.args[0]) if listed or whole else operand(call.args[0])
            yield automatic(call, "Removed `tune.function`.", [replace(call, text)])


def _names_given(project: Project) -> dict[ast.AST, str]:
    given = [
        argument(call, *place)
        for pattern, place in _TAKES_A_NAME.items()
        for call in project.calls_to(pattern)
    ]
    given += (a.value for group in arguments(project, EXPERIMENT) for a in group if a.key == "run")
    origins = (origin for node in given if node for origin in project.flow.origins(node))
    return {origin: text for origin in origins if (text := text_of(origin))}


@rule("RM127", Stage.ONE, before='tune.run("Impala")', after='tune.run("IMPALA")')
def algorithm_name(project: Project) -> Iterator[Finding]:
    """An algorithm is asked for under the name that Tune knows today.

    Where the project also compares that name, changing it is left to you.
    """
    for node, name in _names_given(project).items():
        if new := ALGORITHM_NAMES.get(name):
            message = f"Tune knows {name} as `{new}`."
            outers = map(parent, project.flow.uses(node))
            if any(isinstance(outer, ast.Compare | ast.Subscript) for outer in outers):
                yield manual(node, f"{message} Rename it here and where it is compared.")
            else:
                yield automatic(node, message, [replace(node, quoted(new, node))])


@rule("RM128", Stage.ONE, before='tune.run("PPO")', after='tune.run("PPO")  # with Pillow')
def algorithm_by_name(project: Project) -> Iterator[Finding]:
    """Looking an algorithm up by name needs Pillow.

    Tune then imports every algorithm, and `ray[rllib]` does not install what DreamerV3 needs.
    """
    for node, name in _names_given(project).items():
        if ALGORITHM_NAMES.get(name, name) in KEPT:
            yield note(node, "Tune needs Pillow to find an algorithm by name: pip install pillow.")
