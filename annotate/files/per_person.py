"""The exports of doccano, Prodigy and brat, converted to Label Studio's tasks.

These tools may not name the annotator. The name of the file or the folder is then used.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from ...core.errors import BadFile, BadRecord, Uncertain
from ...core.fields import Entry, JsonObject, as_objects, as_seconds, objects_in, read_each
from ...core.file_import import FileImport
from ...core.files import InputFile, input_files
from .exports import Tool
from .submissions import region

_COPY_SUFFIX = re.compile(r"(?<=\S)(?: ?\(\d{1,2}\)|(?: -)? (?:[Cc]opy|副本)(?: \d| ?\(\d\))?|的副本)$")
_SPAN_FIELDS = ("label", "labels", "entities", "annotations")
_YES_OR_NO_SCREENS = ("ner", "spans", "classification")
_LAST_TIMESTAMP = 2**35
_NAMELESS_SESSION = re.compile(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d$|-default$")
_PERSON = re.compile(r"[^-]+(?:-\d+)?$")
_BRAT_SETTINGS = ("annotation.conf", "visual.conf", "tools.conf", "kb_shortcuts.conf")
_BRAT_SPAN = re.compile(
    r"T\S*\t(?P<label>\S+) (?P<ranges>\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)\t(?P<text>.*)", re.ASCII
)
_QUESTION_LABELS = ("question", "query", "问题")


def file_annotator(file: InputFile, unit: str | None) -> str:
    """The annotator's name, from the name of the file or its folder. A suffix such as ` (1)` is dropped.

    If `unit` is `file`, files of the same name in different folders or archives belong to different people.
    """
    holder = file.path.resolve().parent.name
    if file.archive and file.archive.path == file.path.parent:
        holder = file.archive.stem
    if unit == "folder":
        return _COPY_SUFFIX.sub("", holder)
    return f"{holder}/{file.stem}" if unit == "file" and _same_named_files(file) else _COPY_SUFFIX.sub("", file.stem)


def _same_named_files(file: InputFile) -> list[Path]:
    """The files of this name in sibling folders or, for an archive's member, the archives beside that one."""
    if archive := file.archive:
        return [other.path for other in archive.siblings() if other.suffix == archive.suffix]
    here = file.path.resolve()
    others = (folder / here.name for folder in here.parent.parent.glob("*/"))
    return [other for other in others if other.resolve() != here and other.is_file()]


def _who_is_who_error(file: InputFile, cause: str, unit: str) -> Uncertain:
    """The error for equal names that may be one person, or a different person for each `unit`."""
    readings = {"they are one person": {"annotator": "name"}, f"each {unit} is another person": {"annotator": unit}}
    advice = f"Give --annotator name if they are one, or --annotator {unit} if each is another"
    return Uncertain(file.name, f"{cause} may be one person or several", advice, readings)


def _doccano_spans(record: JsonObject) -> Any:
    return next((record[name] for name in _SPAN_FIELDS if name in record), None)


def _doccano_text(record: JsonObject) -> Any:
    return record.get("text", record.get("data"))


def _is_doccano(record: JsonObject) -> bool:
    """doccano exports a file for each project member, named after them, which lists every document."""
    spans = _doccano_spans(record)
    if not isinstance(spans, list) or not isinstance(_doccano_text(record), str):
        return False
    if not spans:
        return "Comments" in record or ("id" in record and "context" not in record and "annotations" not in record)
    return "Comments" in record or any(_doccano_region(span)["value"]["start"] is not None for span in spans)


def _doccano_region(span: Any) -> JsonObject:
    match span:
        case [start, end, label] | {"start_offset": start, "end_offset": end, "label": label} if type(start) is int:
            return region(start, end, label)
        case _:
            return region(None, None, "")


def _doccano_task(member: str, record: JsonObject) -> JsonObject:
    """Convert one document. Old versions of doccano name the user on each span, which overrides `member`."""
    spans = _doccano_spans(record)
    results: dict[Any, list[JsonObject]] = {}
    for span in spans if isinstance(spans, list) else [None]:
        user = span.get("user") if isinstance(span, dict) else None
        results.setdefault(user if isinstance(user, int | str) else member, []).append(_doccano_region(span))
    data = {name: value for name, value in record.items() if name not in (*_SPAN_FIELDS, "Comments", "meta", "data")}
    data = (record["meta"] if isinstance(record.get("meta"), dict) else {}) | data | {"text": _doccano_text(record)}
    return {"data": data, "annotations": [{"completed_by": who, "result": made} for who, made in results.items()]}


