"""What became of every URL and page: a crawl's summary, its rows of the funnel, and what `explain` says."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..core.funnel import Step
from ..core.workspace import Workspace
from .page import REASONS
from .urls import resolve

_SKIP_REASONS = {
    "robots_txt": "robots.txt forbids it",
    "depth_limit": "it lies deeper than crawl.max_depth",
    "quota_full": "its subject's quota is full",
    "redirected": "it redirects",
    "offsite_redirect": "it redirects off the crawl's hosts",
    "scheme_redirect": "it redirects to another scheme",
    "endless_redirects": "its redirects do not end",
    "same_page": "the same page was stored before",
    "sitemap": "it is a sitemap, which was read for links",
    "not_html": "it is not a web page",
    "empty": "the response was empty",
    "too_deep": "its markup is nested beyond any real page",
    "login": "the site asks for a login",
    "too_large": "it is larger than 16 MiB",
    "compression_bomb": "it unpacks to more than the limit",
    "timeout": "the server was too slow",
    "connection": "the connection failed",
    "certificate": "the TLS certificate could not be verified",
    "damaged": "its compressed data was damaged",
    "cut_off": "the page came cut off",
    "parser_error": "it could not be processed",
    "captcha": "the site answered with a captcha",
    "too_frequent": "the site says that requests come too often",
    "firewall": "the site's firewall answered",
    "sent_away": "it redirects, for now, to a page with no question",
    "same_notice": "the site sent the same short page for several questions",
    "content_signal": "the site signals that its content may not be used to train models (ai-train=no)",
    "closed_section": "the pages like it were all refused",
    "barren_section": "many pages like it in a row gave nothing new (crawl.max_barren_pages)",
    "endless_pages": "its series of next pages gives nothing new, or is longer than crawl.max_thread_pages",
    "session_id": "it differs from a stored page's address only by a session id",
}
WAYS_PAST_ROBOTS = (
    "Import pages that you saved, or, if the site allows you to crawl it, "
    "record that as `permission` of a source with its URL in spanmill.toml."
)
_PAGE_REASONS = REASONS | {
    "listing": "it only lists other pages",
    "no_parser_articles_off": "no parser knows this markup, and list articles are read only where annotate.spans_from "
    'is "structure"; if it is a Q&A site, describe it under [sites] in the recipe',
}


@dataclass
class CrawlSummary:
    pages: int = 0
    threads: int = 0
    answers: int = 0
    queued: int = 0
    """URLs of this crawl's hosts that are left."""
    skipped: Counter[str] = field(default_factory=Counter)
    """URLs that gave no page, by reason."""
    examples: dict[str, str] = field(default_factory=dict)
    """One such URL for each reason."""
    stopped: dict[str, str] = field(default_factory=dict)
    """Hosts that had to be left alone, each with the cause and the remedy."""


def page_count(workspace: Workspace) -> int:
    return workspace.count("SELECT count(*) FROM pages")


def queued_count(workspace: Workspace) -> int:
    return workspace.count("SELECT count(*) FROM urls WHERE state = 'queued'")


def describe_skip(reason: str, detail: str | None = None) -> str:
    """Why a URL gave no page, in words."""
    words = _SKIP_REASONS.get(reason) or f"the server answered {reason.replace('http_', 'HTTP ')}"
    return f"{words} ({detail})" if detail else words


def funnel(workspace: Workspace) -> list[Step]:
    """The funnel's rows from URLs to stored pages, if there was a crawl, and from pages to those with a thread."""
    steps = []
    if urls := workspace.count("SELECT count(*) FROM urls"):
        stored = workspace.count("SELECT count(*) FROM urls JOIN pages ON page = id WHERE urls.reason IS NULL")
        queued = queued_count(workspace)
        dropped = _reasons(workspace, "urls WHERE state != 'queued' AND")
        steps.append(Step("crawl", "URLs", urls, stored, dropped, {"queued": queued} if queued else {}))
    if pages := page_count(workspace):
        with_threads = workspace.count("SELECT count(*) FROM pages WHERE threads")
        steps.append(Step("parse", "pages", pages, with_threads, _reasons(workspace, "pages WHERE")))
    return steps


def _reasons(workspace: Workspace, rows: str) -> dict[str, int]:
    query = f"SELECT reason, count(*) FROM {rows} reason IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1"
    return dict(workspace.db.execute(query))


def page_ids(workspace: Workspace, url_or_page: str) -> list[str]:
    """The ids of up to twenty pages that are stored for a URL, under a page id or from an imported file."""
    values = {"url": resolve(None, url_or_page), "name": url_or_page}
    target = "(SELECT detail FROM urls WHERE url = :url AND reason = 'redirected')"
    condition = f"url IN (:url, {target})" if values["url"] else "id = :name OR file = :name"
    return [page for (page,) in workspace.db.execute(f"SELECT id FROM pages WHERE {condition} LIMIT 20", values)]


def story(workspace: Workspace, url_or_page: str) -> list[str]:
    """What became of a URL, a page id or an imported file; nothing if it is none of these."""
    lines = list(_url_story(workspace, resolve(None, url_or_page)))
    for page in page_ids(workspace, url_or_page):
        lines += _page_story(workspace, page)
    return lines


def _url_story(workspace: Workspace, url: str | None) -> Iterator[str]:
    if (row := workspace.row("SELECT * FROM urls WHERE url = ?", url)) is None:
        return
    yield f"{url} was queued at depth {row.depth}" + (f", under the subject {row.subject}." if row.subject else ".")
    why = row.reason and describe_skip(row.reason, row.detail)
    if row.state == "queued":
        yield "It waits for `build-dataset crawl`." + (f" At the last try, {why}." if why else "")
    elif why:
        yield f"It gave no new page: {why}." + (" A later crawl looks again." if row.state == "held" else "")


def _page_story(workspace: Workspace, page_id: str) -> Iterator[str]:
    page = workspace.row("SELECT * FROM pages WHERE id = ?", page_id)
    origin = f"imported from {page.file}" if page.file else f"fetched at {page.captured_at}"
    yield f"Page {page_id} was {origin}, and is archived in pages/{page.archive:06}.warc.gz at byte {page.position}."
    parser = f" by the parser {page.site}" if page.site else ""
    why = page.reason and f"It gave no thread: {_PAGE_REASONS.get(page.reason, page.reason)}."
    found = why or f"Threads: {page.threads}; answers: {page.answers}."
    yield f"It was decoded as {page.encoding} and read as '{page.kind}'{parser}. {found}"
