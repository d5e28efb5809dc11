"""What git tracks. `.gitignore` has no say over that."""

import os


def tracked_below(folder: str) -> set[str]:
    """Its tracked files and the folders that hold them; empty outside a repository or without git.

    `folder` ends with `/`, and each path starts with it.
    """
    import subprocess

    # A repository's own settings can name a monitor, which is a program that git would run.
    command = ["git", "-c", "core.fsmonitor=", "-C", folder, "ls-files", "-z"]
    try:
        names = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout
    except OSError:
        return set()
    found: set[str] = set()
    for name in os.fsdecode(names).split("\0"):
        while name and folder + name not in found:
            found.add(folder + name)
            name = name.rpartition("/")[0]
    return found
