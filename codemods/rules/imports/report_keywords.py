import ast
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
        yield automatic(call, "`tune.report` takes a dict.", [as_one_dict(call)])


def as_one_dict(call: ast.Call) -> Edit:
    items = [
        f"{quoted(k.arg, call)}: {code(k.value)}" if k.arg else f"**{code(k.value)}"
        for k in call.keywords
    ]
    module, (first, *others) = module_of(call), call.keywords
    text = f"{{{', '.join(items)}}}" if first.arg or others else code(first.value)
    return Edit(module.start(first), module.end(call.keywords[-1]), text)
