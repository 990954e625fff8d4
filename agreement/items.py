"""Each item's kappa, trust, verdict and merged spans, as records and as a file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..core.output import to_json, writing
from ..core.privacy import mask
from ..core.spreadsheet import write_csv
from .sources import AnnotationSource

_KEYS = ("id", "kappa", "verdict", "spans", "cure", "trust", "rescuable", "gain")
COLUMNS = ("id", "kappa", "verdict", "cure", "question", "spans", "context", "trust", "rescuable", "gain")


def write_items(source: AnnotationSource, path: Path) -> None:
    """JSON Lines, or under a name that ends in .csv, a spreadsheet."""
    records = item_records(source)
    if path.suffix.lower() == ".csv":
        flat = (record | {"spans": "\n".join(span["text"] for span in record["spans"])} for record in records)
        write_csv(path, COLUMNS, ([record[column] for column in COLUMNS] for record in flat))
    else:
        with writing(path) as file:
            file.writelines(to_json({key: record[key] for key in _KEYS}) + "\n" for record in records)


def item_records(source: AnnotationSource) -> Iterator[dict[str, Any]]:
    for decision, item in zip(source.analysis.decisions(), source.items(), strict=True):
        question, context = map(mask if source.masked else str, (item.question, item.context))
        spans = [
            {"start": start, "end": end, "text": context[start:end], "confidence": confidence}
            for (start, end), confidence in zip(decision.spans, decision.confidences, strict=True)
        ]
        yield decision._asdict() | {"question": question, "context": context, "spans": spans}
