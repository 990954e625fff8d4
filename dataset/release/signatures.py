"""An example's signature: the hashes and sketches that planning compares, cached until its texts or spans change."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from functools import partial, reduce
from itertools import compress, pairwise
from operator import iadd
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import __version__
from ...core.executor import batched, ordered_map, weighed_batches
from ...core.recipe import Recipe
from ...core.records import Example, Span, stable_id
from ...core.workspace import Workspace
from ..answer_types import ANSWER_TYPES, answer_type
from ..arrays import Indices
from ..copies.near_copies import Sketches, repeat_key, sketch
from ..copies.quotations import QUOTATION, quotations_of
from .examples import PackedExample
from .public_form import as_released

TRAITS = np.dtype(
    [
        ("repeat_key", "u8"),
        ("document", "u8"),
        ("subject", "u4"),
        ("spans", "u1"),
        ("answer_type", "u1"),
        ("overlaps", "?"),
        ("is_masked_out", "?"),
        ("is_altered", "?"),  # The published form differs from the stored one. Only these need masking again.
    ]
)
TYPES = (None, *ANSWER_TYPES)
_MANY_SPANS = 5  # Examples with this many spans or more are balanced as one kind.
_CHARACTERS_PER_JOB = 300_000
WORTH_A_WORKER = 8000  # For fewer new examples, starting workers takes longer than the work.
_JOBS_AHEAD = 6


class Signatures:
    """The signatures of the planned examples, made from their published texts. Rows are in the order of `update`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._db = workspace, workspace.db

    def update(self, examples: Iterable[PackedExample], count: int, executor: Executor | None) -> None:
        """Compute the signatures of new and changed examples, in the caller's transaction."""
        db, recipe = self._db, self._workspace.recipe
        rule = [__version__, TRAITS.itemsize, recipe.privacy.mask, recipe.release.join_lines, recipe.release.credit_all]
        rule.append(stable_id(repr(recipe.sources)))
        if self._workspace.fact("release.signatures") != rule:
            db.execute("DELETE FROM signatures")
            self._workspace.set_fact("release.signatures", rule)
        db.execute("CREATE TEMP TABLE IF NOT EXISTS planned (row INTEGER PRIMARY KEY, item TEXT NOT NULL)")
        db.execute("DELETE FROM planned")
        is_much = count - self._workspace.count("SELECT count(*) FROM signatures") >= WORTH_A_WORKER
        jobs = weighed_batches(self._stale(examples), lambda packed: len(packed.context) + 200, _CHARACTERS_PER_JOB)
        for rows in ordered_map(executor if is_much else None, partial(_signature_rows, recipe), jobs, _JOBS_AHEAD):
            db.executemany("INSERT OR REPLACE INTO signatures VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def _stale(self, examples: Iterable[PackedExample]) -> Iterator[PackedExample]:
        known = "SELECT item, fingerprint FROM planned CROSS JOIN signatures USING (item) WHERE row >= ?"
        for batch in batched(enumerate(examples), 1000):
            self._db.executemany("INSERT INTO planned VALUES (?, ?)", [(row, packed.id) for row, packed in batch])
            stored = dict(self._db.execute(known, (batch[0][0],)))
            yield from (one for _, one in batch if one.id not in stored or stored[one.id] != _fingerprint(one))

    def digest(self) -> bytes:
        """A hash that changes with any planned example's texts or spans."""
        return hashlib.blake2b(_joined(self._column("fingerprint"))).digest()

    def traits(self) -> NDArray[Any]:
        return np.frombuffer(_joined(self._column("traits")), TRAITS)

    def sketches(self, text: str) -> Sketches:
        """The sketches of one text of each example. `text` is `question` or `context`."""
        sketches = Sketches()
        sketches.packed = _joined(self._column(f"{text}_sketch"))
        return sketches

    def quotations(self, chosen: NDArray[np.bool_]) -> tuple[NDArray[Any], Indices]:
        """The quotations of the chosen rows, and the row that each is taken from."""
        counts = np.fromiter(self._column("length(quotations)"), np.intp)[chosen] // QUOTATION.itemsize
        packed = _joined(compress(self._column("quotations"), chosen))
        return np.frombuffer(packed, QUOTATION), np.repeat(np.flatnonzero(chosen), counts)

    def contexts(self, chosen: NDArray[np.bool_]) -> Iterator[tuple[int, str]]:
        column = "coalesce(signatures.context, (SELECT context FROM items WHERE id = item))"
        return compress(enumerate(self._column(column)), chosen)

    def _column(self, column: str) -> Iterator[Any]:
        query = f"SELECT {column} FROM planned CROSS JOIN signatures USING (item) ORDER BY row"
        return (value for (value,) in self._db.execute(query))


def _joined(parts: Iterable[bytes]) -> bytearray:
    """Concatenate the parts. Unlike `bytes.join`, this never holds them all in memory at once."""
    return reduce(iadd, parts, bytearray())


def _fingerprint(packed: PackedExample) -> bytes:
    label = packed.label
    id, question, context, *source = packed.fields  # `repr` is slow on a long text.
    described = context + repr((id, question, source, label.spans, label.answer_type, label.structure))
    return hashlib.blake2b(described.encode(), digest_size=8).digest()


def _signature_rows(recipe: Recipe, examples: list[PackedExample]) -> list[tuple[Any, ...]]:
    stored = [packed.unpack() for packed in examples]
    shown = [as_released(example, recipe) for example in stored]
    traits = np.array([(*_traits(now), now is not was) for now, was in zip(shown, stored, strict=True)], TRAITS)
    columns = (
        [packed.id for packed in examples],
        map(_fingerprint, examples),
        _cut(traits.tobytes(), len(shown)),
        _cut(sketch([example.question for example in shown], questions=True), len(shown)),
        _cut(sketch([example.context for example in shown]), len(shown)),
        quotations_of(shown),
        [
            None if now.context == packed.context and not packed.correction else now.context
            for now, packed in zip(shown, examples, strict=True)
        ],
    )
    return list(zip(*columns, strict=True))


def _traits(example: Example) -> tuple[Any, ...]:
    return (
        int(repeat_key(example.question, example.context), 16),
        int(stable_id(example.document), 16) if example.document else 0,
        zlib.crc32((example.subject or "").encode()),
        min(len(example.spans), _MANY_SPANS),
        TYPES.index(answer_type(example)),
        any(first.end > second.start for first, second in pairwise(example.spans)),
        "*" in example.context and any(_is_masked_out(span, example.context) for span in example.spans),
    )


def _is_masked_out(span: Span, context: str) -> bool:
    """Whether masking, here or at the source, left no letter of the span. A lone `*` can be a real answer."""
    around = context[max(span.start - 4, 0) : span.end + 4]
    return "*" in span.text and "*****" in around and not any(map(str.isalnum, span.text))


def _cut(packed: bytes, count: int) -> list[bytes]:
    size = len(packed) // count
    return [packed[start : start + size] for start in range(0, len(packed), size)]
