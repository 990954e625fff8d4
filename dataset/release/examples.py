"""The items that have their final spans, as examples, and the labels that they were released with.

Spans that a program works out, by merging or by parsing, can move when other data arrives or spanmill is upgraded.
An example therefore keeps its released spans while the method and its own annotations stay the same.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pydantic_core import from_json

from ...core.output import to_json
from ...core.records import AnnotatedItem, Annotation, Example, Item, Origin, Span
from ...core.store.annotations import excluded
from ...core.store.item_state import CURABLE, FAILED, FINISHED, UNANNOTATED, items_with_states, state_table
from ...core.store.items import ITEM_COLUMNS, ITEM_FIELDS
from ...core.store.spans import unpack_spans
from ...core.workspace import Workspace

_QUESTION, _CONTEXT, _SPLIT, _START = map(ITEM_FIELDS.index, ("question", "context", "split", "document_start"))

_EVIDENCE = """
    SELECT states.state, items.number, labels.number, labels.kind, labels.origin, labels.spans, labels.kappa,
        labels.trust, labels.answer_type, labels.structure, verdicts.spans, verdicts.confidences, verdicts.kappa,
        verdicts.trust, verdicts.rescuable, old.spans, old.confidences, old.method, old.votes, {item}
    FROM {first} {items} LEFT JOIN released_labels AS old ON old.item = states.item
    WHERE {where} ORDER BY {order}"""
VOTES = """
    SELECT json_group_array(json_array(annotator, json(spans), flag)) FROM (
        SELECT annotator, spans, flag FROM annotations
        WHERE item = ?1 AND current AND (?2 = '[]' OR annotator NOT IN (SELECT value FROM json_each(?2)))
        ORDER BY annotator)"""
"""The people's annotations of an item that count, as JSON. It takes the item, and `FinalLabels.excluded`."""
_MODEL_SPANS = """
    SELECT spans FROM suggestions JOIN annotators ON pseudonym = annotator
    WHERE item = ? AND purpose = 'marks' AND current AND flag IS NULL AND name = ?"""
_CAUSE_BY_METHOD = {
    "corrected": "correction",
    "adjudicated": "adjudication",
    "imported": "imported_label",
    "checked": "annotations",
    "structure": "spans_from",
    "model": "model",
}


class _Evidence(NamedTuple):
    """An item's best label, the gate's verdict on it, and the label that it was last released with."""

    state: str
    number: int
    label: int | None
    label_kind: str | None
    label_origin: Origin
    label_spans: str
    label_kappa: float | None
    label_trust: float | None
    answer_type: str | None
    structure: str | None
    merged_spans: str
    confidences: str | None
    kappa: float | None
    trust: float | None
    rescuable: bool | None
    old_spans: str | None
    old_confidences: str | None
    old_method: str | None
    old_votes: str | None


class Label(NamedTuple):
    """Final spans, packed as they are stored."""

    spans: str
    origin: Origin
    method: str
    """The merge setting, `model`, `corrected`, or the kind of its row in `labels`."""
    confidences: str | None = None
    kappa: float | None = None
    trust: float | None = None
    answer_type: str | None = None
    structure: str | None = None


class Ready(NamedTuple):
    """An example that is not unpacked yet, which is much cheaper to read and to hand to a worker."""

    id: str
    fields: tuple[Any, ...]
    """Those of its `Item`, with any correction."""
    label: Label
    state: str
    is_imported: bool = False
    """Whether its origin came with its label, and so says nothing of this workspace's gate."""
    is_kept: bool = False
    """Whether it keeps its released spans, though today's differ."""
    cause: str | None = None
    """Why its spans differ from those that it was last released with, if they do."""
    correction: int | None = None
    is_dropped: bool = False

    @property
    def context(self) -> str:
        return self.fields[_CONTEXT]

    @property
    def published_split(self) -> str | None:
        return self.fields[_SPLIT]


