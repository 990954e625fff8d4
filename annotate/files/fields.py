"""Single values in other people's JSON, checked before they are trusted."""

import math
import re
from datetime import UTC, datetime
from typing import Any

from ...core.errors import BadRecord


def text_field(record: dict[str, Any], name: str) -> str:
    value = record.get(name)
    if not isinstance(value, str) or not value or value.isspace():
        raise BadRecord("missing_field", f"'{name}' is missing, empty or not text; fill it in")
    return value


def name_field(record: dict[str, Any], name: str) -> str:
    """An id or a person's name, which may be written as a number."""
    return str(record[name]) if type(record.get(name)) is int else text_field(record, name)


def objects_field(record: dict[str, Any], name: str) -> list[dict[str, Any]]:
    value = record.get(name)
    if value is None:
        return []
    if not isinstance(value, list) or not all(isinstance(member, dict) for member in value):
        raise BadRecord("wrong_type", f"'{name}' is not a list of objects; write it as [{{...}}]")
    return value


def as_offset(value: Any) -> Any:
    """3 for the 3.0 or "3" that pandas and spreadsheets write. Anything else is left for `Span.cut` to judge."""
    whole = re.fullmatch(r"([0-9]{1,15})(\.0*)?", str(value).strip()) if isinstance(value, float | str) else None
    return int(whole[1]) if whole else value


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
