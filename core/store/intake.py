"""Taking a file's records into the workspace, and counting what became of each."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field

from ..errors import BadRecord
from ..executor import weighed_batches
from ..output import to_json
from ..progress import SILENT, Progress
from ..records import AnnotatedItem, Example, SetAside, Thread, check_spans
from ..workspace import Workspace
from .annotations import add_annotation
from .items import add_item, add_label
from .set_aside import set_aside
from .threads import PackedThreads, add_packed_threads, next_edition

Record = Thread | PackedThreads | AnnotatedItem | Example | SetAside

# A commit writes each page of an index that was touched, so threads, which come by the million, share large ones.
_CHARACTERS_PER_TRANSACTION = 8_000_000
_THREAD_WEIGHT, _OTHER_WEIGHT = 200, 4000
_SET_ASIDE_SHOWN = 5
_TASK = "Importing records"


@dataclass
class Intake:
    """Stores records in a workspace. Taking the same ones in again adds nothing."""

    workspace: Workspace
    gold: bool = False
    """Whether examples are hidden tests for annotators, not data to release."""
    added: Counter[str] = field(default_factory=Counter)
    repeats: int = 0
    batches_with_likes: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    first_set_aside: list[SetAside] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._edition = next_edition(self.workspace)

    def take(self, records: Iterable[Record], source: str, progress: Progress = SILENT) -> None:
        for batch in weighed_batches(_tracked(records, progress), _weight, _CHARACTERS_PER_TRANSACTION):
            threads = PackedThreads.of(record for record in batch if isinstance(record, Thread))
            with self.workspace.transaction():
                for record in batch:
                    if isinstance(record, PackedThreads):
                        threads.extend(record)
                    elif isinstance(record, SetAside):
                        self._set_aside(record)
                    elif not isinstance(record, Thread):
                        self._take_item(record, source)
                self._take_threads(threads)

    def _take_threads(self, threads: PackedThreads) -> None:
        added = add_packed_threads(self.workspace, threads, edition=self._edition)
        self.repeats += added.pop("repeats", 0)
        self.added += added
        self.batches_with_likes += threads.has_likes

    def note_set_aside(self, record: SetAside) -> None:
        """Count a record that is stored as set aside already."""
        self.reasons[record.reason] += 1
        if len(self.first_set_aside) < _SET_ASIDE_SHOWN:
            self.first_set_aside.append(record)

    def _set_aside(self, record: SetAside) -> None:
        set_aside(self.workspace, record)
        self.note_set_aside(record)

    def _count(self, unit: str, new: bool) -> None:
        if new:
            self.added[unit] += 1
        else:
            self.repeats += 1

    def _take_item(self, record: AnnotatedItem | Example, source: str) -> None:
        try:
            if isinstance(record, Example):
                self._take_example(record)
            else:
                self._take_annotations(record, source)
        except BadRecord as error:
            item = record if isinstance(record, Example) else record.item
            content = to_json(asdict(record))
            self._set_aside(SetAside(source, f"id {item.id}", error.reason, str(error), content, item.id))

    def _take_example(self, example: Example) -> None:
        check_spans(example.context, example.spans)
        item = example.item
        if not example.labelled:
            if self.gold:
                raise BadRecord("unlabelled", "a gold item needs its right spans; add them")
            self._count("items", add_item(self.workspace, item))
            return
        add_item(self.workspace, item, "gold" if self.gold else "imported")
        new = add_label(self.workspace, example, "gold" if self.gold else "imported")
        self._count("gold_items" if self.gold else "examples", new)

    def _take_annotations(self, record: AnnotatedItem, source: str) -> None:
        if add_item(self.workspace, record.item):
            self.added["items"] += 1
        for annotation in record.annotations:
            self._count("annotations", add_annotation(self.workspace, record.item, annotation, source))


def _tracked(records: Iterable[Record], progress: Progress) -> Iterator[Record]:
    """`Progress.track`, with each thread of a pack counted."""
    done = 0
    for record in records:
        yield record
        is_pack = isinstance(record, PackedThreads)
        done += len(record) if is_pack else 1
        if is_pack or done < 200 or done % 100 == 0:
            progress.update(_TASK, done)
    if done:
        progress.update(_TASK, done, done)


def _weight(record: Record) -> int:
    if isinstance(record, Thread):
        return _THREAD_WEIGHT + len(record.description or "") + sum([len(answer.text) for answer in record.answers])
    return _THREAD_WEIGHT * len(record) + record.characters if isinstance(record, PackedThreads) else _OTHER_WEIGHT