def example_of(ready: Ready, answer_type: str | None = None) -> Example:
    """`answer_type` stands in if the example's source named none."""
    label, context = ready.label, ready.context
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
        **dict(zip(ITEM_FIELDS, ready.fields, strict=True)),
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

    def ready(self) -> Iterator[Ready]:
        """Each item that a release under these settings takes, in order of id."""
        where = f"states.state IN {self._states()}" + (" AND states.item = ?" if self._only else "")
        for evidence, fields in self._read(where, *self._only):
            if self._is_taken(evidence, fields[0]) and (ready := self._decide(evidence, fields)):
                yield ready

    def most_ready(self) -> int:
        """No fewer than `ready` gives."""
        query = f"SELECT count(*) FROM {state_table(self._workspace)} WHERE state IN {self._states()}"
        return self._workspace.count(query)

    def released(
        self, split: str | None = None, as_imported: bool = False, among: Sequence[str] = ()
    ) -> Iterator[Ready]:
        """The latest release's examples, as they stand today: in order of id, or else in the order of their import."""
        where = "states.item = splits.item AND reason IS NULL AND splits.split = coalesce(?, splits.split)"
        first = "splits CROSS JOIN outcomes ON outcomes.item = splits.item CROSS JOIN"
        where += " AND splits.item IN (SELECT value FROM json_each(?))" if among else ""
        given = (split, to_json(among)) if among else (split,)
        for evidence, fields in self._read(where, *given, first=first, order="items.number" if as_imported else None):
            if ready := self._decide(evidence, fields):
                yield ready

    def as_last_released(self, ids: Iterable[str]) -> Iterator[Ready]:
        """These items with the texts and spans that they were last released with, whatever has become of them."""
        query = f"""SELECT {ITEM_COLUMNS}, corrections.question, corrections.context, old.spans, old.correction
            FROM items LEFT JOIN released_labels AS old ON old.item = items.id
            LEFT JOIN corrections ON corrections.number = old.correction WHERE items.id = ?"""
        for item_id in ids:
            *fields, question, context, spans, correction = self._workspace.db.execute(query, (item_id,)).fetchone()
            fields[_QUESTION], fields[_CONTEXT] = question or fields[_QUESTION], context or fields[_CONTEXT]
            label = Label(spans or "[]", "dataset", "")
            yield Ready(item_id, tuple(fields), label, "", correction=correction)

    def votes(self, item_id: str) -> str:
        return self._workspace.db.execute(VOTES, (item_id, self.excluded)).fetchone()[0]

    def _states(self) -> tuple[str, ...]:
        settings = self._settings
        return (
            *FINISHED,
            *(("unanswerable",) if settings.variant == "expand" else ()),
            *(CURABLE if settings.rescue else ()),
            *(UNANNOTATED if settings.model_labels else ()),
        )

    def _read(
        self, where: str, *parameters: Any, first: str = "", order: str | None = None
    ) -> Iterator[tuple[_Evidence, tuple[Any, ...]]]:
        items, order = items_with_states(self._workspace), order or ("splits.item" if first else "states.item")
        query = _EVIDENCE.format(item=ITEM_COLUMNS, first=first, items=items, where=where, order=order)
        width = len(_Evidence._fields)
        return ((_Evidence._make(row[:width]), row[width:]) for row in self._workspace.db.execute(query, parameters))

    def _is_taken(self, evidence: _Evidence, item_id: str) -> bool:
        """A model's marks stand only where no person has marked anything."""
        if evidence.state in UNANNOTATED:
            return self.votes(item_id) == "[]"
        return evidence.state not in CURABLE or bool(evidence.rescuable)

    def _decide(self, evidence: _Evidence, fields: tuple[Any, ...]) -> Ready | None:
        item_id, correction = fields[0], self._corrections.get(fields[0])
        if not (label := self._todays(evidence, item_id)):
            return None
        if correction:
            label, fields = _corrected(label, fields, correction, evidence.label or 0)
        if fields[_SPLIT] and evidence.number <= self._redealt_through:
            fields = (*fields[:_SPLIT], None, *fields[_SPLIT + 1 :])
        cause = self._cause(evidence, label, item_id)
        if is_kept := cause == "relabel" and not self._relabel:
            label, cause = label._replace(spans=evidence.old_spans, confidences=evidence.old_confidences), None
        number, is_dropped = (correction.number, bool(correction.dropped)) if correction else (None, False)
        is_imported = evidence.label_kind == "imported" and label.origin == evidence.label_origin
        return Ready(item_id, fields, label, evidence.state, is_imported, is_kept, cause, number, is_dropped)

    def _todays(self, found: _Evidence, item_id: str) -> Label | None:
        if found.label_kind:
            measured = found.label_kappa, found.label_trust or None, found.answer_type, found.structure
            return Label(found.label_spans, found.label_origin, found.label_kind, None, *measured)
        if found.state in UNANNOTATED:
            marks = self._workspace.db.execute(_MODEL_SPANS, (item_id, self._settings.model_labels)).fetchone()
            return Label(marks[0], "model", "model") if marks else None
        if found.merged_spans is None:
            return None
        origin, trust = "rescued" if found.state in CURABLE else "annotators", found.trust or None  # 0: it has no span.
        return Label(found.merged_spans.replace(" ", ""), origin, self._merge, found.confidences, found.kappa, trust)

    def _cause(self, found: _Evidence, label: Label, item_id: str) -> str | None:
        """Why today's spans differ from the released ones. `relabel` stands for no reason of the item's own."""
        if found.old_spans is None or found.old_spans == label.spans:
            return None
        if _offsets(found.old_spans) == _offsets(label.spans):
            return None
        if found.old_method == label.method == "structure":
            return "relabel"
        if found.old_method == "corrected":
            return "adjudication" if label.method == "adjudicated" else "correction"
        if label.method in _CAUSE_BY_METHOD or found.old_method == "structure":
            return _CAUSE_BY_METHOD.get(label.method, "spans_from")
        if found.old_votes != self.votes(item_id):
            return "annotations"
        return "relabel" if found.old_method == label.method else "merge_setting"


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


