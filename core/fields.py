"""The fields of a record from someone else's file, with their types checked."""

import math
import re
from datetime import UTC, datetime
from typing import Any

from .errors import BadRecord
from .records import item_id

Record = dict[str, Any]

_WHOLE_NUMBER = re.compile(r"\s*(-?\d{1,15})(?:\.0*)?\s*")


def wrong_type(name: str, value: Any, wanted: str) -> BadRecord:
    if value is None:
        return BadRecord("missing_field", f"'{name}' is missing; give it as {wanted}")
    return BadRecord("wrong_type", f"'{name}' is {value!r:.40}; give it as {wanted}")


def as_record(value: Any) -> Record:
    if not isinstance(value, dict):
        raise BadRecord("not_a_record", "not a JSON object; write each record as {...}")
    return value


def with_plain_keys(record: Record) -> Record:
    return {key.strip().lower(): value for key, value in record.items()}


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
    """Text that names something. A spreadsheet or a data frame may have made a number of it, or NaN of nothing."""
    if value is None or (type(value) is float and math.isnan(value)):
        return None
    if type(value) is int or (type(value) is float and value.is_integer()):
        return str(int(value))
    return as_text(name, value)


def record_id(record: Record, question: str, context: str) -> str:
    return optional_text("id", record.get("id")) or item_id(question, context)


def as_list(name: str, value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise wrong_type(name, value, "a list")
    return value


def as_rows(name: str, value: Any) -> list[Any]:
    """A list of objects, also where it was saved as one object, or as an object of lists as `datasets` does."""
    if not isinstance(value, dict):
        return as_list(name, value)
    if not any(isinstance(column, list) for column in value.values()):
        return [value]
    return [dict(zip(value, row, strict=True)) for row in side_by_side(value)]


def side_by_side(columns: Record) -> list[tuple[Any, ...]]:
    lists = [as_list(name, column) for name, column in columns.items()]
    if len(set(map(len, lists))) > 1:
        raise BadRecord("uneven_lists", f"{', '.join(columns)} differ in length; give each one value for every span")
    return list(zip(*lists, strict=True))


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


def as_name(name: str, value: Any) -> str:
    """An id or a person's name, which may be written as a number."""
    return filled_text(name, optional_text(name, value))


def as_objects(name: str, value: Any) -> list[Record]:
    """A list of objects; an empty one for nothing."""
    if value is not None and not (isinstance(value, list) and all(isinstance(member, dict) for member in value)):
        raise wrong_type(name, value, "a list of objects, [{...}]")
    return value or []


def as_seconds(value: Any) -> float | None:
    """A duration; None where the value is not one, since no span depends on it."""
    try:
        seconds = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return seconds if 0 <= seconds < math.inf else None


def as_moment(value: Any) -> str | None:
    """A time as ISO 8601 in UTC, at a fixed width so that texts sort as times do; None where it is not one."""
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(value)
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
    except (TypeError, ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=None).isoformat(timespec="microseconds") + "Z"
