"""Scoring a retriever by how much of the answers' spans it finds, however it cut the documents."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any

from ...core.errors import SpanmillError
from ...core.privacy import mask
from ...core.records import Example
from ..documents.questions import question_id
from ..documents.store import passage_id
from .results import Chunk, OverlapFinder, Ranking

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class DepthScore:
    """Means over the questions, with each one's first `k` chunks. Shares are in per cent."""

    k: int
    coverage: float
    """The share of a question's spans that the chunks cover. A span counts by the share of its letters."""
    coverage_interval: tuple[float, float] | None
    """The 95% interval of `coverage`, by Student's t."""
    complete: float
    """The share of questions for which the chunks cover every span of one passage."""
    characters: float | None
    """The chunks' total length, since longer chunks cover more. None if some are known only by an id."""


@dataclass(frozen=True)
class RetrievalScores:
    questions: int
    missing: int
    """How many questions have no results, and so score 0."""
    depths: list[DepthScore]

    def table(self) -> "DataFrame":
        from pandas import DataFrame

        return DataFrame(map(asdict, self.depths)).set_index("k")

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def score_rankings(
    examples: Iterable[Example], rankings: Iterable[Ranking], depths: Sequence[int], partial: bool
) -> RetrievalScores:
    """Score rankings at each depth. Those for other questions are ignored, so one file serves every split."""
    gold, aliases = defaultdict[str, list[Example]](list), dict[str, str]()
    for example in (example for example in examples if example.spans):
        gold[id := question_id(example.question)].append(example)
        aliases |= {id: id, example.id: id}
    if not gold:
        raise SpanmillError("No example has spans, so there is nothing to find. Name a labelled split.")
    found = {}
    for ranking in rankings:
        if id := aliases.get(ranking.question) or aliases.get(question_id(mask(ranking.question))):
            found[id] = ranking.chunks[: max(depths)]
    if (missing := [id for id in gold if id not in found]) and (not partial or not found):
        raise SpanmillError(
            f"{len(missing):,} of {len(gold):,} questions have no results, such as {gold[missing[0]][0].question!r}. "
            "Add them, with an empty list where nothing was found, or give --partial to score them as 0."
        )
    _check_comparable(gold, found)
    shares = {id: [_covered_shares(each, found.get(id, []), depths) for each in gold[id]] for id in gold}
    scores = []
    for place, k in enumerate(depths):
        coverage = [100 * fmean(share for each in shares[id] for share in each[place]) for id in gold]
        complete = [100 * any(min(each[place]) == 1 for each in shares[id]) for id in gold]
        lengths = [chunk.length for chunks in found.values() for chunk in chunks[:k]]
        characters = None if None in lengths else sum(filter(None, lengths)) / len(gold)
        scores.append(DepthScore(k, fmean(coverage), _interval(coverage), fmean(complete), characters))
    return RetrievalScores(len(gold), len(missing), scores)


def _check_comparable(gold: Mapping[str, list[Example]], found: Mapping[str, list[Chunk]]) -> None:
    """Stop if the chunks' ids or offsets match no example at all, since they would silently score 0."""
    chunks = [chunk for each in found.values() for chunk in each]
    if not chunks or any(chunk.text for chunk in chunks):
        return
    examples = [example for each in gold.values() for example in each]
    ids = {passage_id(example.context) for example in examples}
    documents = {example.document for example in examples if example.document_start is not None}
    places = {chunk.document: chunk for chunk in chunks}.values()
    has_offsets = any(each.range_in(name) for each in places for name in documents)
    if not has_offsets and ids.isdisjoint(chunk.id for chunk in chunks):
        raise SpanmillError(
            "The results name no passage or document of these examples. Give each chunk's text, or the ids of the "
            "release's beir/corpus.jsonl."
        )


def _covered_shares(example: Example, chunks: list[Chunk], depths: Sequence[int]) -> list[list[float]]:
    """For each depth, the share of each span's letters that the chunks so far hold."""
    letters, own_id, start = OverlapFinder(example.context), passage_id(example.context), example.document_start
    spans = [{at for at in letters.offsets if span.start <= at < span.end} for span in example.spans]
    held: list[set[int]] = []
    for chunk in chunks:
        if chunk.text:
            held.append(letters.shared_with(mask(chunk.text) if "***" in example.context else chunk.text))
        elif start is not None and (stretch := chunk.range_in(example.document)):
            held.append({at for at in letters.offsets if stretch[0] <= start + at < stretch[1]})
        else:
            held.append(set(letters.offsets if chunk.id == own_id else ()))
    covered = (set[int]().union(*held[:k]) for k in depths)
    # A span with no letter, such as a masked number, is found with its passage.
    return [[len(span & each) / len(span) if span else float(bool(each)) for span in spans] for each in covered]


def _interval(values: list[float]) -> tuple[float, float] | None:
    from scipy import stats

    if len(set(values)) < 2:
        return None
    low, high = stats.t.interval(0.95, len(values) - 1, fmean(values), stats.sem(values))
    return max(float(low), 0), min(float(high), 100)
