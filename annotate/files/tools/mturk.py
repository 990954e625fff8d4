"""MTurk's batch results: a CSV row for each assignment, with `Input.` and `Answer.` columns."""

import re
from functools import partial
from html import unescape

from ....core.errors import BadRecord
from ....core.fields import JsonObject
from ....core.files import InputFile
from ....core.files.delimited import Header, csv_records, find_header
from ....core.progress import Progress
from ....core.recipe.importing import ImportOptions
from ....core.records import SetAside
from ..field_names import fitting_edges
from ..submissions import Submission
from .crowd_elements import marked
from .tool import Tasks, Tool, rebuilt

_ENTITY = re.compile(r"&#?\w{1,32};")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_PACIFIC_TIME = re.compile(rf"\w+ ({'|'.join(_MONTHS)}) (\d\d) ([\d:]{{8}}) P([SD])T (\d{{4}})")


def _header(file: InputFile) -> Header | None:
    return find_header(file, lambda names: "workerid" in names and any(name.startswith("answer.") for name in names))


def _moment(text: str) -> str:
    """From `Mon May 15 23:35:10 PDT 2023`, whatever this computer's language and zone."""
    if not (found := _PACIFIC_TIME.fullmatch(text.strip())):
        return text
    month, day, time, season, year = found.groups()
    return f"{year}-{_MONTHS.index(month) + 1:02}-{day}T{time}-0{7 if season == 'D' else 8}:00"


def _is_rejected(row: JsonObject) -> bool:
    return row.get("assignmentstatus", "").strip().lower() == "rejected"


def _is_to_be_rejected(row: JsonObject) -> bool:
    """A note under Reject is only a plan, until the requester uploads the file."""
    return bool(row.get("reject", "").strip()) and not _is_rejected(row)


def _task(rejected: str | None, row: JsonObject) -> JsonObject:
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
        "result": marked(answers),
        "lead_time": row.get("worktimeinseconds"),
        "updated_at": _moment(row.get("submittime", "")),
    }
    data = {name.removeprefix("input."): cell for name, cell in row.items() if name.startswith("input.")}
    return {"data": data, "annotations": [submission]}


def _tasks(file: InputFile, options: ImportOptions, progress: Progress) -> Tasks:
    rows = list(csv_records(file, _header(file) or Header(0, ",")))
    noted = sum(_is_to_be_rejected(row[1]) for row in rows if not isinstance(row, SetAside))
    if noted and not options.rejected:
        progress.warn(
            f"{file.name}: assignments with a note under Reject ({noted:,}) count, since their status is not "
            "Rejected. To leave them out, import into a new workspace with --rejected drop."
        )
    entries = list(rebuilt(file, rows, partial(_task, options.rejected)))
    _decode_inputs([entry[1] for entry in entries if not isinstance(entry, SetAside)])
    return entries


def _decode_inputs(tasks: list[JsonObject]) -> None:
    """MTurk puts its input into HTML as it stands, so workers see and count `&amp;` as one character.

    Only a form that inserts the text by script shows it as written, and then the spans fit that better.
    """
    for name in {name for task in tasks for name, cell in task["data"].items() if _ENTITY.search(cell)}:
        escaped = [task for task in tasks if _ENTITY.search(task["data"].get(name, ""))]
        works = [(task["data"][name], list(map(Submission, task["annotations"]))) for task in escaped]
        if sum(fitting_edges(_decoded(text), work) - fitting_edges(text, work) for text, work in works) >= 0:
            for task in escaped:
                task["data"][name] = _decoded(task["data"][name])


def _decoded(text: str) -> str:
    return _ENTITY.sub(lambda entity: unescape(entity[0]), text)


TOOL = Tool(
    "MTurk's batch results", "mturk", _tasks, fits_file=_header, defaults={"crlf": "one"}, options=("rejected",)
)
