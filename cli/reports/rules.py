"""What the reports say about a rule."""

from ...codemods.engine.findings import all_rules


def rule_name(code: str) -> str:
    return all_rules()[code].name


def rule_summary(code: str) -> str:
    return all_rules()[code].summary
