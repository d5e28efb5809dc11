"""A group of External Tools for PyCharm. It has a file of its own in the IDE's settings."""

import os
import sys
from pathlib import Path

from . import fill

FILE = "tools/rllib-migrate.xml"
USAGE = "Restart PyCharm, then look under Tools > rllib-migrate."

# PyCharm only links absolute paths, and rllib-migrate prints those when it is given them.
_TOOLS = {
    "Check project": 'check "$ProjectFileDir$"',
    "Preview this file": 'migrate --diff --with-related "$FilePath$"',
    "Migrate this file": 'migrate --with-related "$FilePath$"',
    "Migrate project": 'migrate "$ProjectFileDir$"',
    "Undo": 'undo "$ProjectFileDir$"',
}


def folders() -> list[Path]:
    if sys.platform == "darwin":
        base = Path.home() / "Library/Application Support"
    else:
        variable = "APPDATA" if sys.platform == "win32" else "XDG_CONFIG_HOME"
        base = Path(os.environ.get(variable) or Path.home() / ".config")
    return sorted(folder for folder in base.glob("JetBrains/PyCharm*") if folder.is_dir())


def settings(program: str) -> str:
    return fill("rllib-migrate.xml.jinja", program=program, tools=_TOOLS)
