"""Saved pages and WARC files. Unlike other files they are archived, and parsed together on every core."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from itertools import chain

from ...core.errors import BadFile
from ...core.files import InputFile
from ...core.progress import Progress
from ...core.recipe import Recipe
from ...core.records import SetAside, Thread
from ...core.store.intake import Intake
from ...crawl.archive import saved
from ...crawl.archive.page_parser import PageParser
from ...crawl.parsing.text import html_text, looks_like_html
from ...dataset.sources.file_import import FileImport, Html
from . import annotations

HTML = Html(looks_like_html, html_text)


def recognises(job: FileImport) -> bool:
    try:
        is_marked_text = job.file.suffix == ".txt" and annotations.recognises(job)  # brat's, which may hold HTML.
        kind = None if job.gold or is_marked_text else saved.kind_of(job.file)
    except BadFile:  # The next importer meets the same fault, and it is set aside there.
        return False
    job.layout.kind = kind or ""
    return kind is not None


def store(intake: Intake, files: Iterator[InputFile], url: str | None, executor: Executor, progress: Progress) -> None:
    if (first := next(files, None)) is None:
        return
    imported = saved.import_pages(
        intake.workspace, chain([first], files), url=url, executor=executor, progress=progress
    )
    intake.added.update({unit: imported.counts[unit] for unit in ("pages", "threads", "answers")})
    intake.repeats += imported.counts["known_pages"] + imported.counts["repeats"]
    for record in imported.set_aside:
        intake.note_set_aside(record)


def read(job: FileImport, recipe: Recipe) -> Iterable[Thread | SetAside]:
    """What `store` would find, for a preview."""
    parser = PageParser.of(recipe)
    for entry in saved.read_pages(job.file, job.url):
        if entry.fault:
            yield SetAside(job.file.name, entry.place, entry.fault.reason, str(entry.fault))
        elif entry.capture:
            page = parser.parse(entry.capture, job.file.named_encoding)
            yield from page.threads or [
                SetAside(job.file.name, entry.place, page.reason or page.kind, page.message or "it holds no thread")
            ]
