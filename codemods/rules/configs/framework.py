from collections.abc import Iterator

from ...configs.launches import option_values
from ...configs.model_plan import model_plans
from ...configs.registry import is_tensorflow
from ...configs.rewrites import blocker, constants, movable_runs
from ...engine.edits import quoted, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project

_TENSORFLOW = ("tf", "tf2", "tfe")


@rule("RM324", Stage.TWO, before='config.framework("tf2")', after='config.framework("torch")')
def tensorflow_config(project: Project) -> Iterator[Finding]:
    """The new stack runs only on torch.

    RLlib's own networks switch over. A config with a TensorFlow model waits until that is ported,
    unless it picks a torch twin when torch is asked for.
    """
    classes = {
        plan.run: [cls for cls in plan.classes if cls not in plan.left_behind]
        for plan in model_plans(project)
    }
    for run in movable_runs(project):
        entries = [entry for settings in run.layers for entry in settings.find("framework")]
        if names := [cls.name for cls in classes.get(run, ()) if is_tensorflow(project, cls)]:
            message = f"This config can use `{names[0]}`, a TensorFlow model. Port it to torch."
            yield blocker(run, entries[0].name if entries else run.where, message)
        for entry in entries:
            options = (v for o in project.flow.origins(entry.value) for v in option_values(o))
            if any(value in _TENSORFLOW for value in (*constants(project, entry.value), *options)):
                changes = [replace(entry.value, quoted("torch", entry.value))]
                yield automatic(
                    entry.name, "The new stack runs only on torch.", changes, [run.anchor]
                )
