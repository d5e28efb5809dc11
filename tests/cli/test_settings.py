import pytest
from support.commands import BLOCKED, MODEL, run, snapshot, write


def codes(result):
    return {line.split()[1] for line in result.stdout.splitlines()}


@pytest.fixture
def two_models(tmp_path):
    return write(tmp_path, {"a.py": MODEL, "old/b.py": BLOCKED.replace("Balancer", "Old")})


@pytest.mark.parametrize(
    ("flags", "table", "expected"),
    [
        ([], "", {"RM200", "RM201"}),
        (["--select", "RM201"], "", {"RM201"}),
        (["--select", "rm200,RM201", "--ignore", "RM201"], "", {"RM200"}),
        (["--exclude", "old"], "", {"RM200"}),
        ([], 'select = ["RM201"]', {"RM201"}),
        ([], 'ignore = ["RM201"]', {"RM200"}),
        ([], 'exclude = ["old/*.py"]', {"RM200"}),
        (["--select", "RM200"], 'select = ["RM201"]', {"RM200"}),
        (["--exclude", "a.py"], 'exclude = ["old"]', set()),
        (["--no-keep-old-stack"], "keep-old-stack = true", {"RM200", "RM201"}),
    ],
)
def test_selection(two_models, flags, table, expected):
    write(two_models, {"pyproject.toml": f"\ufeff[tool.rllib-migrate]\r\n{table}\r\n"})
    assert codes(run("check", *flags, cwd=two_models)) == expected


def test_a_named_file_is_excluded_only_by_force(two_models):
    assert run("check", "a.py", "--exclude", "a.py", cwd=two_models).exit_code == 1
    forced = run("check", "a.py", "--exclude", "a.py", "--force-exclude", cwd=two_models)
    assert forced.exit_code == 0


def test_a_comment_silences_one_finding(tmp_path):
    silenced = BLOCKED.replace("nn.Module):", "nn.Module):  # rllib-migrate: ignore[RM201]")
    write(tmp_path, {"a.py": silenced, "b.py": BLOCKED})
    lines = run("check", "--select", "RM201", cwd=tmp_path).stdout.splitlines()
    assert {line.partition(":")[0] for line in lines} == {"b.py"}


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--select", "RM2"], "half-converted"),
        (["--ignore", "RM200"], "half-converted"),
        (["--exclude", "train.py"], "cannot move without train.py"),
        (["--exclude", "train.py", "--with-related"], "train.py:1:1: error: cannot change"),
    ],
)
def test_half_a_unit_is_refused(project, flags, reason):
    before = snapshot(project)
    result = run("migrate", ".", *flags, cwd=project)
    assert result.exit_code and reason in result.output and snapshot(project) == before


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('selcet = ["RM200"]', "did you mean select?"),
        ("keep_old_stack = true", "did you mean keep-old-stack?"),
        ('templates = "x"', "has no key templates"),
        ('ignore = ["RN200"]', "did you mean RM200?"),
        ('select = "RM200"', "must be a list of strings"),
        ('keep-old-stack = "no"', "must be true or false"),
        ('action-columns = "some"', "must be inputs or all"),
        ("select = [", "cannot parse"),
    ],
)
def test_a_wrong_setting_is_named(project, table, message):
    write(project, {"pyproject.toml": f"[tool.rllib-migrate]\n{table}\n"})
    result = run("check", project)
    assert result.exit_code == 2 and message in result.stderr and "pyproject.toml" in result.stderr


def test_an_unknown_code_gets_a_suggestion(project):
    result = run("check", project, "--select", "RM2000")
    assert result.exit_code == 2 and "did you mean RM200?" in result.stderr