def obstacles(workspace: Workspace) -> dict[str, int]:
    """The items that a release does not take, counted by their state."""
    query = f"SELECT state, count(*) FROM {state_table(workspace)} WHERE work IS NOT NULL GROUP BY 1"
    taken = Counter(ready.state for ready in FinalLabels(workspace).ready())
    return dict((Counter(dict(workspace.db.execute(query))) - taken).most_common())


def rescuable_count(workspace: Workspace) -> int:
    """The items that `rescue` would add to those that the latest release took."""
    states = state_table(workspace)
    return workspace.count(
        f"SELECT count(*) FROM verdicts JOIN {states} USING (item) WHERE rescuable AND state IN {FAILED}"
    )


def released_rows(workspace: Workspace, split: str) -> Iterator[Ready]:
    """The examples that the latest release holds in this split, in order of id."""
    return FinalLabels(workspace).released(split)


def checkable_examples(workspace: Workspace) -> list[Example]:
    """The latest release's examples as they now stand or, before any release, all that have their final spans.

    A model's are left out, and so are those that were dropped or whose context was corrected.
    """
    labels, rewritten = FinalLabels(workspace), rewritten_items(workspace)
    return [
        example_of(ready)
        for ready in (labels.released() if workspace.count("SELECT count(*) FROM releases") else labels.ready())
        if ready.state in (*FINISHED, "rescued")
        and not (ready.label.origin == "model" or ready.is_dropped or ready.id in rewritten)
    ]


def rewritten_items(workspace: Workspace) -> set[str]:
    """The items whose examples have a corrected context. Annotators and reviewers see only the stored one."""
    return {row.item for row in workspace.rows("SELECT item FROM corrections WHERE context IS NOT NULL AND NOT undone")}


def released_votes(workspace: Workspace, split: str) -> Iterator[AnnotatedItem]:
    """The people's annotations that count, of the latest release's examples in this split."""
    labels, rewritten = FinalLabels(workspace), rewritten_items(workspace)
    for ready in labels.released(split):
        if ready.id not in rewritten and (votes := json.loads(labels.votes(ready.id))):
            spans = (unpack_spans(ready.context, json.dumps(vote[1])) for vote in votes)
            annotations = (Annotation(vote[0], own, vote[2]) for vote, own in zip(votes, spans, strict=True))
            yield AnnotatedItem(Item(*ready.fields), tuple(annotations))
