"""Taking a file's records into the workspace, and counting what became of each."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

from ..errors import BadRecord
from ..executor import batched
from ..output import to_json
from ..records import AnnotatedItem, Example, SetAside, Thread, check_spans
from ..workspace import Workspace
from .annotations import add_annotation
from .items import add_item, add_label
from .set_aside import set_aside
from .threads import add_threads

Record = Thread | AnnotatedItem | Example | SetAside

_RECORDS_PER_TRANSACTION = 2000
_SET_ASIDE_SHOWN = 5


@dataclass
class Intake:
    """Stores records in a workspace. Taking the same ones in again adds nothing."""

    workspace: Workspace
    gold: bool = False
    """Whether examples are hidden tests for annotators, not data to release."""
    added: Counter[str] = field(default_factory=Counter)
    repeats: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    first_set_aside: list[SetAside] = field(default_factory=list)

    def take(self, records: Iterable[Record], source: str) -> None:
        for batch in batched(records, _RECORDS_PER_TRANSACTION):
            with self.workspace.transaction():
                added = add_threads(self.workspace, [record for record in batch if isinstance(record, Thread)])
                self.repeats += added.pop("repeats", 0)
                self.added += added
                for record in batch:
                    if isinstance(record, SetAside):
                        self._set_aside(record)
                    elif not isinstance(record, Thread):
                        self._take_item(record, source)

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
