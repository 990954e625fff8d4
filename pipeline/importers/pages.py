"""Saved pages and WARC files. Unlike other files they are archived, and parsed together on every core."""

from collections.abc import Iterable, Iterator
from itertools import chain

from ...annotate.files.per_person import is_marked_text
from ...core.errors import BadFile
from ...core.fields import refused
from ...core.file_import import FileImport, Html
from ...core.records import SetAside, Thread
from ...core.store.intake import Intake
from ...crawl.archive import saved
from ...crawl.archive.pages import PageParser
from ...crawl.parsing.text import html_text, looks_like_html

OPTIONS = ("url",)
HTML = Html(looks_like_html, html_text)


def recognises(job: FileImport) -> bool:
    try:
        kind = None if is_marked_text(job.file) else saved.kind_of(job.file)  # brat's text may hold HTML.
    except BadFile:  # The next importer meets the same fault, and it is set aside there.
        return False
    job.layout.kind = kind or ""
    return kind is not None


def store(intake: Intake, jobs: Iterator[FileImport]) -> None:
    if (first := next(jobs, None)) is None:
        return
    files = (job.file for job in chain([first], jobs))
    options = {"url": first.options.url, "executor": first.executor, "progress": first.progress}
    imported = saved.import_pages(intake.workspace, files, **options)
    intake.added.update({unit: imported.counts[unit] for unit in ("pages", "threads", "answers")})
    intake.repeats += imported.counts["known_pages"] + imported.counts["repeats"]
    for record in imported.set_aside:
        intake.note_set_aside(record)


def read(job: FileImport) -> Iterable[Thread | SetAside]:
    """What `store` would find, for a preview."""
    parser = PageParser.of(job.recipe)
    for entry in saved.read_pages(job.file, job.options.url):
        if entry.fault:
            yield refused(job.file.name, entry.place, entry.fault)
        elif entry.capture:
            page = parser.parse(entry.capture, job.file.named_encoding)
            yield from page.threads or [
                SetAside(job.file.name, entry.place, page.reason or page.kind, page.message or "it holds no thread")
            ]
