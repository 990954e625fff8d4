"""The exports of Label Studio, MTurk and SageMaker, which name each annotator, converted to Label Studio's tasks."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from html import unescape
from itertools import chain
from typing import Any

from ...core.errors import BadFile, BadRecord
from ...core.fields import Entry, JsonObject, as_objects, literal, objects_in, read_each, read_many
from ...core.file_import import FileImport
from ...core.files import InputFile
from ...core.files.delimited import find_header
from ...core.files.tables import named_rows
from ...core.records import SetAside
from .exports import Tool
from .submissions import Submission, as_flag, region

_ROW_KEYS = {"annotation_id", "annotator"}
_BOOKKEEPING = {"id", *_ROW_KEYS, "created_at", "updated_at", "lead_time"}
_SPAN_LIST = re.compile(r'\s*\[\s*\{.*?"start"', re.DOTALL)
_DEEPEST = 6
_HTML_ENTITY = re.compile(r"&#?\w{1,32};")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_PACIFIC_TIME = re.compile(rf"\w+ ({'|'.join(_MONTHS)}) (\d\d) ([\d:]{{8}}) P([SD])T (\d{{4}})")


def _is_task_list(record: JsonObject) -> bool:
    """Whether this is the reply of Label Studio's /api/tasks."""
    return isinstance(record.get("tasks"), list) and "total" in record


def _is_full_export(record: JsonObject) -> bool:
    is_task = isinstance(record.get("data"), dict) and bool(record.keys() & {"annotations", "completions"})
    return is_task or _is_task_list(record)


def _full_tasks(job: FileImport) -> Iterable[Entry]:
    def tasks(place: str, record: JsonObject) -> Iterable[Entry]:
        if not _is_task_list(record):
            return [(place, record)]
        return ((f"record {number}", task) for number, task in enumerate(record["tasks"], 1))

    return read_many(job.file.name, job.file.json_entries(), tasks)


def _refuse_users(job: FileImport) -> Iterable[Entry]:
    raise BadFile(f"{job.file.name}: this lists Label Studio's users, and no annotations. Export a project as JSON.")


def _flat_header(file: InputFile) -> object:
    return find_header(file, _ROW_KEYS.issubset)


def _flat_tasks(job: FileImport) -> Iterable[Entry]:
    """Read Label Studio's JSON-MIN or CSV export, which has a row for each annotation."""
    job.warn(
        "JSON-MIN and CSV drop skips, ground-truth marks and who edited an annotation, so "
        "cross-edited work cannot be told from the rest. Prefer the full JSON export."
    )
    tasks: dict[str, tuple[str, dict[str, Any]]] = {}
    for entry in named_rows(job.file, _ROW_KEYS.issubset):
        if isinstance(entry, SetAside):
            yield entry
            continue
        place, row = entry
        results = {name: _cell_results(name, value) for name, value in row.items() if name not in _BOOKKEEPING}
        data = {name: row[name] for name, found in results.items() if not found and row[name] != ""}
        key = repr([row.get("id"), *(value for value in data.values() if isinstance(value, str))])
        _, task = tasks.setdefault(key, (place, {"data": data, "annotations": []}))
        if row.get("annotation_id") not in (None, ""):
            task["annotations"].append(_flat_submission(row, list(chain.from_iterable(results.values()))))
    yield from tasks.values()


def _flat_submission(row: dict[str, Any], results: list[dict[str, Any]]) -> dict[str, Any]:
    author = row.get("annotator")
    if isinstance(author, str) and (number := re.fullmatch(r"\s*(\d{1,18})(\.0)?\s*", author)):
        author = int(number[1])
    times = {name: row.get(name) for name in ("created_at", "updated_at", "lead_time")}
    return {"id": row["annotation_id"], "completed_by": author, "result": results, **times}


def _cell_results(column: str, cell: Any) -> list[dict[str, Any]]:
    """The spans or the flag in a cell, as results. Empty if the cell is one of the task's own fields."""
    if as_flag(cell):
        return [{"value": {"choices": [cell]}}]
    if isinstance(cell, str) and _SPAN_LIST.match(cell):
        try:
            cell = json.loads(cell)
        except (ValueError, RecursionError):  # Cut off by a spreadsheet: refuse it as a span, don't read "no answer".
            return [{"value": {"start": cell[:20], "end": None}}]
    spans = cell if isinstance(cell, list) else []
    return [{"value": span, "to_name": column} for span in spans if isinstance(span, dict) and "start" in span]


