"""The items that people disagree on, packed so that the page opens at once however many there are."""

import base64
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from ...core.executor import batched
from ...core.output import to_json
from ...core.privacy import mask
from ..analysis import Analysis
from ..metrics.arrays import Array, sums
from ..sources import AnnotationSource

_PLAIN_ITEMS = 200
_ITEMS_IN_A_CHUNK = 1000


def disputed(study: Analysis) -> Array:
    """The items with a flag or with spans that differ, lowest kappa first."""
    marks, measures = study.marks, study.gate.measures
    differing = measures["exact"] < measures["spans"] * (measures["raters"] - 1.0)
    found = np.flatnonzero(differing | (sums(marks.item, marks.flagged, len(measures)) > 0))
    return found[np.argsort(measures["kappa"][found], kind="stable")]


def packed_disagreements(source: AnnotationSource, masked: bool) -> Iterator[tuple[str, str]]:
    """Each chunk's packing and its text, which is safe inside a script element. The first is plain JSON."""
    entries = _entries(source, masked)
    yield "json", to_json(list(islice(entries, _PLAIN_ITEMS))).replace("<", "\\u003c")
    for chunk in batched(entries, _ITEMS_IN_A_CHUNK):
        yield "deflate", base64.b64encode(zlib.compress(to_json(chunk).encode("utf-8", "replace"), 3)).decode()


def _entries(source: AnnotationSource, masked: bool) -> Iterator[dict[str, Any]]:
    study = source.study
    marks, line, chosen = study.marks, study.marks.characters, disputed(study)
    spans = np.stack(marks.offsets(line.start, line.end), axis=1)[np.argsort(line.owner, kind="stable")]
    first_span, first_annotation = np.r_[0, np.cumsum(marks.span_counts)], np.r_[0, np.cumsum(marks.raters)]
    decisions = list(study.decisions())
    for index in source.progress.track("Writing the report", chosen.tolist(), len(chosen)):
        decision = decisions[index]
        item = source.find(decision.id)
        people = [
            {
                "name": marks.annotators[marks.annotator[work]],
                "flagged": bool(marks.flagged[work]),
                "spans": spans[first_span[work] : first_span[work + 1]].tolist(),
            }
            for work in range(first_annotation[index], first_annotation[index + 1])
        ]
        yield {
            **decision._asdict(),
            "question": mask(item.question) if masked else item.question,
            "context": mask(item.context) if masked else item.context,
            "people": sorted(people, key=lambda person: (len(person["name"]), person["name"])),
        }
