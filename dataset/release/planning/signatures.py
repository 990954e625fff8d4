"""What planning needs to know of an example's texts: masked, sketched and hashed once, and kept until they change."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .... import __version__
from ....core.executor import ordered_map, weighed_batches
from ....core.recipe import Recipe
from ....core.records import Example, stable_id
from ....core.workspace import Workspace
from ...copies.near_copies import Indices, Sketches, repeat_key, sketch
from ...copies.quotations import QUOTATION, quotations_of
from ..examples import Ready, example_of
from ..masking import as_released, is_masked_out

TRAITS = np.dtype(
    [
        ("repeat_key", "u8"),
        ("document", "u8"),
        ("subject", "u4"),
        ("spans", "u1"),
        ("overlaps", "?"),
        ("is_masked_out", "?"),
        ("is_altered", "?"),  # It is not released as it is stored. The others need not be searched for details again.
    ]
)
_MANY_SPANS = 5  # Examples with this many spans or more are balanced as one kind.
_CHARACTERS_PER_JOB = 1_000_000
_WORTH_A_WORKER = 30_000  # For fewer new examples, starting workers takes longer than the work.
_JOBS_AHEAD = 3


class Signatures:
    """Texts are compared as they will be published."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._db = workspace, workspace.db

    def update(self, examples: Iterable[Ready], count: int, executor: Executor | None) -> None:
        """Sign those that are new or have changed, in the caller's transaction."""
        recipe = self._workspace.recipe
        rule = [__version__, recipe.privacy.mask, recipe.release.join_lines, recipe.release.credit_all]
        rule.append(stable_id(repr(recipe.sources)))
        if self._workspace.fact("release.signatures") != rule:
            self._db.execute("DELETE FROM signatures")
            self._workspace.set_fact("release.signatures", rule)
        many = count - self._workspace.count("SELECT count(*) FROM signatures") >= _WORTH_A_WORKER
        stale = (ready for ready in examples if self._stored("fingerprint", ready.id) != _fingerprint(ready))
        jobs = weighed_batches(stale, lambda ready: len(ready.context) + 200, _CHARACTERS_PER_JOB)
        for rows in ordered_map(executor if many else None, partial(_sign, recipe), jobs, _JOBS_AHEAD):
            self._db.executemany("INSERT OR REPLACE INTO signatures VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def traits(self, ids: Iterable[str]) -> NDArray[Any]:
        return np.frombuffer(self._joined("traits", ids), TRAITS)

    def sketches(self, text: str, ids: Iterable[str]) -> Sketches:
        """Of each `question` or each `context`."""
        sketches = Sketches()
        sketches.packed = self._joined(f"{text}_sketch", ids)
        return sketches

    def quotations(self, ids: list[str], rows: Indices) -> tuple[NDArray[Any], Indices]:
        """Those of these rows, and the row that owns each."""
        packed, counts = bytearray(), []
        for row in rows.tolist():
            packed += (own := self._stored("quotations", ids[row]))
            counts.append(len(own) // QUOTATION.itemsize)
        return np.frombuffer(packed, QUOTATION), np.repeat(rows, counts)

    def contexts(self, ids: Iterable[str]) -> Iterator[str]:
        query = (
            "SELECT coalesce(signatures.context, items.context) FROM signatures JOIN items ON id = item WHERE item = ?"
        )
        return (self._db.execute(query, (id,)).fetchone()[0] for id in ids)

    def _joined(self, column: str, ids: Iterable[str]) -> bytearray:
        packed = bytearray()
        for id in ids:
            packed += self._stored(column, id)
        return packed

    def _stored(self, column: str, id: str) -> bytes:
        row = self._db.execute(f"SELECT {column} FROM signatures WHERE item = ?", (id,)).fetchone()
        return row[0] if row else b""


def _fingerprint(ready: Ready) -> bytes:
    label = ready.label
    described = repr((ready.fields, label.spans, label.answer_type, label.structure))
    return hashlib.blake2b(described.encode(), digest_size=8).digest()


def _sign(recipe: Recipe, examples: list[Ready]) -> list[tuple[Any, ...]]:
    """Rows of the table."""
    stored = list(map(example_of, examples))
    shown = [as_released(example, recipe) for example in stored]
    traits = np.array([(*_traits(now), now is not was) for now, was in zip(shown, stored, strict=True)], TRAITS)
    columns = (
        [ready.id for ready in examples],
        map(_fingerprint, examples),
        _cut(traits.tobytes(), len(shown)),
        _cut(sketch([example.question for example in shown], questions=True), len(shown)),
        _cut(sketch([example.context for example in shown]), len(shown)),
        quotations_of(shown),
        [
            None if now.context == ready.context and not ready.correction else now.context
            for now, ready in zip(shown, examples, strict=True)
        ],
    )
    return list(zip(*columns, strict=True))


def _traits(example: Example) -> tuple[Any, ...]:
    return (
        int(repeat_key(example.question, example.context), 16),
        int(stable_id(example.document), 16) if example.document else 0,
        zlib.crc32((example.subject or "").encode()),
        min(len(example.spans), _MANY_SPANS),
        any(first.end > second.start for first, second in pairwise(example.spans)),
        "*" in example.context and any(is_masked_out(span, example.context) for span in example.spans),
    )


def _cut(packed: bytes, count: int) -> list[bytes]:
    size = len(packed) // count
    return [packed[start : start + size] for start in range(0, len(packed), size)]
