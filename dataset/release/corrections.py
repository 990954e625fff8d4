"""A maintainer's edits of examples. Each keeps its reason and the original, and can be undone."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ...core import fields
from ...core.errors import BadFile, BadRecord, SpanmillError
from ...core.files import InputFile
from ...core.files.delimited import find_header
from ...core.files.tables import named_rows
from ...core.offsets import Claim, Repair, place_spans
from ...core.output import to_json
from ...core.privacy import hidden_ids, mask, public, public_id
from ...core.records import Example, SetAside, Span
from ...core.store.imports import repaired_labels
from ...core.store.item_state import item_state
from ...core.store.items import check_storable, find_item
from ...core.store.spans import pack_spans
from ...core.workspace import Workspace
from .examples import FinalLabels
from .notes import left_out_because
from .public_form import join_lines

_KEYS = ("id", "reason", "spans", "question", "context", "drop", "by_model")
_CARRIED = ("question", "context", "spans", "origin", "after_label", "dropped")
"""The columns that each correction copies from the one before, so that only the newest need be read."""
_YES, _NO = ("1", "1.0", "true", "yes", "y", "x", "是"), ("", "0", "0.0", "false", "no", "n", "否")
_OFFSETS = re.compile(r"\[ ?\d{1,9}, ?\d{1,9} ?\]")
_Entries = Iterable[tuple[str, Any] | SetAside]


class Correction(NamedTuple):
    id: str
    made_at: str
    reason: str
    changed: list[str]
    """What was changed: any of `question`, `context`, `spans` and `removed`."""
    original: dict[str, Any]
    undone: bool


@dataclass
class Corrected:
    applied: int = 0
    unchanged: int = 0
    """How many edits asked for what the example had already."""
    set_aside: list[SetAside] = field(default_factory=list)


def stored_corrections(workspace: Workspace) -> Iterator[Correction]:
    """Every correction, the oldest first."""
    for row in workspace.rows("SELECT item, made_at, reason, original, undone FROM corrections ORDER BY number"):
        original = json.loads(row.original)
        yield Correction(row.item, row.made_at, row.reason, list(original), original, bool(row.undone))


def read_edits(given: Any, encoding: str | None = None) -> tuple[str, _Entries]:
    """Read edits from a file, a table or a list. Returns the source's name, and each edit with its place there."""
    if not isinstance(given, Path | str):
        if hasattr(given, "columns"):
            given = given.astype(object).where(given.notna(), None).to_dict("records")
        return "the edits", ((f"edit {number}", row) for number, row in enumerate(given, 1))
    file = InputFile(given, encoding)
    if file.is_json:
        return file.name, file.json_entries()
    if find_header(file, fits := lambda names: "id" in names and len(names.intersection(_KEYS)) > 1):
        return file.name, named_rows(file, fits)
    raise BadFile(
        f"{file.name}: found no corrections. Give JSON Lines or CSV with `id`, `reason`, and any of `spans`, "
        "`question`, `context` and `drop`."
    )


