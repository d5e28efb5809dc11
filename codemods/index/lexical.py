"""Tells strings and comments from code, in pieces of text that need not parse."""

import re
from collections.abc import Iterator

_STRING_OR_COMMENT = re.compile(
    r"#[^\r\n]*"
    r'|"""(?:[^"\\]|\\.|"(?!""))*?"""'
    r"|'''(?:[^'\\]|\\.|'(?!''))*?'''"
    r'|"(?:[^"\\\r\n]|\\\r\n|\\.)*"'
    r"|'(?:[^'\\\r\n]|\\\r\n|\\.)*'",
    re.DOTALL,
)
_GAP = r"(?:[ \t]|\\\r?\n)"
_IMPORT = re.compile(
    rf"{_STRING_OR_COMMENT.pattern}|(?:from(?<!\wfrom)\b((?:[\w.]|{_GAP})+?))?import(?<!\wimport)\b"
    rf"((?:[\w.,*]|{_GAP})*(?:\((?:#[^\r\n]*|[^)#])*\))?)",
    re.DOTALL,
)
_IMPORTED = re.compile(r"#[^\r\n]*|\bas\b[\s\\]+\w+|([\w.*]+)")
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")


def comments(text: str) -> Iterator[re.Match[str]]:
    return (match for match in _STRING_OR_COMMENT.finditer(text) if match.group()[0] == "#")


def multiline_strings(text: str) -> list[tuple[int, int]]:
    found = (match for match in _STRING_OR_COMMENT.finditer(text) if match.group()[0] != "#")
    return [match.span() for match in found if "\n" in match.group() or "\r" in match.group()]


def imports(text: str) -> list[tuple[str | None, str]]:
    """For each imported name: what follows `from`, if anything, and the name."""
    found = []
    last = text.rfind("import")
    for match in _IMPORT.finditer(text):
        if match.start() > last:
            break
        if match[2]:
            source = match[1] and re.sub(r"[\s\\]", "", match[1])
            found += ((source, name) for name in _IMPORTED.findall(match[2]) if name)
    return found


def blanked(text: str) -> str:
    """The text with spaces in place of its comments."""

    def blank(match: re.Match[str]) -> str:
        return " " * len(match.group()) if match.group()[0] == "#" else match.group()

    return _STRING_OR_COMMENT.sub(blank, text) if "#" in text else text


def names(text: str) -> set[str]:
    """Identifiers that the code may read as variables."""

    def formatted_only(match: re.Match[str]) -> str:
        prefix = text[max(0, match.start() - 2) : match.start()].lower()
        return match.group() if match.group()[0] != "#" and "f" in prefix else " "

    return set(_NAME.findall(_STRING_OR_COMMENT.sub(formatted_only, text)))


def masked(text: str) -> str:
    """The text with `_` in place of each character of its strings."""

    def mask(match: re.Match[str]) -> str:
        return match.group() if match.group()[0] == "#" else "_" * len(match.group())

    return _STRING_OR_COMMENT.sub(mask, text)
