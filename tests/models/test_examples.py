"""The examples in fixtures/ are what the tool writes."""

from pathlib import Path

import pytest
from support.migration import migrate, read_project

FIXTURES = Path(__file__).parents[2] / "fixtures"
EXAMPLES = [FIXTURES / "quickstart", *sorted((FIXTURES / "models").iterdir())]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_example(example):
    migration = migrate(read_project(example / "before"))
    assert not migration.manual
    migration.files.pop("rl_blocks.py", None)  # A copy of the templates, tested on their own.
    assert migration.files == read_project(example / "after")


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_two_stages_give_what_one_run_gives(example):
    first = migrate(read_project(example / "before"), keep_old_stack=True)
    assert "TorchRLModule" not in first.files["model.py"]
    assert migrate(first.files).files == migrate(first.before).files
