import pytest
from support.migration import migrate

TOO_OLD = [
    ("requirements.txt", "numpy\r\nray[rllib]==1.13.0\r\n"),
    ("requirements/gpu.txt", "Ray[rllib, tune] >= 1.12, < 2.49  # tested\n"),
    ("requirements.txt", "ray~=2.9.3"),
    ("requirements.txt", "ray==1.*\n"),
    ("setup.py", "setup(install_requires=['ray[rllib]==1.0.1.post1'])\n"),
    ("setup.cfg", "[options]\ninstall_requires =\n    ray<=2.9.0,>2.4\n"),
    ("pyproject.toml", '[project]\ndependencies = ["ray (==2.5.0)"]\n'),
    ("pyproject.toml", 'ray = {version = "~2.9.0", extras = ["all"]}\n'),
    ("pyproject.toml", 'ray = "^1.13"\n'),
    ("env.yml", "dependencies:\n  - ray-rllib=2.5.1=py310\n"),
]
FINE = [
    ("requirements.txt", "ray[rllib]>=1.0\nxarray==0.1\nray-tracer==1.0\n# ray==1.0\n"),
    ("requirements.txt", "ray==2.49\nray~=2.9\nray==2.*\nray<3\n"),
    ("pyproject.toml", 'ray = "^2.0"\n'),
    ("notes.txt", "ray==1.0\n"),
    ("config.yml", "ray=1\n"),
]


def reported(path, text, script="import ray.rllib\n"):
    return migrate({"train.py": script, path: text}).manual


@pytest.mark.parametrize(("path", "text"), TOO_OLD)
def test_an_old_pin_is_reported_with_the_version_to_use(path, text):
    (report,) = reported(path, text)
    assert (report.path, report.code) == (path, "RM130")
    assert "ray[rllib]>=2.49" in report.message


@pytest.mark.parametrize(("path", "text"), FINE)
def test_other_lines_are_not(path, text):
    assert not reported(path, text)


def test_a_project_without_rllib_may_pin_what_it_likes():
    assert not reported(*TOO_OLD[0], script="import ray\n")
