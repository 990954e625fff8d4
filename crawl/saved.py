"""Pages that were fetched some other way: HTML and MHTML files, and WARC archives."""

import email
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import replace

from ..core.errors import BadFile, SpanmillError
from ..core.executor import ordered_map, weighed_batches
from ..core.files import InputFile
from ..core.progress import SILENT, Progress
from ..core.records import SetAside
from ..core.store.intake import Intake
from .archive import Archive
from .page import MAX_PAGE_BYTES, REASONS
from .urls import resolve
from .warc import Capture, read_warc, starts_like_html

_HTML_SUFFIXES = (".html", ".htm", ".shtml", ".xhtml")
_MHTML_SUFFIXES = (".mhtml", ".mht")
_BATCH_BYTES = 4 << 20


def kind_of(file: InputFile) -> str | None:
    """In words, whether the file is a saved page or a WARC archive. None if it is neither."""
    if file.suffix in (*_HTML_SUFFIXES, *_MHTML_SUFFIXES):
        return "a saved page"
    if file.suffix == ".warc" or (start := _start(file)).startswith(b"WARC/"):
        return "a WARC file"
    return "a saved page" if starts_like_html(start) and file.suffix not in (".xls", ".csv", ".svg") else None


def _start(file: InputFile) -> bytes:
    """The file's first bytes. Unlike `file.head`, this also reads a WARC file whose end is cut off."""
    with file.open() as stream:
        return stream.read(4096 if stream.peek(5)[:5] != b"WARC/" else 5)  # pyright: ignore[reportAttributeAccessIssue]


def read_pages(file: InputFile, url: str | None = None) -> Iterator[Capture | SetAside]:
    """What a saved page or WARC file holds. `url` is the address of a saved page."""
    try:
        for page in _warc_pages(file) if _start(file).startswith(b"WARC/") else [_saved_page(file, url)]:
            yield page if isinstance(page, SetAside) else replace(page, file=file.name, encoding=file.named_encoding)
    except BadFile as error:
        yield file.refused(error)


def _warc_pages(file: InputFile) -> Iterator[Capture | SetAside]:
    page = None
    with file.open() as stream:
        for page in read_warc(stream, file.name):
            yield page
    if page is None:
        raise BadFile("the archive holds no HTML page; of Common Crawl's files, import the WARC, not the WET or WAT")


def _saved_page(file: InputFile, url: str | None) -> Capture | SetAside:
    with file.open() as stream:
        body = stream.read(MAX_PAGE_BYTES + 1)
    if len(body) > MAX_PAGE_BYTES:
        return SetAside(file.name, "the page", "too_large", REASONS["too_large"])
    if file.suffix not in _MHTML_SUFFIXES:
        return Capture(body, url)
    for part in email.message_from_bytes(body).walk():
        if part.get_content_type() == "text/html" and isinstance(html := part.get_payload(decode=True), bytes):
            return Capture(html, url or resolve(None, str(part.get("Content-Location", ""))))
    return Capture(b"", url)


def import_pages(
    intake: Intake,
    files: Iterable[InputFile],
    *,
    url: str | None = None,
    executor: Executor | None = None,
    progress: Progress = SILENT,
) -> None:
    """Archive and parse the pages that are new, and parse again those whose encoding the user corrects."""
    if url is not None and (len(files := list(files)) > 1 or not (url := resolve(None, url))):
        raise SpanmillError("--url takes the https:// or http:// address of one saved page. Import that page alone.")

    def pages_to_parse() -> Iterator[Capture]:
        for file in progress.track("Reading files", files):
            for page in read_pages(file, url):
                if isinstance(page, SetAside):
                    intake.set_aside(page)
                elif page.encoding or not archive.has(page.id):
                    yield page
                else:
                    intake.repeats += 1

    with Archive(intake.workspace, progress) as archive:
        batches = weighed_batches(pages_to_parse(), lambda page: len(page.body), _BATCH_BYTES)
        for batch in ordered_map(executor, archive.parser.read_all, batches):
            archive.prepare()
            with intake.workspace.transaction():
                for parsed in batch:
                    if not parsed.page.is_content:
                        intake.set_aside(parsed.page.set_aside(parsed.capture.file or "", parsed.capture.place))
                        continue
                    added = archive.correct_encoding(parsed) if archive.has(parsed.id) else archive.add(parsed)
                    intake.repeats += added["repeats"] + (not added["pages"])
                    intake.added.update({unit: added[unit] for unit in ("pages", "threads", "answers")})
            progress.update("Storing pages", intake.added["pages"])
    if stored := intake.added["pages"]:
        progress.update("Storing pages", stored, stored)
