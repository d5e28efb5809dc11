from dataclasses import dataclass, field


@dataclass
class Report:
    """What a conversion did, in sentences for the user."""

    carried: list[str] = field(default_factory=list)
    not_carried: list[str] = field(default_factory=list)
    # Any of these stops the conversion. They are collected so that one run shows them all.
    problems: list[str] = field(default_factory=list)
