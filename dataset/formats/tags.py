"""BIO tags over characters or tokens."""

import re
from collections.abc import Iterable
from typing import Any

from ...core.errors import BadRecord
from ...core.fields import as_list

_TAG = re.compile(r"\s*([BIO])(?:[-_].*)?\s*", re.IGNORECASE)
_RUN = re.compile("[BI]I*")


def tagged_runs(tags: Any, length: int) -> list[tuple[int, int]]:
    """The half-open runs that the tags mark. An I after an O starts one, as in MultiSpanQA's scorer."""
    if len(as_list("label", tags)) != length:
        raise BadRecord("wrong_tags", f"'label' has {len(tags)} tags where the context needs {length}; give one each")
    letters = "".join([tag if tag in ("O", "I", "B") else _letter(tag) for tag in tags])
    return [run.span() for run in _RUN.finditer(letters)]


def _letter(tag: Any) -> str:
    if isinstance(tag, str) and (match := _TAG.fullmatch(tag)):
        return match[1].upper()
    raise BadRecord("wrong_tags", f"'label' holds the tag {tag!r:.20}; use B, I and O")


def tags_of(runs: Iterable[tuple[int, int]], length: int) -> list[str]:
    tags = ["O"] * length
    for start, end in runs:
        tags[start:end] = "B" + "I" * (end - start - 1)
    return tags
