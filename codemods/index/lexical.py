"""Tells strings and comments from code, in pieces of text that need not parse."""

import re
from collections.abc import Iterator

_STRING_OR_COMMENT = re.compile(
    r"#[^\r\n]*"
    r'|"""[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*"""'
    r"|'''[^'\\]*(?:(?:\\.|'(?!''))[^'\\]*)*'''"
    r'|"[^"\\\r\n]*(?:(?:\\\r\n|\\.)[^"\\\r\n]*)*"'
    r"|'[^'\\\r\n]*(?:(?:\\\r\n|\\.)[^'\\\r\n]*)*'",
    re.DOTALL,
)
_CONTINUED = r"(?:\\\r?\n{0}*)*"
_SOURCE, _NAMES = (rf"{chars}*{_CONTINUED.format(chars)}" for chars in (r"[\w. \t]", r"[\w.,* \t]"))
_AFTER_IMPORT = rf"(?<!\wimport)\b({_NAMES}(?:\((?:#[^\r\n]*|[^)#])*\))?)"
# Each branch starts with a fixed character, which lets the search skip ahead.
_IMPORT = re.compile(
    rf"{_STRING_OR_COMMENT.pattern}|from(?<!\wfrom)\b({_SOURCE})import{_AFTER_IMPORT}"
    rf"|import{_AFTER_IMPORT}",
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
    """For each import statement: what follows `from`, if anything, and what follows `import`."""
    found = []
    last = text.rfind("import")
    while last > 0 and text[last + 6 : last + 7].isalpha():  # "important", "imported"
        last = text.rfind("import", 0, last)
    for match in _IMPORT.finditer(text):
        if match.start() > last:
            break
        if match.lastindex:
            source, taken, whole = match.groups()
            source = source and "".join(source.replace("\\", "").split())
            found.append((source, taken if whole is None else whole))
    return found


def imported_names(text: str) -> Iterator[str]:
    """Of what follows `import`."""
    return filter(None, _IMPORTED.findall(text))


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
