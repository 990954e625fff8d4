"""The workspace's stored pages: their bytes in the WARC files of `pages/`, and their parse in the database."""

import gzip
import os
import sqlite3
import zlib
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO, FileIO
from pathlib import Path
from typing import NamedTuple, Self

from ..core.executor import ordered_map, weighed_batches
from ..core.output import to_json
from ..core.progress import SILENT, Progress
from ..core.recipe import Recipe
from ..core.recipe.crawl import host_of
from ..core.records import stable_id
from ..core.store.answers import superseded_count
from ..core.store.set_aside import storable
from ..core.store.threads import add_threads
from ..core.workspace import Workspace
from .frontier import Frontier
from .page import PARSER_VERSION, Page, Reparsed
from .parsing.parse import parse_page, plug_ins
from .warc import Capture, opening_record, page_record, read_warc

FILE_BYTES = 1 << 30
_BATCH_BYTES = 1 << 20  # Packed.


@dataclass(frozen=True, slots=True)
class ParsedPage:
    """A parsed page with its WARC record, as a worker returns it for storing."""

    id: str
    capture: Capture
    """The capture without its body and headers, which are compressed in `record`."""
    record: bytes
    page: Page


class PageParser:
    """Parses pages with a recipe's sites and encodings. It can be pickled and sent to a worker."""

    def __init__(self, recipe: Recipe) -> None:
        self._sites = recipe.sites
        # Where people mark the spans, only a real question and answer is a thread, and a list article is not.
        self._articles = recipe.annotate.spans_from == "structure"
        named = (source for source in recipe.sources.values() if source.encoding)
        self._encodings = {host: source.encoding for source in named for host in source.all_hosts}
        sites = {name: selectors.model_dump(exclude_defaults=True) for name, selectors in recipe.sites.items()}
        settings = [PARSER_VERSION, sorted(plug_ins()), sites, self._articles, sorted(self._encodings.items())]
        self.fingerprint = stable_id(to_json(settings))
        """Changes with anything that could make a page read differently."""

    def parse(self, capture: Capture) -> Page:
        encoding = capture.encoding or self._encodings.get(host_of(capture.url or "") or "") or capture.charset
        page = parse_page(capture.body, capture.url, encoding=encoding, sites=self._sites, articles=self._articles)
        if page.reason == "no_parser" and not self._articles:  # So that the funnel shows what was not even tried.
            return replace(page, reason="no_parser_articles_off")
        return page

    def read(self, capture: Capture) -> ParsedPage:
        return ParsedPage(capture.id, replace(capture, body=b"", headers=()), page_record(capture), self.parse(capture))

    def read_all(self, captures: list[Capture]) -> list[ParsedPage]:
        return [self.read(capture) for capture in captures]


class _StoredPage(NamedTuple):
    """A stored page with its compressed WARC record, which is empty if the file is gone."""

    page_id: str
    path: Path
    encoding: str | None
    packed: bytes


