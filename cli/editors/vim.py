"""A Vim plugin: a quickfix list through `makeprg`, and a filter for the buffer."""

import sys
from pathlib import Path

from . import fill

FILE = "plugin/rllib-migrate.vim"
USAGE = "Restart Vim, then use :RllibCheck and :RllibMigrate."


def folders() -> list[Path]:
    return [Path.home() / ("vimfiles" if sys.platform == "win32" else ".vim")]


def settings(program: str) -> str:
    return fill("rllib-migrate.vim.jinja", program=program.replace("'", "''"))
