"""The `editor` command."""

import importlib
import os
import shutil
import sys
from pathlib import Path
from types import ModuleType

import click

from .errors import Failure
from .files.documents import Document
from .files.transaction import Swap, read_if_present, swap_all
from .terminal import printable, say, shown_path, write_bytes


def _program() -> str:
    """In full, because an editor's PATH seldom has the environment that the tool is in."""
    beside = shutil.which("rllib-migrate", path=os.path.dirname(sys.executable))
    return beside or shutil.which("rllib-migrate") or "rllib-migrate"


def _installation(editor: ModuleType, file: Path) -> Swap:
    old, new = read_if_present(file), editor.settings(_program()).encode()
    if not old or old == new:
        return Swap(file, old, new)
    try:
        if not hasattr(editor, "merged"):
            raise Failure("it exists and differs; remove it to install a new one")
        document = Document(file.name, old)
        return Swap(file, old, document.encode(editor.merged(document.text, _program())))
    except Failure as failure:
        raise Failure(f"{shown_path(file)} is left as it is: {failure}") from failure


@click.command()
@click.argument("name", type=click.Choice(["pycharm", "vscode", "vim"]))
@click.option("--install", is_flag=True, help="Put them in place; your own settings stay.")
@click.option(
    "--into",
    type=click.Path(file_okay=False, path_type=Path),
    help="Install here: the editor's settings folder, or for VS Code the project.",
)
def editor(name: str, install: bool, into: Path | None) -> None:
    """Print the settings that run rllib-migrate from an editor, or install them."""
    chosen = importlib.import_module(f".editors.{name}", __package__)
    if not (install or into):
        write_bytes(chosen.settings(_program()).encode())
        return
    folders = [into] if into else chosen.folders()
    if not folders:
        raise Failure(f"found no settings folder of {name}; name it with --into")
    swaps = [_installation(chosen, folder.absolute() / chosen.FILE) for folder in folders]
    for swap in swaps:
        swap.path.parent.mkdir(parents=True, exist_ok=True)
    swap_all([swap for swap in swaps if swap.old != swap.new], commit=lambda: None)
    for swap in swaps:
        verb = "Already in" if swap.old == swap.new else "Installed in"
        say(f"{verb} {printable(shown_path(swap.path))}")
    say(chosen.USAGE)
