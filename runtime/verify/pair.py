"""One old rollout, and the new stack's objects to hold against it."""

from dataclasses import dataclass
from typing import Any

from .arrays import Gap, gap
from .job import Request
from .recording import Rollout
from .report import Report

# Extra columns that travel with the new side's episodes.
ROW = "verify_row"
SAMPLED = "verify_sampled"
EXPLORED = "verify_explored"


@dataclass
class Pair:
    old: Rollout
    runner: Any
    learner: Any
    names: dict[str, str]  # Module ids, by old policy id.
    algorithm: str
    request: Request
    report: Report

    @property
    def scores(self) -> str:
        return "Q-values" if self.algorithm == "DQN" else "logits"

    def on_learner(self, policy: str) -> Any:
        return self.learner.module[self.names[policy]].unwrapped()

    def on_runner(self, policy: str) -> Any:
        module = self.runner.module
        return module[self.names[policy]] if self.runner.config.is_multi_agent else module

    def gap(self, old: Any, new: Any) -> Gap:
        return gap(old, new, self.request.tolerance)

    def judge(self, policy: str, name: str, gaps: list[tuple[Gap, str]]) -> bool:
        """Reports the first gap outside the tolerance, with the place that comes with it."""
        largest = max((found.largest for found, _ in gaps), default=0.0)
        for found, place in gaps:
            if not found.equal:
                self.report.add(policy, name, "differs", f"{found}, {place}", largest)
                return False
        self.report.add(policy, name, "equal", largest_difference=largest)
        return True
