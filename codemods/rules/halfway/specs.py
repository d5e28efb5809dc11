import ast
from collections.abc import Iterator

from ...configs.runs import runs, runs_near
from ...engine.edits import add_item, quoted, rename
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.syntax import argument, dict_items, last_name, parent, text_of
from .modules import MULTI_SPEC, SPEC, is_from_scratch

SPEC_KEYWORDS = {"model_config_dict": "model_config"}
MULTI_SPEC_KEYWORDS = {
    "module_specs": "rl_module_specs",
    "marl_module_class": "multi_rl_module_class",
}
CATALOG_KEYS = {
    "post_fcnet_hiddens": "head_fcnet_hiddens",
    "post_fcnet_activation": "head_fcnet_activation",
}
_OLD_MAX_SEQ_LEN = 20


@rule(
    "RM170",
    Stage.ONE,
    before='RLModuleSpec(model_config_dict={"use_lstm": True})',
    after='RLModuleSpec(model_config={"use_lstm": True, "max_seq_len": 20})',
)
def spec_argument(project: Project) -> Iterator[Finding]:
    """A module spec's arguments get their new names.

    In the settings of RLlib's default modules, `post_fcnet_*` becomes `head_fcnet_*`, and an LSTM
    is given the `max_seq_len` that used to be the default.
    """
    for patterns, names in (SPEC, SPEC_KEYWORDS), (MULTI_SPEC, MULTI_SPEC_KEYWORDS):
        for call in project.calls_to(*patterns):
            for keyword in call.keywords:
                if new := names.get(keyword.arg or ""):
                    message = f"`{keyword.arg}` is now `{new}`."
                    yield automatic(keyword, message, [rename(keyword, new)])
    for call in project.calls_to(*MULTI_SPEC):
        given = argument(call, None, "module_specs")
        origins = project.flow.origins(given) if given else []
        if any(project.names.matches(getattr(o, "func", o), *SPEC) for o in origins):
            message = "This takes a dict by module id. Give a lone spec to `rl_module` directly."
            yield manual(call, message)
    dicts: dict[ast.AST, bool] = {}
    for call in project.calls_to(*SPEC):
        if given := argument(call, None, "model_config_dict"):
            dicts.update(dict.fromkeys(project.flow.origins(given), _has_catalog(project, call)))
    for run in runs(project):
        specs = (o for value in run.setting("rl_module_spec") for o in project.flow.origins(value))
        has_catalog = all(isinstance(s, ast.Call) and _has_catalog(project, s) for s in specs)
        for entry in run.find("model_config"):
            if (entry.key or "").endswith("model_config_dict"):
                dicts.update(dict.fromkeys(project.flow.origins(entry.value), has_catalog))
    for settings, has_catalog in dicts.items():
        yield from _settings(project, settings) if has_catalog else ()


def _has_catalog(project: Project, spec: ast.Call) -> bool:
    given = argument(spec, 0, "module_class")
    classes = project.flow.origins(given) if given else []
    return not any(isinstance(c, ast.ClassDef) and is_from_scratch(project, c) for c in classes)


def _settings(project: Project, settings: ast.AST) -> Iterator[Finding]:
    items = dict(dict_items(settings) or ())
    keys = [*getattr(settings, "keys", ()), *getattr(settings, "keywords", ())]
    for key in keys if items else ():
        old = text_of(key) or getattr(key, "arg", None) or ""
        if new := CATALOG_KEYS.get(old):
            if all(isinstance(parent(node), ast.Dict) for node in project.strings(old)):
                yield automatic(key, f"`{old}` is now `{new}`.", [rename(key, new)])
            else:
                yield manual(key, f"Ray reads `{new}` now. Rename `{old}`, also where you read it.")
    recurrent = "use_lstm" in items and project.flow.constant(items["use_lstm"]) is not False
    near = runs_near(project, settings)
    if recurrent and None not in items and "max_seq_len" not in items:
        if any(run.inside("model", "model_config").find("max_seq_len") for run in near):
            return  # The config's own settings hold it, and the spec would override them.
        is_call = last_name(settings) == "dict"
        key = "max_seq_len=" if is_call else f"{quoted('max_seq_len', settings)}: "
        change = add_item(settings, f"{key}{_OLD_MAX_SEQ_LEN}")
        yield automatic(settings, "`max_seq_len` has no default now.", [change])
