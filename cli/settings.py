"""What a run is asked to do: the command line, over `[tool.rllib-migrate]`."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal

from .errors import Failure
from .terminal import shown_path

TABLE = "rllib-migrate"
ACTION_COLUMNS = ("inputs", "all")
# Templates and Bowler rules are code, so a project's own files cannot switch them on.
_KEYS = {
    "select": list,
    "ignore": list,
    "exclude": list,
    "keep-old-stack": bool,
    "action-columns": str,
}


@dataclass(frozen=True)
class Settings:
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    force_exclude: bool = False
    keep_old_stack: bool = False
    partial: bool = False
    with_related: bool = False
    action_columns: Literal["inputs", "all"] = "inputs"
    templates: Path | None = None
    bowler: Path | None = None


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """The settings that the command line has."""
    names = {field.name for field in fields(Settings)}
    chosen = {name: flags[name] for name in names & flags.keys() if flags[name] not in (None, ())}
    for name in chosen.keys() & {"select", "ignore"}:
        chosen[name] = _codes(chosen[name], f"--{name}")
    return chosen


def settings_for(folder: Path, flags: dict[str, Any]) -> Settings:
    stored = Settings(**_stored(folder / "pyproject.toml"))
    exclude = (*stored.exclude, *flags.get("exclude", ()))
    return replace(stored, **{**flags, "exclude": exclude})


def suggestion(word: str, known: Iterable[str]) -> str:
    import difflib

    close = difflib.get_close_matches(word, list(known), n=1, cutoff=0.5)
    return f"; did you mean {close[0]}?" if close else ""


def _codes(values: Iterable[str], where: str) -> tuple[str, ...]:
    """Takes codes, their prefixes and rules' names, in lists with commas."""
    from ..codemods.engine.findings import all_rules

    by_name = {rule.name: code for code, rule in all_rules().items()}
    codes = []
    for word in (word for value in values for word in value.replace(",", " ").split()):
        code = "RM" if word == "ALL" else by_name.get(word, word.upper())
        if not any(known.startswith(code) for known in all_rules()):
            hint = suggestion(code, all_rules()) or suggestion(word, by_name)
            raise Failure(f"{where}: no rule is called {word}{hint}")
        codes.append(code)
    return tuple(codes)


def _stored(file: Path) -> dict[str, Any]:
    data = file.read_bytes() if file.is_file() else b""
    if TABLE.encode() not in data:
        return {}
    try:
        import tomllib
    except ImportError:
        import tomli as tomllib  # pyright: ignore[reportMissingImports]

    try:
        table = tomllib.loads(data.decode("utf-8-sig")).get("tool", {}).get(TABLE, {})
    except (ValueError, AttributeError) as error:
        raise Failure(f"{shown_path(file)}: cannot parse: {error}") from None
    where = f"{shown_path(file)}: [tool.{TABLE}]"
    if not isinstance(table, dict):
        raise Failure(f"{where} must be a table")
    return {key.replace("-", "_"): _checked(key, value, where) for key, value in table.items()}


def _checked(key: str, value: Any, where: str) -> Any:
    if key not in _KEYS:
        hint = suggestion(key, _KEYS) or f"; the keys are {', '.join(_KEYS)}"
        raise Failure(f"{where} has no key {key}{hint}")
    if _KEYS[key] is list:
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise Failure(f"{where} {key} must be a list of strings")
        return tuple(value) if key == "exclude" else _codes(value, f"{where} {key}")
    if _KEYS[key] is bool and not isinstance(value, bool):
        raise Failure(f"{where} {key} must be true or false")
    if key == "action-columns" and value not in ACTION_COLUMNS:
        raise Failure(f"{where} {key} must be {' or '.join(ACTION_COLUMNS)}")
    return value
