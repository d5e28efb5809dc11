from collections.abc import Iterator

from ...configs.age import is_old
from ...configs.key_tables import OLD_STACK_ONLY
from ...configs.recording import records
from ...configs.rewrites import movable_runs, only, stated
from ...configs.runs import Run
from ...engine.edits import block, ref
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ...index.syntax import last_name
from ..callbacks.batch_hooks import calls_batch_hook

_RMSPROP = ("opt_type", "with_opt_type", ("opt_type", "decay", "momentum", "epsilon"))
_LEARNERS = {
    "PPO": ("plain_returns", "PlainReturnsLearner", ("use_gae",)),
    "DQN": ("adam_epsilon", "AdamEpsilonLearner", ("adam_epsilon",)),
    "IMPALA": _RMSPROP,
    "APPO": _RMSPROP,
}
"""The block, its symbol, and the keys that it reads. The first key calls for it."""


@rule(
    "RM354",
    Stage.TWO,
    before="config.training(adam_epsilon=1e-4)",
    after="config.training(adam_epsilon=1e-4, learner_class=AdamEpsilonLearner)",
)
def learner_setting(project: Project) -> Iterator[Finding]:
    """A learner goes on reading `use_gae`, `opt_type` or `adam_epsilon`.

    The new stack accepts these keys and ignores them: it always runs GAE, and Adam as it comes.
    """
    for run in filter(_needs_learner, movable_runs(project)):
        name, symbol, keys = _LEARNERS[run.algorithm or ""]
        text = block(name, symbol)
        if name == "opt_type":
            package = f"ray.rllib.algorithms.{(short := (run.algorithm or '').lower())}.torch"
            text += f"({ref(f'{package}.{short}_torch_learner.{run.algorithm}TorchLearner')})"
        yield from stated(run, "learner_class", text, f"A learner now reads `{keys[0]}`.")


def read_by_learner(run: Run) -> tuple[str, ...]:
    """The keys that keep their effect."""
    _, symbol, keys = _LEARNERS.get(run.algorithm or "", ("", "", ()))
    return (
        keys
        if symbol in map(last_name, run.setting("learner_class")) or _needs_learner(run)
        else ()
    )


def _needs_learner(run: Run) -> bool:
    if run.algorithm not in _LEARNERS:
        return False
    key, *_ = keys = _LEARNERS[run.algorithm][2]
    usual = OLD_STACK_ONLY[key].harmless or ()
    if all(only(run.project, value, *usual) for value in run.setting(key)) or not is_old(run):
        return False
    # TensorFlow's RMSprop meant something else by `decay`.
    is_torch = run.constant("framework") == "torch" or bool(run.model.find("custom_model"))
    return bool(run.settings.bases) and not (
        run.find("learner_class")
        or calls_batch_hook(run)
        or run.policies.config.find("gamma", "lambda", *keys)
        or (key == "use_gae" and records(run))
        or (key == "opt_type" and not is_torch)
    )
