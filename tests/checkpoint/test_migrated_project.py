"""The whole route: `migrate` the project that wrote a checkpoint, then convert the checkpoint."""

import shutil

import pytest
from click.testing import CliRunner
from rllib_migrate.cli.main import cli
from support.checkpoints import (
    CASES,
    FIXTURES,
    VERSIONS,
    assert_same_outputs,
    importable,
    old_checkpoint,
    run_command,
)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("migrated") / "project"
    shutil.copytree(FIXTURES / "project", folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        result = CliRunner().invoke(cli, ["migrate", "."])
    assert result.exit_code == 0, result.output
    return folder


@pytest.mark.parametrize("case", CASES)
def test_same_outputs(case, project, tmp_path):
    with importable(project):
        for version in VERSIONS:
            new = tmp_path / version
            result = run_command(old_checkpoint(case, version), new, f"{project / case}.py:config")
            assert result.exit_code == 0, result.output
            assert "optimizer moments of" in result.stdout
            assert_same_outputs(new, case, version)
