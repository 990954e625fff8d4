"""The demo's model-labelled annotations, as a marks file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..core.output import to_json, writing
from ..core.records import Annotation, Item
from .content import sample_threads


def write_marks(path: Path, items: Iterable[Item]) -> int:
    """Write the bundled annotations of those items that have any, and return how many do."""
    bundled = {
        (thread.question, answer.text): answer.annotations for thread in sample_threads() for answer in thread.answers
    }
    written = 0
    with writing(path) as file:
        for item in items:
            if annotations := bundled.get((item.question, item.context)):
                record = {"id": item.id, "question": item.question, "context": item.context}
                file.write(to_json(record | {"annotations": list(map(_marks, annotations))}) + "\n")
                written += 1
    return written


def _marks(annotation: Annotation) -> dict[str, Any]:
    marks = {"annotator": annotation.annotator, "spans": [[span.start, span.end] for span in annotation.spans]}
    return marks | {"flag": annotation.flag} if annotation.flag else marks
