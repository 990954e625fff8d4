"""Each item's kappa, verdict and merged spans, as a file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..core.output import to_json, writing
from ..core.privacy import mask
from ..core.spreadsheet import write_csv
from .sources import AnnotationSource

_KEYS = ("id", "kappa", "verdict", "spans", "cure")
_COLUMNS = ("id", "kappa", "verdict", "cure", "question", "spans", "context")


def write_items(source: AnnotationSource, path: Path, masked: bool) -> None:
    """JSON Lines, or under a name that ends in .csv, a spreadsheet."""
    records = _records(source, masked)
    if path.suffix.lower() == ".csv":
        flat = (record | {"spans": "\n".join(span["text"] for span in record["spans"])} for record in records)
        write_csv(path, _COLUMNS, ([record[column] for column in _COLUMNS] for record in flat))
    else:
        with writing(path) as file:
            file.writelines(to_json({key: record[key] for key in _KEYS}) + "\n" for record in records)


def _records(source: AnnotationSource, masked: bool) -> Iterator[dict[str, Any]]:
    for decision in source.study.decisions():
        item = source.find(decision.id)
        question, context = map(mask if masked else str, (item.question, item.context))
        spans = [
            {"start": start, "end": end, "text": context[start:end], "confidence": confidence}
            for (start, end), confidence in zip(decision.spans, decision.confidences, strict=True)
        ]
        judged = {"id": decision.id, "kappa": decision.kappa, "verdict": decision.verdict, "cure": decision.cure}
        yield judged | {"question": question, "context": context, "spans": spans}
