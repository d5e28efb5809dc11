"""Scratch copies of the project, as it is now and as it was before the migration."""

import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from .job import CannotVerify

# Data beyond this is linked, not copied. Source and settings are always copied.
DATA_BUDGET_BYTES = 200 * 2**20
SOURCE_SUFFIXES = (".py", ".ipynb", ".yaml", ".yml", ".toml", ".json", ".txt", ".cfg")
NEVER_COPIED = {".git", ".hg", ".tox", ".nox", ".rllib-migrate", "__pycache__", "node_modules"}

Originals = Mapping[str, bytes | None]


def copy_project(project: Path, tree: Path, scratch: Path) -> None:
    budget = DATA_BUDGET_BYTES
    for top, folders, files in os.walk(project):
        source = Path(top)
        target = tree / source.relative_to(project)
        target.mkdir(parents=True, exist_ok=True)
        folders[:] = sorted(name for name in folders if _is_copied(source / name, scratch))
        for name in [*folders, *sorted(files)]:
            path = source / name
            # Stage one rewrites source, so that must never be a link out of the copy.
            if path.is_symlink() and not (
                name.endswith(SOURCE_SUFFIXES) and _leaves(path, project)
            ):
                real = path.resolve() if path.exists() else path
                inside = real != path and real.is_relative_to(project)
                (target / name).symlink_to(tree / real.relative_to(project) if inside else real)
            elif path.is_file():
                # Small files count as a page each, so that a million of them are linked too.
                size = 0 if name.endswith(SOURCE_SUFFIXES) else max(path.stat().st_size, 2**16)
                if size <= budget and os.access(path, os.R_OK):
                    budget -= size
                    shutil.copyfile(path, target / name)
                    (target / name).chmod(path.stat().st_mode & 0o777 | 0o600)
                else:
                    (target / name).symlink_to(path)


def _leaves(link: Path, project: Path) -> bool:
    return link.is_file() and not link.resolve().is_relative_to(project)


def _is_copied(folder: Path, scratch: Path) -> bool:
    is_environment = any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))
    return folder.name not in NEVER_COPIED and folder != scratch and not is_environment


def put_back(originals: Originals, tree: Path) -> None:
    for name, content in originals.items():
        path = tree / name
        if not path.parent.resolve().is_relative_to(tree):
            raise CannotVerify(f"{name} lies outside the project")
        path.unlink(missing_ok=True)  # It may be a link into the project.
        if content is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def _git(project: Path, *arguments: str) -> bytes:
    command = ["git", "--no-optional-locks", "-C", str(project), *arguments]
    try:
        return subprocess.run(command, capture_output=True, check=True).stdout
    except FileNotFoundError:
        raise CannotVerify("--before names no folder, and git is not installed") from None
    except subprocess.CalledProcessError as error:
        reason = os.fsdecode(error.stderr).strip().partition("\n")[0]
        raise CannotVerify(f"--before names no folder and no git commit ({reason})") from None


def _commit(reference: str, project: Path) -> str:
    name = f"{reference}^{{commit}}"
    return _git(project, "rev-parse", "--verify", "--end-of-options", name).decode().strip()


def is_commit(reference: str, project: Path) -> bool:
    try:
        return bool(_commit(reference, project))
    except CannotVerify:
        return False


def files_at(reference: str, project: Path) -> Originals:
    """The files that differ between a git commit and the working tree, as the commit has them."""
    git = functools.partial(_git, project)
    commit = _commit(reference, project)
    listing = git("diff-index", "--raw", "--no-renames", "--relative", "-z", commit).split(b"\0")
    originals: dict[str, bytes | None] = {}
    for entry, raw_name in zip(listing[::2], listing[1::2], strict=False):
        name = os.fsdecode(raw_name)
        mode, _, blob, *_ = entry.decode().lstrip(":").split()
        if mode == "000000" and not (project / name).is_dir():
            originals[name] = None
        elif mode.startswith("100"):  # A plain file, not a link or a submodule.
            originals[name] = git("cat-file", "blob", blob)
    return originals


def bring_to_stage_one(tree: Path) -> str | None:
    """Makes old code run on today's Ray, still on the old stack.

    Returns its error, if any. That may be about a file that the run does not need.
    """
    # Ends the search for a project root here, should the scratch folder lie inside another one.
    (tree / ".git").mkdir(exist_ok=True)
    command = [sys.executable, "-m", "rllib_migrate.cli", "migrate", "--keep-old-stack", str(tree)]
    done = subprocess.run(command, cwd=tree.parent, capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode in (0, 1):
        return None
    errors = os.fsdecode(done.stderr).replace(f"{tree}{os.sep}", "").strip().splitlines()
    return errors[-1] if errors else f"status {done.returncode}"
