"""The answers of Amazon's `crowd-entity-annotation` element, which MTurk and SageMaker both use."""

from collections.abc import Iterator
from typing import Any

from ....core.errors import BadRecord
from ....core.fields import JsonObject, as_objects, literal
from .tool import region

_DEEPEST = 6


def entity_lists(answer: Any, depth: int = _DEEPEST) -> Iterator[Any]:
    """Every `entities` in an answer, whatever the form called its element."""
    answer = literal(answer)
    if isinstance(answer, dict) and "entities" in answer:
        yield literal(answer["entities"])
    elif depth and isinstance(answer, dict | list):
        for member in answer.values() if isinstance(answer, dict) else answer:
            yield from entity_lists(member, depth - 1)


def marked(answer: Any) -> list[JsonObject]:
    """The spans of an answer, as a submission's results."""
    lists = list(entity_lists(answer))
    if not lists:
        raise BadRecord("not_spans", "its answer is cut off or holds no `entities`; export a batch that marks spans")
    if len(lists) > 1:
        raise BadRecord("several_texts", "its answer marks several texts; give each text a record of its own")
    entities = as_objects("entities", lists[0])
    return [region(entity.get("startOffset"), entity.get("endOffset"), entity.get("label")) for entity in entities]
