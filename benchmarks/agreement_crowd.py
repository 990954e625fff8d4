"""What the agreement benchmarks share: the crowd sets, and crowd-kit's Dawid-Skene as a peer."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from spanmill.annotate.files import read_annotations
from spanmill.core.files import InputFile
from spanmill.core.records import AnnotatedItem


def read_crowd(data: Path, name: str) -> list[AnnotatedItem]:
    records = read_annotations(InputFile(data / "crowd" / f"{name}.marks.jsonl.gz"))
    return sorted((record for record in records if isinstance(record, AnnotatedItem)), key=lambda one: one.item.id)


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
