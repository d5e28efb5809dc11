"""Hides IPython's own syntax in a notebook cell from the parser, and brings it back."""

import re
from collections import Counter
from collections.abc import Iterator

from ..errors import Failure
from ..line_diff import lines_of

_STAND_IN = re.compile(r"(?:# )?_ipython_(\d+)_(?:; )?")
_TIMED = re.compile(r"[ \t]*(%time(?:it)?(?: +-[nrp] ?\d+| +-[oq])* +)(?=\w)")
_MAGIC = re.compile(
    r"[ \t]*(?:[%!?]|[\w.*]+\?{1,2}\s*$"
    r"|(?:pip|conda|cd|ls|cat|mkdir|rm|cp|mv|run|env|matplotlib|load_ext|tensorboard) +[\w~./-]"
    r"|(?P<target>[\w.,\[\] ()]+= *)[%!])"
)
_TOKEN = re.compile(
    r"""\#[^\r\n]*|'''(?:\\.|[^\\])*?'''|\"\"\"(?:\\.|[^\\])*?\"\"\""""
    r"""|'(?:\\\r\n|\\.|[^\\'\r\n])*'|"(?:\\\r\n|\\.|[^\\"\r\n])*"|\\\r?\n|[][(){}\n]""",
    re.DOTALL,
)
_CONTINUED_LINE = re.compile(r"(?:[^\r\n]*\\\r?\n)*[^\r\n]*")


def _is_python(text: str) -> bool:
    from ...codemods.index.parsed import parse

    try:
        parse(text.strip())
    except (SyntaxError, ValueError):
        return False
    return True


def _statement_end(source: str, start: int) -> int:
    """A `%` or `!=` that begins a line inside brackets or a string is no magic."""
    depth = 0
    for token in _TOKEN.finditer(source, start):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if token[0] == "\n" and depth <= 0:
            return token.end()
    return len(source)


class Magics:
    """Each becomes a stand-in on the same line, so that line numbers hold."""

    def __init__(self) -> None:
        self._hidden: list[str] = []

    def _stand_in(self, text: str) -> str:
        self._hidden.append(text)
        return f"_ipython_{len(self._hidden) - 1}_"

    def hide(self, source: str) -> str:
        if not any(map(_MAGIC.match, lines_of(source))):
            return source
        return "".join(self._pieces(source))

    def _pieces(self, source: str) -> Iterator[str]:
        at = 0
        while at < len(source):
            magic = _MAGIC.match(source, at, source.find("\n", at) + 1 or len(source))
            whole = _CONTINUED_LINE.match(source, at) if magic else None
            if magic and whole and not _is_python(whole[0]):
                yield self._hidden_line(whole[0], len(magic["target"] or ""))
                at = whole.end()
            else:
                end = _statement_end(source, at)
                yield source[at:end]
                at = end

    def _hidden_line(self, text: str, target: int) -> str:
        indent = len(text) - len(text.lstrip())
        timed = _TIMED.match(text)
        if timed and _is_python(text[timed.end() :]):
            return f"{text[:indent]}{self._stand_in(timed[1])}; {text[timed.end() :]}"
        start = indent + target
        lines = re.split(r"(\r?\n)", text[start:])
        lines[::2] = [f"# {self._stand_in(line)}" for line in lines[::2]]
        # A block or an assignment needs an expression there.
        return text[:start] + "".join(lines).removeprefix("# " if start else "")

    def restore(self, hidden: str, edited: str) -> str:
        """Raises `Failure` if the edit dropped, repeated or broke up a magic."""
        if not self._hidden:
            return edited
        if Counter(_STAND_IN.findall(hidden)) != Counter(_STAND_IN.findall(edited)):
            raise Failure("a magic or shell line stands in code that must be rewritten; move it")
        for line in lines_of(edited):
            if (found := _STAND_IN.search(line)) and "; " in found[0] and not _is_python(line):
                raise Failure("the code after %time would no longer fit one line; drop the %time")
        return _STAND_IN.sub(lambda match: self._hidden[int(match[1])], edited)
