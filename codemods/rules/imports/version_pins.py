import posixpath
import re
from collections.abc import Iterator

from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from ...index.source import Place, Source
from .inventory import RAY_VERSION

OLDEST_MINOR = 49
_NEWEST_MINOR = int(RAY_VERSION.partition(".")[2])
_WANTED = f"ray[rllib]>=2.{OLDEST_MINOR},<2.{_NEWEST_MINOR + 1}"

_LISTS = re.compile(
    r"(.*/)?(setup\.py|setup\.cfg|pyproject\.toml|Pipfile)|.*(requirements|constraints).*\.(txt|in)"
)
_CONDA = re.compile(r"^dependencies:", re.MULTILINE)
_CLAUSE = r"(?:[<>!~=]=|===|[<>=])[ \t]*\d[\w.*+]*"
_REQUIREMENT = re.compile(
    r"(?<![\w./-])(?P<name>ray(?:-(?:rllib|tune|core|default|all))?)[ \t]*(?:\[[\w, -]*\])?[ \t]*"
    rf"(?:\(?(?P<clauses>{_CLAUSE}(?:[ \t]*,[ \t]*{_CLAUSE})*)"
    r"""|=[ \t]*(?:\{[^}\r\n]*version[ \t]*=[ \t]*)?["'](?P<table>[^"'\r\n]+)["'])""",
    re.IGNORECASE,
)


@rule("RM130", Stage.ONE, before="ray[rllib]==1.13.0", after=_WANTED)
def old_ray_pin(project: Project) -> Iterator[Finding]:
    """The project pins a Ray that is too old for the migrated code.

    Requirements files, `setup.py`, `setup.cfg`, `pyproject.toml` and conda environments are read.
    The pin is left to you, since other packages may have to move with it.
    """
    files = project.files
    if not files.holding("rllib", "custom_model"):
        return
    for path in files.paths:
        is_yaml = posixpath.splitext(path)[1] in (".yml", ".yaml")
        if _LISTS.fullmatch(path) or (is_yaml and _CONDA.search(files.text(path))):
            source = files.source(path)
            for match in _REQUIREMENT.finditer(source.text):
                if not _in_comment(source, match.start()):
                    if _is_too_old(match["clauses"] or match["table"]):
                        message = f"This Ray is too old for the migrated code. Use `{_WANTED}`."
                        yield manual(Place(source, match.start()), message)


def _in_comment(source: Source, offset: int) -> bool:
    return "#" in source.text[source.line_start(offset) : offset]


def _is_too_old(constraint: str) -> bool:
    return all(
        any(_rules_out_today(clause.strip()) for clause in alternative.split(","))
        for alternative in constraint.split("||")
    )


def _rules_out_today(clause: str) -> bool:
    """Whether a clause of pip, conda or Poetry admits nothing from the oldest supported Ray on."""
    match = re.match(r"([<>!~=^]*)\s*(\d+(?:\.\d+)*)(\.\*)?", clause)
    if not match or match[1] in (">", ">=", "!="):
        return False
    operator, version = match[1], tuple(map(int, match[2].split(".")))
    oldest = (2, OLDEST_MINOR, 0)
    if operator == "<":
        return (*version, 0, 0)[:3] <= oldest
    if operator == "<=" or (operator in ("==", "===") and not match[3]):
        return (*version, 0, 0)[:3] < oldest
    fixed = {"^": 1, "~": 2, "~=": len(version) - 1}.get(operator, len(version))
    return version[:fixed] < oldest[: len(version[:fixed])]
