import pytest
from support.commands import MODEL, TRAIN, write


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in "NO_COLOR", "FORCE_COLOR", "RLLIB_MIGRATE_TRACEBACK":
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def project(tmp_path):
    """One unit in two files."""
    return write(tmp_path / "project", {"model.py": MODEL, "train.py": TRAIN})
