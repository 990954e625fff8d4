"""Reading examples from a file in any layout. Each record's keys show which layout it has."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from ...core.errors import BadFile, BadRecord, Uncertain
from ...core.fields import JsonObject, as_rows, literal, matching, objects_in, path_steps, read_each, read_many, refused
from ...core.files import Entry, InputFile
from ...core.files.json_records import RECORDS_OPENING
from ...core.files.tables import is_table, named_rows
from ...core.offsets import Repair
from ...core.progress import SILENT, Progress
from ...core.records import Example, SetAside, Span
from ...core.split_names import split_of
from . import own, squad, tagged
from .answers import alternatives, repeat_or_overlap, with_usual_keys

FIELDS = ("id", "question", "context", "spans", "answers", "url", "site", "subject", "description", "answer_type")
FIELDS += ("author", "author_url", "licence", "document", "document_start", "split", "origin")
"""The fields that `--map` may name."""

_SHOWN_REPAIRS, _SAMPLE = 5, 200
_LARGEST_TRIED_WORKBOOK = 1 << 19
_LAYOUTS = "the layout of spanmill, CLEAN, MultiSpanQA, SQuAD, MRQA, CMRC or Haystack, as JSON, JSON Lines or Parquet"
_LABEL_KEYS = frozenset({"spans", "answers", "is_impossible", *tagged.CLEAN_SPAN_KEYS})
_KNOWN_KEYS = own.KEYS | tagged.CLEAN_KEYS | tagged.MULTISPANQA_KEYS - {"type"} | squad.KEYS | squad.VARIANT_KEYS
_KNOWN_KEYS |= {"data", "paragraphs", "qas", "version", "annotations"}
_FILE_WIDE_KEYS = ("origin", "question_origin", "split")
"""The fields that a file may state once, beside its `data`, for all its records."""
_LABEL_NAME = re.compile("answer|response|repl|output|target|span|回答|答案", re.IGNORECASE)
_VERSION = re.compile(r'"version"\s*:\s*"?([^",]*)')
_DECODERS: dict[str, Callable[[JsonObject, list[Repair]], Example]] = {
    "spanmill": own.decode,
    "clean": tagged.decode_clean,
    "multispanqa": tagged.decode_multispanqa,
    "squad": squad.decode,
}


class ReadExample(NamedTuple):
    """An example, with the record that it was read from and the repairs that it needed."""

    place: str
    record: JsonObject
    example: Example
    repairs: list[Repair]

    @property
    def written(self) -> tuple[Span, ...]:
        """The spans as the file has them, before any was moved or joined."""
        spans = list(self.example.spans)
        for repair in reversed(self.repairs):
            if repair.now in spans:
                spans.remove(repair.now)
                spans += repair.was
        return tuple(sorted(spans))


def recognises(file: InputFile, mapping: Mapping[str, str] | None = None) -> bool:
    """Whether the file holds a dataset, and not annotations or a table of answers."""
    if file.is_workbook and file.size > _LARGEST_TRIED_WORKBOOK:  # Even a sample would load it whole.
        return False
    return any(_is_example(record, file) for record in _sample(file, mapping))


def format_of(file: InputFile) -> str | None:
    """The format, other than our own, that would write this file's examples in their layout."""
    first = file.first_object
    if isinstance(first.get("paragraphs"), list):
        return "squad" if any("is_impossible" in record for record in _sample(file, None)) else "squad1"
    layout = _layout(first)
    return layout if layout in ("clean", "multispanqa") and _has_texts(first) else None


def read_version(file: InputFile) -> str:
    """The dataset's version as the file states it, or an empty string."""
    if file.is_parquet:
        from ...core.files import parquet  # pyarrow is slow to import

        with file.open_seekable() as stream, parquet.opened(file.name, stream) as table:
            return (table.schema_arrow.metadata or {}).get(b"version", b"").decode(errors="replace")
    if not file.is_json:
        return ""
    if (opening := RECORDS_OPENING.match(file.head_text)) and (stated := _VERSION.search(opening[0])):
        return stated[1].strip()
    is_ours = file.head_text.startswith('{"data": [\n{"id"')
    version = None if is_ours or not isinstance(file.document, dict) else file.document.get("version")
    return str(version) if isinstance(version, str | int | float) else ""


