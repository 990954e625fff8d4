"""Reading the fields of a record from a user's file. A value of the wrong type raises `BadRecord`."""

import ast
import json
import math
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import Any, TypeVar

from .errors import BadRecord
from .records import SetAside

JsonObject = dict[str, Any]
Entry = tuple[str, Any] | SetAside
"""A place in a file, such as `line 12`, and the value there; or a `SetAside` if it could not be read."""
Read = TypeVar("Read")

_WHOLE_NUMBER = re.compile(r"\s*(-?\d{1,15})(?:\.0*)?\s*")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_LONGEST_LITERAL, _DEEPEST_META = 1 << 20, 20


def refused(source: str, place: str, error: BadRecord, value: Any = None) -> SetAside:
    """A `SetAside` for the record at this place, which keeps the record's value as JSON."""
    content = "" if value is None else json.dumps(value, ensure_ascii=False, default=str)
    return SetAside(source, place, error.reason, str(error), content)


def read_many(
    source: str, entries: Iterable[Entry], read: Callable[[str, JsonObject], Iterable[Read]]
) -> Iterator[Read | SetAside]:
    """Yield all results of `read(place, record)` for each entry. If it raises `BadRecord`, yield a `SetAside`."""
    for entry in entries:
        if isinstance(entry, SetAside):
            yield entry
            continue
        try:
            yield from read(entry[0], as_record(entry[1]))
        except BadRecord as error:
            yield refused(source, entry[0], error, entry[1])


def read_each(
    source: str, entries: Iterable[Entry], read: Callable[[JsonObject], Read]
) -> Iterator[tuple[str, Read] | SetAside]:
    """Like `read_many`, for a `read` that returns one value. Each value is yielded with its place."""
    return read_many(source, entries, lambda place, record: ((place, read(record)),))


def objects_in(entries: Iterable[Entry]) -> Iterator[JsonObject]:
    return (entry[1] for entry in entries if not isinstance(entry, SetAside) and isinstance(entry[1], dict))


@lru_cache(1024)
def matching(names: tuple[str, ...], *wanted: str) -> tuple[str, ...]:
    """The `names` that are among `wanted`, in the order of `wanted`. Case and outer spaces are ignored."""
    present = {name.strip().casefold(): name for name in names}
    return tuple(present[name] for name in dict.fromkeys(map(str.casefold, wanted)) if name in present)


def path_steps(path: str) -> list[str]:
    """The keys in a path that `--map` gives, such as `answers[].text`."""
    return re.sub(r"\[\*?\]", "", path).strip(".").split(".")


def wrong_type(name: str, value: Any, wanted: str) -> BadRecord:
    if value is None:
        return BadRecord("missing_field", f"'{name}' is missing; give it as {wanted}")
    return BadRecord("wrong_type", f"'{name}' is {value!r:.40}; give it as {wanted}")


def as_record(value: Any) -> JsonObject:
    if not isinstance(value, dict):
        raise BadRecord("not_a_record", "not a JSON object; write each record as {...}")
    return value


def as_text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise wrong_type(name, value, "text")
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise BadRecord("broken_character", f"'{name}' holds half a character; replace it with U+FFFD") from error
    return value


def filled_text(name: str, value: Any) -> str:
    text = as_text(name, value)
    if not text or text.isspace():
        raise BadRecord("missing_field", f"'{name}' is empty; fill it in, or remove the record")
    return text


def optional_text(name: str, value: Any) -> str | None:
    """A name or an id as text. A spreadsheet may have turned it into a number, or an empty one into NaN."""
    if value is None or (type(value) is float and math.isnan(value)):
        return None
    if type(value) is int or (type(value) is float and value.is_integer()):
        return str(int(value))
    return as_text(name, value)


def as_list(name: str, value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise wrong_type(name, value, "a list")
    return value


def as_rows(name: str, value: Any) -> list[Any]:
    """The value as a list of objects. It may be one object, or an object of lists, as Hugging Face saves it."""
    if not isinstance(value, dict):
        return as_list(name, value)
    if not any(isinstance(column, list) for column in value.values()):
        return [value]
    return side_by_side(value)


def side_by_side(columns: JsonObject) -> list[JsonObject]:
    """Turn an object of equally long lists into a list of objects."""
    lists = [as_list(name, column) for name, column in columns.items()]
    if len(set(map(len, lists))) > 1:
        raise BadRecord("uneven_lists", f"{', '.join(columns)} differ in length; give each one value for every span")
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def optional_offset(name: str, value: Any) -> int | None:
    if value is None or type(value) is int:
        return value
    if type(value) in (str, float) and (match := _WHOLE_NUMBER.fullmatch(str(value))):
        return int(match[1])
    raise wrong_type(name, value, "a whole number")


def optional_number(name: str, value: Any) -> float | None:
    if value is None or value == "":
        return None
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError) as error:
        raise wrong_type(name, value, "a number") from error
    return number if math.isfinite(number) else None


def optional_flag(name: str, value: Any) -> bool | None:
    if value is None:
        return None
    word = str(value).strip().lower()
    if word not in ("true", "false", "1", "0"):
        raise wrong_type(name, value, "true or false")
    return word in ("true", "1")


def as_objects(name: str, value: Any) -> list[JsonObject]:
    """The value, which must be a list of objects. None gives an empty list."""
    if value is not None and not (isinstance(value, list) and all(isinstance(member, dict) for member in value)):
        raise wrong_type(name, value, "a list of objects, [{...}]")
    return value or []


def as_seconds(value: Any) -> float | None:
    """A duration, or None if the value is invalid. That is no error, since no span depends on it."""
    try:
        seconds = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return seconds if 0 <= seconds < math.inf else None


def literal(cell: Any) -> Any:
    """Parse a list or object that a cell holds as JSON or as a Python or NumPy repr. Other cells are unchanged."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = _WithoutCalls().visit(ast.parse(cell.strip()[:_LONGEST_LITERAL], mode="eval"))
            return json.loads(json.dumps(ast.literal_eval(tree)))
    return cell


class _WithoutCalls(ast.NodeTransformer):
    """Replaces calls such as `array([1], dtype=int32)` and `np.int64(1)` by their first argument. Nothing is run."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        return self.visit(node.args[0]) if node.args else node


def as_meta(pairs: Iterable[tuple[str, Any]]) -> JsonObject | None:
    """A user's own fields as JSON data, without the empty ones."""
    meta = {}
    for name, value in pairs:
        if (value := json_data(value)) is not None and value != "":
            meta[json_data(name)] = value
    return meta or None


def json_data(value: Any, depth: int = _DEEPEST_META) -> Any:
    """Convert a value from a file, a data frame or NumPy to JSON's types. NaN and bytes become None."""
    if isinstance(value, str):
        return value if value.isascii() else _HALF_CHARACTER.sub("\ufffd", value)
    if value is None or type(value) in (int, bool):
        return value
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if not depth:
        raise BadRecord("too_deep", f"a field is nested more than {_DEEPEST_META} deep; flatten or remove it")
    if isinstance(value, dict):
        return {json_data(str(key)): json_data(member, depth - 1) for key, member in value.items()}
    if isinstance(value, list | tuple | set):
        return [json_data(member, depth - 1) for member in value]
    if isinstance(value, bytes) or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    return json_data(value.tolist(), depth - 1) if hasattr(value, "tolist") else str(value)


def as_moment(value: Any) -> str | None:
    """A time as ISO 8601 in UTC, with a fixed width so that it sorts as text. None if the value is no time."""
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(value)
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
    except (TypeError, ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=None).isoformat(timespec="microseconds") + "Z"
