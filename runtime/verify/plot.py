"""Draws the learning curves of `--train`."""

import tempfile
from pathlib import Path

from .report import Curve

_STYLES = {
    "old": ("Before (old API stack)", "#0072B2", "--"),
    "new": ("After (new API stack)", "#D55E00", "-"),
}


def save(curves: list[Curve], path: Path | None) -> Path:
    """Each stack's mean over the seeds, in a band from the lowest seed to the highest."""
    import numpy as np
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    seeds = len({curve.seed for curve in curves})
    for stack, (label, colour, dashes) in _STYLES.items():
        runs = [curve for curve in curves if curve.stack == stack]
        returns = np.ma.masked_invalid(np.array([run.returns for run in runs], dtype=float))
        known = returns.count(axis=0) > 0  # In some iterations no episode ends.
        steps, returns = np.mean([run.steps for run in runs], axis=0)[known], returns[:, known]
        axes.plot(steps, returns.mean(axis=0), dashes, marker=".", color=colour, label=label)
        if known.any():
            low, high = returns.min(axis=0), returns.max(axis=0)
            axes.fill_between(steps, low, high, color=colour, alpha=0.15, linewidth=0)
    axes.set_title(f"Mean and range over {seeds} seed{'s' if seeds > 1 else ''}")
    axes.set(xlabel="Environment steps", ylabel="Episode return")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    # Not in the working folder by default: that is the project, which verify leaves alone.
    path = path or Path(tempfile.mkdtemp(prefix="rllib-migrate-"), "learning-curves.png")
    figure.savefig(path, dpi=130)
    return path


def final_returns(curves: list[Curve]) -> str:
    lines = []
    for stack in _STYLES:
        known = [
            [r for r in curve.returns if r is not None] for curve in curves if curve.stack == stack
        ]
        last = [returns[-1] for returns in known if returns]
        summary = "no episode ended"
        if last:
            summary = f"{sum(last) / len(last):.4g} (seeds from {min(last):.4g} to {max(last):.4g})"
        lines.append(f"Last mean return on the {stack} stack: {summary}")
    return "\n".join(lines)
