"""The importer of questions: on the lines of a text file, in a table's column, or in a search log."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any
from urllib.parse import unquote_plus

from ...core.errors import BadFile, BadRecord
from ...core.file_import import FileImport
from ...core.files import Entry, InputFile
from ...core.files.tables import is_table, named_rows
from ...core.privacy import mask
from ...core.records import SetAside, is_model_origin
from ...core.store.intake import Intake
from ...core.text import clean_text, comparable
from ..documents.importing import require_recipe, without_faults
from ..documents.questions import PEOPLE, Question, add_questions, question_id
from ..documents.store import absolute

MAX_QUESTION = 2000
"""The longest question that is imported, in characters. The recipe sets a lower limit for selection."""
_SAMPLE = 200
_PREVIEWED = 1000
_QUESTION_COLUMNS = (
    *("question", "questions", "questiontext", "userquestion", "query", "queries", "querytext", "userquery"),
    *("searchquery", "searchterm", "searchterms", "topqueries", "keyword", "keywords", "q", "text", "message"),
    *("问题", "問題", "用户问题", "提问", "问句", "查询", "查询词", "搜索词", "关键词"),
)
FIELDS = {
    "question": _QUESTION_COLUMNS,
    "count": ("count", "times", "asked", "frequency", "freq", "searches", "次数", "搜索次数", "频次"),
    "origin": ("questionorigin", "origin"),
}
"""The fields of a table of questions, each with the column names that it may have."""
_NAME = "(?:q|query|question|search|search_?term|keywords?|wd)"
_IN_ADDRESS = re.compile(rf'[?&]{_NAME}=([^&\s"]*)', re.IGNORECASE)
_IN_FIELD = re.compile(
    rf"""(?<=[\s,{{|\]])["']?{_NAME}["']?(?:=|: ?)(?:"((?:[^"\\]|\\.)*+)"|'([^']*+)'(?!\w)|(.+?)(?=[\s,]\w+=|\t|$))""",
    re.IGNORECASE,
)
_STAMP = re.compile(
    r"\[?\d{2,4}[-/.]\d\d?[-/.]\d{1,4}[T ,]+\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d)?]?[\s|,:-]*"
    r"(?:\[?(?:INFO|DEBUG|WARN(?:ING)?)\b]?[\s|:-]*)?"
)
_MARKER = re.compile(r"(?:[-*•]\s|\d{1,5}(?:[.)]\s|[、）]|\.(?=[^\x00-\x7f]))|(?:Q\d{0,5}|问)\s?[:：])\s*")
_THOUSANDS = re.compile(r"(?<=\d)[,\s](?=\d{3}\b)")
_COUNT = re.compile(r"(\d{1,9})(?:[.,]00?)?")
_TOTALS = ("total", "totals", "grandtotal", "合计", "总计", "汇总")
_COUNTED = re.compile(r" {2,}(\d{1,7}) (.*)")  # As `sort | uniq -c` writes.


def store(intake: Intake, jobs: Iterable[FileImport]) -> None:
    """Store each file's questions. Every occurrence of a question after its first counts as a repeat."""
    for job in jobs:
        require_recipe(job)
        with intake.workspace.transaction():
            if found := Counter(without_faults(intake, job.progress.track("Reading questions", _records(job)))):
                new = add_questions(intake.workspace, _joined(found), absolute(job.file.path))
                intake.added["questions"] += new
                intake.repeats += found.total() - new


def read(job: FileImport) -> Iterator[Question | SetAside]:
    """The questions that `store` would find at the file's start, for a preview."""
    first = list(islice(_records(job), _PREVIEWED))
    yield from (record for record in first if isinstance(record, SetAside))
    yield from _joined(Counter(record for record in first if isinstance(record, Question))).values()


def _records(job: FileImport) -> Iterator[Question | SetAside]:
    """Each occurrence of a question in the file, cleaned and masked."""
    file, job.layout.kind, is_empty = job.file, "questions", True
    try:
        is_lines = file.suffix in (".txt", ".log", ".md", "") and not file.is_json and not _has_header(file)
        for entry in _in_rows(job) if job.mapping or (not is_lines and is_table(file)) else _on_lines(file):
            if isinstance(entry, SetAside):
                is_empty = False
                yield entry
            elif (text := entry[1]["question"]) is not None and str(text).strip():
                is_empty = False
                try:
                    yield _question(**entry[1])
                except BadRecord as error:
                    yield SetAside(file.name, entry[0], error.reason, str(error), mask(str(text)[:MAX_QUESTION]))
        if is_empty:
            raise BadFile(f"{file.name}: it holds no question. Put one on each line.")
    except BadFile as error:
        yield file.refused(error)


def _joined(found: Counter[Question]) -> dict[str, Question]:
    """The distinct questions by id, each in its most frequent wording and with the sum of its counts."""
    wordings, joined = Counter[tuple[str, str]](), dict[str, Question]()
    for (text, times, origin), rows in found.items():
        wordings[text, origin] += times * rows
    for (text, origin), times in wordings.most_common():
        first = joined.get(id := question_id(text), Question(text, 0, origin))
        joined[id] = first._replace(asked=first.asked + times)
    return joined


def _question(question: Any, count: Any = None, origin: Any = None) -> Question:
    if isinstance(question, list | dict):
        raise BadRecord("not_a_question", "it holds a list or an object; name a field of text with --map question=NAME")
    if len(text := str(question)) > MAX_QUESTION:
        raise BadRecord("long_question", f"it has more than {MAX_QUESTION:,} characters; shorten it")
    text = mask(clean_text(text).replace("\n", " "))
    if not any(map(str.isalpha, text)):
        raise BadRecord("not_a_question", "it holds no word but personal details, if any; leave it out")
    times = _COUNT.fullmatch(_THOUSANDS.sub("", str(1 if count in (None, "") else count).strip()))
    if not times:
        raise BadRecord("bad_count", f"{str(count)[:20]!r} is no count; give a whole number")
    if int(times[1]) > 1 and comparable(text) in _TOTALS:
        raise BadRecord("not_a_question", "it is the table's total; leave it out")
    return Question(text, max(int(times[1]), 1), _origin(str(origin or "")))


def _origin(given: str) -> str:
    """Who wrote a question. Only `model:NAME` keeps a name. A URL is where a person asked, whatever words it has."""
    if named := re.match(r"(?i)\s*model(:[ -~]{1,200})", given):
        return f"model{named[1]}"
    return "model" if given and "://" not in given and is_model_origin(given) else PEOPLE


def _has_header(file: InputFile) -> bool:
    names = re.split("[\t,;|]", file.head_text.lstrip().partition("\n")[0])
    return len(names) > 1 and any(comparable(name) in _QUESTION_COLUMNS for name in names)


def _in_rows(job: FileImport) -> Iterator[Entry]:
    file, mapping, fields = job.file, job.mapping, job.layout.fields
    rows = map(_as_row, file.json_entries()) if file.is_json else named_rows(file, column=mapping.get("question"))
    first = list(islice(rows, _SAMPLE))
    if not first and _has_header(file):
        return
    names = list(dict.fromkeys(name for row in first if not isinstance(row, SetAside) for name in row[1]))
    columns = {comparable(name): name for name in names}
    for ours, known in FIELDS.items():
        if ours in mapping and comparable(mapping[ours]) not in columns:
            raise BadFile(f"{file.name}: it has no column {mapping[ours]!r}. Its columns are: {', '.join(names)}.")
        wanted = [comparable(mapping[ours])] if ours in mapping else known
        if theirs := next((columns[name] for name in wanted if name in columns), None):
            fields[ours] = theirs
    if "question" not in fields and len(names) <= 1 and file.suffix in (".csv", ".tsv"):
        yield from _on_lines(file)
        return
    if "question" not in fields and len(names) == 1:
        fields["question"] = names[0]
        if names[0].endswith(("?", "？")):  # The table has no header.
            yield "the first row", {"question": names[0]}
    if "question" not in fields:
        raise BadFile(
            f"{file.name}: no column is known to hold questions. Name one with --map question=NAME, also if a title "
            f"stands above the header. The first row has: {', '.join(names[:20]) or 'nothing'}."
        )
    for row in chain(first, rows):
        yield row if isinstance(row, SetAside) else (row[0], {ours: row[1].get(name) for ours, name in fields.items()})


def _as_row(entry: Entry) -> Entry:
    """Wrap a bare value as a row, since JSON may be a plain list of questions."""
    return entry if isinstance(entry, SetAside) or isinstance(entry[1], dict) else (entry[0], {"question": entry[1]})


def _on_lines(file: InputFile) -> Iterator[Entry]:
    read = _line_reader([line[:MAX_QUESTION] for line in file.head_text.splitlines()[:_SAMPLE] if line.strip()])
    for number, line in enumerate(file.lines(), 1):
        if isinstance(line, BadRecord):
            yield SetAside(file.name, f"line {number}", line.reason, str(line))
        elif not (number == 1 and comparable(line) in _QUESTION_COLUMNS):
            question, count = read(line.rstrip("\r\n")[: 10 * MAX_QUESTION])
            yield f"line {number}", {"question": question, "count": count}


def _line_reader(sample: list[str]) -> Callable[[str], tuple[str | None, Any]]:
    """Choose from a sample how to read a line's question and count. In a log, a line with no search gives None."""

    def share(test: Callable[[str], object]) -> float:
        return sum(bool(test(line)) for line in sample) / max(len(sample), 1)

    def in_address(line: str) -> tuple[str | None, int]:
        found = _IN_ADDRESS.search(line.partition(" HTTP/")[0])  # What follows may hold the address that led here.
        return found and unquote_plus(found[1]), 1

    def in_field(line: str) -> tuple[str | None, int]:
        found = _IN_FIELD.search(f" {line}")
        return found and "".join(found.groups("")).replace('\\"', '"'), 1

    def counted(line: str) -> tuple[str, Any]:
        return (found[2], found[1]) if (found := _COUNTED.fullmatch(line)) else (line, 1)

    if share(re.compile(r'"GET /|^\S*https?://\S+$').search) > 0.5 or share(_IN_ADDRESS.search) > 0.5:
        return in_address
    if (in_fields := share(_IN_FIELD.search)) > 0.5 or (in_fields and share(_STAMP.match) > 0.5):
        return in_field
    if share(_COUNTED.fullmatch) > 0.9:
        return counted
    if share(lambda line: "\t" in line.strip()) > 0.9:
        column = _wordiest_column(sample)
        return lambda line: ("".join(line.split("\t")[column : column + 1]), 1)
    return lambda line: (_bare(line.strip()), 1)


def _wordiest_column(lines: list[str]) -> int:
    """The column of questions in a log with tabs and no header. Times and ids have digits, and others repeat."""
    words = Counter[int]()
    for column, cell in {pair for line in lines for pair in enumerate(line.split("\t"))}:
        words[column] += sum(len(word) for word in cell.split() if not (word.isascii() and re.search(r"[\d@/]", word)))
    return words.most_common(1)[0][0]


def _bare(line: str) -> str:
    for prefix in (_STAMP, _MARKER):
        line = line[found.end() :] if (found := prefix.match(line)) else line
    return line[1:-1].replace('""', '"') if re.fullmatch(r'"(?:[^"]|"")+"', line) else line
