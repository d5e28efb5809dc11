import ast
from collections.abc import Iterable, Iterator

from ...configs.editor import bracketed, width
from ...engine.edits import Change, Edit, add_item, block, code, insert_before, remove, replace
from ...engine.findings import Finding, Link, Stage, automatic, link, rule
from ...index import lexical
from ...index.project import Project
from ...index.syntax import all_nodes, is_docstring, module_of
from ...models.central.algorithm import CentralAlgorithm, converted_algorithms
from ...models.central.hooks import CRITIC, Postprocessing
from ...models.family import families
from ...models.remarks import comment_beside, comments_above, start_with_comments
from ...models.writer import without_return_type


@rule(
    "RM215",
    Stage.TWO,
    before="""
    class Central(PPO):
        @classmethod
        def get_default_policy_class(cls, config):
            return CentralCriticPolicy
    """,
    after="""
    class Central(CentralCritic, PPO):
        critic_inputs = staticmethod(postprocess)
    """,
)
def central_algorithm(project: Project) -> Iterator[Finding | Link]:
    """A PPO policy that only swaps in `central_value_function` becomes a learner connector.

    The part of its postprocessing that gathers the other agents' observations and actions stays,
    and now returns the critic's arguments. `compute_values` hands them to the critic, for the
    advantages and for the loss. The policy classes go, TensorFlow's too.
    """
    for algorithm in converted_algorithms(project):
        critics = (family.models[0] for family in families(project) if family.methods(CRITIC))
        unit = [algorithm.cls, *(run.anchor for run in algorithm.runs)]
        yield link(*unit, *critics)
        message = "A learner connector now gathers the centralised critic's inputs."
        yield automatic(algorithm.cls, message, _changes(algorithm), unit)


def _changes(algorithm: CentralAlgorithm) -> Iterator[Change]:
    base, function = algorithm.cls.bases[0], algorithm.postprocessing.live.function
    yield replace(base, f"{block('central_critic', 'CentralCritic')}, {code(base)}")
    yield replace(algorithm.picker, f"critic_inputs = staticmethod({function.name})")
    yield from map(remove, algorithm.idle)
    if comments := _orphaned_comments(algorithm):
        heading = "# These comments stood in the policy code that `CentralCritic` has replaced:"
        start = start_with_comments(algorithm.cls)
        yield insert_before(algorithm.cls, "\n".join([heading, *comments, "", ""]), start)
    yield from _only_gathering(algorithm.postprocessing)


def _only_gathering(found: Postprocessing) -> Iterator[Change]:
    live = found.live
    names = {role: name for name, role in live.roles.items()}
    parameters = (node for node in all_nodes(live.function.args) if isinstance(node, ast.arg))
    yield from map(remove, parameters)
    yield from (add_item(live.function, names[role]) for role in ("batch", "others"))
    yield from (change for _, change in without_return_type(live.function))
    yield from found.gathering.changes
    module, body, lines = module_of(live.function), live.function.body, list[str]()
    for statement in found.kept:
        before = module.text[: start_with_comments(statement)]
        lines += [""] if lines and not before.splitlines()[-1].strip() else []
        lines += *comments_above(statement), code(statement) + comment_beside(statement)
    given = ", ".join(map(code, found.arguments))
    whole = f"({given},)" if len(found.arguments) == 1 else given
    if width(given) > 72:
        whole = bracketed("(", list(map(code, found.arguments)), ")")
    start = start_with_comments(body[is_docstring(body[0])])
    end = module.line_end(module.end(body[-1]))
    yield Edit(start + len(module.indent_at(start)), end, "\n".join([*lines, f"return {whole}"]))


def _orphaned_comments(algorithm: CentralAlgorithm) -> list[str]:
    """No comment is lost, and these would mislead beside the code that is left."""
    module, found = module_of(algorithm.cls), algorithm.postprocessing

    def spans(statements: Iterable[ast.stmt]) -> list[range]:
        return [range(start_with_comments(s), module.line_end(module.end(s))) for s in statements]

    function = found.live.function
    gone = [range(*module.span(node)) for node in (*algorithm.idle, algorithm.picker)]
    gone.append(range(module.start(function), spans([function])[0].stop))
    kept = spans(found.kept)
    return [
        comment.group()
        for comment in lexical.comments(module.text)
        if any(comment.start() in span for span in gone)
        if not any(comment.start() in span for span in kept)
    ]
