import ast
from collections.abc import Iterator

from ...engine.edits import code, replace
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.syntax import argument, enclosing, parent

_POSITIONAL = ("seq_lens", "framework", "time_major")


@rule(
    "RM132",
    Stage.ONE,
    before="add_time_dimension(x, max_seq_len=x.shape[0] // seq_lens.shape[0], framework='torch')",
    after="add_time_dimension(x, seq_lens=seq_lens, framework='torch')",
)
def time_dimension(project: Project) -> Iterator[Finding]:
    """`add_time_dimension` takes `seq_lens`, and only by keyword.

    Ray 1 took the length of a sequence, which callers worked out from the number of `seq_lens`.
    """
    message = "`add_time_dimension` takes `seq_lens` by keyword."
    for call in project.calls_to("ray.rllib.*.add_time_dimension"):
        if len(call.args) > 1 and not any(isinstance(given, ast.Starred) for given in call.args):
            pairs = zip(_POSITIONAL, call.args[1:], strict=False)
            yield automatic(call, message, [replace(v, f"{name}={code(v)}") for name, v in pairs])
        elif length := argument(call, None, "max_seq_len"):
            if _is_rows_per_sequence(project, length):
                yield automatic(call, message, [replace(parent(length), "seq_lens=seq_lens")])
            elif project.options.keep_old_stack:  # Stage two's replacement takes either.
                yield manual(call, f"{message} Pass that in place of `max_seq_len`.")


def _is_rows_per_sequence(project: Project, length: ast.expr) -> bool:
    function = enclosing(length, ast.FunctionDef)
    if not function or "seq_lens" not in (parameter.arg for parameter in function.args.args):
        return False
    return all(
        isinstance(origin, ast.BinOp)
        and isinstance(origin.op, ast.FloorDiv)
        and enclosing(origin, ast.FunctionDef) is function
        and ast.unparse(origin.right) in ("seq_lens.shape[0]", "len(seq_lens)", "seq_lens.size(0)")
        for origin in project.flow.origins(length)
    )
