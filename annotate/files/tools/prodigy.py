"""What Prodigy's `db-out` writes: a line for each person's answer to a task."""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial

from ....core.errors import BadRecord
from ....core.fields import Record, as_objects, as_seconds
from ....core.files import InputFile
from ....core.progress import Progress
from .tool import Tasks, Tool, file_annotator, rebuilt, region

_YES_OR_NO_SCREENS = ("ner", "spans", "classification")
_LAST_TIMESTAMP = 2**35


def _is_answer(record: Record) -> bool:
    hashed = "_input_hash" in record or "_task_hash" in record
    return "text" in record and (
        hashed or ("spans" in record and record.get("answer") in ("accept", "reject", "ignore"))
    )


def _task(owner: str, record: Record) -> Record:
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
    submission = {
        "completed_by": record.get("_annotator_id") or record.get("_session_id") or owner,
        "result": results[answer],
        "was_cancelled": answer == "ignore",
        "updated_at": datetime.fromtimestamp(moment, UTC) if moment and moment < _LAST_TIMESTAMP else None,
    }
    return {"data": data, "annotations": [submission]}


def _tasks(file: InputFile, mapping: Mapping[str, str], progress: Progress) -> Tasks:
    return rebuilt(file, file.json_entries(), partial(_task, file_annotator(file, mapping)))


TOOL = Tool("Prodigy's export", _tasks, _is_answer, mapping={"context": "text", "offsets": "code-points"})
