"""The items that have their final spans, as examples, and the labels that they were released with.

Spans that a program works out, by merging or by parsing, can move when other data arrives or spanmill is upgraded.
An example therefore keeps its released spans while the method and its own annotations stay the same.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pydantic_core import from_json

from ...core.output import to_json
from ...core.records import Example, Origin, Span
from ...core.store.annotations import excluded
from ...core.store.item_state import CURABLE, FINISHED, UNANNOTATED, items_with_states, state_table
from ...core.store.items import ITEM_COLUMNS, ITEM_FIELDS
from ...core.store.spans import unpack_spans
from ...core.workspace import Workspace

_QUESTION, _CONTEXT, _SPLIT, _START = map(ITEM_FIELDS.index, ("question", "context", "split", "document_start"))

# An item, its best label, the gate's verdict on it, and the label that it was last released with.
_COLUMNS = f"""{ITEM_COLUMNS}, items.number, states.state, labels.number AS label, labels.kind, labels.origin,
    labels.spans, labels.kappa, labels.trust, labels.answer_type, labels.structure,
    verdicts.spans AS merged_spans, verdicts.confidences, verdicts.kappa AS merged_kappa,
    verdicts.trust AS merged_trust, verdicts.rescuable,
    old.spans AS old_spans, old.confidences AS old_confidences, old.method AS old_method, old.votes AS old_votes"""
VOTES = """
    SELECT json_group_array(json_array(annotator, json(spans), flag)) FROM (
        SELECT annotator, spans, flag FROM annotations
        WHERE item = ?1 AND current AND (?2 = '[]' OR annotator NOT IN (SELECT value FROM json_each(?2)))
        ORDER BY annotator)"""
"""A query for the annotations of an item that count, as JSON. It takes the item and `FinalLabels.excluded`."""
_MODEL_SPANS = """
    SELECT spans FROM suggestions JOIN annotators ON pseudonym = annotator
    WHERE item = ? AND purpose = 'marks' AND current AND flag IS NULL AND name = ?"""
_RULINGS = {"corrected": "correction", "adjudicated": "adjudication"}
_CAUSE_BY_METHOD = {
    "imported": "imported_label",
    "checked": "annotations",
    "structure": "spans_from",
    "model": "model",
}


class Label(NamedTuple):
    """An item's final spans, packed as they are stored, and where they came from."""

    spans: str
    origin: Origin
    method: str
    """How the spans were made: the merge setting, `model`, `corrected`, or the kind of their row in `labels`."""
    confidences: str | None = None
    kappa: float | None = None
    trust: float | None = None
    answer_type: str | None = None
    structure: str | None = None


class PackedExample(NamedTuple):
    """An example as it is stored, which is much cheaper than an `Example` to read and to hand to a worker."""

    id: str
    fields: tuple[Any, ...]
    """The values of the example's `Item`, with any correction applied."""
    label: Label
    state: str
    is_imported: bool = False
    """Whether the origin was imported with the label, so that the example never passed this workspace's gate."""
    keeps_spans: bool = False
    """Whether the example keeps its released spans, though today's would differ."""
    cause: str | None = None
    """Why the spans differ from those of the example's last release, if they do."""
    correction: int | None = None
    is_dropped: bool = False
    is_rewritten: bool = False
    """Whether the context was corrected. Annotators and reviewers see only the uncorrected one."""

    @property
    def context(self) -> str:
        return self.fields[_CONTEXT]

    @property
    def published_split(self) -> str | None:
        return self.fields[_SPLIT]

    def unpack(self, answer_type: str | None = None) -> Example:
        """The `Example`. It gets `answer_type` if its source named no type."""
        label, context = self.label, self.context
        if label.confidences and label.confidences != "[]":
            given = zip(from_json(label.spans), from_json(label.confidences), strict=True)  # A third of `json`'s time.
            spans = tuple([Span.cut(context, span[0], span[1], confidence, *span[3:]) for span, confidence in given])
        else:
            spans = unpack_spans(context, label.spans)
        return Example(
            spans=spans,
            origin=label.origin,
            kappa=label.kappa,
            trust=label.trust,
            answer_type=label.answer_type or answer_type,
            structure=label.structure,
            **dict(zip(ITEM_FIELDS, self.fields, strict=True)),
        )


