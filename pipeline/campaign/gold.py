"""Making gold from the workspace's own items."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ...annotate.campaign import gold, sheets
from ...annotate.campaign.labels import GivenSpan, Ruling, locate_spans
from ...annotate.campaign.sheets import SheetRead
from ...annotate.campaign.team import manager_name
from ...core.errors import BadRecord, SpanmillError
from ...core.files import InputFile
from ...core.records import Example, Item
from ...core.store.items import find_item
from ...core.workspace import Workspace
from ..session import Session
from .qualifying import GoldResults, gold_results, may_work
from .work import check_count

if TYPE_CHECKING:
    from ...agreement.gold import Dispute


@dataclass(frozen=True)
class GoldStatus:
    marked: int
    waiting: int
    """Drawn, and not yet marked."""
    practice: int
    """How many of the marked items are kept for practice."""
    rejected: int
    disputes: "list[Dispute]"


class Gold:
    """Items whose right answer the manager gives. They teach, test and calibrate, and enter no release."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def draw(self, size: int, *, settle: bool = False) -> GoldStatus:
        """Draw items at random until there are `size` gold ones. The next push sends them to the manager.

        The manager marks them blind. With `settle`, they are drawn from annotated items, and show everyone's spans.
        """
        check_count("size", size, least=1)
        with self._session.writing(through="checks") as workspace:
            gold.draw_gold(workspace, size, settle)
            return gold_status(workspace)

    def put_back(self) -> int:
        """Make the drawn items that are not marked yet ordinary again. Returns their count."""
        with self._session.writing(through=None) as workspace:
            return gold.put_back(workspace)

    def waiting(self) -> list[Example]:
        """The items to mark. Those drawn with `settle` have the spans that most of their annotators drew."""
        with self._session.reading(through=None) as workspace:
            return _examples(workspace, gold.gold_sets(workspace).waiting)

    def mark(
        self, item_id: str, spans: Iterable[GivenSpan] = (), *, note: str | None = None, reject: bool = False
    ) -> None:
        """Give a gold item its answer, or correct it. A span is a `Span`, two offsets, or a text that occurs once.

        No spans means no answer. Newcomers see the `note` after a practice item. `reject` is for a bad context.
        """
        with ruling_on(self._session, item_id) as (workspace, item):
            said = gold.gold_note(workspace, item) if note is None else note.strip()
            gold.mark_gold(workspace, item, Ruling(manager_name(workspace), locate_spans(item, spans), reject, said))

    def write_sheet(self, path: Path | str) -> int:
        """Write the items that wait, and the disputed ones, as a CSV file to mark in. Returns their count."""
        with self._session.reading(through=None) as workspace:
            ids = [*gold.gold_sets(workspace).waiting, *(one.item.id for one in gold_status(workspace).disputes)]
            if not ids:
                raise SpanmillError("No gold item waits. Draw some with `build-dataset annotate gold --size N`.")
            return sheets.write_sheet(workspace, Path(path), _examples(workspace, ids))

    def read_sheet(self, path: Path | str, *, encoding: str | None = None) -> SheetRead:
        """Take in the finished rows of such a sheet. It can be read again as more are done."""
        with self._session.writing(through=None) as workspace:
            written = _examples(workspace, [item for ids in gold.gold_sets(workspace) for item in ids])
            file = InputFile(path, encoding=encoding)
            return sheets.read_sheet(workspace, file, written, manager_name(workspace), gold.mark_gold)

    def status(self) -> GoldStatus:
        with self._session.reading(through=None) as workspace:
            return gold_status(workspace)


@contextmanager
def ruling_on(session: Session, item_id: str) -> Iterator[tuple[Workspace, Item]]:
    """A transaction for one ruling given from Python. An invalid one raises an error, and is not set aside."""
    with session.writing(through=None) as workspace, workspace.transaction():
        if (item := find_item(workspace, item_id)) is None:
            raise SpanmillError(f"No item has the id {item_id!r}. Take one from `waiting()`.")
        try:
            yield workspace, item
        except BadRecord as fault:
            raise SpanmillError(f"Item {item_id}: {fault}.") from fault


def _examples(workspace: Workspace, ids: Iterable[str]) -> list[Example]:
    return [gold.gold_example(workspace, item) for item_id in ids if (item := find_item(workspace, item_id))]


def gold_status(workspace: Workspace, found: GoldResults | None = None) -> GoldStatus:
    """The counts and the disputes. Only people who passed the test can dispute; without a test, the better half."""
    sets, disputes = gold.gold_sets(workspace), []
    if marked := len(sets.scoring) + len(sets.practice):
        from ...agreement.gold import disputed_gold, who_passes

        found = found or gold_results(workspace)
        scores = list(found.scores.values())
        better_half = who_passes(scores, 0)[: max(len(who_passes(scores, 0, 0.5)), 3)]
        good = may_work(workspace, found) if workspace.recipe.annotate.has_test else better_half
        disputes = disputed_gold(found.work, good)
    return GoldStatus(marked, len(sets.waiting), len(sets.practice), len(sets.rejected), disputes)
