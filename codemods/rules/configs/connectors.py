import ast
from collections.abc import Iterator

from ...configs.editor import is_plain
from ...configs.model_options import EARLIER_STEPS, Variant
from ...configs.model_plan import Mode, ModelPlan, model_plans
from ...configs.model_text import ports
from ...configs.rewrites import beside, blocker, dropped, is_searched, movable_runs, moved, only
from ...configs.runs import Run
from ...configs.settings import Entry
from ...engine.edits import block, code, operand, quoted, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from ..results.logged_results import counting_trained_steps

_SAMPLING, _LEARNING = "env_to_module_connector", "learner_connector"
_PARAMETERS = {_SAMPLING: "env, spaces=None, device=None", _LEARNING: "obs_space, action_space"}
_GENEROUS = 256
"""The lookback where only the running code tells; a module that needs more says so."""
_FILTERS = ("MeanStdFilter", "ConcurrentMeanStdFilter")


@rule(
    "RM346",
    Stage.TWO,
    before='config.env_runners(observation_filter="MeanStdFilter")',
    after="""
    config.env_runners(
        env_to_module_connector=lambda env, spaces=None, device=None: PooledMeanStdFilter()
    )
    """,
)
def connectors(project: Project) -> Iterator[Finding]:
    """Observation filters, reward clipping and a module's history become connectors.

    The new stack ignores `observation_filter` and `clip_rewards`. Its own filter would clip at 10,
    go by agent in place of policy, and drift when the statistics of env runners are merged.
    """
    plans = {plan.run: plan for plan in model_plans(project)}
    for run in movable_runs(project):
        plan, history = plans.get(run), block("history", "AddHistory")
        needs_history = bool(plan) and not run.on_new_stack and _needs_history(plan)
        last = {_SAMPLING: f"{history}()", _LEARNING: f"{history}(as_learner_connector=True)"}
        for old, off, key in (
            ("observation_filter", "NoFilter", _SAMPLING),
            ("clip_rewards", 0, _LEARNING),
        ):
            after = [last[key]] if needs_history else []
            message = "The module reads earlier steps, which a connector now supplies."
            if key == _LEARNING and run in counting_trained_steps(project):
                after.append(f"{block('count_trained_steps', 'CountTrainedSteps')}()")
                if not needs_history:
                    message = "A connector now counts the steps that are trained on."
            if key == _SAMPLING and plan and _counts_steps(plan):
                after.insert(0, f"{block('hold_last_state', 'HoldLastState')}()")
                message = "The module keeps count of steps, which a connector stops at the end."
            entries = run.settings.find(old)
            on = [entry for entry in entries if not only(project, entry.value, off, None)]
            yield from (
                dropped(run, e, f"`{old}` is off.") for e in entries if e not in on and not on
            )
            if (on or after) and run.find(key):
                yield blocker(run, (on or run.find(key))[0].name, f"Add this step to `{key}`.")
                continue
            for entry in entries if on else ():
                yield from _replaced(run, plan, entry, key, after)
            if after and not (on and run.always_sets(old)):
                site = plan.site if plan and not on else None
                yield from beside(run, site, key, _factory(key, after), message)
            for entry in run.evaluation.find(old):
                if old == "observation_filter" and (on or not only(project, entry.value, off)):
                    yield blocker(run, entry.name, f"Set `{key}` for evaluation in its place.")
            if on and old == "observation_filter":
                yield from _unshared_statistics(run)
        if plan and needs_history:
            yield from _lookback(plan)


def _unshared_statistics(run: Run) -> Iterator[Finding]:
    for entry in run.find("update_worker_filter_stats", "use_worker_filter_stats"):
        if not only(run.project, entry.value, True):
            message = (
                f"The new stack ignores `{entry.key}`, and shares filter statistics among env "
                "runners. Set `merge_env_runner_states` and `broadcast_env_runner_states` to "
                "False in its place."
            )
            yield blocker(run, entry.name, message)