class Corrector:
    """Checks edits and stores them as corrections, in the caller's transaction."""

    def __init__(self, workspace: Workspace) -> None:
        # An example with no answer can be corrected, whichever variant is released.
        settings = workspace.recipe.release.changed(variant="expand", rescue=True)
        self._workspace = workspace.under(workspace.recipe.model_copy(update={"release": settings}))

    def apply_all(self, source: str, entries: _Entries) -> Corrected:
        done = Corrected()
        for entry in entries:
            if isinstance(entry, SetAside):
                done.set_aside.append(entry)
                continue
            try:
                applied = self._apply(fields.as_record(entry[1]))
            except BadRecord as error:
                content = json.dumps(entry[1], ensure_ascii=False, default=str)
                done.set_aside.append(SetAside(source, entry[0], error.reason, str(error), content))
            else:
                done.applied, done.unchanged = done.applied + applied, done.unchanged + (not applied)
        return done

    def apply_or_stop(self, edit: Mapping[str, Any]) -> bool:
        try:
            return self._apply(edit)
        except BadRecord as error:
            raise SpanmillError(f"Nothing was corrected: {error}.") from error

    def undo(self, id: str) -> str:
        if not (newest := self._newest(self._stored_id(id))):
            raise SpanmillError(f"{id!r} has no correction to undo. `build-dataset correct --list` shows them.")
        self._workspace.db.execute("UPDATE corrections SET undone = 1 WHERE number = ?", (newest.number,))
        return newest.reason

    @cached_property
    def _hidden_ids(self) -> dict[str, str]:
        return hidden_ids(id for (id,) in self._workspace.db.execute("SELECT id FROM items"))

    def _stored_id(self, id: str) -> str:
        return id if find_item(self._workspace, id) else self._hidden_ids.get(id, id)

    def _newest(self, id: str) -> Any:
        return self._workspace.row("SELECT * FROM corrections WHERE item = ? AND NOT undone ORDER BY number DESC", id)

    def _apply(self, edit: Mapping[str, Any]) -> bool:
        if unknown := [key for key, value in edit.items() if key not in _KEYS and value not in (None, "")]:
            raise BadRecord("unknown_field", f"{unknown[0]!r} is not part of a correction; use {', '.join(_KEYS)}")
        id = self._stored_id(fields.filled_text("id", edit.get("id")).strip())
        reason = fields.filled_text("reason", edit.get("reason")).strip()
        given = {key: edit.get(key) for key in ("question", "context", "spans") if edit.get(key) not in (None, "")}
        drop = _is_set("drop", edit.get("drop"))
        if not (given or drop):
            raise BadRecord("missing_field", "it changes nothing; give spans, question, context or drop")
        was = self._example(id)
        question, context = (_corrected_text(key, getattr(was, key), given.get(key)) for key in ("question", "context"))
        check_storable(reason, question, context)
        spans = _placed(given["spans"], context, was.spans) if "spans" in given else _carried_over(was, context)
        origin = "model" if _is_set("by_model", edit.get("by_model")) else "reviewer"
        now = replace(was, question=question, context=context, spans=spans, origin=origin)
        return self._store(was, now, drop, reason)

    def _store(self, was: Example, now: Example, drop: bool, reason: str) -> bool:
        """Store a correction, or return False if nothing changes. Spans that merely moved keep their origin."""
        earlier, original = self._newest(was.id), dict[str, Any]()
        row = {key: getattr(earlier, key) for key in _CARRIED} if earlier else {"after_label": 0, "dropped": False}
        for key in ("question", "context"):
            if getattr(now, key) != getattr(was, key):
                original[key], row[key] = getattr(was, key), getattr(now, key)
        if now.spans != was.spans:
            original["spans"] = [span.as_json() for span in was.spans]
            if "context" not in original or [span.text for span in now.spans] != [span.text for span in was.spans]:
                row["origin"] = now.origin
        if "spans" in original or "context" in original:
            row["spans"] = pack_spans(now.context, now.spans)
            row["after_label"] = self._workspace.count("SELECT max(number) FROM labels")
        if drop and not row["dropped"]:
            original["removed"], row["dropped"] = False, True
        if original:
            row |= {"made_at": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"), "original": to_json(original)}
            self._workspace.insert("corrections", item=was.id, reason=reason, **row)
        return bool(original)

    def _example(self, id: str) -> Example:
        if packed := next(FinalLabels(self._workspace, only=id).taken(), None):
            return packed.unpack()
        if state := item_state(self._workspace, id):
            why = left_out_because({"model_labelled": "awaits_annotators"}.get(state, state))
            raise BadRecord(
                "no_example", f"{id!r} is no example, as {why}; import a label for it, or have it annotated"
            )
        raise BadRecord("unknown_id", f"no example has the id {id!r}; copy it from the dataset's files")


def _is_set(name: str, value: Any) -> bool:
    word = str(value or "").strip().lower()
    if word not in (*_YES, *_NO):
        raise BadRecord("wrong_type", f"'{name}' is {word!r:.40}; give true or false")
    return word in _YES


def _corrected_text(name: str, stored: str, given: Any) -> str:
    """The new text. One that was copied from a release, masked or with its lines joined, counts as unchanged."""
    text = stored if given is None else fields.filled_text(name, given)
    joined = join_lines(Example("", "", stored, ())).context
    return stored if text in (stored, joined) or text in (mask(stored), mask(joined)) else text


def _placed(given: Any, context: str, present: tuple[Span, ...]) -> tuple[Span, ...]:
    """Place the given spans in the context. A correction must be certain, so no offset is guessed."""
    if isinstance(given, str):
        given = _from_json(given) if given.lstrip().startswith("[") else [part.strip() for part in given.split("|")]
    repairs: list[Repair] = []
    spans = place_spans(context, [_claim(span, context, present) for span in fields.as_list("spans", given)], repairs)
    # A wrong offset does no harm where the span's text proves its place.
    if fault := next((repair for repair in repairs if repair.kind != "wrong_offset"), None):
        raise BadRecord(fault.kind, f"{fault.message}; mend the spans")
    return spans


def _from_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadRecord("wrong_type", "'spans' is no JSON list; mend it, or give texts with | between them") from error


def _claim(span: Any, context: str, present: tuple[Span, ...]) -> Claim:
    """Read one given span. A text that occurs several times is accepted only if it is a current span already."""
    if isinstance(span, str) and span not in context and _OFFSETS.fullmatch(span):
        span = json.loads(span)
    if isinstance(span, str) and span:
        starts = [found.start() for found in re.finditer(re.escape(span), context)]
        kept = [one.start for one in present if one.text == span and one.start in starts]
        if len(starts := kept or starts) > 1:
            places = " or ".join(f"[{start}, {start + len(span)}]" for start in starts[:5])
            raise BadRecord(
                "wrong_offset", f"{span!r:.44} stands more than once in the context; give its place: {places}"
            )
        span = {"text": span, "start": next(iter(starts), None)}
    if isinstance(span, dict) and "answer_start" in span:
        span = {"start": span["answer_start"]} | span
    return Claim.of(span.as_json() if isinstance(span, Span) else list(span) if isinstance(span, tuple) else span)


def _carried_over(was: Example, context: str) -> tuple[Span, ...]:
    """Move the spans to their places in a corrected context. Their own text must be unchanged."""
    from rapidfuzz.distance import Indel

    if context == was.context:
        return was.spans
    same = Indel.opcodes(was.context, context).as_matching_blocks()
    spans = []
    for span in was.spans:
        starts = [block.b + span.start - block.a for block in same if block.a <= span.start < block.a + block.size]
        starts += [context.find(span.text)] if context.count(span.text) == 1 else []
        if (start := next((start for start in starts if context.startswith(span.text, start)), None)) is None:
            raise BadRecord("wrong_offset", f"the new context changes the span {span.text!r:.44}; give spans too")
        spans.append(span.moved(context, start, start + len(span.text)))
    return tuple(sorted(spans))


def published_corrections(workspace: Workspace) -> Iterator[dict[str, Any]]:
    """The latest release's corrections file: what was corrected, and why any of a publisher's examples are left out.

    The originals stay in the workspace, since a correction may be there to take something out.
    """
    db, masked = workspace.db, workspace.recipe.privacy.mask

    def line(id: str, changed: list[str], reason: str) -> dict[str, Any]:
        return {"id": public_id(id, masked), "changed": changed, "reason": public(reason, masked)}

    def outcome(id: str) -> str | None:
        query = "SELECT coalesce(reason, 'released') FROM outcomes WHERE item = ?"
        return (db.execute(query, (id,)).fetchone() or (None,))[0]

    for id, _, message in repaired_labels(workspace):
        if outcome(id) == "released":
            yield line(id, ["offsets"], message)
    for edit in stored_corrections(workspace):
        if not edit.undone and outcome(edit.id) == ("dropped" if "removed" in edit.changed else "released"):
            yield line(edit.id, ["removed"] if "removed" in edit.changed else edit.changed, edit.reason)
    left_out = """SELECT id, reason FROM items LEFT JOIN outcomes ON item = id
        WHERE split IS NOT NULL AND (item IS NULL OR reason != 'dropped') AND id IN (SELECT item FROM labels)"""
    for id, reason in db.execute(left_out).fetchall():
        yield line(id, ["removed"], left_out_because(reason or item_state(workspace, id) or ""))
