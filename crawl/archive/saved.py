"""Taking in pages that were fetched some other way: HTML and MHTML files, and WARC archives."""

import email
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from ...core.errors import BadFile, BadRecord, SpanmillError
from ...core.executor import ordered_map, weighed_batches
from ...core.files import InputFile
from ...core.progress import SILENT, Progress
from ...core.records import SetAside
from ...core.store.set_aside import set_aside
from ...core.workspace import Workspace
from ..page import MAX_PAGE_BYTES
from ..urls import resolve
from .capture import Capture, looks_like_html, too_large
from .folder import Archive
from .pages import PageParser, ParsedPage, add_page, has_page, is_content, update_page
from .warc import Entry, read_warc

_HTML_SUFFIXES = (".html", ".htm", ".shtml", ".xhtml")
_MHTML_SUFFIXES = (".mhtml", ".mht")
_BATCH_BYTES = 4 << 20


class _Origin(NamedTuple):
    file: str
    place: str
    encoding: str | None


def kind_of(file: InputFile) -> str | None:
    """In words, whether the file is a saved page or a WARC archive. None if it is neither."""
    if file.suffix in (*_HTML_SUFFIXES, *_MHTML_SUFFIXES):
        return "a saved page"
    if file.suffix == ".warc" or (start := _start(file)).startswith(b"WARC/"):
        return "a WARC file"
    return "a saved page" if looks_like_html(start) and file.suffix not in (".xls", ".csv", ".svg") else None


def import_pages(
    workspace: Workspace,
    files: Iterable[InputFile],
    *,
    url: str | None = None,
    executor: Executor | None = None,
    progress: Progress = SILENT,
) -> "Imported":
    """Archive and parse the pages that are new. `url` is the address of a single saved page."""
    if url is not None and (len(files := list(files)) > 1 or not (url := resolve(None, url))):
        raise SpanmillError("--url takes the https:// or http:// address of one saved page. Import that page alone.")
    imported = Imported(workspace)
    pages = imported.new_pages(progress.track("Reading files", files), url)
    batches = weighed_batches(pages, lambda page: len(page[1].body), _BATCH_BYTES)
    with Archive(workspace, progress) as archive:
        for batch in ordered_map(executor, partial(_read_batch, PageParser.of(workspace.recipe)), batches):
            archive.prepare()
            with workspace.transaction():
                for origin, parsed in batch:
                    imported.store(archive, origin, parsed)
            progress.update("Storing pages", imported.counts["pages"])
    if stored := imported.counts["pages"]:
        progress.update("Storing pages", stored, stored)
    return imported


@dataclass
class Imported:
    workspace: Workspace
    counts: Counter[str] = field(default_factory=Counter)
    """New `pages`, `threads` and `answers`; `repeats` of answers; `known_pages`; `skipped_records` of archives."""
    set_aside: list[SetAside] = field(default_factory=list)

    def new_pages(self, files: Iterable[InputFile], url: str | None) -> Iterator[tuple[_Origin, Capture]]:
        """The pages to parse: the new ones, and known ones whose encoding the user corrects."""
        for file in files:
            for entry in read_pages(file, url):
                origin = _Origin(file.name, entry.place, file.named_encoding)
                if entry.fault:
                    self._refuse(origin, entry.fault)
                elif entry.capture is None:
                    self.counts["skipped_records"] += 1
                elif not file.named_encoding and has_page(self.workspace, entry.capture.id):
                    self.counts["known_pages"] += 1
                else:
                    yield origin, entry.capture

    def store(self, archive: Archive, origin: _Origin, parsed: ParsedPage) -> None:
        if not is_content(parsed.page):
            self._refuse(origin, BadRecord(parsed.page.reason or parsed.page.kind, parsed.page.message))
        elif not has_page(self.workspace, parsed.id):
            file = origin.file.encode("utf-8", "backslashreplace").decode()
            self.counts.update(add_page(self.workspace, archive, parsed, file=file, encoding=origin.encoding))
        else:
            self.counts["known_pages"] += 1
            correct = "UPDATE pages SET named_encoding = ?1 WHERE id = ?2 AND named_encoding IS NOT ?1"
            if origin.encoding and self.workspace.db.execute(correct, (origin.encoding, parsed.id)).rowcount:
                self.counts.update(update_page(self.workspace, parsed.id, parsed.page, parsed.parsed_with))

    def _refuse(self, origin: _Origin, fault: BadRecord) -> None:
        record = SetAside(origin.file, origin.place, fault.reason, str(fault))
        set_aside(self.workspace, record)
        self.set_aside.append(record)


def _read_batch(parser: PageParser, batch: list[tuple[_Origin, Capture]]) -> list[tuple[_Origin, ParsedPage]]:
    return [(origin, parser.read(capture, origin.encoding)) for origin, capture in batch]


def _start(file: InputFile) -> bytes:
    """Unlike `file.head`, this reads an archive whose tail is torn."""
    with file.open() as stream:
        return stream.read(4096 if stream.peek(5)[:5] != b"WARC/" else 5)  # pyright: ignore[reportAttributeAccessIssue]


def read_pages(file: InputFile, url: str | None = None) -> Iterator[Entry]:
    """What a saved page or WARC file holds. A fault, even of the whole file, is an entry too."""
    try:
        if _start(file).startswith(b"WARC/"):
            yield from _warc_entries(file)
        else:
            yield Entry("the page", _saved_page(file, url))
    except BadRecord as fault:
        yield Entry("the page", fault=fault)
    except BadFile as error:
        yield Entry("the file", fault=BadRecord("unreadable_file", str(error).removeprefix(f"{file.name}: ")))


def _warc_entries(file: InputFile) -> Iterator[Entry]:
    has_pages = False
    with file.open() as stream:
        for entry in read_warc(stream):
            has_pages |= bool(entry.capture or entry.fault)
            yield entry
    if not has_pages:
        raise BadFile("the archive holds no HTML page; of Common Crawl's files, import the WARC, not the WET or WAT")


def _saved_page(file: InputFile, url: str | None) -> Capture:
    """The page in an HTML or MHTML file. `BadRecord` if it is too large."""
    with file.open() as stream:
        body = stream.read(MAX_PAGE_BYTES + 1)
    if len(body) > MAX_PAGE_BYTES:
        raise too_large()
    capture = _main_part(body) if file.suffix in _MHTML_SUFFIXES else Capture(body)
    return replace(capture, url=url or capture.url)


def _main_part(mhtml: bytes) -> Capture:
    """The page in a browser's "single file"."""
    for part in email.message_from_bytes(mhtml).walk():
        if part.get_content_type() == "text/html" and isinstance(body := part.get_payload(decode=True), bytes):
            return Capture(body, resolve(None, str(part.get("Content-Location", ""))))
    return Capture(b"")
