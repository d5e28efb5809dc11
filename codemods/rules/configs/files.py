"""Findings about experiment files as files. The rules for their keys are those for any dict."""

from collections.abc import Iterator

from ...configs.files.known import data_files
from ...configs.files.loaded import attach
from ...configs.files.review import OBJECTS, SHARED, UNWRITABLE, review
from ...configs.files.translation import translate
from ...configs.runs import runs
from ...engine.extensions import EXTENSIONS, Extension
from ...engine.findings import Finding, Stage, note, rule
from ...index.project import Project

EXTENSIONS.append(Extension(attach, review, translate))


@rule(
    OBJECTS,
    Stage.TWO,
    before="config = yaml.safe_load(file)",
    after="""
    # The file now says `rl_module_spec: python-object:Net`.
    config = with_objects(yaml.safe_load(file), Net=RLModuleSpec(module_class=Net))
    """,
)
def objects_for_file(project: Project) -> list[Finding]:
    """Code that loads an experiment file supplies the Python objects that the file names.

    The new stack takes module specs and connectors only as objects, which YAML and JSON cannot
    hold. Each file still decides which of them it uses.
    """
    return []


@rule(
    UNWRITABLE,
    Stage.TWO,
    before="# ppo.yaml\nlr: &rate 0.001\nlr_schedule: [[0, *rate], [1000, 0.0]]",
    after="# ppo.yaml\nlr: [[0, 0.001], [1000, 0.0]]",
)
def unwritable_file(project: Project) -> list[Finding]:
    """An experiment file needs a change that cannot be made in it.

    The entry holds an anchor that is used elsewhere, or the change needs a Python object and no
    code loads the file. Write the entry out or add a script that loads the file, and run again.
    """
    return []


@rule(
    SHARED,
    Stage.TWO,
    before='config = yaml.safe_load(file)\nconfig["lr"] = args.lr',
    after="config = yaml.safe_load(file)",
)
def shared_by_experiments(project: Project) -> list[Finding]:
    """A setting serves several experiments, which need it changed in different ways.

    For one file it may have to go, as `lr` does beside a schedule, and for another it must stay.
    Move it into each file.
    """
    return []


@rule(
    "RM385",
    Stage.TWO,
    before="config = yaml.safe_load(open(args.file))",
    after="config = yaml.safe_load(open(args.file))",
)
def other_experiment_files(project: Project) -> Iterator[Finding]:
    """A script takes its experiment file at run time, and only the project's own were converted.

    A file that is kept elsewhere still has the old keys, many of which today's Ray ignores.
    """
    known, changed = data_files(project), project.files.changed
    for site in known.open_sites:
        mine = [shadow for shadow, sites in known.loaders.items() if site in sites]
        for run in runs(project):
            old = run.model.entries or any(module.path in changed for module in run.modules)
            if old and not run.on_new_stack and not set(mine).isdisjoint(run.modules):
                message = (
                    "The experiment files in the project were converted. Copy any that you keep "
                    "elsewhere into it, and run again."
                )
                yield note(site.call, message, [run.anchor])
