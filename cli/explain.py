"""The `explain` command."""

import re
import sys
import textwrap
from typing import TYPE_CHECKING

import click

from .errors import WORK_LEFT, Failure
from .known_errors import KnownError, matching
from .settings import suggestion
from .terminal import say

if TYPE_CHECKING:
    from ..codemods.engine.findings import Rule

_MOST_CHARACTERS = 200_000
_CODE = re.compile(r"\bRM\d+\b", re.IGNORECASE)


def _rules() -> "dict[str, Rule]":
    from ..codemods.engine.findings import all_rules

    return all_rules()


def _complete(ctx: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    return [code for code in _rules() if code.startswith(start.upper())]


def _rule_text(rule: "Rule") -> str:
    parts = [click.style(f"{rule.code} {rule.name}", bold=True), rule.summary, rule.reason]
    for title, code, colour in ("Before", rule.before, "red"), ("After", rule.after, "green"):
        parts.append(f"{title}:\n{click.style(textwrap.indent(code, '    '), fg=colour)}")
    return "\n\n".join(filter(None, parts))


def _error_text(known: KnownError) -> str:
    lines = [click.style(known.title, bold=True)]
    for label, text in ("Cause: ", known.cause), ("Fix:   ", known.fix):
        lines += textwrap.wrap(
            text, 88, initial_indent=label, subsequent_indent=" " * 7, break_on_hyphens=False
        )
    return "\n".join(lines)


def _named_rules(text: str) -> "list[Rule]":
    """A pasted finding, or the error that a gap of `--partial` raises, has its code in it."""
    rules, word = _rules(), text.strip()
    codes = dict.fromkeys(code.upper() for code in _CODE.findall(text))
    found = [rules[code] for code in codes if code in rules]
    found += [rule for rule in rules.values() if rule.name == word]
    if not found and re.fullmatch(r"RM\d*|[a-z]+(-[a-z]+)+", word, re.IGNORECASE):
        names = [rule.name for rule in rules.values()]
        hint = suggestion(word.upper(), rules) or suggestion(word, names)
        raise Failure(f"no rule is called {word}{hint}")
    return found


@click.command()
@click.argument("what", nargs=-1, shell_complete=_complete)
@click.option("--all", "every_rule", is_flag=True, help="List every rule in one line each.")
def explain(what: tuple[str, ...], every_rule: bool) -> None:
    """Explain a rule (`explain RM001`) or an error (`explain "KeyError: 'advantages'"`).

    With no argument or `-`, read a traceback from standard input.
    """
    if every_rule:
        say("\n".join(f"{rule.code} {rule.summary}" for rule in _rules().values()))
        return
    text = " ".join(what)
    if text in ("", "-"):
        if not text and sys.stdin.isatty():
            raise click.UsageError("Give a rule's code or an error, or pipe a traceback in.")
        text = ""
        while chunk := sys.stdin.buffer.read(_MOST_CHARACTERS):
            # A log ends with its error. PowerShell saves it with a NUL after each letter.
            text = text[-_MOST_CHARACTERS:] + chunk.replace(b"\0", b"").decode(errors="replace")
    text = click.unstyle(text)
    answers = list(map(_rule_text, _named_rules(text))) or list(map(_error_text, matching(text)))
    if answers:
        say("\n\n".join(answers))
        return
    say("rllib-migrate does not know this error. `rllib-migrate check` lists what is left to do.")
    click.get_current_context().exit(WORK_LEFT)
