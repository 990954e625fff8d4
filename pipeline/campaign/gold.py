"""Making gold from the workspace's own items."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...annotate.campaign import gold, sheets
from ...annotate.campaign.labels import GivenSpan, Ruling, placed
from ...annotate.campaign.sheets import SheetRead
from ...annotate.campaign.team import manager_name
from ...core.errors import BadRecord, SpanmillError
from ...core.files import InputFile
from ...core.records import Example, Item
from ...core.store.items import find_item
from ...core.workspace import Workspace
from ..session import Session
from .team import GoldResults, gold_results, may_work

if TYPE_CHECKING:
    from ...agreement.gold import Dispute


@dataclass(frozen=True)
class GoldStatus:
    marked: int
    waiting: int
    """Drawn, and not yet marked."""
    practice: int
    """Of the marked, those that are kept for practice."""
    rejected: int
    disputes: "list[Dispute]"


class Gold:
    """Items whose right answer the manager gives. They teach, test and calibrate, and enter no release."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def draw(self, size: int, *, settle: bool = False) -> GoldStatus:
        """Draw items at random until there are `size` gold ones. The next push sends them to the manager.

        The manager marks them blind. To `settle`, they are drawn from the annotated items, and show everyone's spans.
        """
        if size < 1:
            raise SpanmillError(f"A size of {size} makes no sense. Give 1 or more.")
        with self._session.writing(through="checks") as workspace:
            gold.draw_gold(workspace, size, settle)
            return gold_status(workspace)

    def put_back(self) -> int:
        """Make the drawn items that are not marked yet ordinary again. Returns their count."""
        with self._session.writing(through=None) as workspace:
            return gold.put_back(workspace)

    def waiting(self) -> list[Example]:
        """The items to mark. Those to settle have the spans that most of their annotators drew."""
        with self._session.reading(through=None) as workspace:
            return _to_mark(workspace, gold.gold_sets(workspace).waiting)

    def mark(
        self, item_id: str, spans: Iterable[GivenSpan] = (), *, note: str | None = None, reject: bool = False
    ) -> None:
        """Give a gold item its answer, or correct it. A span is a `Span`, two offsets, or a text that stands once.

        No spans means no answer. Newcomers see the `note` after a practice item. `reject` is for a bad context.
        """
        with ruling_on(self._session, item_id) as (workspace, item):
            said = gold.gold_note(workspace, item) if note is None else note.strip()
            gold.mark_gold(workspace, item, Ruling(manager_name(workspace), placed(item, spans), reject, said))

    def write_sheet(self, path: Path | str) -> int:
        """Write the items that wait, and the disputed ones, as a CSV file to mark in. Returns their count."""
        with self._session.reading(through=None) as workspace:
            ids = [*gold.gold_sets(workspace).waiting, *(one.item.id for one in gold_status(workspace).disputes)]
            if not ids:
                raise SpanmillError("No gold item waits. Draw some with `build-dataset annotate gold --size N`.")
            return sheets.write_sheet(workspace, Path(path), _to_mark(workspace, ids))

    def read_sheet(self, path: Path | str, *, encoding: str | None = None) -> SheetRead:
        """Take in the finished rows of such a sheet. It can be read again as more are done."""
        with self._session.writing(through=None) as workspace:
            written = _to_mark(workspace, [item for ids in gold.gold_sets(workspace) for item in ids])
            file = InputFile(path, encoding=encoding)
            return sheets.read_sheet(workspace, file, written, manager_name(workspace), gold.mark_gold)

    def status(self) -> GoldStatus:
        with self._session.reading(through=None) as workspace:
            return gold_status(workspace)


@contextmanager
def ruling_on(session: Session, item_id: str) -> Iterator[tuple[Workspace, Item]]:
    """For one ruling from Python, where a bad one is an error and is not set aside."""
    with session.writing(through=None) as workspace, workspace.transaction():
        if (item := find_item(workspace, item_id)) is None:
            raise SpanmillError(f"No item has the id {item_id!r}. Take one from `waiting()`.")
        try:
            yield workspace, item
        except BadRecord as fault:
            raise SpanmillError(f"Item {item_id}: {fault}.") from fault


def _to_mark(workspace: Workspace, ids: Iterable[str]) -> list[Example]:
    """Each with its answer and its note, or else with what the manager starts from."""
    examples = []
    for item in filter(None, (find_item(workspace, item_id) for item_id in ids)):
        answer = gold.gold_answer(workspace, item)
        spans = gold.opening_spans(workspace, item) if answer is None else answer
        example = Example(item.id, item.question, item.context, spans, description=item.description)
        examples.append(replace(example, labelled=answer is not None, meta={"note": gold.gold_note(workspace, item)}))
    return examples


def gold_status(workspace: Workspace, found: GoldResults | None = None) -> GoldStatus:
    sets, disputes = gold.gold_sets(workspace), []
    if marked := len(sets.scoring) + len(sets.practice):
        disputes = _disputes(workspace, found or gold_results(workspace))
    return GoldStatus(marked, len(sets.waiting), len(sets.practice), len(sets.rejected), disputes)


def _disputes(workspace: Workspace, found: GoldResults) -> "list[Dispute]":
    """Good annotators are those who passed the test, or without a test the better half."""
    from ...agreement.gold import disputed_gold, who_passes

    if workspace.recipe.annotate.has_test:
        return disputed_gold(found.work, may_work(workspace, found))
    scores = list(found.scores.values())
    return disputed_gold(found.work, who_passes(scores, 0)[: max(len(who_passes(scores, 0, 0.5)), 3)])
