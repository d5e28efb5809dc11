"""The entries of a config that a table of lapsed keys covers."""

from collections.abc import Iterator

from ...configs.key_tables import Lapsed
from ...configs.rewrites import only
from ...configs.runs import Run
from ...configs.settings import Entry, Settings


def lapsed_entries(run: Run, table: dict[str, Lapsed]) -> Iterator[tuple[Entry, Lapsed, bool]]:
    """Each entry of the table, and whether its value can go."""
    for settings in run.layers:
        for entry in settings.entries:
            row = table.get(entry.setting or "")
            if row and (not row.algorithms or run.algorithm in row.algorithms):
                yield (
                    entry,
                    row,
                    row.harmless is None or only(run.project, entry.value, *row.harmless),
                )


def is_read_by_user(layers: list[Settings], entry: Entry) -> bool:
    """The user's own code may still want a key that RLlib does not."""
    return entry.builder is None and any(s.reads_of(entry.setting or "") for s in layers)
