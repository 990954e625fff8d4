"""Handing stored rows to workers, in jobs of about the same amount of text."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from typing import Any, TypeVar

from ..core.executor import ordered_map, weighed_batches

StoredRow = tuple[Any, ...]
Result = TypeVar("Result")

_CHARACTERS_PER_JOB = 2_500_000
_ROW_WEIGHT = 100  # What a row costs beside its longest text, in characters.
# The one process that reads and writes the database cannot feed more workers, and each would load its own jieba.
_JOBS_AHEAD = 4


def in_jobs(
    executor: Executor | None, work: Callable[[list[StoredRow]], Result], rows: Iterable[StoredRow], text_column: int
) -> Iterator[Result]:
    """What `work` makes of each job, in order."""
    jobs = weighed_batches(rows, lambda row: len(row[text_column]) + _ROW_WEIGHT, _CHARACTERS_PER_JOB)
    return ordered_map(executor, work, jobs, _JOBS_AHEAD)