def read_examples(
    file: InputFile, progress: Progress = SILENT, *, unlabelled: bool = False, mapping: Mapping[str, str] | None = None
) -> Iterator[Example | SetAside]:
    """Yield the file's examples, in order. Repairs are reported as warnings, and invalid records are set aside.

    A withheld answer must not be taken for "no answer". So a record without labels is set aside, and a file without any
    is refused. With `unlabelled`, such records are read, and have `labelled` false.
    """
    if not unlabelled:
        _require_labels(file, mapping)
    for entry in reported(file, read_records(file, mapping=mapping), progress):
        if isinstance(entry, SetAside):
            yield entry
        elif unlabelled or entry.example.labelled:
            yield entry.example
        else:
            message = "it has no labels; give its spans, or an empty list if it has no answer"
            yield _set_aside(file, entry.place, entry.record, BadRecord("unlabelled", message))


def read_records(
    file: InputFile, answers: str | None = None, mapping: Mapping[str, str] | None = None
) -> Iterator[ReadExample | SetAside]:
    """Every record of the file, labelled or not.

    `answers` says whether SQuAD's lists hold the `parts` of one answer or `alternatives`, where the file does not.
    `mapping` gives the file's own names or paths for `FIELDS`.
    """
    sample = _sample(file, mapping)
    _require_dataset(file, sample, mapping or {})
    are_alternatives = answers == "alternatives" if answers else _lists_alternatives(file, sample)
    for entry in _entries(file, mapping):
        if isinstance(entry, SetAside):
            yield entry
            continue
        place, record = entry
        given, repairs = record, list[Repair]()
        try:
            if are_alternatives and isinstance(listed := literal(record.get("answers")), list | dict):
                members = as_rows("answers", listed)
                given = record | {"answers": [one if isinstance(one, list) else [one] for one in members]}
            yield ReadExample(place, record, _DECODERS[_layout(record)](given, repairs), repairs)
        except BadRecord as error:
            yield _set_aside(file, place, record, error)


def _lists_alternatives(file: InputFile, sample: list[JsonObject]) -> bool:
    """Whether the lists of answers hold alternatives, as in SQuAD's dev set, or parts of one answer, as in Quoref."""
    lists = []
    for record in sample:
        with suppress(BadRecord):
            lists += alternatives("answers", record["answers"])[:1] if record.get("answers") else []
    several = sum(len(claims) > 1 for claims in lists)
    repeating = sum(map(repeat_or_overlap, lists))
    if repeating < 2 or 10 * repeating < len(lists):
        return False
    if 2 * repeating > several:
        return True
    raise Uncertain(
        file.name,
        f"in {repeating} of the first {several} lists of answers, spans repeat or overlap, as alternatives do",
        "Give `import` or `convert` the option --answers parts or --answers alternatives",
        {"they are parts of one answer": {"answers": "parts"}, "they are alternatives": {"answers": "alternatives"}},
    )


def reported(
    file: InputFile, entries: Iterable[ReadExample | SetAside], progress: Progress
) -> Iterator[ReadExample | SetAside]:
    """Pass the entries on, and warn of their repairs, and if no example has a span."""
    repairs: Counter[str] = Counter()
    labelled = answered = 0
    for entry in progress.track(f"Reading {file.path.name}", entries):
        if isinstance(entry, ReadExample):
            labelled += entry.example.labelled
            answered += bool(entry.example.spans)
            for repair in entry.repairs:
                repairs[repair.kind] += 1
                if repairs.total() <= _SHOWN_REPAIRS:
                    progress.warn(f"{file.name}, {entry.place}: {repair.message}; repaired.")
        yield entry
    if repairs.total() > _SHOWN_REPAIRS:
        counts = ", ".join(f"{kind} {count:,}" for kind, count in repairs.most_common())
        progress.warn(f"{file.name}: {repairs.total():,} repairs ({counts}). `build-dataset verify --json` lists them.")
    if labelled > 10 and not answered:
        progress.warn(f"{file.name}: no example has a span. If its answers are withheld, do not use it as gold.")


