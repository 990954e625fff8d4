"""The recipe as a commented TOML file."""

import difflib
import re
import textwrap
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from ..errors import SpanmillError
from ..files import InputFile
from ..output import writing
from . import RECIPE_FORMAT, Recipe
from .section import Section

_WIDTH = 110

_LOOKALIKE = re.compile("[“”‘’「」\xa0\u2000-\u200b\u3000＝：，、［］【】＃．０-９]")
_HELP = r"""Write each line like one of these: key = 0.5, key = true, key = ["text"], key = 'C:\path', # comment."""
_ADVICE = dict.fromkeys(("tuple_type", "list_type"), "it takes a list; put its members in [brackets]")
_ADVICE |= dict.fromkeys(("model_type", "dict_type"), "it is a table; write [{}] and put its keys below")
# In double quotes, the \t of "lists\takedown.txt" is a tab and the \b of a pattern a backspace.
_SWALLOWED_BACKSLASH = re.compile(r"[\b\f]|^[A-Za-z]:[\t\n\r]|^(?!.*://)[^ ]*\S[\t\n\r][^ ]*\.[a-z]{2,5}\Z")


def read_recipe(path: Path) -> Recipe:
    given = _parsed(path)
    if isinstance(given.get("format"), int) and given["format"] > RECIPE_FORMAT:
        raise SpanmillError(f"{path} has format {given['format']}, from a newer spanmill. Upgrade spanmill.")
    try:
        recipe = Recipe.model_validate(given)
    except ValidationError as error:
        raise SpanmillError(f"{path}: " + " ".join(map(_describe, error.errors()))) from error
    if misread := next(_misread(given, recipe.model_dump(), ()), None):
        raise SpanmillError(f"{path}: {misread}")
    return recipe


def _parsed(path: Path) -> dict[str, Any]:
    with InputFile(path).open_text() as stream:
        lines = [line.rstrip("\r\n") for line in stream]
    try:
        return tomllib.loads("\n".join(lines))
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = lines[int(place[1]) - 1].strip(" \t")[:200] if place else lines[-1][:200]
        wide = _LOOKALIKE.search(line)
        remedy = f"If {wide[0]!r} is not part of a text, retype it in its plain (half-width) form. " if wide else ""
        raise SpanmillError(f"{path}: not valid TOML: {error}, in `{line}`. {remedy}{_HELP}") from error
    except (RecursionError, ValueError) as error:
        raise SpanmillError(f"{path}: nesting or a number is too large to read. Mend the file.") from error


def _misread(given: Any, taken: Any, path: tuple[str, ...]) -> Iterator[str]:
    """Describe each value that is valid TOML, but cannot be what its writer meant."""
    key = ".".join(path)
    if isinstance(given, dict) and isinstance(taken, dict):
        for name, value in given.items():
            yield from _misread(value, taken.get(name), (*path, name))
    elif isinstance(given, list):
        for value in given:
            yield from _misread(value, None, path)
    elif isinstance(given, bool) and type(taken) in (int, float):
        yield f"'{key}' is {str(given).lower()}, but takes a number."
    elif isinstance(given, str) and _SWALLOWED_BACKSLASH.search(given[:300]):
        yield f"in '{key}', a backslash became a control character: {given!r:.60}. Put the text in 'single quotes'."


def _describe(fault: Any) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "missing":
        return f"'{key}' is missing; add it."
    if fault["type"] != "extra_forbidden":
        cause = _ADVICE.get(fault["type"], "").format(key) or fault["msg"].removeprefix("Value error, ").rstrip(".")
        if isinstance(fault["input"], dict):  # A conflict between settings, so no single value is shown.
            return f"in [{key}], {cause}." if key else f"{cause}."
        return f"'{key}' is {fault['input']!r:.60}: {cause}."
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
    """The lines of a section: its own keys, then the tables below it. TOML allows no other order."""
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


def save_setting(path: Path, section: str, key: str, value: object) -> None:
    """Change one setting in the file. The rest, comments included, stays as its owner wrote it."""
    import tomlkit

    with InputFile(path).open_text() as stream:
        recipe = tomlkit.parse("".join(line.rstrip("\r\n") + "\n" for line in stream))
    recipe.setdefault(section, {})[key] = value
    with writing(path) as file:
        file.write(tomlkit.dumps(recipe))
