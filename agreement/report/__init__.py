"""The agreement report: where each item stands, the numbers behind the charts, and the items worth reading."""

import base64
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from ...core.executor import batched
from ...core.funnel import Step
from ...core.output import to_json
from ...core.privacy import public
from ...core.recipe.release import LEAST_SPANS
from ...core.records import Verdict
from ...core.report import write_page
from ...core.store.item_progress import ItemProgress, item_progress, progress_counts
from ...core.store.item_state import FAILED, READY, ItemState, next_work_counts
from ...core.store.spans import unpack_spans
from ...core.store.verdicts import GateDecision
from ...core.workspace import Workspace
from .. import wording
from ..annotators import median_score
from ..batches import Batches
from ..gate import Gate
from ..result import Agreement

Fate = Literal["released", "ready", "waiting", "failed", "dropped"]

_BARS_PER_UNIT = 20
_MATRIX_SIDE = 20
_LEAST_SHARED = 10
_MOST_ITEMS = 100_000
_PLAIN_ITEMS = 200
_ITEMS_IN_A_CHUNK = 1000
_TOO_FEW_SPANS = ("unanswerable", "single_span")
_WAITING: dict[ItemState, tuple[str, str]] = {
    "awaits_context_choice": ("waiting for a choice of context", "annotate push"),
    "awaits_review": ("waiting for a reviewer", "annotate push"),
    "awaits_annotators": ("waiting for annotators", "annotate push"),
    "not_measured": ("waiting for the gate", "agreement"),
}
_FAILED = {
    "rescue": ("failed, but trusted enough for train", "release VERSION --rescue"),
    "annotator": ("failed, and may pass with one more annotator", "annotate push --cure"),
    "adjudicator": ("failed, and for an adjudicator to settle", "annotate push --cure"),
}


def write_report(
    path: Path, title: str, result: Agreement, workspace: Workspace | None = None, funnel: Sequence[Step] = ()
) -> None:
    """Write the page. A stored result comes with its `workspace` and `funnel`; bare files and trials have neither."""
    least_spans = LEAST_SPANS[workspace.recipe.release.variant] if workspace else 1
    if workspace:
        find, work = item_progress(workspace), next_work_counts(workspace)
        sent, groups = work["one_more"] + work["adjudication"], progress_counts(workspace)

        def progress_of(one: GateDecision, /) -> ItemProgress:
            return find(one.id)
    else:
        progress_of, funnel = _gate_alone(result)
        sent, groups = 0, Counter(map(progress_of, result.source.analysis.decisions())).items()
    left = _what_is_left([(_status_of(progress, least_spans), count) for progress, count in groups])
    values = {
        "title": public(title),
        "result": result,
        "summary": result.summary,
        "wording": wording,
        "funnel": funnel,
        "left": left,
        "out_for_cure": sent,
        "median": median_score(result.annotators),
        "histogram": _histogram(result.gate),
        "matrix": _matrix(result),
        "listing": _listing(result, progress_of, least_spans),
    }
    write_page(path, __name__, "agreement", values, {"number": wording.number})


def _gate_alone(result: Agreement) -> tuple[Callable[[GateDecision], ItemProgress], list[Step]]:
    """Without a workspace: a function that gives an item's progress, and a funnel of one step, from the verdicts."""
    states: dict[Verdict, ItemState] = {
        "incomplete": "awaits_annotators",
        "too_large": "too_large",
        "rejected": "bad_context",
        "unanswerable": "unanswerable",
        "pass": "passed",
        "fail": "low_kappa" if result.gate.by == "kappa" else "low_trust",
    }
    counts = Counter[str]({states[verdict]: count for verdict, count in result.verdicts.items()})
    passed, waiting = counts.pop("passed"), {"annotators": counts.pop("awaits_annotators")}
    step = Step("gate", "items", result.items, passed, dict(counts.most_common()), waiting)
    return lambda one: ItemProgress(states[one.verdict], len(one.spans), None, one.cure, one.rescuable), [step]


class _ItemStatus(NamedTuple):
    """What has become of an item, or will."""

    fate: Fate
    state: str
    """The item's state, or the reason why a release does not take it."""
    cure: str | None = None
    """For an item that failed the gate: `rescue`, `annotator` or `adjudicator`."""


def _status_of(item: ItemProgress, least_spans: int) -> _ItemStatus:
    if item.state in _WAITING:
        return _ItemStatus("waiting", item.state)
    if item.state in FAILED:
        return _ItemStatus("failed", item.state, "rescue" if item.rescuable else item.cure)
    if item.state not in (*READY, "unanswerable"):
        return _ItemStatus("dropped", item.state)
    if item.outcome == "released":
        return _ItemStatus("released", item.state)
    if item.outcome and item.outcome not in _TOO_FEW_SPANS:
        return _ItemStatus("dropped", item.outcome)
    if item.spans < least_spans:
        return _ItemStatus("dropped", _TOO_FEW_SPANS[item.spans])
    return _ItemStatus("ready", item.state)


