from collections.abc import Iterator

from ...configs.age import is_old
from ...configs.model_plan import ModelPlan, model_plans
from ...configs.model_text import may_look_back
from ...configs.recording import records, writes_json
from ...configs.rewrites import blocker, movable_runs, only, stated
from ...configs.runs import Run
from ...engine.edits import block
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project


@rule(
    "RM352",
    Stage.TWO,
    before='config.offline_data(output="recordings")',
    after="""
    config.offline_data(output="recordings", output_write_episodes=False)
    config.env_runners(env_runner_cls=RecordingEnvRunner)
    """,
)
def recorded_output(project: Project) -> Iterator[Finding]:
    """`output` goes on writing JSON batches, through an env runner of the project's own.

    The new stack would write Parquet, which old readers cannot load, and cannot record several
    agents at all. The building block has the columns of PPO with a feed-forward model; other
    recordings are reported.
    """
    plans = {plan.run: plan for plan in model_plans(project)}
    for run in filter(lambda run: _evaluation_records(run) or records(run), movable_runs(project)):
        entries = [entry for settings in run.layers for entry in settings.find("output")]
        if _evaluation_records(run) or not _is_reproducible(run, plans.get(run)):
            message = (
                "`output` does not carry over. It now records episodes in Parquet, which old "
                "readers cannot load."
            )
            on = (entry for entry in entries if not only(project, entry.value, None, False))
            yield from (blocker(run, entry.name, message) for entry in on)
            continue
        runner = "RecordingMultiAgentEnvRunner" if run.multi_agent else "RecordingEnvRunner"
        message = "An env runner now writes `output` in the old format."
        yield from stated(run, "env_runner_cls", block("recording", runner), message)
        yield from stated(run, "output_write_episodes", "False", message)


def _evaluation_records(run: Run) -> bool:
    values = (entry.value for entry in run.evaluation.find("output"))
    return any(not only(run.project, value, None, False) for value in values) and is_old(run)


def _is_reproducible(run: Run, plan: ModelPlan | None) -> bool:
    if run.algorithm != "PPO" or plan is None or not run.settings.bases or not writes_json(run):
        return False
    if run.find("env_runner_cls", "_disable_preprocessor_api") or run.constant("clip_rewards"):
        return False
    return not may_look_back(plan)
