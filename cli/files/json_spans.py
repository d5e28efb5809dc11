"""Where values stand in JSON text, so that one can be replaced and all else kept."""

import json
import re
from collections.abc import Iterator

_BLANK = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder().raw_decode


def _skip(text: str, at: int) -> int:
    match = _BLANK.match(text, at)
    return match.end() if match else at


def items(text: str, start: int) -> Iterator[tuple[int, int]]:
    """The spans in the valid array or object at `start`; an object's keys and values alternate."""
    at = _skip(text, _skip(text, start) + 1)
    while text[at] not in "]}":
        end = _decode(text, at)[1]
        yield at, end
        at = _skip(text, end)


def member(text: str, start: int, key: str) -> tuple[int, int]:
    """The span of a key's value. Of repeated keys the last counts, as it does for `json`."""
    spans = list(items(text, start))
    pairs = zip(spans[::2], spans[1::2], strict=True)
    return {json.loads(text[slice(*name)]): value for name, value in pairs}[key]
