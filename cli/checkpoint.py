"""The `checkpoint` command. Ray and torch are imported only when it runs."""

import contextlib
import os
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from .errors import FAILED, TRACEBACK_VARIABLE
from .terminal import complain, printable, say

if TYPE_CHECKING:
    from ..runtime.checkpoint.report import Report

Pairs = Sequence[tuple[str, str]]


def _fail(message: str) -> NoReturn:
    first, *details = message.split("\n")
    complain(first)
    for line in details:
        say(printable(line), err=True)
    raise click.exceptions.Exit(FAILED)


def _pairs(context: click.Context, parameter: click.Parameter, values: Sequence[str]) -> Pairs:
    pairs = []
    for value in values:
        old, sign, new = value.partition("=")
        if not sign or old == new or (parameter.name == "renames" and not old):
            raise click.BadParameter(f"{value!r} is not OLD=NEW with two different names.")
        pairs.append((old, new))
    return pairs


@click.command()
@click.argument("old", type=click.Path(path_type=Path))
@click.argument("launcher", nargs=-1, metavar="[-- python SCRIPT ARGS]")
@click.option(
    "-o",
    "--output",
    "new",
    required=True,
    metavar="NEW",
    type=click.Path(path_type=Path),
    help="The folder to create. It must not exist.",
)
@click.option(
    "--config",
    "spec",
    metavar="FILE:NAME",
    help="The migrated config: an object, a dict or a function in a Python file, or a YAML file.",
)
@click.option("--algorithm", metavar="NAME", help="For a dict whose file does not name one.")
@click.option(
    "--policy",
    "policies",
    multiple=True,
    metavar="OLD=NEW",
    callback=_pairs,
    help="Give policy OLD's weights to NEW. OLD= leaves OLD out, and =NEW starts NEW afresh.",
)
@click.option(
    "--rename",
    "renames",
    multiple=True,
    metavar="OLD=NEW",
    callback=_pairs,
    help="Follow a layer or weight that you renamed. OLD= leaves it out.",
)
@click.option(
    "--no-env", is_flag=True, help="Take the spaces from OLD instead of creating the environment."
)
def checkpoint(
    old: Path,
    launcher: tuple[str, ...],
    new: Path,
    spec: str | None,
    algorithm: str | None,
    policies: Pairs,
    renames: Pairs,
    no_env: bool,
) -> None:
    """Convert the old-stack checkpoint OLD into one that the new stack opens.

    Carries weights, observation filters, optimizer moments and counters. OLD is never changed and
    no code in it is run. Your config is imported, so that code does run.

    \b
    Examples:
      rllib-migrate checkpoint checkpoint_000100 -o converted --config train.py:config
      rllib-migrate checkpoint checkpoint_000100 -o converted -- python train.py --size 64
    """
    if bool(spec) == bool(launcher):
        raise click.UsageError("Give either --config, or your launcher's command line after --.")
    from ..runtime.checkpoint.errors import CheckpointError
    from ..runtime.loading import ConfigError
    from ..runtime.offline import missing_packages_message

    if message := missing_packages_message("checkpoint"):
        _fail(message)
    from ..runtime.checkpoint.command import ConfigSource, run
    from ..runtime.checkpoint.policies import Choices

    try:
        # The user's code may print; standard output is for the report.
        with contextlib.redirect_stdout(sys.stderr):
            report = run(
                old,
                new,
                ConfigSource(spec, launcher, algorithm),
                Choices(policies, renames, not no_env),
            )
    except (CheckpointError, ConfigError) as error:
        _fail(str(error))
    except (Exception, SystemExit) as error:
        if os.environ.get(TRACEBACK_VARIABLE):
            raise
        _fail(f"Cannot build the config's algorithm: {_describe(error)}")
    _print(report, new)


def _describe(error: BaseException) -> str:
    """The error and its last place in the user's code. Ray's own wording often hides both."""
    # When `setup` raises an AttributeError, Ray retries and reports the retry's failure.
    if isinstance(error.__context__, AttributeError) and error.__cause__ is None:
        error = error.__context__
    tool = Path(__file__).resolve().parents[1]
    places = [
        f"\n  at {frame.filename}:{frame.lineno}"
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(("<", sys.prefix, sys.base_prefix))
        and Path(frame.filename).resolve().parent.parent not in (tool, tool / "runtime")
    ]
    return f"{type(error).__name__}: {error}{''.join(places[-1:])}"


def _print(report: "Report", new: Path) -> None:
    for heading, lines in (("Carried", report.carried), ("Not carried", report.not_carried)):
        if lines:
            say(click.style(heading, bold=True))
            say("\n".join(f"  {printable(line)}" for line in lines))
    say(f"Wrote {printable(str(new))}")
