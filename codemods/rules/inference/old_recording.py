from collections.abc import Iterator

from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ...index.syntax import call_of
from ..results.owners import is_generated, owners_of

_RECORDERS = ("JsonWriter", "JsonReader", "SampleBatchBuilder", "DatasetWriter", "DatasetReader")


@rule(
    "RM616",
    Stage.TWO,
    before='JsonWriter("recordings").write(batch)',
    after='config.offline_data(output="recordings")',
)
def old_recording(project: Project) -> Iterator[Finding]:
    """Offline recordings in the old format are read or written.

    The new stack records episodes as Parquet. It reads old JSON batches only with
    `offline_data(input_read_sample_batches=True)`. The classes themselves still work, so this
    holds no unit back.
    """
    for node in project.references(*(f"ray.rllib.*{name}" for name in _RECORDERS)):
        if call_of(node) and not is_generated(node):
            message = (
                "This handles recordings in the old format. Record episodes with "
                "`offline_data(output=...)`, or read these with `input_read_sample_batches=True`."
            )
            yield owners_of(project, node).manual(node, message, blocks=False)
