"""Runs the commands on projects in scratch folders."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from rllib_migrate.cli.main import cli

REPOSITORY = Path(__file__).parents[2]
QUICKSTART = REPOSITORY / "fixtures/quickstart/before"
PROGRAM = [sys.executable, "-m", "rllib_migrate.cli"]

MODEL = (QUICKSTART / "model.py").read_text()
TRAIN = (QUICKSTART / "train.py").read_text()
SCRIPT = MODEL + "\n\n" + TRAIN.replace("from model import Balancer\n\n", "")
"""A whole unit in one file."""
BLOCKED = MODEL.replace("torch.torch_modelv2", "tf.tf_modelv2").replace("TorchModelV2", "TFModelV2")
"""A model that needs a person."""
NEEDS_BLOCKS = """\
from ray.rllib.models.torch.fcnet import FullyConnectedNetwork


class Plain(FullyConnectedNetwork):
    def forward(self, input_dict, state, seq_lens):
        logits, state = super().forward(input_dict, state, seq_lens)
        return logits * 2, state
"""
"""A model whose migration creates rl_blocks.py."""


def run(*arguments, cwd=None, input=None, env=None):
    """In this process. A fault in the tool fails the test with its message."""
    previous = os.getcwd()
    os.chdir(cwd or previous)
    try:
        result = CliRunner().invoke(
            cli, list(map(str, arguments)), input=input, env=env, catch_exceptions=False
        )
    finally:
        os.chdir(previous)
    assert env or "a fault in rllib-migrate" not in result.stderr, result.stderr
    return result


def spawn(*arguments, **options):
    command = [*PROGRAM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, timeout=120, **options)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def snapshot(folder, hidden=False):
    files = {}
    for place, children, names in os.walk(folder):
        children[:] = [name for name in children if hidden or not name.startswith(".")]
        for path in (Path(place, name) for name in names if hidden or not name.startswith(".")):
            with contextlib.suppress(OSError):  # A broken link.
                files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return files


def notebook(*cells, **dump_options):
    """A cell is its code, or a whole dict."""
    whole = [
        cell
        if isinstance(cell, dict)
        else {
            "cell_type": "code",
            "execution_count": None,
            "metadata": {},
            "outputs": [],
            "source": cell.splitlines(keepends=True),
        }
        for cell in cells
    ]
    content = {"cells": whole, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(content, **{"indent": 1, "ensure_ascii": False, **dump_options}) + "\n"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def git_apply(patch, folder):
    done = subprocess.run(["git", "apply"], input=patch, cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr
