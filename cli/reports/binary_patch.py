"""A change as a binary delta, which `git apply` takes and a reader can pass over."""

import base64
import hashlib
import io
import zlib
from collections.abc import Iterator
from itertools import accumulate

from ..line_diff import LineDiff

_LINE_BYTES = 52
_MOST_COPIED, _MOST_INSERTED = 0xFFFF, 0x7F


def _varint(number: int) -> bytes:
    return (
        bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)
    )


def _delta(before: bytes, after: bytes) -> Iterator[bytes]:
    """In the form of git's pack files. Lines that stay are copied by their offsets."""
    yield _varint(len(before)) + _varint(len(after))
    old, new = io.BytesIO(before).readlines(), io.BytesIO(after).readlines()
    offsets = [0, *accumulate(map(len, old))]
    for tag, i, end_i, j, end_j in LineDiff(old, new).get_opcodes():
        if tag == "equal":
            for at in range(offsets[i], offsets[end_i], _MOST_COPIED):
                size = min(_MOST_COPIED, offsets[end_i] - at)
                yield b"\xbf" + at.to_bytes(4, "little") + size.to_bytes(2, "little")
        else:
            added = b"".join(new[j:end_j])
            for at in range(0, len(added), _MOST_INSERTED):
                chunk = added[at : at + _MOST_INSERTED]
                yield bytes([len(chunk)]) + chunk


def _blob_id(data: bytes) -> bytes:
    blob = b"blob %d\0%s" % (len(data), data)
    return hashlib.sha1(blob, usedforsecurity=False).hexdigest().encode()


def binary_patch(names: bytes, before: bytes, after: bytes) -> Iterator[bytes]:
    delta = b"".join(_delta(before, after))
    yield b"diff --git %s\nindex %s..%s\n" % (names, _blob_id(before), _blob_id(after))
    yield b"GIT binary patch\ndelta %d\n" % len(delta)
    packed = zlib.compress(delta)
    for at in range(0, len(packed), _LINE_BYTES):
        chunk = packed[at : at + _LINE_BYTES]
        length = ord("A") + len(chunk) - 1 if len(chunk) <= 26 else ord("a") + len(chunk) - 27
        yield bytes([length]) + base64.b85encode(chunk, pad=True) + b"\n"
    yield b"\n"
