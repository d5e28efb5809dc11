"""Writes docs/rules.md from the rules themselves: python docs/make_rules.py"""

from pathlib import Path

from rllib_migrate.codemods.engine.findings import Rule, all_rules

PAGE = Path(__file__).with_name("rules.md")
OPENING = """\
# Rules

`rllib-migrate explain CODE` prints the same entries. Stage one makes code run on today's Ray, on
the old stack; stage two moves it to the new stack. Where a rule only reports, "after" shows what
to write.

| Code | Stage | Summary |
|---|---|---|
"""


def section(rule: Rule) -> str:
    example = rule.before
    if rule.after != rule.before:
        example = f"# before\n{rule.before}\n\n# after\n{rule.after}"
    return (
        f"\n## {rule.code}\n\n`{rule.name}`: {rule.summary}\n\n{rule.reason}\n\n"
        f"```python\n{example}\n```\n"
    )


def page() -> str:
    rules = all_rules().values()
    rows = (f"| [{r.code}](#{r.code.lower()}) | {r.stage.value} | {r.summary} |\n" for r in rules)
    return OPENING + "".join(rows) + "".join(map(section, rules))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
