from collections.abc import Iterator

from ...configs.certainty import always_set, literal
from ...configs.editor import bracketed, editor, together
from ...configs.key_tables import NOT_PER_MODULE, PER_MODULE
from ...configs.policies_text import policies_text
from ...configs.rewrites import beside, blocker, dict_text, dropped, movable_runs, stated
from ...configs.runs import Run
from ...configs.scripts import is_untrained
from ...engine.edits import block, code, quoted, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.flow import UNKNOWN
from ...index.project import Project
from ...index.syntax import statement_of

_OVERRIDES = "algorithm_config_overrides_per_module"
_MESSAGE = f"A policy's own settings now go to `{_OVERRIDES}`."
_HOISTED = ("gamma", "lambda")
_OLD_DEFAULTS = {"gamma": 0.99, "explore": True, "observation_filter": "NoFilter", "use_gae": True}


@rule(
    "RM360",
    Stage.TWO,
    before='config.multi_agent(policies={"slow": PolicySpec(config={"lr": 1e-5})})',
    after='config.rl_module(algorithm_config_overrides_per_module={"slow": {"lr": 1e-5}})',
)
def policy_options(project: Project) -> Iterator[Finding]:
    """A policy's own settings become overrides for its module.

    The new stack ignores the config in a `PolicySpec`. Settings that a module cannot have by
    itself, such as `explore`, are reported. Random and scripted policies are not trained.
    """
    for run in movable_runs(project):
        if run.find(_OVERRIDES) or run.find("rl_module_spec"):
            continue
        hoisted = [key for key in _HOISTED if _is_uniform(run, key)]
        for key in hoisted:
            yield from _hoist(run, key)
        keys: list[str] = [*PER_MODULE]
        for entry in run.policies.config.find(*set(NOT_PER_MODULE) - set(hoisted)):
            key, value = entry.setting or "", project.flow.constant(entry.value)
            if value is not UNKNOWN and value == run.constant(key, _OLD_DEFAULTS.get(key)):
                continue
            if key in _HOISTED and _can_discount_by_module(run):
                keys.append(key)
            else:
                message = f"`{entry.key}` cannot differ by policy. Set it for the whole config."
                yield blocker(run, entry.name, message)
        if run.policies.config.find(*keys):
            yield from _overrides(run, keys)
        if run.algorithm == "PPO" and len(keys) > len(PER_MODULE):
            learner = block("own_discounts", "OwnDiscountsLearner")
            message = "A learner now gives each module its own `gamma` and `lambda`."
            yield from stated(run, "learner_class", learner, message)
        yield from _untrained(run)


def _can_discount_by_module(run: Run) -> bool:
    """V-trace reads the module's own config. A replay buffer sums rewards with the config's."""
    if run.algorithm == "PPO":
        return bool(run.settings.bases) and not run.find("learner_class")
    return run.algorithm in ("IMPALA", "APPO")


def _is_uniform(run: Run, key: str) -> bool:
    """Whether every trained policy sets the same number, which the config can hold for all."""
    policies, mapping = run.policies, run.policies.mapping
    if not policies.specs or policies.opaque or mapping.opaque or run.settings.reads_of(key):
        return False
    trained = [policy.config for policy in policies.specs if not is_untrained(run.project, policy)]
    if not all(
        c.find(key) and not c.absent and always_set(run.project, c, c.find(key)) for c in trained
    ):
        return False
    values = {run.project.flow.constant(e.value) for config in trained for e in config.find(key)}
    return len(values) == 1 and isinstance(values.pop(), int | float) and bool(run.settings.bases)


def _hoist(run: Run, key: str) -> Iterator[Finding]:
    entries, message = (
        run.policies.config.find(key),
        f"`{key}` is now set for all policies at once.",
    )
    text = repr(run.project.flow.constant(entries[0].value))
    yield from (dropped(run, entry, message) for entry in entries)
    for entry in run.settings.find(key):
        yield automatic(entry.name, message, [replace(entry.value, text)], [run.anchor])
    yield from stated(run, key, text, message)


def _overrides(run: Run, per_module: list[str]) -> Iterator[Finding]:
    policies, site = run.policies, run.policies_site
    entries = policies.config.find(*per_module)
    here = site and all(statement_of(e.holder) is statement_of(site.holder) for e in entries)
    if site and here and policies.is_literal:
        items = {
            run.new_id(policy.entry.key or ""): dict_text(
                {e.key or "": code(e.value) for e in own}, site.holder
            )
            for policy in policies.specs
            if (own := policy.config.find(*per_module))
        }
        yield from beside(run, site, _OVERRIDES, dict_text(items, site.holder, 30), _MESSAGE)
        yield from (dropped(run, entry, _MESSAGE) for entry in entries)
    elif site and (named := policies_text(run)):
        keys = [quoted(key, site.holder) for key in dict.fromkeys(e.key or "" for e in entries)]
        text = bracketed(f"{block('policy_specs', 'policy_overrides')}(", [named[0], *keys], ")")
        changes = together(editor(run.project).put(site, _OVERRIDES, text), *named[1])
        yield automatic(site.name, _MESSAGE, changes, [run.anchor])
    else:
        yield blocker(run, entries[0].name, f"{_MESSAGE} Finish `policies`, then set them once.")


def _untrained(run: Run) -> Iterator[Finding]:
    policies = run.policies
    random = [policy for policy in policies.specs if is_untrained(run.project, policy)]
    if not random:
        return
    idle, given = {policy.entry.key for policy in random}, run.constant("policies_to_train")
    if given is None and policies.ids is not None:
        text = literal([name for name in policies.ids if name not in idle], run.where)
        message = "A random or scripted module has nothing to train."
        yield from beside(run, policies.given[0], "policies_to_train", text, message)
    elif given is None or (isinstance(given, list | tuple | set) and idle.intersection(given)):
        yield blocker(run, random[0].node, "Leave this fixed policy out of `policies_to_train`.")