def _layout(record: JsonObject) -> str:
    # In a record with spans and no tags, a list as the context holds passages and not tokens.
    has_only_spans = record.keys().isdisjoint(("label", "labels")) and (record.get("spans") or record.get("answers"))
    if isinstance(record.get("context"), list) and not has_only_spans:
        return "multispanqa"
    if record.get("spans") is not None:
        return "spanmill"
    if "answers" in record or "is_impossible" in record:
        return "squad"
    has_clean_keys = "query" in record or not record.keys().isdisjoint(tagged.CLEAN_SPAN_KEYS)
    return "clean" if has_clean_keys or isinstance(record.get("label"), list) else "spanmill"


def _entries(file: InputFile, mapping: Mapping[str, str] | None) -> Iterator[Entry]:
    """Each question as one flat record, under the usual keys."""

    def usual(record: JsonObject) -> JsonObject:
        if "document_id" in record and type(record.get("id")) is int and _shares_ids(file):
            record = record | {"id": f"{record['document_id']}-{record['id']}"}
        record = _mapped(record, mapping) if mapping else record
        return record if record.keys() <= _KNOWN_KEYS and "context" in record else with_usual_keys(record)

    return read_each(file.name, _questions(file, mapping or {}), usual)


def _questions(file: InputFile, mapping: Mapping[str, str]) -> Iterator[Entry]:
    entries = file.entries() if file.is_parquet or file.is_json else squad.span_rows(file, mapping)
    if entries is None:
        rows = named_rows(file) if is_table(file) else ()
        entries = read_each(file.name, rows, lambda row: {key: cell or None for key, cell in row.items()})
    stated = {key: value for key, value in file.beside_records().items() if key in _FILE_WIDE_KEYS}

    def flat(place: str, record: JsonObject) -> Iterator[Entry]:
        is_example = "context" in record or "question" in record
        if splits := [] if is_example else [key for key in record if isinstance(record[key], list) and split_of(key)]:
            for split in splits:  # As in {"train": […], "test": […]}.
                for number, member in enumerate(record[split], 1):
                    in_split = {"split": split} | member if isinstance(member, dict) else member
                    yield from squad.flatten(f"{split}, record {number}", in_split, _KNOWN_KEYS)
        elif paragraphs := squad.from_drop(record):
            yield from squad.flatten(place, {"paragraphs": paragraphs}, _KNOWN_KEYS)
        elif record.keys() != {"header"}:  # MRQA's first line
            yield from squad.flatten(place, stated | record if stated else record, _KNOWN_KEYS)

    return read_many(file.name, entries, flat)


@lru_cache(1)
def _shares_ids(file: InputFile) -> bool:
    """Whether ids repeat, as they do when Haystack's tool asks one question about many documents."""
    ids = [record["id"] for record in objects_in(_questions(file, {})) if type(record.get("id")) is int]
    return len(set(ids)) < len(ids)


def _mapped(record: JsonObject, mapping: Mapping[str, str]) -> JsonObject:
    def keys_for(name: str) -> tuple[str, ...]:
        return matching(tuple(record), name, f"paragraph.{name}", f"article.{name}")

    rest, found = dict(record), {}
    for field, name in mapping.items():
        first, *steps = path_steps(name)
        if keys := keys_for(name):
            found[field] = record[keys[0]]
            rest.pop(keys[0], None)
        elif keys := keys_for(first):
            value = _value_at(record[keys[0]], steps)
            is_one = isinstance(value, list) and len(value) == 1 and field not in ("spans", "answers")
            found[field] = value[0] if is_one else value
    displaced = {f"original_{field}": rest.pop(field) for field in found if field in rest}
    return rest | displaced | found