def _what_is_left(groups: Sequence[tuple[_ItemStatus, int]]) -> list[dict[str, Any]]:
    """The rows of "What is left". They add up to all the items, and each names the next command for its items."""
    counts = {fate: Counter[str]() for fate in Fate.__args__}
    for (fate, state, cure), count in groups:
        counts[fate][cure or state] += count

    def together(fate: Fate, command: str) -> tuple[Fate, int, str, str]:
        ordered = sorted(counts[fate].items(), key=lambda row: (row[0] != "passed", row[0]))
        parts = ", ".join(f"{count:,} {_in_words(state)}" for state, count in ordered)
        return fate, counts[fate].total(), f"{fate}: {parts}", command

    rows = [
        together("released", ""),
        together("ready", "release VERSION"),
        *(("waiting", counts["waiting"][state], *words) for state, words in _WAITING.items()),
        *(("failed", counts["failed"][cure], *words) for cure, words in _FAILED.items()),
        *(("dropped", n, f"dropped: {_in_words(state)}", "") for state, n in sorted(counts["dropped"].items())),
    ]
    return [
        {"fate": fate, "size": size, "what": what, "command": command} for fate, size, what, command in rows if size
    ]


def _in_words(state: str) -> str:
    return state.replace("_", " ")


def _histogram(gate: Gate) -> dict[str, Any]:
    """The histogram of kappa or trust. A bar counts the scores above `low` and up to `high`, as the gate compares."""
    from matplotlib.ticker import MaxNLocator

    edges = np.arange(-_BARS_PER_UNIT, _BARS_PER_UNIT + 1) / _BARS_PER_UNIT
    bar = np.maximum(np.searchsorted(edges, gate.scores) - 1, 0)
    failed, passed = (np.bincount(bar[gate.gave(verdict)], minlength=len(edges) - 1) for verdict in ("fail", "pass"))
    lowest = min(-0.1 if gate.by == "kappa" else 0, gate.bar, *edges[:-1][failed + passed > 0])
    ticks = MaxNLocator(5, integer=True).tick_values(0, max(1, int((failed + passed).max())))
    bars = [
        {"low": low, "high": high, "failed": int(failed[number]), "passed": int(passed[number])}
        for number, (low, high) in enumerate(pairwise(edges.tolist()))
        if high > lowest
    ]
    return {"bars": bars, "ticks": [int(tick) for tick in ticks]}


def _matrix(result: Agreement) -> dict[str, Any]:
    """The matrix of Cohen's kappa, for pairs who share enough items, among as many people as fit a printed page."""
    pairs = [pair for pair in result.pairs if pair.items >= _LEAST_SHARED and pair.cohen_kappa is not None]
    shown: set[str] = set()
    for pair in sorted(pairs, key=lambda pair: -pair.items):
        if len(shown | {pair.one, pair.other}) <= _MATRIX_SIDE:
            shown |= {pair.one, pair.other}
    names = [record.annotator for record in result.annotators if record.annotator in shown]
    cells = {key: pair for pair in pairs for key in ((pair.one, pair.other), (pair.other, pair.one))}
    return {"names": names, "cells": cells, "least_shared": _LEAST_SHARED}


def _listing(
    result: Agreement, progress_of: Callable[[GateDecision], ItemProgress], least_spans: int
) -> dict[str, Any]:
    """The items to read, lowest kappa first: all except those that passed with identical spans from everyone."""
    source, analysis = result.source, result.source.analysis
    measures = analysis.gate.measures
    differing = measures["exact"] < measures["spans"] * (measures["raters"] - 1.0)
    found = np.flatnonzero(differing | ~analysis.gate.gave("pass"))
    chosen = found[np.argsort(measures["kappa"][found], kind="stable")][:_MOST_ITEMS]
    entries, states = dict.fromkeys(chosen.tolist(), ""), Counter[str]()
    rows = zip(range(len(measures)), analysis.decisions(), source.items(), _people(analysis.batches), strict=True)
    for index, decision, stored, people in source.progress.track("Writing the report", rows, len(measures)):
        if index in entries:
            progress, item = progress_of(decision), public(stored, source.masked)
            fate, state, cure = _status_of(progress, least_spans)
            states[_in_words(state)] += 1
            entry = {name: getattr(decision, name) for name in ("kappa", "trust", "spans", "confidences")}
            entry |= {"id": item.id, "question": item.question, "context": item.context, "people": people}
            if progress.label:
                spans = [(span.start, span.end) for span in unpack_spans(stored.context, progress.label)]
                entry["label"] = {"name": progress.label_origin, "spans": spans}
            entries[index] = to_json(entry | {"fate": fate, "state": _in_words(state), "cure": cure})
    chunks = _chunks(iter(entries.values()))
    return {"size": len(chosen), "left_out": len(found) - len(chosen), "states": states, "chunks": chunks}


def _people(batches: Batches) -> Iterator[list[dict[str, Any]]]:
    """For each item, everyone's spans."""
    for batch in batches:
        line = batch.characters
        spans = iter(batch.offsets(line.start, line.end)[np.argsort(line.owner, kind="stable")].tolist())
        columns = zip(batch.annotator.tolist(), batch.flagged.tolist(), batch.span_counts.tolist(), strict=True)
        work = (
            {"name": batches.annotators[person], "flagged": flagged, "spans": list(islice(spans, count))}
            for person, flagged, count in columns
        )
        for raters in batch.raters.tolist():
            yield sorted(islice(work, raters), key=lambda person: (len(person["name"]), person["name"]))


def _chunks(entries: Iterator[str]) -> Iterator[tuple[str, str]]:
    """Each chunk's format and its text for a script element. The first is not compressed, so the page opens at once."""
    yield "json", f"[{','.join(islice(entries, _PLAIN_ITEMS))}]".replace("<", "\\u003c")
    for chunk in batched(entries, _ITEMS_IN_A_CHUNK):
        packed = zlib.compress(f"[{','.join(chunk)}]".encode("utf-8", "replace"), 3)
        yield "deflate", base64.b64encode(packed).decode()