class FinalLabels:
    """Decides each item's final spans. With `relabel`, released spans are not kept. `only` names one item."""

    def __init__(
        self, workspace: Workspace, relabel: bool = False, redeal: bool = False, *, only: str | None = None
    ) -> None:
        self._workspace, self._relabel, self._only = workspace, relabel, () if only is None else (only,)
        self._settings, self._merge = workspace.recipe.release, workspace.recipe.agreement.merge
        self.excluded = to_json(excluded(workspace))
        which = "item = ?" if self._only else "true"
        standing = workspace.rows(
            f"SELECT * FROM corrections WHERE {which} AND NOT undone ORDER BY number", *self._only
        )
        self._corrections = {correction.item: correction for correction in standing}
        redealt = "SELECT max(number) FROM items" if redeal else "SELECT max(redealt_through) FROM releases"
        self._redealt_through = workspace.count(redealt)
        self._states = (
            *FINISHED,
            *(("unanswerable",) if self._settings.variant == "expand" else ()),
            *(CURABLE if self._settings.rescue else ()),
            *(UNANNOTATED if self._settings.model_labels else ()),
        )

    def taken(self) -> Iterator[PackedExample]:
        """Each item that a release under these settings takes, in order of id."""
        where = f"states.state IN {self._states}" + (" AND states.item = ?" if self._only else "")
        for row in self._rows(f"{where} ORDER BY states.item", *self._only):
            if row.state in CURABLE and not row.rescuable:
                continue
            if row.state in UNANNOTATED and self.votes(row.id) != "[]":
                continue  # A model's marks stand only where no person has marked anything.
            if example := self._decide(row):
                yield example

    def most_taken(self) -> int:
        """An upper bound on the number of examples that `taken` yields."""
        query = f"SELECT count(*) FROM {state_table(self._workspace)} WHERE state IN {self._states}"
        return self._workspace.count(query)

    def released(
        self, split: str | None = None, as_imported: bool = False, among: Sequence[str] = ()
    ) -> Iterator[PackedExample]:
        """The latest release's examples, as they stand today: in order of id, or else in the order of their import."""
        first = "splits CROSS JOIN outcomes ON outcomes.item = splits.item CROSS JOIN"
        where = "states.item = splits.item AND reason IS NULL AND splits.split = coalesce(?, splits.split)"
        where += " AND splits.item IN (SELECT value FROM json_each(?))" if among else ""
        order, given = "items.number" if as_imported else "splits.item", (split, to_json(among)) if among else (split,)
        return filter(None, map(self._decide, self._rows(f"{where} ORDER BY {order}", *given, first=first)))

    def as_last_released(self, ids: Iterable[str]) -> Iterator[PackedExample]:
        """These items with the texts and spans that they were last released with, whatever has become of them."""
        query = f"""SELECT {ITEM_COLUMNS}, corrections.question, corrections.context, old.spans, old.correction
            FROM items LEFT JOIN released_labels AS old ON old.item = items.id
            LEFT JOIN corrections ON corrections.number = old.correction WHERE items.id = ?"""
        for item_id in ids:
            *fields, question, context, spans, correction = self._workspace.db.execute(query, (item_id,)).fetchone()
            fields[_QUESTION], fields[_CONTEXT] = question or fields[_QUESTION], context or fields[_CONTEXT]
            yield PackedExample(item_id, tuple(fields), Label(spans or "[]", "dataset", ""), "", correction=correction)

    def votes(self, item_id: str) -> str:
        return self._workspace.db.execute(VOTES, (item_id, self.excluded)).fetchone()[0]

    def _rows(self, where: str, *parameters: Any, first: str = "") -> Iterator[Any]:
        query = f"""SELECT {_COLUMNS} FROM {first} {items_with_states(self._workspace)}
            LEFT JOIN released_labels AS old ON old.item = states.item WHERE {where}"""
        return self._workspace.rows(query, *parameters)

    def _decide(self, row: Any) -> PackedExample | None:
        if not (label := self._todays_label(row)):
            return None
        fields, correction = row[: len(ITEM_FIELDS)], self._corrections.get(row.id)
        if correction:
            label, fields = _corrected(label, fields, correction, row.label or 0)
        if row.split and row.number <= self._redealt_through:
            fields = (*fields[:_SPLIT], None, *fields[_SPLIT + 1 :])
        cause = self._cause(row, label)
        if keeps_spans := cause == "relabel" and not self._relabel:
            label, cause = label._replace(spans=row.old_spans, confidences=row.old_confidences), None
        is_imported = row.kind == "imported" and label.origin == row.origin
        corrected = (correction.number, bool(correction.dropped), bool(correction.context)) if correction else ()
        return PackedExample(row.id, fields, label, row.state, is_imported, keeps_spans, cause, *corrected)

    def _todays_label(self, row: Any) -> Label | None:
        if row.kind:
            measured = row.kappa, row.trust or None, row.answer_type, row.structure
            return Label(row.spans, row.origin, row.kind, None, *measured)
        if row.state in UNANNOTATED:
            marks = self._workspace.db.execute(_MODEL_SPANS, (row.id, self._settings.model_labels)).fetchone()
            return Label(marks[0], "model", "model") if marks else None
        if row.merged_spans is None:
            return None
        origin, trust = "rescued" if row.state in CURABLE else "annotators", row.merged_trust or None  # 0: no span.
        return Label(row.merged_spans.replace(" ", ""), origin, self._merge, row.confidences, row.merged_kappa, trust)

    def _cause(self, row: Any, label: Label) -> str | None:
        """Why today's spans differ from the released ones. `relabel` means that the item itself has not changed."""
        if row.old_spans in (None, label.spans) or _offsets(row.old_spans) == _offsets(label.spans):
            return None
        if row.old_method == label.method == "structure":
            return "relabel"
        for method in (label.method, row.old_method):  # A person's ruling was made, or else it was withdrawn.
            if method in _RULINGS:
                return _RULINGS[method]
        if label.method in _CAUSE_BY_METHOD or row.old_method == "structure":
            return _CAUSE_BY_METHOD.get(label.method, "spans_from")
        if row.old_votes != self.votes(row.id):
            return "annotations"
        return "relabel" if row.old_method == label.method else "merge_setting"


