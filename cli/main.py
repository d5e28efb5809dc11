"""The `rllib-migrate` command. Each subcommand is imported only when it runs."""

import gc
import importlib
import io
import sys
from typing import Any

import click

from . import VERSION
from .errors import FAILED, INTERRUPTED, describe
from .terminal import complain

COMMANDS = {
    "migrate": "Rewrite a project in place, or preview the change.",
    "check": "List the findings and write nothing.",
    "undo": "Put back what the last migrate replaced.",
    "verify": "Run the old and the new code side by side and compare them.",
    "checkpoint": "Carry trained weights over to the new stack.",
    "explain": "Explain a rule, or an error message.",
    "editor": "Print or install the settings for PyCharm, VS Code or Vim.",
    "generate-shell-completion": "Print the completion script for a shell.",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        name = cmd_name.replace("-", "_")
        return getattr(importlib.import_module(f".{name}", __package__), name)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            from .settings import suggestion

            ctx.fail(f"No such command {args[0]!r}{suggestion(args[0], COMMANDS) or '.'}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise  # click reports these, and ends a closed pipe quietly.
        except (KeyboardInterrupt, click.Abort):
            complain("interrupted")
            ctx.exit(INTERRUPTED)
        except Exception as error:
            complain(describe(error))
            ctx.exit(FAILED)


@click.group("rllib-migrate", _LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, "-V", "--version", prog_name="rllib-migrate")
def cli() -> None:
    """Move a Ray RLlib project from the old API stack (ModelV2) to the new one (RLModule).

    \b
    Start with a preview:  rllib-migrate migrate --diff .
    Exit status: 0 nothing is left to do, 1 something is, 2 an error.
    """


def main() -> None:
    if sys.argv[1:2] in (["migrate"], ["check"]):
        gc.disable()  # Syntax trees live to the end, so looking for garbage only costs time.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        cli(prog_name="rllib-migrate")
    finally:
        gc.freeze()  # Spares the interpreter a last pass over every syntax tree.
