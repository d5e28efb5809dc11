"""Runs both sides of `verify` in the test's own process, which spares two imports of Ray."""

import contextlib
import shutil
import sys
from pathlib import Path
from unittest import mock

FIXTURES = Path(__file__).parents[2] / "fixtures" / "verify"


def write_side(side, folder, *edits):
    """The fixture's `before` or `after`, with each (old text, new text) edit made once."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(FIXTURES / "envs.py", folder / "envs.py")
    shutil.copyfile(FIXTURES / side / "train.py", folder / "train.py")
    for old, new in edits:
        file = next(file for file in sorted(folder.glob("*.py")) if old in file.read_text())
        file.write_text(file.read_text().replace(old, new, 1))
    return folder


@contextlib.contextmanager
def inside(folder):
    """Forgets the modules imported from `folder` afterwards.

    No bytecode is kept: it would outlive an edit of the same length within the same second.
    """
    try:
        with mock.patch.multiple(sys, path=[str(folder), *sys.path], dont_write_bytecode=True):
            yield
    finally:
        for name, module in list(sys.modules.items()):
            if str(vars(module).get("__file__")).startswith(str(folder)):
                del sys.modules[name]


def compare(before, after, name, **options):
    from rllib_migrate.runtime.loading import load_config
    from rllib_migrate.runtime.verify import new_stack, old_stack
    from rllib_migrate.runtime.verify.job import Request
    from rllib_migrate.runtime.verify.report import Report

    request, report = Request(config=name, **{"steps": 28, **options}), Report()
    with inside(before):
        config = load_config(f"{before}/train.py:{name}", old_stack=True)
        recording = old_stack.record(config, request)
    with inside(after):
        new_stack.compare(load_config(f"{after}/train.py:{name}"), recording, request, report)
    return report
