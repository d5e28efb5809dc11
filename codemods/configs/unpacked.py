"""Untraced keywords of PPO's `training`, which a building block can translate when they arrive."""

import ast
from collections.abc import Iterator

from ..index.syntax import call_of, last_name, parent
from .keys import RENAMED
from .run import DEFAULT_POLICY, Run
from .settings import Settings
from .tracing import tracer

TRANSLATOR = "training_settings"
TRANSLATED = (
    *("gamma", "lambda", "lr", "train_batch_size", "num_epochs", "minibatch_size", "grad_clip"),
    *("shuffle_batch_per_epoch", "clip_param", "vf_clip_param", "vf_loss_coeff", "entropy_coeff"),
    *("use_critic", "use_kl_loss", "kl_coeff", "kl_target", "optimizer", "grad_clip_by", "use_gae"),
)
"""The keys that the code may also put into such a dict."""
_SCHEDULED = ("lr", "entropy_coeff", "lr_schedule", "entropy_coeff_schedule")
_MERGES = ("update", "update_from_dict", "from_dict")


def translatable(run: Run) -> Iterator[tuple[ast.expr, set[ast.AST]]]:
    """Each `**` argument, with the untraced places that reach the config through it alone."""
    if not _is_plain(run):
        return
    trace, calls = tracer(run.project).trace, run.settings.calls
    unpacked = [(call, k.value) for call in calls for k in call.keywords if k.arg is None]
    for call, value in unpacked:
        given = trace([value]) if last_name(call) == "training" else Settings()
        if not given.complete and _leaves_the_rest_alone(run, call, given):
            others = [other for _, other in unpacked if other is not value]
            others += _merged_elsewhere(run, given)
            yield value, _unseen_in(given) - _unseen_in(trace([], others))


def _unseen_in(settings: Settings) -> set[ast.AST]:
    return {*settings.opaque, *(entry.holder for entry in settings.entries if entry.key is None)}


def _is_plain(run: Run) -> bool:
    """Whether the model is in the code, and no other rewrite must know all of the keys."""
    gpus = run.constant("num_gpus", 0)
    return (
        not run.settings.complete
        and run.algorithm == "PPO"
        and bool(run.find("model") or run.policies.config.find("model"))
        and run.module_id == DEFAULT_POLICY
        and not (isinstance(gpus, int | float) and gpus > 1)
        and all(map(tracer(run.project).is_root, run.settings.bases))
    )


def _leaves_the_rest_alone(run: Run, call: ast.Call, given: Settings) -> bool:
    """A schedule replaces the plain value, and the code's own reads now use today's names."""
    scheduled = run.settings.find(*_SCHEDULED)
    reads = (read for read in run.settings.reads_of(*_SCHEDULED) if not given.holds(read.receiver))
    return (
        all(entry.setting in (*TRANSLATED, None) for entry in given.entries)
        and all(e.builder is call and not e.key.endswith("_schedule") for e in scheduled if e.key)
        and not any(reads)
        and not given.reads_of(*RENAMED.values())
    )


def _merged_elsewhere(run: Run, given: Settings) -> Iterator[ast.expr]:
    for node in run.settings.nodes:
        calls = (node, call_of(outer) if (outer := parent(node)) else None)
        for call in calls if not given.holds(node) else ():
            if isinstance(call, ast.Call) and last_name(call) in _MERGES:
                yield from call.args
