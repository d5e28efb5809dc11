from collections.abc import Iterator

from ...engine.edits import Edit, code, quoted
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from ...index.syntax import module_of


@rule(
    "RM125",
    Stage.ONE,
    before="tune.report(score=score, **result)",
    after='tune.report({"score": score, **result})',
)
def report_keywords(project: Project) -> Iterator[Finding]:
    """`tune.report` takes its metrics as one dict.

    It used to take keywords.
    """
    for call in project.calls_to("ray.tune.report"):
        keys = [keyword.arg for keyword in call.keywords]
        if call.args or not keys or "metrics" in keys:
            continue
        items = [
            f"{quoted(k.arg, call)}: {code(k.value)}" if k.arg else f"**{code(k.value)}"
            for k in call.keywords
        ]
        module = module_of(call)
        start, end = module.start(call.keywords[0]), module.end(call.keywords[-1])
        text = code(call.keywords[0].value) if keys == [None] else f"{{{', '.join(items)}}}"
        yield automatic(call, "`tune.report` takes a dict.", [Edit(start, end, text)])