def _value_at(value: Any, steps: list[str], depth: int = 16) -> Any:
    """The value at a path of keys. If the path passes through a list, the result is a list."""
    if not steps or not depth:
        return value
    if isinstance(value, list):
        return [one for member in value if (one := _value_at(member, steps, depth - 1)) is not None]
    return _value_at(value.get(steps[0]), steps[1:], depth - 1) if isinstance(value, dict) else None


def _sample(file: InputFile, mapping: Mapping[str, str] | None) -> list[JsonObject]:
    file.sample(1)  # A file that is unreadable from its start is refused here.
    records = []
    with suppress(BadFile):  # A later fault is reported after the records before it.
        records += objects_in(islice(_entries(file, mapping), _SAMPLE))
    return records


def _has_texts(record: JsonObject) -> bool:
    return "context" in record and ("question" in record or "query" in record)


def _is_example(record: JsonObject, file: InputFile) -> bool:
    if not _has_texts(record) or "annotations" in record:
        return False
    if not (file.is_json or file.is_parquet):  # In a cell, only a list or an object shows that it holds spans.
        return any(isinstance(literal(record.get(key)), list | dict) for key in ("spans", "answers"))
    if not _LABEL_KEYS.isdisjoint(record) or isinstance(record.get("label"), list):
        return True
    return not any(_may_hold_labels(key, value, record) for key, value in record.items() if key not in _KNOWN_KEYS)


def _may_hold_labels(key: str, value: Any, record: JsonObject) -> bool:
    """Whether an unknown field may hold the answer. If so, the record must not be taken for an unlabelled one."""
    is_quote = isinstance(value, str) and len(value) > 2 and value in str(record["context"]) and "title" not in key
    return is_quote or isinstance(value, list | dict) or bool(_LABEL_NAME.search(key))


def _require_dataset(file: InputFile, sample: list[JsonObject], mapping: Mapping[str, str]) -> None:
    if any("annotations" in record for record in sample) and not any(_is_example(one, file) for one in sample):
        raise BadFile(f"{file.name} holds annotations, not final spans. Import it into a workspace and release it.")
    keys = f"its keys: {', '.join(sample[0]):.200}" if sample else ""
    known = {key.lower().rpartition(".")[2] for record in (_sample(file, None) if mapping else ()) for key in record}
    for field, name in mapping.items():
        steps = path_steps(name.lower())
        is_there = not known.isdisjoint(steps) or steps[0] in file.head_text.lower()
        is_gathered = field in ("spans", "answers") and any("answers" in record for record in sample)
        if sample and not (is_there and (is_gathered or any(one.get(field) not in (None, []) for one in sample))):
            raise BadFile(f"{file.name}: no field is called {name!r} ({keys}). Correct --map {field}=.")
    if not any(map(_has_texts, sample)) and (sample or not (file.is_parquet or file.is_json) or any(file.entries())):
        raise BadFile(
            f"{file.name}: found no records with a question and a context{keys and f' ({keys})'}. Give {_LAYOUTS}. "
            "`import` takes other names by --as examples --map question=NAME --map context=NAME --map spans=NAME."
        )


def _require_labels(file: InputFile, mapping: Mapping[str, str] | None) -> None:
    labels = (entry.example.labelled for entry in read_records(file, None, mapping) if isinstance(entry, ReadExample))
    if not next(labels, True) and not any(labels):
        raise BadFile(
            f"{file.name} has questions but no labels (no spans, answers or label). "
            "Give a labelled file; this one suits `build-dataset predict`."
        )


def _set_aside(file: InputFile, place: str, record: JsonObject, error: BadRecord) -> SetAside:
    if isinstance(record.get("id"), str | int):
        place += f" (id {record['id']!s:.60})"
    return refused(file.name, place, error, record)
