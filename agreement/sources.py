"""Where annotations come from: a workspace, or bare files. Both give pseudonyms in place of names."""

import heapq
import pickle
import re
import sqlite3
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import count, groupby
from operator import itemgetter

from ..core.errors import SpanmillError
from ..core.progress import SILENT, Progress
from ..core.recipe.agreement import AgreementSettings
from ..core.records import AnnotatedItem, Annotation, Item, SetAside, person_key
from ..core.store import verdicts as store
from ..core.store.annotations import annotated_items, model_names, pseudonyms
from ..core.store.packed_items import PackedItem, PackedItems
from ..core.store.spans import pack_spans, unpack_spans
from ..core.workspace import Workspace
from .analysis import Analysis
from .batches import Batches
from .gold import GoldItem
from .packing import pack, pack_records

# Names that are codes already: 7, w62, user-3, or a workspace's pseudonym.
_CODE = re.compile(r"(?:[a-z]?|user|worker|annotator|rater)[ _-]?\d{1,3}|A\d+-[0-9a-f]{4}", re.IGNORECASE)


class AnnotationSource(ABC):
    """Annotated items and the settings to judge them by. Items always come in order of id."""

    settings: AgreementSettings
    pseudonyms: Mapping[str, str]
    """Each person's name with their pseudonym."""
    models: list[str]
    progress: Progress
    set_aside: Sequence[SetAside] = ()
    """The records of bare files that could not be read."""
    annotators_per_item = 2
    rescuing = False
    masked = True
    """Whether personal details are masked in the texts that are exported or reported."""

    @abstractmethod
    def _read(self, with_models: bool) -> Iterable[AnnotatedItem]: ...

    @abstractmethod
    def items(self) -> Iterable[Item]:
        """The items that people have annotated."""

    def gold(self) -> list[GoldItem]:
        return []

    def known_answers(self) -> Iterable[store.KnownAnswer]:
        return ()

    def read(self, with_models: bool = False) -> Iterator[AnnotatedItem]:
        """The annotated items, without the work of excluded annotators."""
        return map(self._counted, self._read(with_models))

    @cached_property
    def excluded(self) -> list[str]:
        """The pseudonyms of those whose work does not count."""
        return [person[1] for person in self.pseudonyms.items() if self.settings.excludes(*person)]

    @cached_property
    def analysis(self) -> Analysis:
        batches = Batches(self._packed(), self.progress)
        return Analysis(batches, self.settings, self.annotators_per_item, self.rescuing, self.gold())

    def _packed(self) -> Iterator[PackedItem]:
        return pack_records(self.read(), self.settings.unit)

    def warn_of_unknown_names(self) -> None:
        known = {person_key(name) for names in (*self.pseudonyms.items(), self.models) for name in names}
        for name in self.settings.exclude:
            if person_key(name) not in known:
                self.progress.warn(
                    f"{name!r} is to be excluded, but has no work here. "
                    "Check the spelling against `build-dataset agreement --annotators`."
                )

    def _counted(self, annotated: AnnotatedItem) -> AnnotatedItem:
        if not self.settings.exclude:
            return annotated
        left_out = {*self.excluded, *filter(self.settings.excludes, self.models)}
        kept = tuple(work for work in annotated.annotations if work.annotator not in left_out)
        return AnnotatedItem(annotated.item, kept)


class WorkspaceSource(AnnotationSource):
    """A workspace's annotations, judged by its recipe, or by other `settings` for a trial."""

    def __init__(
        self, workspace: Workspace, progress: Progress = SILENT, settings: AgreementSettings | None = None
    ) -> None:
        recipe = workspace.recipe
        self.settings, self.progress = settings or recipe.agreement, progress
        self.pseudonyms, self.models = pseudonyms(workspace), list(model_names(workspace).values())
        self.annotators_per_item = recipe.annotate.annotators_per_item
        self.rescuing, self.masked = recipe.release.rescue, recipe.privacy.mask
        self._workspace: Workspace | None = workspace
        self._root, self._revisions = workspace.root.absolute(), _revisions(workspace)

    def detach(self) -> None:
        """Let go of the open workspace, and open it again for each read, so that a result outlives its pipeline."""
        self._workspace = None

    @contextmanager
    def _opened(self) -> Iterator[Workspace]:
        if self._workspace:
            yield self._workspace
            return
        with Workspace(self._root) as workspace, workspace.snapshot():
            if _revisions(workspace) != self._revisions:
                raise SpanmillError("Items or annotations have changed since this result. Call `agreement()` again.")
            yield workspace

    def _read(self, with_models: bool) -> Iterator[AnnotatedItem]:
        with self._opened() as workspace:
            items = annotated_items(workspace, with_models=with_models)
            yield from self.progress.track("Reading annotations", items, store.annotated_count(workspace))

    def pack_new_work(self) -> None:
        """Store the packed form of changed items, so that the analysis reads no text. It needs the writer's lock."""
        with self._opened() as workspace:
            table = self._packed_items(workspace)
            table.update(self._pack_changed(table, at_gate=False))

    def _packed(self) -> Iterator[PackedItem]:
        with self._opened() as workspace:
            table = self._packed_items(workspace)
            yield from heapq.merge(table.unchanged(), self._pack_changed(table, at_gate=True))

    def _packed_items(self, workspace: Workspace) -> PackedItems:
        return PackedItems(workspace, [store.METHOD_VERSION, self.settings.unit, sorted(self.excluded)])

    def _pack_changed(self, table: PackedItems, at_gate: bool) -> Iterator[PackedItem]:
        items = table.changed({*self.excluded}, at_gate)
        return pack(self.progress.track("Reading annotations", items), self.settings.unit)

    def items(self) -> Iterator[Item]:
        with self._opened() as workspace:
            yield from store.items_at_gate(workspace)

    def known_answers(self) -> Iterator[store.KnownAnswer]:
        with self._opened() as workspace:
            yield from store.known_answers(workspace)

    def gold(self) -> list[GoldItem]:
        """The gold items with an answer. Annotations are sorted by spans and name, as pseudonyms depend on arrival."""
        names = {pseudonym: name for name, pseudonym in self.pseudonyms.items()}
        answers = {known.id: known.spans for known in self.known_answers() if known.kind == "gold"}

        def in_order(done: AnnotatedItem) -> AnnotatedItem:
            ordered = sorted(done.annotations, key=lambda work: (work.spans, names[work.annotator]))
            return AnnotatedItem(done.item, tuple(ordered))

        with self._opened() as workspace:
            done = map(self._counted, annotated_items(workspace, ("gold",))) if answers else ()
            return [GoldItem(in_order(one), answers[one.item.id]) for one in done if one.item.id in answers]


