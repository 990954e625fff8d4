"""What the agreement benchmarks share: the crowd sets, scores against their experts, and tags for the peers."""

import random
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from spanmill.agreement.analysis import Analysis
from spanmill.annotate.files import read_annotations
from spanmill.core.files import InputFile
from spanmill.core.recipe.agreement import AgreementSettings
from spanmill.core.records import AnnotatedItem, Example, Span
from spanmill.dataset.formats import read_examples

WITH_GOLD = ("oei-noisy", "oei-careful", "pico")
Offsets = Sequence[Sequence[int]]


def read_crowd(data: Path, name: str) -> list[AnnotatedItem]:
    records = read_annotations(InputFile(data / "crowd" / f"{name}.marks.jsonl.gz"))
    return sorted((record for record in records if isinstance(record, AnnotatedItem)), key=lambda one: one.item.id)


def read_experts(data: Path, name: str) -> dict[str, list[Offsets]]:
    """For each item that experts marked, each one's answer. Only CAsT has several, and not for every item."""
    if name == "cast":
        contexts = {one.item.id: one.item.context for one in read_crowd(data, name)}
        same = (one for one in read_crowd(data, "cast-experts") if contexts.get(one.item.id) == one.item.context)
        return {one.item.id: [offsets(work.spans) for work in one.annotations] for one in same}
    examples = read_examples(InputFile(data / "crowd" / f"{name}.gold.jsonl.gz"))
    return {one.id: [offsets(one.spans)] for one in examples if isinstance(one, Example)}


def offsets(spans: Iterable[Span]) -> Offsets:
    return [(span.start, span.end) for span in spans]


def shuffled(items: Sequence[AnnotatedItem], least: int, seed: int) -> list[AnnotatedItem]:
    """The items with so many annotators, who come in a random order."""
    chance, items = random.Random(seed), [one for one in items if len(one.annotations) >= least]
    return [AnnotatedItem(one.item, tuple(chance.sample(one.annotations, len(one.annotations)))) for one in items]


def first(items: Sequence[AnnotatedItem], annotators: int) -> list[AnnotatedItem]:
    return [AnnotatedItem(one.item, one.annotations[:annotators]) for one in items]


def analyse(items: Iterable[AnnotatedItem], **settings: object) -> Analysis:
    return Analysis.of(items, AgreementSettings.model_validate(settings))


def merged(analysis: Analysis) -> list[Offsets]:
    return [decision.spans for decision in analysis.decisions()]


def tally(items: Sequence[AnnotatedItem], ours: Sequence[Offsets], theirs: Sequence[Sequence[Offsets]]) -> np.ndarray:
    """For each item, twice the hits and the two answers' sizes, in spans and then in characters. White space aside."""
    rows = np.zeros((len(items), 4))
    for row, one, answer, others in zip(rows, items, ours, theirs, strict=True):
        for other in others:
            spans = [_inked(one.item.context, side) for side in (answer, other)]
            for place, (a, b) in enumerate((spans, [set().union(*side) for side in spans])):
                row[2 * place : 2 * place + 2] += 2 * len(a & b), len(a) + len(b)
    return rows


def against(experts: dict[str, list[Offsets]], items: Sequence[AnnotatedItem], ours: Sequence[Offsets]) -> np.ndarray:
    return tally(items, ours, [experts.get(one.item.id, ()) for one in items])


def f1(rows: np.ndarray) -> np.ndarray:
    """Exact span F1 and character F1 in per cent, pooled over the rows of a tally."""
    return 100 * rows[:, ::2].sum(0) / rows[:, 1::2].sum(0)


def item_f1(rows: np.ndarray) -> np.ndarray:
    """Each item's exact span F1, from 0 to 1."""
    return rows[:, 0] / np.maximum(rows[:, 1], 1)


def _inked(context: str, spans: Offsets) -> set[tuple[int, ...]]:
    return {tuple(at for at in range(start, end) if not context[at].isspace()) for start, end in spans} - {()}


def tag_matrix(annotated: AnnotatedItem) -> np.ndarray:
    """A row for each character but white space and a column for each annotator: 0 for B, 1 for I and 2 for O."""
    inked = np.flatnonzero([not character.isspace() for character in annotated.item.context])
    tags = np.full((len(inked), len(annotated.annotations)), 2)
    for column, work in enumerate(annotated.annotations):
        for span in sorted(work.spans):
            start, end = inked.searchsorted((span.start, span.end))
            if start < end:
                if tags[start, column] == 2:
                    tags[start, column] = 0
                tags[start + 1 : end, column] = 1
    return tags


def ratings(items: Sequence[AnnotatedItem], every: int = 1) -> pd.DataFrame:
    """crowd-kit's input: a task for each character, or for every so many."""
    workers: dict[str, int] = {}
    blocks, tasks = [], 0
    for annotated in items:
        tags = tag_matrix(annotated)[::every]
        people = [workers.setdefault(work.annotator, len(workers)) for work in annotated.annotations]
        task, worker = np.meshgrid(np.arange(len(tags)) + tasks, people, indexing="ij")
        blocks.append(np.stack([task, worker, tags], axis=-1).reshape(-1, 3))
        tasks += len(tags)
    return pd.DataFrame(np.concatenate(blocks), columns=["task", "worker", "label"])
