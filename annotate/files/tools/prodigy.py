"""What Prodigy's `db-out` writes: a line for each person's answer to a task."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import partial
from typing import Any

from ....core.errors import BadRecord
from ....core.fields import Entry, JsonObject, as_objects, as_seconds, objects_in, read_each
from ....core.file_import import FileImport
from .tool import Tool, file_annotator, region, same_person

_YES_OR_NO_SCREENS = ("ner", "spans", "classification")
_LAST_TIMESTAMP = 2**35
_NAMELESS = re.compile(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d$|-default$")
_PERSON = re.compile(r"[^-]+(?:-\d+)?$")


def _is_answer(record: JsonObject) -> bool:
    hashed = "_input_hash" in record or "_task_hash" in record
    return "text" in record and (
        hashed or ("spans" in record and record.get("answer") in ("accept", "reject", "ignore"))
    )


def _person(session: Any, owner: str) -> Any:
    """A session is called DATASET-PERSON. Without a person's name it is a time or `default`, and the file's owner."""
    if not isinstance(session, str) or "-" not in session:
        return session or owner
    return owner if _NAMELESS.search(session) else (_PERSON.search(session) or [session])[0]


def _task(owner: str, whole_sessions: bool, record: JsonObject) -> JsonObject:
    """`reject` flags the context as bad, and `ignore` is a skip."""
    data = (record["meta"] if isinstance(record.get("meta"), dict) else {}) | {
        name: value for name, value in record.items() if isinstance(value, str | int) and not name.startswith("_")
    }
    answer = data.pop("answer", None)
    if answer is None:
        return {"data": data, "annotations": []}
    if answer not in ("accept", "reject", "ignore"):
        raise BadRecord("wrong_type", f"'answer' is {answer!r:.40}; give it as accept, reject or ignore")
    if record.get("_view_id") in _YES_OR_NO_SCREENS:
        raise BadRecord("not_spans", "it says yes or no to a suggestion; export work from spans.manual or ner.manual")
    spans = as_objects("spans", record.get("spans"))
    results = {
        "accept": [region(span.get("start"), span.get("end"), span.get("label"), span.get("text")) for span in spans],
        "reject": [{"value": {"choices": ["bad_context"]}}],
        "ignore": [],
    }
    moment = as_seconds(record.get("_timestamp"))
    session = record.get("_annotator_id") or record.get("_session_id")
    submission = {
        "session": session,
        "completed_by": session or owner if whole_sessions else _person(session, owner),
        "result": results[answer],
        "was_cancelled": answer == "ignore",
        "updated_at": datetime.fromtimestamp(moment, UTC) if moment and moment < _LAST_TIMESTAMP else None,
    }
    return {"data": data, "annotations": [submission]}


def _tasks(job: FileImport) -> Iterable[Entry]:
    file, unit = job.file, job.options.annotator
    as_task = partial(_task, file_annotator(file, unit), unit == "session")
    entries = list(read_each(file.name, file.json_entries(), as_task))
    if not unit and (sessions := _joined_sessions(objects_in(entries))):
        raise same_person(file, f"the sessions {', '.join(sessions):.200}", "session")
    return entries


def _joined_sessions(tasks: Iterable[JsonObject]) -> list[str]:
    """Some that would count as one person. Prodigy starts a nameless one each time, so those must share a task."""
    sessions: dict[tuple[str, str], set[str]] = {}
    for task in tasks:
        for work in task["annotations"]:
            if isinstance(session := work["session"], str):
                shared = repr(task["data"]) if _NAMELESS.search(session) else ""
                sessions.setdefault((work["completed_by"], shared), set()).add(session)
    return next((sorted(names) for names in sessions.values() if len(names) > 1), [])


TOOL = Tool(
    "Prodigy's export",
    "prodigy",
    _tasks,
    _is_answer,
    defaults={"mapping": {"context": "text"}, "offsets": "code-points"},
    may_join_people=lambda file: True,
)