def _revisions(workspace: Workspace) -> list[int]:
    return [workspace.revision(table) for table in ("items", "annotations")]


class FileSource(AnnotationSource):
    """Items from bare files, gathered in a temporary database, since one item may come in several files or lines."""

    def __init__(
        self,
        records: Iterable[tuple[str, AnnotatedItem | SetAside]],
        settings: AgreementSettings,
        progress: Progress = SILENT,
    ) -> None:
        """Each record comes with the name of its file."""
        self.settings, self.progress, self.set_aside = settings, progress, []
        db = self._db = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, db.close)
        db.executescript(
            """CREATE TABLE items (id BLOB PRIMARY KEY, item BLOB);
            CREATE TABLE work (id BLOB, annotations BLOB); CREATE INDEX work_by_item ON work (id)"""
        )
        names, models = dict[str, str](), set[str]()
        for file_name, record in records:
            if isinstance(record, SetAside):
                self.set_aside.append(record)
            elif self._add_item(key := record.item.id.encode("utf-8", "surrogatepass"), item := record.item):
                rows = []
                for work in record.annotations:
                    name = names.setdefault(person_key(work.annotator), work.annotator)
                    if work.kind == "model":  # As in a workspace, a name that is once declared a model's stays one.
                        models.add(name)
                    how = work.flag, work.seconds, work.made_at, work.prefilled
                    rows.append((name, pack_spans(item.context, work.spans), how, work.guidelines))
                db.execute("INSERT INTO work VALUES (?, ?)", (key, pickle.dumps(rows)))
            else:
                message = "this id already names another question or context; restore the text, or give it a new id"
                self.set_aside.append(SetAside(file_name, f"id {item.id!r}", "id_taken", message))
        self.is_empty = not db.execute("SELECT 1 FROM items LIMIT 1").fetchone()
        self.models, taken = sorted(models), set(names.values())
        unused = (code for number in count(1) if (code := f"A{number:02}") not in taken)
        self.pseudonyms = {name: name if _CODE.fullmatch(name) else next(unused) for name in sorted(taken - models)}

    def _add_item(self, key: bytes, item: Item) -> bool:
        """Store the item unless it is known. False if its id already belongs to another text."""
        texts = (item.id, item.question, item.context)
        if self._db.execute("INSERT OR IGNORE INTO items VALUES (?, ?)", (key, pickle.dumps(texts))).rowcount:
            return True
        return pickle.loads(self._db.execute("SELECT item FROM items WHERE id = ?", (key,)).fetchone()[0]) == texts

    def items(self) -> Iterator[Item]:
        return (annotated.item for annotated in self._read(with_models=False))

    def _read(self, with_models: bool) -> Iterator[AnnotatedItem]:
        query = "SELECT item, annotations FROM items CROSS JOIN work USING (id) ORDER BY id, work.rowid"
        for texts, group in groupby(self._db.execute(query), itemgetter(0)):
            item, latest = Item(*pickle.loads(texts)), dict[str, Annotation]()
            for name, spans, how, guidelines in (row for _, rows in group for row in pickle.loads(rows)):
                kind, spans = "person" if name in self.pseudonyms else "model", unpack_spans(item.context, spans)
                work = Annotation(self.pseudonyms.get(name, name), spans, *how, kind=kind, guidelines=guidelines)
                # As in a workspace, a person's newest version counts: by time, or else the last one read.
                if work.made_at is None or (latest.get(name, work).made_at or "") <= work.made_at:
                    latest[name] = work
            kept = tuple(work for work in latest.values() if with_models or work.kind == "person")
            if kept or not latest:
                yield AnnotatedItem(item, kept)
