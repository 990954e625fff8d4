"""The account of every URL and page."""

from ..core.funnel import Step
from ..core.workspace import Workspace
from .page import REASONS
from .urls import resolve

_URL_FATES = {
    "robots_txt": "robots.txt forbids it",
    "depth_limit": "it lies deeper than crawl.max_depth",
    "quota_full": "its subject's quota is full",
    "redirected": "it redirects",
    "offsite_redirect": "it redirects off the crawl's hosts",
    "scheme_redirect": "it redirects to another scheme",
    "endless_redirects": "its redirects do not end",
    "same_page": "the same page was imported before",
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
    "captcha": "the site answered with a captcha",
}


def page_count(workspace: Workspace) -> int:
    return workspace.count("SELECT count(*) FROM pages")


def queued_count(workspace: Workspace) -> int:
    return workspace.count("SELECT count(*) FROM urls WHERE state = 'queued'")


def describe_fate(reason: str) -> str:
    """Why a URL gave no page, in words."""
    return _URL_FATES.get(reason) or f"the server answered {reason.replace('http_', 'HTTP ')}"


def funnel(workspace: Workspace) -> list[Step]:
    """URLs to pages, if there was a crawl; and pages to those that gave a thread."""
    steps = []
    if urls := workspace.count("SELECT count(*) FROM urls"):
        stored = workspace.count("SELECT count(*) FROM urls JOIN pages ON page = id WHERE urls.reason IS NULL")
        queued = queued_count(workspace)
        dropped = _reasons(workspace, "urls WHERE state != 'queued' AND")
        steps.append(Step("crawl", "URLs", urls, stored, dropped, {"queued": queued} if queued else {}))
    if pages := page_count(workspace):
        fruitful = workspace.count("SELECT count(*) FROM pages WHERE threads")
        steps.append(Step("parse", "pages", pages, fruitful, _reasons(workspace, "pages WHERE")))
    return steps


def _reasons(workspace: Workspace, rows: str) -> dict[str, int]:
    query = f"SELECT reason, count(*) FROM {rows} reason IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1"
    return dict(workspace.db.execute(query))


def story(workspace: Workspace, url_or_page: str) -> list[str]:
    """What became of a URL, a page id or an imported file; nothing if it is none of these."""
    url = resolve(None, url_or_page) or url_or_page
    query = "SELECT state, depth, subject, reason, detail, page FROM urls WHERE url = ?"
    lines, page = [], url_or_page
    for state, depth, subject, reason, detail, stored in workspace.db.execute(query, (url,)):
        page = stored or page
        lines.append(f"{url} was queued at depth {depth}" + (f", under the subject {subject}." if subject else "."))
        why = reason and describe_fate(reason) + (f" ({detail})" if detail else "")
        if state == "queued":
            lines.append("It waits for `build-dataset crawl`." + (f" At the last try, {why}." if why else ""))
        elif why:
            lines.append(f"It gave no new page: {why}." + (" A later crawl looks again." if state == "held" else ""))
    pages = workspace.db.execute(f"{_PAGES} id = ? OR url = ? LIMIT 20", (page, url)).fetchall()
    if not pages and not lines:
        pages = workspace.db.execute(f"{_PAGES} file = ? LIMIT 20", (url_or_page,)).fetchall()
    for page, file, captured_at, archive, position, encoding, kind, site, threads, answers, reason in pages:
        origin = f"imported from {file}" if file else f"fetched at {captured_at}"
        lines.append(f"Page {page} was {origin}, and is archived in pages/{archive:06}.warc.gz at byte {position}.")
        found = (
            f"it gave no thread: {REASONS.get(reason, reason)}" if reason else f"threads: {threads}, answers: {answers}"
        )
        lines.append(f"It was decoded as {encoding} and read as '{kind}'{f' by {site}' if site else ''}; {found}.")
    return lines


_PAGES = (
    "SELECT id, file, captured_at, archive, position, encoding, kind, site, threads, answers, reason FROM pages WHERE"
)
