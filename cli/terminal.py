"""Writing to a terminal or a pipe: colour, escaping, progress."""

import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeVar

import click

T = TypeVar("T")

_ABSOLUTE = "rllib_migrate.absolute_paths"
_TICK_SECONDS = 0.5

# Control characters, line separators, marks that reorder text, and bytes that were not decoded.
_UNPRINTABLE = re.compile("[\0-\x08\n-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line that cannot steer the terminal, whatever a file or its name holds."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def relative_path(path: Path) -> str:
    """With `/`, and relative to the working folder if it is inside."""
    here = os.getcwd().replace(os.sep, "/").rstrip("/")
    return f"{path.as_posix()}/".removeprefix(f"{here}/")[:-1] or "."


def show_paths_like(named: Collection[Path]) -> None:
    """Whoever names absolute paths gets them back: PyCharm links no others."""
    absolute = bool(named) and all(path.is_absolute() for path in named)
    click.get_current_context().meta[_ABSOLUTE] = absolute


def shown_path(path: Path) -> str:
    context = click.get_current_context(silent=True)
    if context and context.meta.get(_ABSOLUTE):
        return str(path)
    return relative_path(path).replace("/", os.sep)


def has_colour(stream: IO[Any]) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or stream.isatty() and os.getenv("TERM") != "dumb"


def say(text: str = "", *, err: bool = False, end: str = "\n") -> None:
    """Styles are dropped unless the stream takes them."""
    click.echo(text + end, nl=False, err=err, color=has_colour(sys.stderr if err else sys.stdout))


def complain(message: str) -> None:
    say(f"{click.style('error:', fg='red', bold=True)} {printable(message)}", err=True)


def write_bytes(data: bytes) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def with_progress(items: Iterable[T], total: int, label: str) -> Iterator[T]:
    with click.progressbar(items, length=total, label=label, show_pos=True, file=sys.stderr) as bar:
        yield from bar


@contextmanager
def ticking(label: str) -> Iterator[None]:
    """Progress for work that has no steps to count. A short run shows nothing."""
    import threading

    done = threading.Event()

    def tick() -> None:
        ticks = 0
        while not done.wait(_TICK_SECONDS):
            ticks += 1
            click.echo(f"\r{label} ... {ticks * _TICK_SECONDS:.1f} s", nl=False, err=True)
        if ticks:
            click.echo("\r\x1b[K", nl=False, err=True)

    thread = threading.Thread(target=tick, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