def _is_user(record: JsonObject) -> bool:
    return record.keys() >= {"email", "active_organization"}


_STUDIO_OPTIONS = ("rejected", "keep_edited", "keep_ground_truth")
LABEL_STUDIO = (
    Tool("Label Studio's export", "label-studio", _full_tasks, _is_full_export, options=_STUDIO_OPTIONS),
    Tool("Label Studio's flat export", "label-studio", _flat_tasks, _ROW_KEYS.issubset, _flat_header),
    Tool("Label Studio's users", "label-studio", _refuse_users, _is_user),
)


def _entity_lists(answer: Any, depth: int = _DEEPEST) -> Iterator[Any]:
    """Yield every `entities` list in an answer to Amazon's `crowd-entity-annotation`, at any depth."""
    answer = literal(answer)
    if isinstance(answer, dict) and "entities" in answer:
        yield literal(answer["entities"])
    elif depth and isinstance(answer, dict | list):
        for member in answer.values() if isinstance(answer, dict) else answer:
            yield from _entity_lists(member, depth - 1)


def _entity_results(answer: Any) -> list[JsonObject]:
    """The spans of an MTurk or SageMaker answer, as a submission's results."""
    lists = list(_entity_lists(answer))
    if not lists:
        raise BadRecord("not_spans", "its answer is cut off or holds no `entities`; export a batch that marks spans")
    if len(lists) > 1:
        raise BadRecord("several_texts", "its answer marks several texts; give each text a record of its own")
    entities = as_objects("entities", lists[0])
    return [region(entity.get("startOffset"), entity.get("endOffset"), entity.get("label")) for entity in entities]


def _is_mturk_header(names: set[str]) -> bool:
    """MTurk's batch results have a row for each assignment, with `Input.` and `Answer.` columns."""
    return "workerid" in names and any(name.startswith("answer.") for name in names)


def _mturk_time(text: str) -> str:
    """Convert `Mon May 15 23:35:10 PDT 2023` to ISO 8601, whatever this computer's locale and time zone."""
    if not (found := _PACIFIC_TIME.fullmatch(text.strip())):
        return text
    month, day, time, season, year = found.groups()
    return f"{year}-{_MONTHS.index(month) + 1:02}-{day}T{time}-0{7 if season == 'D' else 8}:00"


def _is_rejected(row: JsonObject) -> bool:
    return row.get("assignmentstatus", "").strip().lower() == "rejected"


def _is_to_be_rejected(row: JsonObject) -> bool:
    """A note under Reject is only a plan, until the requester uploads the file."""
    return bool(row.get("reject", "").strip()) and not _is_rejected(row)


def _mturk_task(rejected: str | None, row: JsonObject) -> JsonObject:
    if (_is_rejected(row) and rejected != "keep") or (_is_to_be_rejected(row) and rejected == "drop"):
        raise BadRecord("rejected", "the requester rejected this assignment; to count it, give --rejected keep")
    # The whole answer is in one cell, or each of its values has a column such as Answer.NAME.entities.
    answers = [
        {"entities": cell or "[]"} if name.endswith(".entities") else cell
        for name, cell in row.items()
        if name.startswith("answer.")
    ]
    submission = {
        "completed_by": row["workerid"].strip(),
        "result": _entity_results(answers),
        "lead_time": row.get("worktimeinseconds"),
        "updated_at": _mturk_time(row.get("submittime", "")),
    }
    data = {name.removeprefix("input."): cell for name, cell in row.items() if name.startswith("input.")}
    return {"data": data, "annotations": [submission]}


def _mturk_tasks(job: FileImport) -> Iterable[Entry]:
    if not find_header(job.file, _is_mturk_header):
        raise BadFile(f"{job.file.name}: it lacks a column, WorkerId or Answer.NAME. Give MTurk's results as CSV.")
    rows = list(named_rows(job.file, _is_mturk_header))
    if (noted := sum(map(_is_to_be_rejected, objects_in(rows)))) and not job.options.rejected:
        job.warn(
            f"assignments with a note under Reject ({noted:,}) count, since their status is not "
            "Rejected. To leave them out, import into a new workspace with --rejected drop."
        )
    entries = list(read_each(job.file.name, rows, partial(_mturk_task, job.options.rejected)))
    _decode_inputs(list(objects_in(entries)))
    return entries


