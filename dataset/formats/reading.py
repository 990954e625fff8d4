"""Examples from a file in any layout, told apart by each record's keys."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from types import MappingProxyType
from typing import Any, NamedTuple

from ...core.errors import BadFile, BadRecord
from ...core.fields import Record, as_record, as_rows
from ...core.files import InputFile
from ...core.offsets import Repair
from ...core.progress import SILENT, Progress
from ...core.records import Example, SetAside
from . import clean, haystack, json_files, mrqa, multispanqa, own, squad

_SHOWN_REPAIRS = 5
_LAYOUTS = "the layout of spanmill, CLEAN, MultiSpanQA, SQuAD, MRQA, CMRC or Haystack, as JSON, JSON Lines or Parquet"
_MAPPED_FIELDS = ("id", "question", "context", "spans", "answers")
_AS_NAMED: Mapping[str, str] = MappingProxyType({})
_LABEL_KEYS = frozenset({"spans", "answers", "is_impossible", *clean.SPAN_KEYS})


class Layout(NamedTuple):
    decode: Callable[[Record, list[Repair]], Example]
    keys: frozenset[str]


_OWN = Layout(own.decode, own.KEYS | {"sentences"})
_CLEAN = Layout(clean.decode, clean.KEYS | {"question"})
_MULTISPANQA = Layout(multispanqa.decode, multispanqa.KEYS | {"labels"})
_SQUAD = Layout(squad.decode, squad.KEYS)


class ReadExample(NamedTuple):
    """An example, with the record that it was read from and what had to be put right."""

    place: str
    record: Record
    example: Example
    repairs: list[Repair]

    @property
    def unread_keys(self) -> list[str]:
        """The record's filled fields that an example has no place for."""
        known = _layout(self.record).keys
        return [key for key, value in self.record.items() if key not in known and value not in (None, "", [])]


def recognises(file: InputFile, mapping: Mapping[str, str] = _AS_NAMED) -> bool:
    """Whether the file holds a dataset, and not annotations or a table of answers."""
    return any(map(_is_example, _sample(file, mapping)))


def read_version(file: InputFile) -> str:
    """The version that the file states, if any."""
    if _is_parquet(file):
        from . import parquet

        return parquet.read_version(file)
    return json_files.read_version(file) if file.is_json else ""


def read_examples(
    file: InputFile, progress: Progress = SILENT, *, unlabelled: bool = False, mapping: Mapping[str, str] = _AS_NAMED
) -> Iterator[Example | SetAside]:
    """The file's examples, in order. Repairs are reported as warnings, and unsound records are set aside.

    So that a withheld answer never passes for "no answer", a record without labels is set aside, and a file
    without any is refused. With `unlabelled`, such records are read, and have `labelled` false.
    `mapping` gives the file's own names for `id`, `question`, `context`, `spans` or `answers`.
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
    file: InputFile, first_answer: bool = False, mapping: Mapping[str, str] = _AS_NAMED
) -> Iterator[ReadExample | SetAside]:
    """Every record of the file, labelled or not. `first_answer` takes SQuAD's `answers` for alternatives."""
    _require_dataset(file, mapping)
    for entry in _entries(file, mapping):
        if isinstance(entry, SetAside):
            yield entry
            continue
        place, record = entry
        repairs: list[Repair] = []
        try:
            record = as_record(record)
            if first_answer and record.get("answers"):
                record["answers"] = as_rows("answers", record["answers"])[:1]
            yield ReadExample(place, record, _layout(record).decode(record, repairs), repairs)
        except BadRecord as error:
            yield _set_aside(file, place, record, error)


def reported(
    file: InputFile, entries: Iterable[ReadExample | SetAside], progress: Progress
) -> Iterator[ReadExample | SetAside]:
    """The entries, with warnings of their repairs and of signs that the file means something else."""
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
    if repairs["repeated_span"] + repairs["overlapping_spans"] > max(2, answered / 5):
        progress.warn(
            f"{file.name}: so many spans repeat or overlap that they may be alternative answers, as in SQuAD's dev "
            "set, and not the parts of one. If so, run `build-dataset convert --first-answer` on it first."
        )
    if labelled > 10 and not answered:
        progress.warn(f"{file.name}: no example has a span. If its answers are withheld, do not use it as gold.")


def _layout(record: Record) -> Layout:
    if isinstance(record.get("context"), list):
        return _MULTISPANQA
    if record.get("spans") is not None:
        return _OWN
    if "answers" in record or "is_impossible" in record:
        return _SQUAD
    if "query" in record or isinstance(record.get("label"), list) or any(key in record for key in clean.SPAN_KEYS):
        return _CLEAN
    return _OWN


def _is_parquet(file: InputFile) -> bool:
    return file.head.startswith(b"PAR1")


def _entries(file: InputFile, mapping: Mapping[str, str] = _AS_NAMED) -> Iterator[tuple[str, Any] | SetAside]:
    if _is_parquet(file):
        from . import parquet  # pyarrow is slow to import

        entries = parquet.read_entries(file)
    elif file.is_json:
        entries = json_files.read_entries(file)
    else:
        entries = haystack.read_entries(file, header) if (header := haystack.header(file)) else ()
    ours = {theirs.lower(): field for field, theirs in mapping.items() if field in _MAPPED_FIELDS}
    for entry in entries:
        if isinstance(entry, SetAside):
            yield entry
        elif not mrqa.is_header(entry[1]):
            for place, record in squad.flatten(*entry):
                renames = ours and isinstance(record, dict)
                yield place, {ours.get(name, name): value for name, value in record.items()} if renames else record


def _sample(file: InputFile, mapping: Mapping[str, str]) -> list[Record]:
    entries = islice(_entries(file, mapping), 100)
    return [entry[1] for entry in entries if not isinstance(entry, SetAside) and isinstance(entry[1], dict)]


def _has_texts(record: Record) -> bool:
    return "context" in record and ("question" in record or "query" in record)


def _is_example(record: Record) -> bool:
    if not _has_texts(record) or "annotations" in record:
        return False
    has_labels = not _LABEL_KEYS.isdisjoint(record) or isinstance(record.get("label"), list)
    return has_labels or record.keys() <= _layout(record).keys | {"title", "type", "context_id"}


def _require_dataset(file: InputFile, mapping: Mapping[str, str]) -> None:
    sample = _sample(file, mapping)
    if any("annotations" in record for record in sample) and not any(map(_is_example, sample)):
        raise BadFile(f"{file.name} holds annotations, not final spans. Import it into a workspace and release it.")
    if not any(map(_has_texts, sample)) and (sample or not (_is_parquet(file) or file.is_json) or any(_entries(file))):
        found = f" (its keys: {', '.join(sample[0]):.80})" if sample else ""
        raise BadFile(f"{file.name}: found no records with a question and a context{found}. Give {_LAYOUTS}.")


def _require_labels(file: InputFile, mapping: Mapping[str, str]) -> None:
    unlabelled = False
    for entry in read_records(file, mapping=mapping):
        if isinstance(entry, ReadExample):
            if entry.example.labelled:
                return
            unlabelled = True
    if unlabelled:
        raise BadFile(
            f"{file.name} has questions but no labels (no spans, answers or label). "
            "Give a labelled file; this one suits `build-dataset predict`."
        )


def _set_aside(file: InputFile, place: str, record: Any, error: BadRecord) -> SetAside:
    if isinstance(record, dict) and isinstance(record.get("id"), str | int):
        place += f" (id {record['id']!s:.60})"
    return SetAside(file.name, place, error.reason, str(error), json.dumps(record, ensure_ascii=False, default=str))