class Archive:
    """Stores pages. A page is written to a WARC file first, and counts as stored once the database commits.

    Each command appends to files of its own, so that earlier ones never change once they are whole.
    """

    def __init__(self, workspace: Workspace, progress: Progress = SILENT) -> None:
        self.parser = PageParser(workspace.recipe)
        self._workspace = workspace
        self._progress = progress
        self._file: FileIO | None = None
        self._number = 0

    def __enter__(self) -> Self:
        self._repair()
        return self

    def __exit__(self, *_: object) -> None:
        self._close()
        with suppress(OSError, sqlite3.Error):  # If the disk is full now, the next command does the repair.
            self._repair()

    def has(self, page_id: str) -> bool:
        return bool(self._workspace.count("SELECT count(*) FROM pages WHERE id = ?", page_id))

    def prepare(self) -> None:
        """Open a file that has room. Call it between transactions, so that a rollback cannot delete the file's row."""
        if self._file and self._file.tell() < FILE_BYTES:
            return
        self._close()
        self._number = self._workspace.count("SELECT max(number) FROM archives") + 1
        while self._path(self._number).exists():
            self._number += 1
        self._workspace.db.execute("INSERT INTO archives VALUES (?, 0)", (self._number,))
        self._workspace.pages.mkdir(exist_ok=True)
        self._file = FileIO(self._path(self._number), "x")

    def add(self, parsed: ParsedPage, subject: str | None = None) -> Counter[str]:
        """Store a new page, inside a transaction. Returns the counts of `pages`, `threads`, `answers` and `repeats`."""
        assert self._file, "prepare() comes first"
        capture, page, record = parsed.capture, parsed.page, parsed.record
        unwritten = memoryview(record if self._file.tell() else opening_record(self._path(self._number).name) + record)
        while unwritten:
            unwritten = unwritten[self._file.write(unwritten) :]
        size = self._file.tell()
        self._workspace.db.execute("UPDATE archives SET size = ? WHERE number = ?", (size, self._number))
        file = capture.file and storable(capture.file)
        origin = (parsed.id, capture.url or page.url, file, subject, capture.encoding, capture.captured_at)
        row = (*origin, self._number, size - len(record), len(record), *self._parse_columns(page))
        self._workspace.db.execute(f"INSERT INTO pages VALUES (NULL{', ?' * len(row)})", row)
        return self._add_threads(parsed.id, page, subject) + Counter(pages=1)

    def update(self, page_id: str, page: Page) -> Counter[str]:
        """Replace a stored page's parse. Answers whose text differs now are superseded, never changed."""
        [(subject,)] = self._workspace.db.execute(
            "UPDATE pages SET parsed_with = ?, encoding = ?, kind = ?, site = ?, threads = ?, answers = ?, reason = ? "
            "WHERE id = ? RETURNING subject",
            (*self._parse_columns(page), page_id),
        ).fetchall()
        return self._add_threads(page_id, page, subject)

    def correct_encoding(self, parsed: ParsedPage) -> Counter[str]:
        """`update` a known page, if the user now names another encoding for it."""
        query = "UPDATE pages SET named_encoding = ?1 WHERE id = ?2 AND ?1 NOT NULL AND named_encoding IS NOT ?1"
        is_new = self._workspace.db.execute(query, (parsed.capture.encoding, parsed.id)).rowcount
        return self.update(parsed.id, parsed.page) if is_new else Counter()

    def stale_records(self) -> Iterator[_StoredPage]:
        query = "SELECT * FROM pages WHERE number > ? AND parsed_with != ? ORDER BY number LIMIT 1000"
        number = 0
        while rows := list(self._workspace.rows(query, number, self.parser.fingerprint)):
            number = rows[-1].number
            for row in rows:
                path, packed = self._path(row.archive), b""
                with suppress(FileNotFoundError), path.open("rb") as file:
                    file.seek(row.position)
                    packed = file.read(row.length)
                yield _StoredPage(row.id, path, row.named_encoding, packed)

    def _parse_columns(self, page: Page) -> tuple[object, ...]:
        answers = sum(len(thread.answers) for thread in page.threads)
        reason = None if page.threads else page.reason or page.kind
        return self.parser.fingerprint, page.encoding, page.kind, page.site, len(page.threads), answers, reason

    def _add_threads(self, page_id: str, page: Page, subject: str | None) -> Counter[str]:
        threads = [replace(thread, subject=subject) if subject else thread for thread in page.threads]
        return add_threads(self._workspace, threads, page=page_id)

    def _path(self, number: int) -> Path:
        return self._workspace.pages / f"{number:06}.warc.gz"

    def _close(self) -> None:
        if file := self._file:
            self._file = None
            with file:
                os.fsync(file.fileno())

    def _repair(self) -> None:
        """After a crash, make each file and the database agree on the file's size. A missing file is left alone."""
        for number, committed in self._workspace.db.execute("SELECT number, size FROM archives").fetchall():
            path = self._path(number)
            size = path.stat().st_size if path.exists() else committed
            if size < committed:
                committed = self._forget_lost_pages(number, size)
            if not committed:
                path.unlink(missing_ok=True)
                self._workspace.db.execute("DELETE FROM archives WHERE number = ?", (number,))
            elif size > committed:
                os.truncate(path, committed)

    def _forget_lost_pages(self, number: int, size: int) -> int:
        """Queue again the pages that a truncated file lost. Their answers stay. Returns the last whole page's end."""
        torn = "FROM pages WHERE archive = ? AND position + length > ?"
        with self._workspace.transaction() as db:
            db.execute(
                f"UPDATE urls SET state = 'queued', reason = NULL, page = NULL WHERE page IN (SELECT id {torn})",
                (number, size),
            )
            lost = db.execute(f"DELETE {torn}", (number, size)).rowcount
            end = self._workspace.count("SELECT max(position + length) FROM pages WHERE archive = ?", number)
            db.execute("UPDATE archives SET size = ? WHERE number = ?", (end, number))
        self._progress.warn(
            f"{self._path(number)} has lost its end, and {lost:,} of its pages with it. "
            "Crawled ones are queued again; for imported ones, repeat the import."
        )
        return end


def stale_count(workspace: Workspace) -> int:
    """How many pages were parsed by other parsers, selectors or encodings than today's."""
    fingerprint = PageParser(workspace.recipe).fingerprint
    return workspace.count("SELECT count(*) FROM pages WHERE parsed_with != ?", fingerprint)


def reparse(
    workspace: Workspace, *, everything: bool = False, executor: Executor | None = None, progress: Progress = SILENT
) -> Reparsed:
    """Parse the stale pages, or all. Links that only the new parse finds on a crawled page are queued."""
    frontier, added, damaged = Frontier(workspace, workspace.recipe.crawl.seed), Counter[str](), Counter[Path]()
    with Archive(workspace, progress) as archive:
        if everything:  # Marked in the database, so that the next run can finish a killed one.
            workspace.db.execute("UPDATE pages SET parsed_with = ''")
        total, superseded = stale_count(workspace), superseded_count(workspace)
        batches = weighed_batches(archive.stale_records(), lambda record: len(record.packed) + 1000, _BATCH_BYTES)
        for batch in ordered_map(executor, partial(_parse_records, archive.parser), batches):
            with workspace.transaction():
                for record, page in batch:
                    if page is None:
                        damaged[record.path] += 1
                        continue
                    added.update(archive.update(record.page_id, page), pages=1)
                    if queued := frontier.fetched_as(page.url, record.page_id):
                        frontier.add_links(queued, page)
            progress.update("Parsing pages", added["pages"] + damaged.total(), total)
    for path, pages in damaged.items():
        progress.warn(
            f"{path} is missing or damaged, so {pages:,} of its pages keep their earlier parse. "
            "Put the file back and run `build-dataset reparse`."
        )
    superseded = max(0, superseded_count(workspace) - superseded)
    return Reparsed(added["pages"], added["threads"], added["answers"], superseded, damaged.total())


def _parse_records(parser: PageParser, records: list[_StoredPage]) -> list[tuple[_StoredPage, Page | None]]:
    """Each record with its parsed page, or with None if the record is damaged."""
    parsed = []
    for record in records:
        capture = None
        with suppress(EOFError, zlib.error, gzip.BadGzipFile):
            capture = next(read_warc(BytesIO(gzip.decompress(record.packed))), None)
        page = parser.parse(replace(capture, encoding=record.encoding)) if isinstance(capture, Capture) else None
        parsed.append((record._replace(packed=b""), page))
    return parsed