def _decode_inputs(tasks: list[JsonObject]) -> None:
    """Decode HTML entities in the inputs. MTurk inserts them into a page, so workers see `&amp;` as one character.

    A form that inserts the text by script shows it undecoded. A column is left alone if the spans fit it better so.
    """
    for name in {name for task in tasks for name, cell in task["data"].items() if _HTML_ENTITY.search(cell)}:
        escaped = [task for task in tasks if _HTML_ENTITY.search(task["data"].get(name, ""))]
        works = [(task["data"][name], Submission(task["annotations"][0])) for task in escaped]
        if sum(work.fitting_edges(_decoded(text)) - work.fitting_edges(text) for text, work in works) >= 0:
            for task in escaped:
                task["data"][name] = _decoded(task["data"][name])


def _decoded(text: str) -> str:
    return _HTML_ENTITY.sub(lambda entity: unescape(entity[0]), text)


MTURK = Tool(
    "MTurk's batch results",
    "mturk",
    _mturk_tasks,
    fits_file=partial(find_header, fits=_is_mturk_header),
    defaults={"crlf": "one"},
    options=("rejected",),
)


def _sagemaker_job(record: JsonObject) -> str | None:
    """The name of the labelling job. A manifest has its label under NAME, beside NAME-metadata."""
    jobs = [name.removesuffix("-metadata") for name in record if name.endswith("-metadata")]
    return jobs[-1] if jobs and ("source" in record or "source-ref" in record) else None


def _worker_answers(record: JsonObject) -> Any:
    """The workers' answers in a consolidation request, a human review or a custom job's manifest."""
    if "datasetObjectId" in record:
        return record.get("annotations")
    label = record.get(_sagemaker_job(record) or "")
    return label.get("annotationsFromAllWorkers") if isinstance(label, dict) else record.get("humanAnswers")


def _sagemaker_data(record: JsonObject) -> JsonObject:
    """The task's fields. Its text may itself be a JSON object that holds the question too."""
    given = record.get("dataObject") or record.get("inputContent")
    data = given if isinstance(given, dict) else record
    text = next((data[name] for name in ("content", "source", "s3Uri", "source-ref") if name in data), None)
    inner = literal(text)
    data = {name: value for name, value in data.items() if isinstance(value, str) and name not in ("content", "source")}
    return data | (inner if isinstance(inner, dict) else {"text": text} if text is not None else {})


def _workers_task(record: JsonObject) -> JsonObject:
    submissions = [
        {
            "completed_by": answer.get("workerId"),
            "result": _entity_results(answer.get("annotationData") or answer.get("answerContent")),
            "lead_time": answer.get("timeSpentInSeconds"),
            "updated_at": answer.get("submissionTime"),
        }
        for answer in as_objects("annotations", _worker_answers(record))
    ]
    return {"data": _sagemaker_data(record), "annotations": submissions}


def _manifest_task(record: JsonObject) -> JsonObject:
    job = _sagemaker_job(record) or ""
    about = record.get(f"{job}-metadata")
    if not isinstance(about, dict) or job not in record:
        return {"data": _sagemaker_data(record), "annotations": []}
    if about.get("failure-reason"):
        raise BadRecord("failed", f"SageMaker failed on it ({about['failure-reason']!s:.80}); have it labelled again")
    submission = {
        "completed_by": job,
        "result": _entity_results(record[job]),
        "updated_at": about.get("creation-date"),
        "kind": "model" if about.get("human-annotated") == "no" else "person",
    }
    return {"data": _sagemaker_data(record), "annotations": [submission]}


def _is_response(record: JsonObject) -> bool:
    answers = record.get("answers")
    return isinstance(answers, list) and any(isinstance(one, dict) and "answerContent" in one for one in answers)


def _refuse_responses(job: FileImport) -> Iterable[Entry]:
    raise BadFile(
        f"{job.file.name}: SageMaker's worker responses hold no text. Give the job's folder "
        "annotations/consolidated-annotation/consolidation-request, which has the same answers with their texts."
    )


def _sagemaker(name: str, task: Callable[[JsonObject], JsonObject], find: Callable[..., Any], **defaults: Any) -> Tool:
    def tasks(job: FileImport) -> Iterable[Entry]:
        return read_each(job.file.name, job.file.json_entries(), task)

    return Tool(f"SageMaker's {name}", "sagemaker", tasks, lambda record: find(record) is not None, defaults=defaults)


SAGEMAKER = (
    _sagemaker("worker answers", _workers_task, _worker_answers),
    _sagemaker("output manifest", _manifest_task, _sagemaker_job, final=True),
    Tool("SageMaker's worker responses", "sagemaker", _refuse_responses, _is_response),
)
