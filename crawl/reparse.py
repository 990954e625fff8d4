"""Parsing stored pages again, from the archive and with no fetching."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

from ..core.executor import ordered_map, weighed_batches
from ..core.progress import SILENT, Progress
from ..core.store.lookup import superseded_count
from ..core.workspace import Workspace
from .archive.folder import Archive, archive_path, open_record, read_record
from .archive.pages import PageParser, update_page
from .fetching.frontier import Frontier
from .page import Page, Reparsed

_BATCH_BYTES = 1 << 20  # Packed.


class _Stored(NamedTuple):
    id: str
    encoding: str | None
    archive: int
    record: bytes


def stale_count(workspace: Workspace) -> int:
    """How many pages were parsed by other parsers, selectors or encodings than today's."""
    parser = PageParser.of(workspace.recipe)
    return workspace.count("SELECT count(*) FROM pages WHERE parsed_with != ?", parser.fingerprint)


def reparse(
    workspace: Workspace, *, everything: bool = False, executor: Executor | None = None, progress: Progress = SILENT
) -> Reparsed:
    """Parse the stale pages, or all. Links that only the new parse finds on a crawled page are queued."""
    with Archive(workspace, progress):
        pass  # It mends a torn file.
    if everything:  # As a mark in the database, so that a killed run can be finished.
        workspace.db.execute("UPDATE pages SET parsed_with = ''")
    parser, frontier = PageParser.of(workspace.recipe), Frontier(workspace, workspace.recipe.crawl.seed)
    counts: Counter[str] = Counter()
    damaged: Counter[int] = Counter()
    total, superseded = stale_count(workspace), superseded_count(workspace)
    batches = weighed_batches(_stale(workspace, parser), lambda stored: len(stored.record) + 1000, _BATCH_BYTES)
    for batch in ordered_map(executor, partial(_parse_batch, parser), batches):
        with workspace.transaction():
            for stored, page in batch:
                if page is None:
                    damaged[stored.archive] += 1
                    continue
                added = update_page(workspace, stored.id, page, parser.fingerprint)
                counts.update(pages=1, threads=added["threads"], answers=added["answers"])
                if queued := frontier.fetched_as(page.url, stored.id):
                    frontier.add_links(queued, page)
        progress.update("Parsing pages", counts["pages"] + damaged.total(), total)
    for archive, pages in damaged.items():
        progress.warn(
            f"{archive_path(workspace, archive)} is missing or damaged, so {pages:,} of its pages keep their "
            "earlier parse. Put the file back and run `build-dataset reparse`."
        )
    superseded = max(0, superseded_count(workspace) - superseded)
    return Reparsed(counts["pages"], counts["threads"], counts["answers"], superseded, damaged.total())


def _stale(workspace: Workspace, parser: PageParser) -> Iterator[_Stored]:
    query = (
        "SELECT number, id, named_encoding, archive, position, length FROM pages "
        "WHERE number > ? AND parsed_with != ? ORDER BY number LIMIT 1000"
    )
    number = 0
    while rows := list(workspace.rows(query, number, parser.fingerprint)):
        number = rows[-1].number
        for row in rows:
            record = read_record(workspace, row.archive, row.position, row.length)
            yield _Stored(row.id, row.named_encoding, row.archive, record)


def _parse_batch(parser: PageParser, batch: list[_Stored]) -> list[tuple[_Stored, Page | None]]:
    captures = ((stored._replace(record=b""), open_record(stored.record)) for stored in batch)
    return [(stored, capture and parser.parse(capture, stored.encoding)) for stored, capture in captures]
