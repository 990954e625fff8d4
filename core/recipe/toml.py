"""The recipe as a commented TOML file."""

import difflib
import textwrap
import tomllib
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from ..errors import SpanmillError
from ..files import InputFile
from . import RECIPE_FORMAT, Recipe
from .section import Section

_WIDTH = 110


def read_recipe(path: Path) -> Recipe:
    try:
        with InputFile(path).open_text() as stream:
            given = tomllib.loads("\n".join(line.rstrip("\r\n") for line in stream))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SpanmillError(
            f"{path}: not valid TOML: {error}. Mend that line; text goes in straight quotes, and Windows paths in 'single' ones."
        ) from error
    if isinstance(given.get("format"), int) and given["format"] > RECIPE_FORMAT:
        raise SpanmillError(f"{path} has format {given['format']}, from a newer spanmill. Upgrade spanmill.")
    try:
        return Recipe.model_validate(given)
    except ValidationError as error:
        raise SpanmillError(f"{path}: " + " ".join(map(_describe, error.errors()))) from error


def _describe(fault: Any) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "missing":
        return f"'{key}' is missing; add it."
    if fault["type"] != "extra_forbidden":
        return f"'{key}' is {fault['input']!r:.60}: {fault['msg'].removeprefix('Value error, ').rstrip('.')}."
    known = _keys(Recipe)
    near = difflib.get_close_matches(fault["loc"][-1].lower(), {name.rpartition(".")[2] for name in known}, 1)
    homes = [name for name in known if name.rpartition(".")[2] in near]
    meant = max(homes, key=lambda name: difflib.SequenceMatcher(None, name, key).ratio(), default=None)
    return f"unknown key '{key}'; " + (f"did you mean '{meant}'?" if meant else "remove it.")


def _keys(section: type[Section], prefix: str = "") -> list[str]:
    keys = []
    for name, field in section.model_fields.items():
        keys.append(prefix + name)
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, Section):
                keys += _keys(kind, f"{prefix}{name}." if kind is field.annotation else f"{prefix}{name}.NAME.")
    return keys


def render_recipe(recipe: Recipe) -> str:
    return "\n".join([*_comment(Recipe.__doc__), "", *_table(recipe, ())]) + "\n"


def _table(section: Section, path: tuple[str, ...]) -> list[str]:
    """The section's own keys, then the tables below it: TOML allows no other order."""
    lines, tables = [], []
    plain = section.model_dump(mode="json")
    for name, field in type(section).model_fields.items():
        value, here = getattr(section, name), (*path, name)
        examples = [line for example in field.examples or () for line in str(example).splitlines()]
        comment = _comment(field.description) + [f"#   {line}" for line in examples]
        if isinstance(value, Section):
            tables += ["", *(comment or _comment(value.__doc__)), _header(here), *_table(value, here)]
        elif isinstance(value, dict):
            tables += ["", *comment]
            if not all(isinstance(member, Section) for member in value.values()):
                tables += [_header(here), *(_assignment(key, member) for key, member in plain[name].items())]
                continue
            for key, member in value.items():
                tables += [_header((*here, key)), *_table(member, (*here, key))]
        else:
            lines += comment if value is None else [*comment, _assignment(name, plain[name])]
    return lines + tables


def _comment(text: str | None) -> list[str]:
    return textwrap.wrap(" ".join((text or "").split()), _WIDTH, initial_indent="# ", subsequent_indent="# ")


def _header(path: tuple[str, ...]) -> str:
    import tomlkit

    return "[" + ".".join(tomlkit.key(part).as_string() for part in path) + "]"


def _assignment(key: str, value: Any) -> str:
    import tomlkit

    line = tomlkit.dumps({key: value}).strip()
    if len(line) <= _WIDTH or not isinstance(value, list):
        return line
    members = [f"{tomlkit.item(member).as_string()}," for member in value]
    rows = ["    " + " ".join(members[start : start + 6]) for start in range(0, len(members), 6)]
    return "\n".join([f"{tomlkit.key(key).as_string()} = [", *rows, "]"])
