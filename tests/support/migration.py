"""Runs the engine on a project that is given as texts."""

import textwrap
from dataclasses import dataclass

from rllib_migrate.codemods.engine.findings import Kind
from rllib_migrate.codemods.engine.plan import Plan
from rllib_migrate.codemods.index.files import Files
from rllib_migrate.codemods.index.project import Options, Project
from rllib_migrate.templates import Templates


@dataclass
class Migration:
    before: dict
    files: dict
    reports: list

    def codes(self, kind):
        return [report.code for report in self.reports if report.kind is Kind(kind)]

    @property
    def manual(self):
        return [report for report in self.reports if report.kind is Kind.MANUAL]

    @property
    def text(self):
        return self.files["train.py"]

    def write(self, folder):
        for path, text in self.files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(text.encode())
        return folder


def as_files(project):
    """A lone text becomes `train.py`; all texts are dedented."""
    files = {"train.py": project} if isinstance(project, str) else project
    return {path: textwrap.dedent(text).lstrip("\n") for path, text in files.items()}


def read_project(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(folder).as_posix(): path.read_bytes().decode() for path in paths}


def index(project):
    return Project(Files(as_files(project)), Options(), Templates())


def migrate(project, **options):
    """Also checks that everything parses, and that a second run changes nothing."""
    before = as_files(project)
    plan = Plan(before, Options(**options))
    assert not plan.problems, plan.problems
    files = {**before, **plan.render()}
    assert Plan(files, Options(**options)).render() == {}, "a second run changed files"
    return Migration(before, files, plan.reports)
