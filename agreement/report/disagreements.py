"""The items worth reading, packed so that the page opens at once however many there are."""

import base64
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from ...core.executor import batched
from ...core.output import to_json
from ...core.privacy import public
from ...core.store.spans import unpack_spans
from ..analysis import Analysis
from ..sources import AnnotationSource
from .overview import Overview, in_words, status_of

MOST_ITEMS = 100_000
_PLAIN_ITEMS = 200
_ITEMS_IN_A_CHUNK = 1000


class Listing(NamedTuple):
    entries: list[str]
    """Each item as JSON, lowest kappa first."""
    states: Counter[str]
    left_out: int

    def chunks(self) -> Iterator[tuple[str, str]]:
        """Each chunk's packing and its text, which is safe inside a script element. The first is plain JSON."""
        entries = iter(self.entries)
        yield "json", f"[{','.join(islice(entries, _PLAIN_ITEMS))}]".replace("<", "\\u003c")
        for chunk in batched(entries, _ITEMS_IN_A_CHUNK):
            packed = zlib.compress(f"[{','.join(chunk)}]".encode("utf-8", "replace"), 3)
            yield "deflate", base64.b64encode(packed).decode()


def list_items(source: AnnotationSource, overview: Overview) -> Listing:
    """Every annotated item but those that passed with the very same spans from everyone."""
    analysis, measures = source.analysis, source.analysis.gate.measures
    differing = measures["exact"] < measures["spans"] * (measures["raters"] - 1.0)
    found = np.flatnonzero(differing | ~analysis.gate.gave("pass"))
    chosen = found[np.argsort(measures["kappa"][found], kind="stable")][:MOST_ITEMS]
    entries, states = dict.fromkeys(chosen.tolist(), ""), Counter[str]()
    rows = zip(analysis.decisions(), source.items(), _people(analysis), strict=True)
    for index, (decision, stored, people) in enumerate(
        source.progress.track("Writing the report", rows, len(measures))
    ):
        if index in entries:
            progress, item = overview.progress_of(decision), public(stored, source.masked)
            status = status_of(progress, overview.least_spans)
            states[in_words(status.state)] += 1
            entry = {name: getattr(decision, name) for name in ("kappa", "trust", "spans", "confidences")}
            entry |= {"id": item.id, "question": item.question, "context": item.context, "people": people}
            if progress.label:
                spans = [(span.start, span.end) for span in unpack_spans(stored.context, progress.label)]
                entry["label"] = {"name": progress.label_origin, "spans": spans}
            entries[index] = to_json(entry | status._asdict() | {"state": in_words(status.state)})
    return Listing(list(entries.values()), states, len(found) - len(chosen))


def _people(analysis: Analysis) -> Iterator[list[dict[str, Any]]]:
    """For each item, everyone's spans."""
    names = analysis.batches.annotators
    for marks in analysis.batches:
        line = marks.characters
        spans = np.stack(marks.offsets(line.start, line.end), axis=1)[np.argsort(line.owner, kind="stable")].tolist()
        cuts = pairwise(np.r_[0, np.cumsum(marks.span_counts)].tolist())
        work = (
            {"name": names[person], "flagged": flagged, "spans": spans[first:stop]}
            for person, flagged, (first, stop) in zip(
                marks.annotator.tolist(), marks.flagged.tolist(), cuts, strict=True
            )
        )
        for raters in marks.raters.tolist():
            yield sorted(islice(work, raters), key=lambda person: (len(person["name"]), person["name"]))
