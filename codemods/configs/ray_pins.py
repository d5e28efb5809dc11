"""Which releases of Ray the project's requirements admit."""

import re

from ..index.project import Project, fact
from ..index.source import Place, Source

_LISTS = re.compile(
    r"(.*/)?(setup\.py|setup\.cfg|pyproject\.toml|Pipfile)|.*(requirements|constraints).*\.(txt|in)"
)
_YAML = (".yml", ".yaml")
_CLAUSE = r"(?:[<>!~=]=|===|[<>=])[ \t]*\d[\w.*+]*"
_REQUIREMENT = re.compile(
    r"(?<![\w./-])(?P<name>ray(?:-(?:rllib|tune|core|default|all))?)[ \t]*(?:\[[\w, -]*\])?[ \t]*"
    rf"(?:\(?(?P<clauses>{_CLAUSE}(?:[ \t]*,[ \t]*{_CLAUSE})*)"
    r"""|=[ \t]*(?:\{[^}\r\n]*version[ \t]*=[ \t]*)?["'](?P<table>[^"'\r\n]+)["'])""",
    re.IGNORECASE,
)


def is_pinned_before(project: Project, minor: int) -> bool:
    """Whether the project pins Ray, and only to releases before 2.`minor`."""
    pins = ray_pins(project)
    return bool(pins) and all(is_too_old(constraint, minor) for _, constraint in pins)


@fact
def ray_pins(project: Project) -> list[tuple[Place, str]]:
    files, found = project.files, []
    for path in files.paths if files.holding("rllib", "custom_model") else ():
        if _is_conda(files.text(path)) if path.endswith(_YAML) else _LISTS.fullmatch(path):
            source = files.source(path)
            for match in _REQUIREMENT.finditer(source.text):
                if not _in_comment(source, match.start()):
                    found.append((Place(source, match.start()), match["clauses"] or match["table"]))
    return found


def _is_conda(text: str) -> bool:
    return "\ndependencies:" in f"\n{text}"


def _in_comment(source: Source, offset: int) -> bool:
    return "#" in source.text[source.line_start(offset) : offset]


def is_too_old(constraint: str, minor: int) -> bool:
    return all(
        any(_rules_out(clause.strip(), minor) for clause in alternative.split(","))
        for alternative in constraint.split("||")
    )


def _rules_out(clause: str, minor: int) -> bool:
    """Whether a clause of pip, conda or Poetry admits nothing from Ray 2.`minor` on."""
    match = re.match(r"([<>!~=^]*)\s*(\d+(?:\.\d+)*)(\.\*)?", clause)
    if not match or match[1] in (">", ">=", "!="):
        return False
    operator, version = match[1], tuple(map(int, match[2].split(".")))
    oldest = (2, minor, 0)
    if operator == "<":
        return (*version, 0, 0)[:3] <= oldest
    if operator == "<=" or (operator in ("==", "===") and not match[3]):
        return (*version, 0, 0)[:3] < oldest
    fixed = {"^": 1, "~": 2, "~=": len(version) - 1}.get(operator, len(version))
    return version[:fixed] < oldest[: len(version[:fixed])]
