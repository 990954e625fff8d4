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
from ...core.privacy import mask
from ..analysis import Analysis
from ..sources import AnnotationSource
from .overview import FAILED, Overview, in_words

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
    entries, states, hide = dict.fromkeys(chosen.tolist(), ""), Counter[str](), mask if source.masked else str
    rows = zip(analysis.decisions(), source.items(), _people(analysis), strict=True)
    for index, (decision, item, people) in enumerate(source.progress.track("Writing the report", rows, len(measures))):
        if index in entries:
            state = overview.state_of(decision)
            states[in_words(state)] += 1
            if state not in FAILED:
                decision = decision._replace(cure=None, rescuable=False)
            texts = {"question": hide(item.question), "context": hide(item.context)}
            fate = "pass" if state in overview.ready else "fail" if state in FAILED else ""
            entries[index] = to_json(
                decision._asdict() | texts | {"state": in_words(state), "fate": fate, "people": people}
            )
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
