"""MTurk's batch results: a CSV row for each assignment, with `Input.` and `Answer.` columns."""

import re
from collections.abc import Mapping
from functools import partial

from ....core.csv_records import Header, csv_records, find_header
from ....core.errors import BadRecord
from ....core.fields import Record
from ....core.files import InputFile
from ....core.progress import Progress
from ....core.records import SetAside
from .crowd_elements import marked
from .tool import Tasks, Tool, rebuilt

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


def _is_rejected(row: Record) -> bool:
    return row.get("assignmentstatus", "").strip().lower() == "rejected"


def _is_to_be_rejected(row: Record) -> bool:
    """A note under Reject is only a plan, until the requester uploads the file."""
    return bool(row.get("reject", "").strip()) and not _is_rejected(row)


def _task(rejected: str | None, row: Record) -> Record:
    if (_is_rejected(row) and rejected != "keep") or (_is_to_be_rejected(row) and rejected == "drop"):
        raise BadRecord("rejected", "the requester rejected this assignment; to count it, give --map rejected=keep")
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


def _tasks(file: InputFile, mapping: Mapping[str, str], progress: Progress) -> Tasks:
    rows = list(csv_records(file, _header(file) or Header(0, ",")))
    noted = sum(_is_to_be_rejected(row[1]) for row in rows if not isinstance(row, SetAside))
    if noted and "rejected" not in mapping:
        progress.warn(
            f"{file.name}: assignments with a note under Reject ({noted:,}) count, since their status is not "
            "Rejected. To leave them out, import into a new workspace with --map rejected=drop."
        )
    return rebuilt(file, rows, partial(_task, mapping.get("rejected")))


TOOL = Tool("MTurk's batch results", _tasks, fits_file=_header)
