"""A captured page on its way into the workspace: parsed on any worker, then stored in the caller's transaction."""

from collections import Counter
from dataclasses import dataclass, replace

from ...core.output import to_json
from ...core.recipe import Recipe
from ...core.recipe.crawl import host_of
from ...core.recipe.sites import SiteSelectors
from ...core.records import stable_id
from ...core.store.threads import add_threads
from ...core.workspace import Workspace
from ..page import PARSER_VERSION, Page
from ..parsing.parse import parse_page
from ..parsing.sites import plug_ins
from .capture import Capture
from .folder import Archive
from .warc import page_record


@dataclass(frozen=True, slots=True)
class ParsedPage:
    """What the parsers made of a page, and the record that archives it."""

    id: str
    url: str | None
    captured_at: str
    page: Page
    parsed_with: str
    record: bytes


@dataclass(frozen=True)
class PageParser:
    """Parsing as a recipe asks for it."""

    sites: dict[str, SiteSelectors]
    articles: bool
    """Whether any list article is a thread. Where people mark the spans, only a real question and answer is."""
    encodings: dict[str, str]
    """By host."""
    fingerprint: str
    """Changes with anything that could make a page read differently."""

    @classmethod
    def of(cls, recipe: Recipe) -> "PageParser":
        articles = recipe.annotate.spans_from == "structure"
        named = (source for source in recipe.sources.values() if source.encoding)
        encodings = {host: source.encoding for source in named for host in source.all_hosts}
        sites = {name: selectors.model_dump(exclude_defaults=True) for name, selectors in recipe.sites.items()}
        settings = [PARSER_VERSION, sorted(plug_ins()), sites, articles, sorted(encodings.items())]
        return cls(recipe.sites, articles, encodings, stable_id(to_json(settings)))

    def parse(self, capture: Capture, encoding: str | None = None) -> Page:
        encoding = encoding or self.encodings.get(host_of(capture.url or "") or "") or capture.charset
        page = parse_page(capture.body, capture.url, encoding=encoding, sites=self.sites, articles=self.articles)
        if page.reason == "no_parser" and not self.articles:  # So that the funnel shows what was not even tried.
            return replace(page, reason="no_parser_articles_off")
        return page

    def read(self, capture: Capture, encoding: str | None = None) -> ParsedPage:
        page = self.parse(capture, encoding)
        url = capture.url or page.url
        return ParsedPage(capture.id, url, capture.captured_at, page, self.fingerprint, page_record(capture))


def is_content(page: Page) -> bool:
    """Whether to store the page. One on which a parser failed is kept, for the day that the parser is mended."""
    return page.kind != "blocked" and (not page.refused or page.reason == "parser_error")


def has_page(workspace: Workspace, page_id: str) -> bool:
    return bool(workspace.count("SELECT count(*) FROM pages WHERE id = ?", page_id))


def add_page(
    workspace: Workspace,
    archive: Archive,
    parsed: ParsedPage,
    *,
    subject: str | None = None,
    file: str | None = None,
    encoding: str | None = None,
) -> Counter[str]:
    """Archive a new page and store its threads. Counts `pages`, `threads`, `answers` and `repeats`."""
    origin = (parsed.id, parsed.url, file, subject, encoding, parsed.captured_at)
    row = (*origin, *archive.append(parsed.record), *_outcome(parsed.page, parsed.parsed_with))
    workspace.db.execute(f"INSERT INTO pages VALUES (NULL{', ?' * len(row)})", row)
    return _store_threads(workspace, parsed.id, parsed.page, subject) + Counter(pages=1)


def update_page(workspace: Workspace, page_id: str, page: Page, parsed_with: str) -> Counter[str]:
    """Put a new parse in the place of the last. Answers that read differently now are superseded, never changed."""
    [(subject,)] = workspace.db.execute(
        "UPDATE pages SET parsed_with = ?, encoding = ?, kind = ?, site = ?, threads = ?, answers = ?, reason = ? "
        "WHERE id = ? RETURNING subject",
        (*_outcome(page, parsed_with), page_id),
    ).fetchall()
    return _store_threads(workspace, page_id, page, subject)


def _outcome(page: Page, parsed_with: str) -> tuple[object, ...]:
    answers = sum(len(thread.answers) for thread in page.threads)
    reason = None if page.threads else page.reason or page.kind
    return parsed_with, page.encoding, page.kind, page.site, len(page.threads), answers, reason


def _store_threads(workspace: Workspace, page_id: str, page: Page, subject: str | None) -> Counter[str]:
    threads = [replace(thread, subject=subject) if subject else thread for thread in page.threads]
    return add_threads(workspace, threads, page=page_id)
