"""The outcome of a comparison, as a table or as JSON."""

import json
from dataclasses import asdict, dataclass, field
from typing import Literal

Result = Literal["equal", "differs", "unchecked", "note"]


@dataclass(frozen=True)
class Check:
    policy: str | None
    name: str
    result: Result
    detail: str = ""
    largest_difference: float | None = None


@dataclass(frozen=True)
class Curve:
    """One training run: the mean return of the episodes that ended in each iteration."""

    stack: str
    seed: int
    steps: list[int]
    returns: list[float | None]


@dataclass
class Report:
    checks: list[Check] = field(default_factory=list)
    error: str | None = None
    first_layer: str | None = None
    curves: list[Curve] = field(default_factory=list)

    def add(
        self,
        policy: str | None,
        name: str,
        result: Result,
        detail: str = "",
        largest_difference: float | None = None,
    ) -> None:
        self.checks.append(Check(policy, name, result, detail, largest_difference))

    def having(self, result: Result) -> list[Check]:
        return [check for check in self.checks if check.result == result]

    @property
    def status(self) -> int:
        if self.error is not None:
            return 2
        return 1 if self.having("differs") else 0

    def as_json(self) -> str:
        verdict = ("equal", "different", "could not run")[self.status]
        return json.dumps({"result": verdict, "status": self.status, **asdict(self)}, indent=2)

    def as_table(self) -> str:
        compared = [check for check in self.checks if check.result in ("equal", "differs")]
        compared.sort(key=lambda check: check.policy or "")
        rows = [("policy", "check", "result", "")] if compared else []
        for check in compared:
            result = "DIFFERS" if check.result == "differs" else "equal"
            detail = check.detail or _within(check.largest_difference)
            rows.append((check.policy or "-", check.name, result, detail))
        widths = [max((len(row[column]) for row in rows), default=0) for column in range(3)]
        lines = ["  ".join([*map(str.ljust, row[:3], widths), row[3]]).rstrip() for row in rows]
        for title, result in (("Not checked:", "unchecked"), ("Notes:", "note")):
            if listed := [check for check in self.checks if check.result == result]:
                lines += ["", title, *(f"  {_label(check)}: {check.detail}" for check in listed)]
        if self.error is None:
            lines += ["", self._verdict()]
        return "\n".join(lines)

    def _verdict(self) -> str:
        if differences := self.having("differs"):
            layer = f"\nFirst layer that differs: {self.first_layer}" if self.first_layer else ""
            return f"Different. First in {_label(differences[0])}: {differences[0].detail}{layer}"
        return "Equal in all that was checked." if self.having("unchecked") else "Equal."


def _label(check: Check) -> str:
    return f"{check.name} of {check.policy}" if check.policy else check.name


def _within(largest: float | None) -> str:
    if largest is None:
        return ""
    return f"within {largest:.0e}" if largest else "exactly"
