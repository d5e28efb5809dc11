"""A file's bytes as the text that the engine sees, and back."""

import io
import json
import tokenize
from typing import NamedTuple

from ..errors import Failure

_BOM = "\ufeff"


class Section(NamedTuple):
    """What a person reads as one piece of code: a whole file, or a notebook's cell."""

    cell: int | None
    text: str


class Unreadable(Failure):
    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


class Document:
    """Raises `Unreadable`."""

    def __init__(self, name: str, data: bytes) -> None:
        self.data = data
        self.skipped: list[tuple[int, str]] = []
        """Cells that hold work but cannot be examined, with the reason."""
        self._is_python = name.endswith(".py")
        # Other files are data: bytes that mean nothing to us pass through as they are.
        self._errors = "strict" if self._is_python else "surrogateescape"
        try:
            self._encoding = _encoding(data, self._is_python)
            decoded = data.decode(self._encoding, self._errors)
        except UnicodeDecodeError as error:
            raise Unreadable(
                f"cannot read: not valid {error.encoding}; save it as UTF-8",
                data.count(b"\n", 0, error.start) + 1,
            ) from None
        except (SyntaxError, LookupError, ValueError) as error:
            raise Unreadable(f"cannot read: {error}; save it as UTF-8") from None
        self._bom = _BOM if decoded.startswith(_BOM) else ""
        self.text = decoded[len(self._bom) :]

    def encode(self, text: str) -> bytes:
        """The file's bytes with this text. Raises `Failure` if other bytes would change too."""
        if self._encoding != "utf-8" and self._bytes(self.text) != self.data:
            raise Failure(f"{self._encoding} would not keep its other bytes; save it as UTF-8")
        return self._bytes(text)

    def _bytes(self, text: str) -> bytes:
        try:
            return (self._bom + text).encode(self._encoding, self._errors)
        except UnicodeEncodeError:
            raise Failure(f"the new text does not fit {self._encoding}; save it as UTF-8") from None

    def sections(self, text: str) -> list[Section]:
        return [Section(None, text)]

    def locate(self, line: int) -> tuple[int | None, int]:
        """The cell, and the line within it, of a line of `text`."""
        return None, line


def _encoding(data: bytes, is_python: bool) -> str:
    """A codec that leaves the byte order mark in the text, so that it is written back as it was."""
    if is_python:
        name = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
    else:
        name = json.detect_encoding(data)
    if name in ("utf-16", "utf-32"):
        return f"{name}-le" if data.startswith(b"\xff") else f"{name}-be"
    return name.removesuffix("-sig")


def open_document(name: str, data: bytes) -> Document:
    if not name.endswith(".ipynb"):
        return Document(name, data)
    from .notebooks import Notebook

    return Notebook(name, data)
