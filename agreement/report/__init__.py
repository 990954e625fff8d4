"""The agreement report, and the numbers behind its charts. The templates draw them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.privacy import public
from ...core.report import write_page
from .. import wording
from ..gate import Gate
from ..quality.annotator_pairs import AnnotatorPair
from ..quality.annotators import median_score
from ..quality.record import Quality
from ..result import Agreement
from .disagreements import list_items
from .overview import Overview, what_is_left

_BARS_PER_UNIT = 20
_MATRIX_SIDE = 20
_LEAST_SHARED = 10


class Bar(NamedTuple):
    """Items whose kappa, or trust, is above `low` and at most `high`, as the gate counts."""

    low: float
    high: float
    failed: int
    passed: int


class Histogram(NamedTuple):
    bars: list[Bar]
    ticks: list[int]
    """Round counts for the axis; the last is above every bar."""


class Matrix(NamedTuple):
    names: list[str]
    cells: dict[tuple[str, str], AnnotatorPair]
    least_shared: int = _LEAST_SHARED


def write_report(path: Path, title: str, result: Agreement, overview: Overview) -> None:
    values = {
        "title": public(title),
        "result": result,
        "summary": result.summary,
        "wording": wording,
        "overview": overview,
        "left": what_is_left(overview),
        "median": median_score(result.annotators),
        "histogram": _score_histogram(result.gate),
        "matrix": _annotator_matrix(result.annotators, result.pairs),
        "listing": list_items(result.source, overview),
    }
    write_page(path, __name__, "agreement", values, {"number": wording.number})


def _score_histogram(gate: Gate) -> Histogram:
    from matplotlib.ticker import MaxNLocator

    edges = np.arange(-_BARS_PER_UNIT, _BARS_PER_UNIT + 1) / _BARS_PER_UNIT
    bar = np.maximum(np.searchsorted(edges, gate.scores) - 1, 0)
    failed, passed = (np.bincount(bar[gate.gave(verdict)], minlength=len(edges) - 1) for verdict in ("fail", "pass"))
    bars = list(map(Bar, edges.tolist(), edges[1:].tolist(), failed.tolist(), passed.tolist()))
    lowest = min([-0.1 if gate.by == "kappa" else 0, gate.bar, *(bar.low for bar in bars if bar.failed or bar.passed)])
    ticks = MaxNLocator(5, integer=True).tick_values(0, max(1, int((failed + passed).max())))
    return Histogram([bar for bar in bars if bar.high > lowest], [int(tick) for tick in ticks])


def _annotator_matrix(records: Sequence[Quality], pairs: Sequence[AnnotatorPair]) -> Matrix:
    """Of the pairs who share enough items for a kappa to mean something, among as many people as fit a printed page."""
    pairs = [pair for pair in pairs if pair.items >= _LEAST_SHARED and pair.cohen_kappa is not None]
    names: set[str] = set()
    for pair in sorted(pairs, key=lambda pair: -pair.items):
        if len(names | {pair.one, pair.other}) <= _MATRIX_SIDE:
            names |= {pair.one, pair.other}
    cells = {key: pair for pair in pairs for key in ((pair.one, pair.other), (pair.other, pair.one))}
    return Matrix([record.annotator for record in records if record.annotator in names], cells)
