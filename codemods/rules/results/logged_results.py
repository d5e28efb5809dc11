"""Callbacks that supply what the project reads and the new stack leaves out."""

import ast
from collections.abc import Iterator

from ...configs.runs import Run
from ...engine.edits import block
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from .chains import chains
from .names import Use, flat_names
from .owners import Owners
from .paths import EPISODES, LATE, NAN, Moved, Path
from .targets import needs_returns_logged, target_of


@rule(
    "RM420",
    Stage.TWO,
    before='config = PPOConfig()\nresult["env_runners"]["policy_reward_mean"]["main"]',
    after="config = PPOConfig().callbacks(on_episode_end=log_returns)",
)
def returns_by_policy(project: Project) -> Iterator[Finding]:
    """`policy_reward_mean` and `hist_stats` are logged by a callback, where the project reads them.

    RLlib's `module_episode_returns_mean` is no substitute: it adds up the agents that share a
    module, where the old stack averaged them.
    """
    readers: list[tuple[ast.AST, Owners, Path]] = []
    readers += [(c.node, c.owners, c.paths[0]) for c in chains(project) if not c.writes]
    readers += ((name.node, name.owners, name.path) for name in flat_names(project))
    wanted = [(node, owners) for node, owners, path in readers if needs_returns_logged(path)]
    yield from _with_callback(wanted, "on_episode_end", "log_returns")


@rule(
    "RM421",
    Stage.TWO,
    before='tune.run("PPO", config=PPOConfig(), metric="env_runners/episode_return_mean")',
    after="config = PPOConfig().callbacks(on_train_result=fill_episode_results)",
)
def metric_before_first_episode(project: Project) -> Iterator[Finding]:
    """A callback reports NaN for Tune's metric or a log's column until the first episode has ended.

    The old stack did so itself. The new one leaves the key out, and Tune then fails the run;
    `progress.csv`, whose columns the first iteration fixes, would lack it for good.
    """
    wanted = []
    for name in flat_names(project):
        target = target_of(name.path, Stage.TWO, owners := name.owners)
        if (
            name.use in (Use.REQUIRED, Use.COLUMN)
            and isinstance(target, Moved)
            and owners.leave_old_stack
        ):
            if target.path[0] == EPISODES and LATE.get(target.path[-1]) == NAN:
                wanted.append((name.node, owners))
    yield from _with_callback(wanted, "on_train_result", "fill_episode_results", optional=True)


def _with_callback(
    readers: list[tuple[ast.AST, Owners]], hook: str, function: str, optional: bool = False
) -> Iterator[Finding]:
    by_run: dict[Run, ast.AST] = {}
    for node, owners in readers:
        for run in owners.runs:
            if not (optional and run.on_new_stack):
                by_run.setdefault(run, node)
    for run, reader in by_run.items():
        given = run.setting(hook)
        if any(function in ast.unparse(value) for value in given):
            continue
        places = [] if given else run.add_setting(hook, block(function, function))
        for where, changes in places:
            message = f"Added the `{function}` callback, which supplies results that are read."
            yield automatic(where, message, changes, [run.anchor])
        if not places and not optional:
            message = (
                "The new stack does not report returns by policy or as lists, and no callback can "
                f"be added to the config. Log them in `{hook}` with `metrics_logger`."
            )
            yield manual(reader, message, [run.anchor])
