"""Saved pages and WARC files. Unlike other files they are archived, and parsed together on every core."""

from collections.abc import Iterable, Iterator
from itertools import chain

from ...annotate.files.per_person import is_marked_text
from ...core.errors import BadFile
from ...core.file_import import FileImport, Html
from ...core.records import SetAside, Thread
from ...core.store.intake import Intake
from ...crawl import saved
from ...crawl.archive import PageParser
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
    if first := next(jobs, None):
        files = (job.file for job in chain([first], jobs))
        saved.import_pages(intake, files, url=first.options.url, executor=first.executor, progress=first.progress)


def read(job: FileImport) -> Iterable[Thread | SetAside]:
    """What `store` would find, for a preview."""
    parser = PageParser(job.recipe)
    for found in saved.read_pages(job.file, job.options.url):
        if isinstance(found, SetAside):
            yield found
        else:
            page = parser.parse(found)
            yield from page.threads or [page.set_aside(job.file.name, found.place)]
