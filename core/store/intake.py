"""Taking a file's records into the workspace, and counting what became of each."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ..errors import BadRecord
from ..executor import weighed_batches
from ..fields import refused
from ..file_import import FileImport
from ..files import InputFile, SpooledRecords
from ..output import to_json
from ..privacy import hidden_ids
from ..progress import SILENT, Progress
from ..records import AnnotatedItem, Example, SetAside, Thread, check_spans, stable_id
from ..split_names import split_named
from ..workspace import Workspace
from . import imports
from .annotations import AnnotationWriter, PackedMarks
from .imports import DumpSite, ImportedFile, RepairedExample
from .items import add_imported_label, add_item, add_items, find_item
from .set_aside import clear_set_aside, set_aside, storable
from .threads import PackedThreads, add_packed_threads

Record = Thread | PackedThreads | AnnotatedItem | PackedMarks | Example | RepairedExample | DumpSite | SetAside
"""What an importer yields."""

# A commit rewrites every index page that was touched, so threads, which come by the million, get large transactions.
_CHARACTERS_PER_TRANSACTION = 8_000_000
_THREAD_WEIGHT, _OTHER_WEIGHT = 200, 4000
_SET_ASIDE_SHOWN = 5
_HASH = re.compile("[0-9a-f]{16}")
_TASK = "Importing records"


@dataclass
class Intake:
    """Stores records in a workspace. Taking the same ones in again adds nothing."""

    workspace: Workspace
    gold: bool = False
    """Whether examples are hidden tests for annotators, not data to release."""
    added: Counter[str] = field(default_factory=Counter)
    repeats: int = 0
    corrections_kept: int = 0
    """How many of the repeats are labels that a later file has corrected."""
    batches_with_likes: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    first_set_aside: list[SetAside] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._edition: int | None = None
        self._file: ImportedFile | None = None
        self._labelled: set[int] = set()
        self._named_splits: dict[int, str] = {}
        """For examples stored without a split: the split in their file's name, by the hash of their id."""
        self._cleared: set[str] = set()
        self._writer = AnnotationWriter(self.workspace)

    def take_file(self, job: FileImport, records: Iterable[Record], format_of: Callable[[], str | None]) -> None:
        """Like `take`, and record the file as imported. `format_of` is called only for a published split."""
        file, options, self.gold = job.file, to_json(job.options.given()), job.options.gold
        digest, path, name = file.digest(), storable(str(file.path.absolute())), storable(file.name)
        is_from_python = isinstance(file, SpooledRecords) and not file.path.is_file()
        path = digest if is_from_python else path  # Other records under that name are no new version of these.
        with self.workspace.transaction():
            self._edition = self._edition or imports.begin_import(self.workspace, digest)
            if not is_from_python:
                clear_set_aside(self.workspace, {name, *imports.names_of(self.workspace, path)} - self._cleared)
            self._cleared.add(name)
            self._file = imports.open_file(self.workspace, digest, options, path, name, self._edition)
        try:
            self.take(records, name, job.progress)
            split = job.layout.split
            imports.finish_file(self.workspace, self._file, split and format_of(), split, len(self._labelled))
        finally:
            self._file = None

    def opened(self, file: InputFile) -> None:
        """Clear what was set aside earlier because this file, or its archive, was unreadable or did not join."""
        holder: InputFile | None = file
        while holder and self._set_aside_before:
            for name, reason in self._set_aside_before.pop(Path(storable(holder.name)).resolve(), ()):
                with self.workspace.transaction():
                    clear_set_aside(self.workspace, [name], reason)
            holder = holder.archive

    @cached_property
    def _set_aside_before(self) -> dict[Path, list[tuple[str, str]]]:
        """The name and reason of each such earlier fault, under its file's absolute path."""
        found: dict[Path, list[tuple[str, str]]] = {}
        query = "SELECT DISTINCT source, reason FROM set_aside WHERE reason IN ('unreadable_file', 'no_match')"
        for name, reason in self.workspace.db.execute(query):
            found.setdefault(Path(name).resolve(), []).append((name, reason))
        return found

    def take(self, records: Iterable[Record], source: str, progress: Progress = SILENT) -> None:
        self._labelled = set()
        self._edition = self._edition or imports.next_edition(self.workspace)
        for batch in weighed_batches(self._tracked(records, progress), _weight, _CHARACTERS_PER_TRANSACTION):
            with self.workspace.transaction():
                self._take_batch(batch, storable(source))

    def _tracked(self, records: Iterable[Record], progress: Progress) -> Iterator[Record]:
        """Like `Progress.track`, but it counts each thread in a `PackedThreads`."""
        done = 0
        for record in records:
            yield record
            is_pack = type(record) is PackedThreads
            done += len(record) if is_pack else 1
            if is_pack or done < 200 or done % 100 == 0:
                progress.update(_TASK, done)
        if done:
            progress.update(_TASK, done, done)

    def _take_batch(self, batch: list[Record], source: str) -> None:
        threads = PackedThreads.of(record for record in batch if type(record) is Thread)
        marks: list[PackedMarks] = []
        examples: list[RepairedExample] = []
        for record in batch:
            match record:
                case Thread():
                    pass
                case PackedMarks():
                    marks.append(record)
                case PackedThreads():
                    threads.extend(record)
                case SetAside():
                    self.set_aside(record)
                case DumpSite() if self._file:
                    imports.note_site(self.workspace, self._file, record.host)
                case AnnotatedItem():
                    try:
                        marks.append(PackedMarks.of(record))
                    except BadRecord as error:
                        self._refuse(source, record.item.id, asdict(record), error)
                case Example():
                    examples.append(RepairedExample(record, (), ""))
                case RepairedExample():
                    examples.append(record)
        if examples:
            self._take_examples(examples, source)
        if marks:
            self._take_marks(marks, source)
        if threads:
            self._take_threads(threads)

    def _take_threads(self, threads: PackedThreads) -> None:
        edition, is_again = (self._file.edition, self._file.is_again) if self._file else (self._edition or 0, False)
        added = add_packed_threads(self.workspace, threads, edition=edition, is_again=is_again)
        self.repeats += added.pop("repeats", 0)
        self.added += added
        self.batches_with_likes += threads.has_likes

    def note_set_aside(self, record: SetAside) -> None:
        """Count a record that is stored as set aside already."""
        self.reasons[record.reason] += 1
        if len(self.first_set_aside) < _SET_ASIDE_SHOWN:
            self.first_set_aside.append(record)

    def set_aside(self, record: SetAside) -> None:
        with self.workspace.transaction():
            set_aside(self.workspace, record)
        self.note_set_aside(record)

    def _refuse(self, source: str, item_id: str, content: object, error: BadRecord) -> None:
        self.set_aside(replace(refused(source, f"id {item_id}", error, content), item=item_id))

    def _count(self, unit: str, new: bool) -> None:
        if new:
            self.added[unit] += 1
        else:
            self.repeats += 1

    @cached_property
    def _hidden_ids(self) -> dict[str, str]:
        """The stored ids, by the hashes that stand for them in releases and in annotators' tasks."""
        query = "SELECT id FROM items WHERE length(id) != 16 OR id GLOB '*[^0-9a-f]*'"
        ids = [row.id for row in self.workspace.rows(query)]
        return hidden_ids(ids) | {stable_id("task", own): own for own in ids}

    def _own_id(self, given: str) -> str:
        return self._hidden_ids.get(given, given) if len(given) == 16 and _HASH.fullmatch(given) else given

    def _take_examples(self, records: list[RepairedExample], source: str) -> None:
        sound = []
        for example, written, message in records:
            try:
                self._check(example)
            except BadRecord as error:
                self._refuse(source, example.id, asdict(example), error)
            else:
                own_id = self._own_id(example.id)
                sound.append((example if own_id == example.id else replace(example, id=own_id), written, message))
        kind, named_split = "gold" if self.gold else "imported", split_named(source)
        outcomes = add_items(self.workspace, [example.item for example, _, _ in sound], kind)
        for (example, written, message), is_new in zip(sound, outcomes, strict=True):
            try:
                if isinstance(is_new, BadRecord):
                    example = self._with_split_in_id(example, example.split or named_split, is_new)
                    is_new = add_item(self.workspace, example.item, kind)
                elif named_split and not example.split:
                    self._named_splits.setdefault(hash(example.id), named_split)
                if not example.labelled:
                    self._count("items", is_new)
                elif self._take_label(example, kind) and written:
                    imports.note_repair(self.workspace, example.id, written, message)
            except BadRecord as error:
                self._refuse(source, example.id, asdict(example), error)

    def _with_split_in_id(self, example: Example, split: str | None, error: BadRecord) -> Example:
        """Rename an example whose id another split has taken. Within a split that means an edit, so it raises."""
        if split and error.reason == "id_taken" and (holder := find_item(self.workspace, example.id)):
            holders_split, new_id = holder.split or self._named_splits.get(hash(holder.id)), f"{split}-{example.id}"
            if holders_split not in (None, split) or find_item(self.workspace, new_id):
                return replace(example, id=new_id, meta={"original_id": example.id} | (example.meta or {}))
        raise error

    def _check(self, example: Example) -> None:
        check_spans(example.context, example.spans)
        if self.gold and not example.labelled:
            raise BadRecord("unlabelled", "a gold item needs its right spans; add them")
        if self.gold and example.origin == "model":
            raise BadRecord("model_label", "a model made its label, and gold judges people; have a person label it")

    def _take_label(self, example: Example, kind: str) -> bool:
        is_twice = hash(example.id) in self._labelled
        self._labelled.add(hash(example.id))
        is_again = bool(self._file and self._file.is_again)
        outcome = add_imported_label(self.workspace, example, kind, is_again=is_again, is_twice=is_twice)
        self.corrections_kept += outcome == "corrected"
        self._count("gold_items" if self.gold else "examples", outcome == "added")
        return outcome == "added"

    def _take_marks(self, records: list[PackedMarks], source: str) -> None:
        for index, (item, _) in enumerate(records):
            if (own_id := self._own_id(item.id)) != item.id:
                records[index] = records[index]._replace(item=replace(item, id=own_id))
        outcomes = add_items(self.workspace, [record.item for record in records])
        for record, outcome in zip(records, outcomes, strict=True):
            if isinstance(outcome, BadRecord):
                self._refuse(source, record.item.id, asdict(record.item) | {"annotations": record.marks}, outcome)
        sound = [record for record, outcome in zip(records, outcomes, strict=True) if isinstance(outcome, bool)]
        added = self._writer.add(sound, self._file.name if self._file else source)
        self.added += Counter(items=outcomes.count(True), annotations=added)
        self.repeats += sum([len(record.marks) for record in sound]) - added


def _weight(record: Record) -> int:
    if type(record) is Thread:
        return _THREAD_WEIGHT + len(record.description or "") + sum([len(answer.text) for answer in record.answers])
    return _THREAD_WEIGHT * len(record) + record.characters if type(record) is PackedThreads else _OTHER_WEIGHT
