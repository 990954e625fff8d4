"""brat's standoff: NAME.txt holds the text, and NAME.ann beside it the spans. Each folder is one person's work."""

import re
from collections.abc import Iterable, Iterator

from ....core.errors import BadFile
from ....core.fields import Entry, JsonObject
from ....core.file_import import FileImport
from ....core.files import InputFile
from .tool import Tool, file_annotator, region

_SETTINGS_FILES = ("annotation.conf", "visual.conf", "tools.conf", "kb_shortcuts.conf")
_TEXT_BOUND = re.compile(
    r"T\S*\t(?P<label>\S+) (?P<ranges>\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)\t(?P<text>.*)", re.ASCII
)
_QUESTION_LABELS = ("question", "query", "问题")


def is_marked_text(file: InputFile) -> bool:
    return file.suffix == ".txt" and file.sibling(f"{file.stem}.ann") is not None


def _is_standoff(file: InputFile) -> bool:
    return file.suffix == ".ann" or file.path.name in _SETTINGS_FILES or is_marked_text(file)


def _tasks(job: FileImport) -> Iterable[Entry]:
    file, options = job.file, job.options
    if file.suffix != ".ann":
        return []
    text_file = file.sibling(f"{file.stem}.txt")
    if text_file is None:
        raise BadFile(f"{file.name}: brat's spans need their text. Put {file.stem}.txt beside it.")
    with text_file.open_text() as stream:
        data = {"text": stream.read()}
    results = []
    for label, regions, text in _text_bound(file, data["text"]):
        if label.lower() in _QUESTION_LABELS:
            data["question"] = text
        else:
            results += regions
    if not results and "question" not in data and options.empty != "no_answer":
        job.warn('it has no span, and is taken as not opened yet. For "no answer", give --empty no_answer.')
        return [("the file", {"data": data, "annotations": []})] if options.ask else []
    submission = {"completed_by": file_annotator(file, "folder"), "result": results}
    return [("the file", {"data": data, "annotations": [submission]})]


def _text_bound(file: InputFile, context: str) -> Iterator[tuple[str, list[JsonObject], str]]:
    """Each span with its label and text. One in several fragments gives several spans."""
    with file.open() as stream:
        if not stream.read(100).removeprefix(b"\xef\xbb\xbf").strip():
            return
    for number, line in enumerate(file.lines(), 1):
        if isinstance(line, str) and not line.startswith("T"):
            continue
        found = isinstance(line, str) and _TEXT_BOUND.fullmatch(line.rstrip("\r\n"))
        if not found:
            raise BadFile(
                f"{file.name}, line {number}: write a span as T1, a tab, LABEL START END, a tab and its text."
            )
        ranges = [tuple(map(int, fragment.split())) for fragment in found["ranges"].split(";")]
        label, pieces = found["label"], _pieces(ranges, found["text"], context)
        yield label, [region(start, end, label, text) for start, end, text in pieces], found["text"]


def _pieces(ranges: list[tuple[int, ...]], text: str, context: str) -> list[tuple[int, int, str]]:
    """brat cannot store a line break in a span, so fragments with only white space between them are one piece."""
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


_DEFAULTS = {"mapping": {"context": "text"}}
TOOL = Tool("brat's standoff", "brat", _tasks, fits_file=_is_standoff, defaults=_DEFAULTS, options=("empty",))