def _corrected(label: Label, fields: tuple[Any, ...], correction: Any, label_number: int) -> tuple[Label, tuple]:
    values = list(fields)
    values[_QUESTION] = correction.question or values[_QUESTION]
    if correction.context:
        values[_CONTEXT], values[_START] = correction.context, None
    # Someone who settled the item later saw the stored context, so their spans fit only that.
    is_overruled = label.method == "adjudicated" and label_number > correction.after_label and not correction.context
    if correction.spans and not is_overruled:
        if correction.origin:
            label = Label("", correction.origin, "", answer_type=label.answer_type, structure=label.structure)
        label = label._replace(spans=correction.spans, method="corrected", confidences=None)
    return label, tuple(values)


def _offsets(packed: str) -> list[list[int]]:
    return [span[:2] for span in json.loads(packed)]


def checkable_examples(workspace: Workspace) -> list[Example]:
    """The latest release's examples as they now stand or, before any release, all that have their final spans.

    A model's are left out, and so are those that were dropped or whose context was corrected.
    """
    labels = FinalLabels(workspace)
    return [
        packed.unpack()
        for packed in (labels.released() if workspace.count("SELECT count(*) FROM releases") else labels.taken())
        if packed.state in (*FINISHED, "rescued")
        and not (packed.label.origin == "model" or packed.is_dropped or packed.is_rewritten)
    ]
