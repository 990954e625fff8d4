"""Where annotations come from: a workspace, or bare files. Either way, the rest sees pseudonyms only."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import cast

from ..core.progress import SILENT, Progress
from ..core.recipe.agreement import AgreementSettings
from ..core.records import AnnotatedItem, Annotation, Item, SetAside, Span
from ..core.store.annotations import annotated_items, pseudonyms
from ..core.store.items import find_item
from ..core.store.spans import pack_spans, unpack_spans
from ..core.workspace import Workspace
from .analysis import Analysis
from .funnel import annotated_count

# Names that are codes already: 7, w62, user-3, or a workspace's pseudonym.
_CODE = re.compile(r"(?:[a-z]?|user|worker|annotator|rater)[ _-]?\d{1,3}|A\d+-[0-9a-f]{4}", re.IGNORECASE)

GoldItem = tuple[AnnotatedItem, tuple[Span, ...]]
"""People's work on an item, and its known answer."""


@dataclass(frozen=True)
class AnnotationSource:
    """Annotated items and the settings to judge them by."""

    settings: AgreementSettings
    annotators_per_item: int
    pseudonyms: Mapping[str, str]
    """Each name with its pseudonym."""
    read: Callable[[], Iterable[AnnotatedItem]]
    """Every item, in order of id."""
    find: Callable[[str], Item]
    read_gold: Callable[[], Iterable[GoldItem]] = tuple
    progress: Progress = SILENT

    @cached_property
    def excluded(self) -> list[str]:
        """The pseudonyms of those whose work does not count."""
        return [person[1] for person in self.pseudonyms.items() if self.settings.excludes(*person)]

    @cached_property
    def study(self) -> Analysis:
        return Analysis(map(self._counted, self.read()), self.settings, self.annotators_per_item, self.progress)

    def gold(self) -> list[GoldItem]:
        return [(self._counted(annotated), answer) for annotated, answer in self.read_gold()]

    def warn_of_unknown_names(self) -> None:
        known = {name.casefold() for person in self.pseudonyms.items() for name in person}
        for name in self.settings.exclude:
            if name.strip().casefold() not in known:
                self.progress.warn(
                    f"{name!r} is to be excluded, but has no work here. "
                    "Check the spelling against `build-dataset agreement --annotators`."
                )

    def _counted(self, annotated: AnnotatedItem) -> AnnotatedItem:
        if not self.excluded:
            return annotated
        kept = tuple(work for work in annotated.annotations if work.annotator not in self.excluded)
        return AnnotatedItem(annotated.item, kept)


def from_workspace(workspace: Workspace, progress: Progress = SILENT) -> AnnotationSource:
    def read_gold() -> Iterator[GoldItem]:
        answers = dict(workspace.db.execute("SELECT item, spans FROM labels WHERE kind = 'gold' ORDER BY number"))
        for annotated in annotated_items(workspace, ("gold",)) if answers else ():
            if packed := answers.get(annotated.item.id):
                yield annotated, unpack_spans(annotated.item.context, packed)

    return AnnotationSource(
        workspace.recipe.agreement,
        workspace.recipe.annotate.annotators_per_item,
        pseudonyms(workspace),
        read=lambda: progress.track("Reading annotations", annotated_items(workspace), annotated_count(workspace)),
        find=lambda item_id: cast(Item, find_item(workspace, item_id)),
        read_gold=read_gold,
        progress=progress,
    )


class Gathering:
    """Items from bare files, where one item may come in several files or lines."""

    def __init__(self) -> None:
        self.items: dict[str, Item] = {}
        self.set_aside: list[SetAside] = []
        # By item, then annotator. Spans are packed apart from their annotation, which takes a third of the memory.
        self._work: dict[str, dict[str, tuple[Annotation, str]]] = {}

    def add(self, file_name: str, records: Iterable[AnnotatedItem | SetAside]) -> None:
        for record in records:
            if isinstance(record, SetAside):
                self.set_aside.append(record)
                continue
            item = self.items.setdefault(record.item.id, record.item)
            if (item.question, item.context) != (record.item.question, record.item.context):
                message = "this id already names another question or context; restore the text, or give it a new id"
                self.set_aside.append(SetAside(file_name, f"id {item.id!r}", "id_taken", message))
                continue
            latest = self._work.setdefault(item.id, {})
            for work in record.annotations:
                # As in a workspace, a person's newest version counts: by time, or else the last one read.
                old, _ = latest.get(work.annotator, (work, ""))
                if work.made_at is None or (old.made_at or "") <= work.made_at:
                    latest[work.annotator] = replace(work, spans=()), pack_spans(item.context, work.spans)

    def source(self, settings: AgreementSettings, progress: Progress = SILENT) -> AnnotationSource:
        """Two annotators make an item complete."""
        names = {name for latest in self._work.values() for name in latest}
        unused = (code for number in count(1) if (code := f"A{number:02}") not in names)
        codes = {name: name if _CODE.fullmatch(name) else next(unused) for name in sorted(names)}

        def read() -> Iterator[AnnotatedItem]:
            for _, item in sorted(self.items.items()):
                annotations = (
                    replace(work, annotator=codes[name], spans=unpack_spans(item.context, packed))
                    for name, (work, packed) in self._work[item.id].items()
                )
                yield AnnotatedItem(item, tuple(annotations))

        return AnnotationSource(settings, 2, codes, read, self.items.__getitem__, progress=progress)