def _doccano_tasks(job: FileImport) -> Iterable[Entry]:
    """A document without spans is "no answer" only if the member labelled a later one, and another labelled it."""
    file, options = job.file, job.options
    if not options.annotator and _has_other_version(file):
        cause = "files of this name in other places hold other work on its documents, and"
        raise _who_is_who_error(file, cause, "file")
    member = file_annotator(file, options.annotator)
    entries = list(read_each(file.name, file.json_entries(), partial(_doccano_task, member)))
    tasks = list(objects_in(entries))
    empty = [task for task in tasks if not task["annotations"]]
    last = max((number for number, task in enumerate(tasks) if task["annotations"]), default=0)
    passed = [task for task in tasks[:last] if not task["annotations"]]
    if options.empty:
        answered = empty if options.empty == "no_answer" else []
    else:
        labelled = _labelled_by_others(file) if passed else set()
        answered = [task for task in passed if str(task["data"]["text"]) in labelled]
        if unopened := len(empty) - len(answered):
            which = "no document has a span" if unopened == len(tasks) else f"documents with no span ({unopened:,})"
            job.warn(f'{which}; these are taken as not opened yet. If they mean "no answer", give --empty no_answer.')
    for task in answered:
        task["annotations"] = [{"completed_by": member, "result": []}]
    return entries


def _has_other_version(file: InputFile) -> bool:
    """Whether a file of the same name labels the same texts differently. In an archive, only default names count."""
    if file.archive and file.stem not in ("admin", "all"):
        return False
    own = _first_doccano_work(file)
    for other in input_files(_same_named_files(file) if own else ()):
        with suppress(BadFile):
            theirs = _first_doccano_work(other) if other.stem == file.stem else {}
            if any(own[text] != theirs[text] for text in own.keys() & theirs):
                return True
    return False


def _first_doccano_work(file: InputFile) -> dict[str, Any]:
    """The annotations of each labelled text at the start of the file."""
    labelled = filter(_doccano_spans, file.sample(200))
    return {str(_doccano_text(record)): _doccano_task("", record)["annotations"] for record in labelled}


def _labelled_by_others(file: InputFile) -> set[str]:
    texts = set()
    for other in file.siblings():
        with suppress(BadFile):
            if other.suffix == file.suffix and any(map(_is_doccano, other.sample())):
                labelled = filter(_doccano_spans, objects_in(other.json_entries()))
                texts |= {str(_doccano_text(record)) for record in labelled}
    return texts


def _is_prodigy(record: JsonObject) -> bool:
    """Prodigy's `db-out` writes a line for each person's answer to a task."""
    hashed = "_input_hash" in record or "_task_hash" in record
    answered = "spans" in record and record.get("answer") in ("accept", "reject", "ignore")
    return "text" in record and (hashed or answered)


def _prodigy_person(session: Any, owner: str) -> Any:
    """The PERSON of a session called DATASET-PERSON. One that ends in a time or `default` is the file's owner's."""
    if not isinstance(session, str) or "-" not in session:
        return session or owner
    return owner if _NAMELESS_SESSION.search(session) else (_PERSON.search(session) or [session])[0]


def _prodigy_task(owner: str, whole_sessions: bool, record: JsonObject) -> JsonObject:
    """Convert one line. The answer `reject` flags the context as bad, and `ignore` is a skip."""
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
        "completed_by": session or owner if whole_sessions else _prodigy_person(session, owner),
        "result": results[answer],
        "was_cancelled": answer == "ignore",
        "updated_at": datetime.fromtimestamp(moment, UTC) if moment and moment < _LAST_TIMESTAMP else None,
    }
    return {"data": data, "annotations": [submission]}


def _prodigy_tasks(job: FileImport) -> Iterable[Entry]:
    file, unit = job.file, job.options.annotator
    as_task = partial(_prodigy_task, file_annotator(file, unit), unit == "session")
    entries = list(read_each(file.name, file.json_entries(), as_task))
    if not unit and (sessions := _joined_sessions(objects_in(entries))):
        raise _who_is_who_error(file, f"the sessions {', '.join(sessions):.200}", "session")
    return entries


