"""Turns a family's constructors into `setup`.

Constructors become `setup` methods if they need nothing but the config. Where they pass each other
values, or the project builds models by hand, each keeps its signature as `_build`, which the root's
`setup` calls.
"""

import ast
from collections.abc import Container, Iterator

from ..engine.edits import (
    Edit,
    block,
    code,
    code_between,
    insert_after,
    insert_before,
    quoted,
    ref,
    remove,
    rename,
    replace,
)
from ..index.scopes import fresh_name, reads, scope_of
from ..index.syntax import default_of, enclosing, module_of, parent, positional_parameters
from .attributes import Attributes
from .constructors import FIVE, BaseCall, is_rebound, named_options, parameter_for
from .model import Model
from .remarks import comment_beside, start_with_comments
from .settings import CUSTOM, OWN
from .spaces import has_plain_actions
from .vocabulary import BUILD, OldBase
from .writer import Placed, local_names, reheaded, render

Bindings = list[tuple[str, str]]
_DISTRIBUTION_INPUTS = "self.get_inference_action_dist_cls().required_input_dim(self.action_space)"


class SetupEdits:
    def __init__(self, model: Model, attributes: Attributes) -> None:
        self._model = model
        self._family = model.family
        self._attributes = attributes
        self._constructors = model.constructors
        self._settings = model.settings
        self._near = model.family.roots[0]
        self._kept = dict(attributes.assigned)
        if model.may_be_wrapped:
            self._kept["num_outputs"] = "num_outputs"
        self._needed = {*self._kept, *(["obs_space"] if model.views.reads_own_view else [])}

    def changes(self) -> Iterator[Placed]:
        for constructor in self._settings.inlined:
            yield from self._inline(constructor)
        if self._model.lazy_layers and self._model.can_run_in_setup:
            last, call = (
                self._settings.inlined[0].body[-1],
                block("lazy_layers", "build_lazy_layers"),
            )
            yield last, insert_after(last, f"{call}(self)")
        if not self._settings.inlined:
            yield from self._as_build()
        yield from self._settings.read_edits()

    def _q(self, text: str) -> str:
        return quoted(text, self._near)

    def _source(self, role: str) -> str:
        """What the old stack would have passed."""
        model = self._model
        if role == "obs_space":
            return (
                f"self.{model.preprocessor}.space"
                if model.preprocessor
                else "self.observation_space"
            )
        if role == "num_outputs" and model.may_be_wrapped:
            return f"{OWN}.get({self._q('num_outputs')}, {_DISTRIBUTION_INPUTS})"
        if role == "model_config":
            return (
                self._settings.whole_dict(model.preprocessed)
                if self._settings.reads is None
                else OWN
            )
        if role == "name":
            names = {
                "q_func" if use.algorithm == "DQN" else "default_model" for use in self._family.uses
            }
            return self._q(names.pop() if len(names) == 1 else "default_model")
        return _DISTRIBUTION_INPUTS if role == "num_outputs" else "self.action_space"

    def _render(self, inherited: str | None = None, **variables: object) -> str:
        model = self._model
        return render(
            model,
            "setup",
            self._near,
            inherited=inherited,
            preprocessor=model.preprocessor,
            sets_distribution=not (has_plain_actions(self._family) or model.has_own_distribution),
            history=[(k, *view) for k, view in model.automatic_history.items()]
            if model.has_history
            else None,
            **variables,
        )

    def _custom_source(self, model_config: str) -> str:
        settings = self._settings
        if settings.by_path:
            return "{}"
        if settings.reads is None:
            return f"{model_config}[{self._q(CUSTOM)}]"
        source = settings.custom_dict()
        return f"{ref('copy.deepcopy')}({source})" if settings.changes_options else source

    def _set_of(self, names: frozenset[str]) -> str:
        return f"{{{', '.join(map(self._q, sorted(names)))}}}" if names else "set()"

    def _inline(self, constructor: ast.FunctionDef) -> Iterator[Placed]:
        constructors, taken = self._constructors, local_names(constructor)
        early: Bindings = []
        late: Bindings = []
        hidden: dict[str, str] = {}
        calls = [call for call in constructors.calls if call.constructor is constructor]
        chained = next((call for call in calls if call in constructors.chained), None)
        handed = {call.given(role) for call in constructors.old_calls for role in self._needed}
        for role in FIVE:
            parameter, source = parameter_for(constructor, role), self._source(role)
            idle = self._attributes.idle
            used = [node for node in constructors.own_reads(parameter) if parent(node) not in idle]
            used += (
                (node for node in reads(parameter) if node in handed and node not in used)
                if parameter
                else ()
            )
            hidden[role] = source
            if role == "model_config":
                if self._settings.reads is None:
                    hidden[role] = parameter.arg if parameter else fresh_name(role, taken)
                    if chained and not used:
                        hidden[role] = f"self.{self._kept[role]}"
                    else:
                        early.append(
                            (hidden[role], f"self.{self._kept[role]}" if chained else source)
                        )
            elif parameter and len(used) == 1 and _is_replaceable(parameter, used[0], role, handed):
                yield used[0], replace(used[0], source)
            elif parameter and used:
                late.append((parameter.arg, source))
        options = fresh_name("options", taken) if self._settings.nested else OWN
        keywords = self._keywords(constructor, options)
        conditions = []
        if keywords and self._settings.nested:
            accepted = constructors.accepted(constructor)
            guard = (
                None if accepted is None else f"not {options}.keys() <= {self._set_of(accepted)}"
            )
            conditions = self._settings.drop_conditions(guard)
            source = self._custom_source(hidden["model_config"])
            if len(keywords) == 1 and not conditions:
                keywords = self._keywords(constructor, source)
            else:
                early.append((options, source))
        inherited = None
        if chained:
            receiver = code(getattr(chained.call.func, "value", chained.call))
            inherited = f"{receiver}.setup({'' if chained.through_super else 'self'})"
        text = self._render(
            inherited,
            early=early,
            options=options,
            drop_conditions=conditions,
            bindings=[*keywords, *late],
            build=None,
        )
        yield from reheaded(constructor, text)
        for call in calls:
            if call is chained:
                yield call.call, remove(parent(call.call))
            else:
                yield from self._base_call(call, hidden)

    def _keywords(self, constructor: ast.FunctionDef, options: str) -> Bindings:
        found, named = [], named_options(constructor)
        for parameter in filter(self._constructors.own_reads, named):
            key, default = self._q(parameter.arg), default_of(parameter)
            if default is None:
                value = f"{options}[{key}]"
            elif isinstance(default, ast.Constant) and default.value is None:
                value = f"{options}.get({key})"
            else:
                value = f"{options}.get({key}, {code(default)})"
            found.append((parameter.arg, value + comment_beside(default or parameter)))
        rest = constructor.args.kwarg
        if rest and self._settings.nested and self._constructors.own_reads(rest):
            others = self._set_of(frozenset(parameter.arg for parameter in named))
            filtered = f"{{k: v for k, v in {options}.items() if k not in {others}}}"
            if self._constructors.accepted(constructor) == frozenset():
                found.append((rest.arg, "{}"))  # The old base took none, so they were all dropped.
            else:
                found.append((rest.arg, filtered if named else f"dict({options})"))
        return found

    def _as_build(self) -> Iterator[Placed]:
        constructors, settings = self._constructors, self._settings
        accepted = {constructors.accepted(constructors.of(cls)) for cls in self._family.models}
        guard = None
        if len(accepted) > 1:
            guard = "self.keywords is not None and not options.keys() <= self.keywords"
        elif only := next(iter(accepted)):
            guard = f"not options.keys() <= {self._set_of(only)}"
        conditions = settings.drop_conditions(guard)
        model_config = "model_config" if settings.reads is None else OWN
        early = [(model_config, self._source("model_config"))] if settings.reads is None else []
        given = [
            self._source("obs_space"),
            "self.action_space",
            "num_outputs",
            model_config,
            self._source("name"),
        ]
        if settings.takes_keywords:
            early.append(("options", self._custom_source(model_config)))
            given.append("**options")
        text = self._render(
            early=early,
            options="options",
            drop_conditions=conditions,
            bindings=[("num_outputs", self._source("num_outputs"))],
            build=f"self.{BUILD}({', '.join(given)})",
        )
        per_class = guard in conditions and len(accepted) > 1
        for root in self._family.roots:
            own = text
            if constructors.of(root) is None:
                base = next((base for base in self._family.bases_of(root) if base.layers), None)
                lines = self._assignments("self", dict(zip(FIVE, FIVE, strict=True)))
                lines += [f"self._build_layers({', '.join(FIVE)})"] if base else []
                own += "\n\nkeywords = set()" if per_class else ""
                own += f"\n\ndef {BUILD}(self, {', '.join(FIVE)}):"
                own += "".join(f"\n    {line}" for line in lines or ["pass"])
            first = next((s for s in root.body if isinstance(s, ast.FunctionDef)), None)
            yield (
                root,
                _before(first, own + "\n") if first else insert_after(root.body[-1], "\n" + own),
            )
        for constructor in constructors.all:
            yield constructor, rename(constructor, BUILD)
            if per_class:
                names = constructors.accepted(constructor)
                value = "None" if names is None else self._set_of(names)
                yield (
                    constructor,
                    _before(constructor, f"keywords = {value}  # What `{BUILD}` takes.\n"),
                )
        for call in constructors.calls:
            yield from self._base_call(call, None)

    def _assignments(self, this: str, values: dict[str, str]) -> list[str]:
        kept = (role for role in FIVE if role in self._kept)
        lines = [f"{this}.{self._kept[role]} = {values[role]}" for role in kept]
        lines += (
            f"{this}.{name} = {value}" for name, value in self._attributes.constants().items()
        )
        if self._model.views.reads_own_view:
            view = f"shift=0, shift_arr=[0], space={values['obs_space']}"
            lines.append(f"{this}.obs_view = {ref('types.SimpleNamespace')}({view})")
        return lines

    def _base_call(self, base: BaseCall, hidden: dict[str, str] | None) -> Iterator[Placed]:
        """`hidden` has the values of arguments that come through `*args`, where that is gone."""
        call, target = base.call, base.target
        if not isinstance(target, OldBase):
            if target == "torch":
                yield call, remove(parent(call))
            elif target in self._constructors.all:
                yield call, rename(call.func, BUILD)
            return
        module, this = module_of(call), positional_parameters(base.constructor)[0].arg
        arguments = [*call.args[not base.through_super :], *call.keywords]
        if target.layers and not target.keywords and hidden is not None:
            arguments = [node for node in arguments if getattr(node, "arg", "") is not None]
        starts = [module.start(node) for node in arguments]
        passed = code_between(min(starts), max(map(module.end, arguments))) if arguments else ""
        lines, values = [], {}
        for role in self._needed:
            if given := base.given(role):
                values[role] = code(given)
            elif hidden is not None:
                values[role] = hidden[role]
            else:
                local = fresh_name("given", local_names(base.constructor))
                lines = [f"{local} = {block('model_arguments', 'model_arguments')}({passed})"]
                values[role] = f"{local}[{self._q(role)}]"
        lines += (
            line for line in self._assignments(this, values) if not self._is_repeated(line, base)
        )
        if target.layers:
            lines.append(f"{this}._build_layers({passed})")
        yield call, replace(call, "\n".join(lines)) if lines else remove(parent(call))

    def _is_repeated(self, line: str, base: BaseCall) -> bool:
        """Whether the very next statement makes the same assignment, as many constructors do."""
        body = base.constructor.body
        if not line.startswith("self.num_outputs = ") or parent(base.call) not in body:
            return False
        later = body[body.index(parent(base.call)) + 1 :]
        later = [
            s
            for s in later
            if getattr(s, "value", None) not in [c.call for c in self._constructors.calls]
        ]
        given = base.given("num_outputs")
        return (
            bool(later and given)
            and ast.unparse(later[0]) == f"self.num_outputs = {ast.unparse(given or base.call)}"
        )


def _is_replaceable(
    parameter: ast.arg, read: ast.AST, role: str, handed: Container[object]
) -> bool:
    """Whether its only read can spell out the value, and still reads well."""
    is_bare_name = role == "name" and isinstance(parent(read), ast.Call | ast.keyword)
    reads_well = role in ("obs_space", "action_space") or is_bare_name or read in handed
    in_place = scope_of(read) is scope_of(parameter) and enclosing(read, ast.JoinedStr) is None
    return reads_well and in_place and not is_rebound(parameter)


def _before(method: ast.FunctionDef, text: str) -> Edit:
    """Goes above the comments that stand directly over the method."""
    start = start_with_comments(method)
    return insert_before(method, text, start + len(module_of(method).indent_at(start)))