def _needs_history(plan: ModelPlan | None) -> bool:
    for variant in plan.variants if plan else ():
        extras = any(map(variant.may_enable, ("lstm_use_prev_action", "lstm_use_prev_reward")))
        if extras and variant.may_enable("use_lstm"):
            return True
        if _attended_steps(variant):
            return True
        if plan and any(port.history for port in ports(plan, variant)):
            return True
    return False


def _attended_steps(variant: Variant) -> list[int]:
    """How many earlier actions and rewards `use_attention` reads."""
    keys = [key for key in EARLIER_STEPS if variant.attends and variant.may_enable(key)]
    counts = (variant.constant(key) for key in keys)
    return [count if isinstance(count, int) else _GENEROUS for count in counts]


def _counts_steps(plan: ModelPlan) -> bool:
    """Only the single-agent runner calls the module on an episode's terminal observation."""
    found = (port for variant in plan.variants for port in ports(plan, variant))
    single = not plan.run.multi_agent and not plan.run.on_new_stack
    return single and any(port.counts_steps for port in found)


def _lookback(plan: ModelPlan) -> Iterator[Finding]:
    run, key = plan.run, "episode_lookback_horizon"
    wanted = [
        port.lookback or _GENEROUS
        for variant in plan.variants
        for port in ports(plan, variant)
        if port.history
    ]
    wanted += (count for variant in plan.variants for count in _attended_steps(variant))
    if max(wanted, default=1) > 1 and not run.find(key):
        message = "The module reads further back than episodes keep by default."
        yield from beside(run, plan.site, key, str(max(wanted)), message)


def _factory(key: str, steps: list[str]) -> str:
    made = steps[0] if len(steps) == 1 else f"[{', '.join(steps)}]"
    return f"lambda {_PARAMETERS[key]}: {made}"


def _replaced(
    run: Run, plan: ModelPlan | None, entry: Entry, key: str, after: list[str]
) -> Iterator[Finding]:
    project, value = run.project, entry.value
    message = f"`{entry.key}` is now a connector."
    if is_searched(project, value) or not is_plain(entry):
        yield blocker(run, entry.name, f"{message} Search over, or set, `{key}` in its place.")
    elif key == _LEARNING and run.constant("n_step", 1) != 1:
        yield blocker(run, entry.name, "The buffer now sums rewards first. Clip in an env wrapper.")
    elif key == _LEARNING:
        step = f"{block('clip_rewards', 'ClipRewards')}({code(value)})"
        yield moved(run, entry, key, message, _factory(key, [step, *after]))
    elif any(
        isinstance(o, ast.ClassDef | ast.Lambda | ast.FunctionDef)
        for o in project.flow.origins(value)
    ):
        yield blocker(run, entry.name, f"Port this filter to a connector, and set `{key}`.")
    else:
        step = _filter(run, plan)
        text, off = _factory(key, [step, *after]), _factory(key, after) if after else "None"
        if only(project, value, "NoFilter"):
            text = off
        elif not only(project, value, *_FILTERS):
            text = f"({text}) if {operand(value)} != {quoted('NoFilter', value)} else {off}"
        yield moved(run, entry, key, message, text)
        for policy in run.policies.specs if not run.environment.flat else ():
            if policy.observation_space:
                reason = "The policy's observation space now comes from the filter."
                changes = [replace(policy.observation_space, "None")]
                yield automatic(policy.observation_space, reason, changes, [run.anchor])


def _filter(run: Run, plan: ModelPlan | None) -> str:
    if run.multi_agent and not run.on_new_stack:
        return f"{block('policy_filter', 'PolicyFilter')}()"
    several = ["multi_agent=True"] if run.multi_agent else []
    if run.environment.flat or not plan or plan.mode is Mode.RAYS:
        return f"{block('pooled_filter', 'PooledMeanStdFilter')}({', '.join(several)})"
    return f"{block('flat_filter', 'FlatFilter')}({', '.join(several)})"