def _joined_sessions(tasks: Iterable[JsonObject]) -> list[str]:
    """Find different sessions that would count as one person. Nameless ones, new at each start, must share a task."""
    sessions: dict[tuple[str, str], set[str]] = {}
    for task in tasks:
        for work in task["annotations"]:
            if isinstance(session := work["session"], str):
                shared = repr(task["data"]) if _NAMELESS_SESSION.search(session) else ""
                sessions.setdefault((work["completed_by"], shared), set()).add(session)
    return next((sorted(names) for names in sessions.values() if len(names) > 1), [])


def is_marked_text(file: InputFile) -> bool:
    """Whether this is the text of a brat annotation."""
    return file.suffix == ".txt" and file.sibling(f"{file.stem}.ann") is not None


def _is_brat(file: InputFile) -> bool:
    """In brat's format, NAME.txt holds the text and NAME.ann the spans. Each folder is one person's work."""
    return file.suffix == ".ann" or file.path.name in _BRAT_SETTINGS or is_marked_text(file)


def _brat_tasks(job: FileImport) -> Iterable[Entry]:
    file, options = job.file, job.options
    if file.suffix != ".ann":
        return []
    text_file = file.sibling(f"{file.stem}.txt")
    if text_file is None:
        raise BadFile(f"{file.name}: brat's spans need their text. Put {file.stem}.txt beside it.")
    with text_file.open_text() as stream:
        data = {"text": stream.read()}
    results = []
    for label, regions, text in _brat_spans(file, data["text"]):
        if label.lower() in _QUESTION_LABELS:
            data["question"] = text
        else:
            results += regions
    if not results and "question" not in data and options.empty != "no_answer":
        job.warn('it has no span, and is taken as not opened yet. For "no answer", give --empty no_answer.')
        return [("the file", {"data": data, "annotations": []})] if options.ask else []
    submission = {"completed_by": file_annotator(file, "folder"), "result": results}
    return [("the file", {"data": data, "annotations": [submission]})]


def _brat_spans(file: InputFile, context: str) -> Iterator[tuple[str, list[JsonObject], str]]:
    """Yield the label, the regions and the text of each span. A discontinuous span has several regions."""
    with file.open() as stream:
        if not stream.read(100).removeprefix(b"\xef\xbb\xbf").strip():
            return
    for number, line in enumerate(file.lines(), 1):
        if isinstance(line, str) and not line.startswith("T"):
            continue
        found = isinstance(line, str) and _BRAT_SPAN.fullmatch(line.rstrip("\r\n"))
        if not found:
            raise BadFile(
                f"{file.name}, line {number}: write a span as T1, a tab, LABEL START END, a tab and its text."
            )
        ranges = [tuple(map(int, fragment.split())) for fragment in found["ranges"].split(";")]
        label, pieces = found["label"], _joined_fragments(ranges, found["text"], context)
        yield label, [region(start, end, label, text) for start, end, text in pieces], found["text"]


def _joined_fragments(ranges: list[tuple[int, ...]], text: str, context: str) -> list[tuple[int, int, str]]:
    """Join the fragments that have only white space between them: brat splits a span at each line break."""
    pieces: list[tuple[int, int, str]] = []
    place = 0
    for start, end in ranges:
        part = text[place : place + end - start] if len(ranges) > 1 else text
        place += end - start + 1
        for counted in (context, context.replace("\r", "")) if pieces else ():
            first, last, before = pieces[-1]
            if counted[last:start].isspace() and counted[first:end] == before + counted[last:start] + part:
                start, part = pieces.pop()[0], counted[first:end]
                break
        pieces.append((start, end, part))
    return pieces


_IN_TEXT = {"mapping": {"context": "text"}}
BRAT = Tool("brat's standoff", "brat", _brat_tasks, fits_file=_is_brat, defaults=_IN_TEXT, options=("empty",))
DOCCANO = Tool(
    "doccano's export",
    "doccano",
    _doccano_tasks,
    _is_doccano,
    defaults=_IN_TEXT | {"crlf": "one"},
    options=("empty",),
    may_join_people=_has_other_version,
)
PRODIGY = Tool(
    "Prodigy's export",
    "prodigy",
    _prodigy_tasks,
    _is_prodigy,
    defaults=_IN_TEXT | {"offsets": "code-points"},
    may_join_people=lambda file: True,
)
