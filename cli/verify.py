"""The `verify` command. Ray and torch are imported only by the processes that it starts."""

import json
import math
import os
import sys
from pathlib import Path
from typing import Any

import click

from ..runtime.loading import split_spec
from ..runtime.offline import missing_packages_message
from ..runtime.verify import plot, trees
from ..runtime.verify.driver import Project, Verification
from ..runtime.verify.job import CannotVerify, Request
from ..runtime.verify.report import Report
from .errors import Failure
from .files.projects import find_projects, is_shared
from .terminal import complain, printable, say
from .undo_record import original_files, record_files

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def _options(_: click.Context, __: click.Parameter, text: str | None) -> dict | None:
    if text is None:
        return None
    import ast

    for parse in (json.loads, ast.literal_eval):
        try:
            if isinstance(options := parse(text), dict):
                return options
        except (ValueError, SyntaxError, TypeError):
            continue
    raise click.BadParameter("give a JSON object or a Python dict, such as '{\"width\": 64}'.")


def _number(name: str, allowed: click.ParamType, text: str) -> Any:
    default = getattr(Request, name)
    return click.option(f"--{name}", type=allowed, default=default, show_default=True, help=text)


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("launcher", nargs=-1, metavar="[-- python SCRIPT ARGS...]")
@click.option(
    "--config",
    metavar="FILE:NAME",
    help="A config object, a dict or a function in a Python file, or a YAML file.",
)
@click.option("--model", metavar="FILE:CLASS", help="Compare one model class, without a config.")
@click.option(
    "--model-config", metavar="DICT", callback=_options, help="With --model: the old `model` dict."
)
@click.option(
    "--module-config",
    metavar="DICT",
    callback=_options,
    help="With --model: the new `model_config`, if not what `migrate` would make of the old one.",
)
@click.option("--algorithm", metavar="NAME", help="For a dict whose file names none, or --model.")
@click.option(
    "--before",
    metavar="GIT_REF|FOLDER",
    help="Where the old code is. By default it comes from the undo record.",
)
@click.option(
    "--project",
    "root",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The project's top folder, if it is not found by itself.",
)
@click.option(
    "--observation-space",
    "observation_spaces",
    multiple=True,
    metavar="[POLICY=]SPACE",
    help="Do not build the environment. SPACE is like 'Box(-1, 1, (4,))', or FILE:NAME.",
)
@click.option(
    "--action-space", "action_spaces", multiple=True, metavar="[POLICY=]SPACE", help="Likewise."
)
@click.option(
    "--spaces-from",
    metavar="CHECKPOINT",
    type=click.Path(exists=True, resolve_path=True, path_type=Path),
    help="Take the spaces from an old checkpoint.",
)
@click.option("--no-env", is_flag=True, help="Take the spaces from the old config.")
@click.option("--no-callbacks", is_flag=True, help="Leave the config's callbacks out.")
@_number("steps", click.IntRange(4, 10_000), "Environment steps to compare.")
@_number("tolerance", click.FloatRange(0, 0.1), "Relative difference that still counts as equal.")
@_number(
    "timeout",
    click.FloatRange(0, 10**6, min_open=True),
    "Seconds for each side, and for each training iteration.",
)
@click.option(
    "--train",
    type=click.IntRange(1),
    metavar="N",
    help="Also train both sides for N iterations, and plot their learning curves.",
)
@_number("seeds", click.IntRange(1), "Runs per side for --train.")
@click.option(
    "--plot",
    "plot_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where --train saves the plot. By default, a new file in the temporary folder.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@click.option("-v", "--verbose", is_flag=True, help="Show what your code and Ray printed.")
def verify(
    before: str | None,
    root: Path | None,
    plot_path: Path | None,
    as_json: bool,
    verbose: bool,
    **options: Any,
) -> None:
    """Run the old and the new code with the same weights, and compare them.

    Both run in scratch copies of the project. Exit status: 0 equal, 1 different, 2 could not run.

    \b
    Examples:
      rllib-migrate verify --config train.py:config
      rllib-migrate verify --before main -- python train.py --env CartPole-v1
      rllib-migrate verify --model model.py:Net \\
          --observation-space 'Box(-1, 1, (4,))' --action-space 'Discrete(2)'
    """
    request = Request(**{name: value for name, value in options.items() if value is not None})
    _check_call(request, plot_path)
    try:
        if message := missing_packages_message("verify", *["matplotlib"] * bool(request.train)):
            raise CannotVerify(message)
        project, request = _locate(request, root, before)
        with Verification(project, request, _show_output if verbose else lambda _: None) as run:
            report = run.compare()
            if request.train and report.error is None:
                _train(run, report, request)
    except (CannotVerify, Failure) as error:
        report = Report(error=str(error))
    _print(report, as_json)
    if report.curves and report.error is None:
        say(f"Saved the learning curves to {plot.save(report.curves, plot_path)}", err=as_json)
    sys.exit(report.status)


def _check_call(request: Request, plot_path: Path | None) -> None:
    if sum(map(bool, (request.config, request.model, request.launcher))) != 1:
        raise click.UsageError("Give one of --config, --model, or -- and a command line.")
    if math.isnan(request.tolerance + request.timeout):  # NaN passes any range.
        raise click.UsageError("--tolerance and --timeout must be numbers.")
    if not request.model and (request.model_config or request.module_config is not None):
        raise click.UsageError("--model-config and --module-config go with --model.")
    if request.train and request.uses_stand_in:
        raise click.UsageError("--train needs a config and the real environment.")
    if plot_path is not None:
        if not request.train:
            raise click.UsageError("--plot goes with --train.")
        if plot_path.suffix.lower() not in PLOT_SUFFIXES:
            raise click.UsageError(f"--plot must end in {', '.join(PLOT_SUFFIXES)}.")
        if not os.access(plot_path.parent, os.W_OK):
            raise click.UsageError(f"--plot: cannot write to {plot_path.parent}.")


def _locate(request: Request, root: Path | None, before: str | None) -> tuple[Project, Request]:
    spec = request.config or request.model
    named = [split_spec(spec)[0]] if spec else [w for w in request.launcher if w.endswith(".py")]
    start = next((Path(name).resolve() for name in named if os.path.isfile(name)), Path.cwd())
    root = root or _root_of(start)
    cwd = Path.cwd()
    if not cwd.is_relative_to(root):  # The sides run at the top of their copies, then.
        request, cwd = request.with_absolute_paths(), root
    if before is None:
        originals = original_files(root)
        if not originals:
            raise CannotVerify(
                f"no migration is on record in {root}. Name the old code with --before GIT_REF."
            )
        return Project(root, cwd, originals), request
    if os.path.isdir(before) and not trees.is_commit(before, root):
        return Project(root, cwd, Path(before).resolve()), request
    return Project(root, cwd, trees.files_at(before, root)), request


def _root_of(start: Path) -> Path:
    home = find_projects([start])[0].folder
    recorded = [f for f in (home, *home.parents) if not is_shared(f) and record_files(f)]
    root = recorded[0] if recorded else home
    if is_shared(root):
        raise CannotVerify(f"{root} is no project's own folder; name one with --project")
    return root


def _train(run: Verification, report: Report, request: Request) -> None:
    total = 2 * request.seeds * request.train
    with click.progressbar(length=total, label="Training", show_pos=True, file=sys.stderr) as bar:
        run.train(report, bar.update)


def _show_output(text: str) -> None:
    for line in text.splitlines():
        say(printable(line), err=True)


def _print(report: Report, as_json: bool) -> None:
    if as_json:
        click.echo(report.as_json())
    else:
        for line in report.as_table().splitlines():
            say(printable(line).replace("DIFFERS", click.style("DIFFERS", fg="red", bold=True), 1))
        if report.curves and report.error is None:
            say(plot.final_returns(report.curves))
    if report.error is not None:
        first, _, rest = report.error.partition("\n")
        complain(first)
        _show_output(rest)
