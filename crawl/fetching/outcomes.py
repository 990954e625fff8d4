"""What each result means for its URL, its section of the site and its host.

A URL is *finished* once its page has arrived or is gone, *postponed* to be tried again in this crawl, or *held* for a
later crawl. A *wall* is a page sent in place of the content, such as a captcha or a login form.
"""

import re
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from urllib.parse import quote, urljoin

from ...core.progress import Progress
from ...core.recipe.crawl import CrawlSettings, host_of
from ..account import CrawlSummary
from ..archive import Archive, ParsedPage
from ..frontier import MAX_URL_LENGTH, Frontier, Queued
from ..page import Page
from ..urls import canonical_url, is_private, resolve, token_in
from .hosts import NOTABLE_PAUSE, TRY_LATER, Host, Robots, Visit
from .responses import BLOCKS, FetchResult

_TRANSIENT = ("timeout", "connection", "damaged", "http_408", "http_5")
"""Prefixes of the failures that are tried again at once."""
_NO_REFUSAL = ("offsite_redirect", "scheme_redirect", "certificate", "parser_error", "content_signal")
"""Reasons for which the URL is held, but which do not count as a refusal by the site."""
_FINAL = ("http_404", "http_410", "sitemap", "redirected", "not_html", "too_large", "compression_bomb", "too_deep")
"""Reasons that finish a URL: the page is gone, or it arrived and is of no use. Any other reason is a refusal."""

_MAX_REDIRECTS = 10
_MAX_BLOCKS = 3
_MAX_REFUSALS_IN_SECTION, _MAX_REFUSALS = 8, 50
_NOTICES_KEPT = 100
_PRINTABLE = "".join(map(chr, range(0x21, 0x7F))).translate(dict.fromkeys(b'"<>\\'))
_PAGES_WITHOUT_ANSWERS = 25
_SECTIONS_KEPT = 20_000
_SECTION = re.compile(r"[^/]*//[^/]*(?:/[^\d?]*(?=\?)|[^\d?]*/)")


def section_of(url: str) -> str:
    """The prefix that similar URLs share: up to the query, or else to the last slash before any number."""
    return found[0] if (found := _SECTION.match(url)) else url


@dataclass
class SiteSection:
    """A part of a site, such as /question/ or /user/.

    A wall in a section with threads means that the site blocks the crawl. Elsewhere, it closes only that section.
    """

    name: str
    has_threads: bool
    refusals: int = 0
    barren: int = 0
    """How many pages in a row gave nothing new. `refusals` also counts only those in a row."""
    notices: dict[str, Queued] = field(default_factory=dict)
    """For each short text that no parser knows, the first URL that gave it."""


@dataclass
class CrawlState:
    """What one run of a crawl keeps in memory."""

    settings: CrawlSettings
    frontier: Frontier
    archive: Archive
    progress: Progress
    hosts: dict[str, Host] = field(default_factory=dict)
    summary: CrawlSummary = field(default_factory=CrawlSummary)
    closed_sections: dict[str, str] = field(default_factory=dict)
    """By name, why a section's URLs are held for the rest of this crawl."""
    _sections: dict[str, SiteSection] = field(default_factory=dict)

    def section(self, url: str) -> SiteSection:
        name = section_of(url)
        if name not in self._sections:
            if len(self._sections) >= _SECTIONS_KEPT:
                self._sections.clear()
            self._sections[name] = SiteSection(name, self.frontier.has_threads_under(name))
        return self._sections[name]

    def release(self, visit: Visit) -> None:
        """End the visit. If its URL is still queued, it can be fetched again."""
        own_host = self.hosts[visit.queued.host]
        own_host.taken.discard(visit.queued.url)
        self.frontier.drained.discard(own_host.name)
        own_host.awaits_robots &= not visit.for_robots

    def hold(self, queued: Queued, reason: str, detail: str = "") -> None:
        """Leave the URL to a later crawl."""
        self.frontier.hold(queued, reason, detail)
        self.count_skipped(queued, reason, detail)

    def count_skipped(self, queued: Queued, reason: str, detail: str) -> None:
        self.summary.skipped[reason] += 1
        self.summary.examples.setdefault(reason, f"{queued.url} ({detail})" if detail else queued.url)


def settle(crawl: CrawlState, host: Host, visit: Visit, result: FetchResult) -> None:
    """Finish, retry or hold the URL. Call it in a transaction, so that a page and its links are stored together."""
    if result.reason == "redirected" and not (result := _follow(crawl, visit, result)).reason:
        return
    crawl.release(visit)
    if result.forbids_training and not host.permitted:
        result = FetchResult(reason="content_signal")
    elif _is_repeated_notice(crawl, visit.queued, result):
        result = FetchResult(reason="same_notice")
    reason, queued = result.reason, visit.queued
    if result.retry_after:
        if result.retry_after > NOTABLE_PAUSE + max(host.ready_at - time.time(), 0):
            crawl.progress.warn(f"{host.name} asks for a pause of {result.retry_after:,.0f} s.")
        host.pause(result.retry_after)
        crawl.frontier.save_pause(host.name, host.ready_at)
    if visit.for_robots:
        _settle_robots(crawl, host, visit, result)
    elif reason == "http_429" or (reason in BLOCKS and _blocks_the_crawl(crawl, queued)):
        _slow_down(crawl, host, visit, result)
        crawl.frontier.postpone(queued._replace(refusals=queued.refusals + 1), reason, result.detail)
    elif reason == "cut_off" and not queued.tries:  # If it comes the same again, that is the page.
        crawl.frontier.postpone(queued._replace(tries=1), reason, "")
    elif result.parsed or reason in _FINAL:
        host.add_success(visit)
        _finish(crawl, host, visit, result)
    elif reason.startswith(_TRANSIENT):
        _retry(crawl, host, visit, result)
    elif reason in _NO_REFUSAL:
        if reason in ("certificate", "parser_error") and host.is_new_failure(visit):
            host.add_failure(result.in_words)
        crawl.hold(queued, reason, result.detail)
    else:
        _settle_refusal(crawl, host, queued, result)


def _follow(crawl: CrawlState, visit: Visit, redirect: FetchResult) -> FetchResult:
    """Follow a redirect by queueing the visit at the target's host. If that is not allowed, the result has a reason."""
    location = quote(redirect.detail.partition("#")[0], _PRINTABLE, "latin-1")
    if not (canonical := resolve(visit.url, location)):
        return FetchResult(reason="scheme_redirect", detail=location[:200])
    target = urljoin(visit.url, location)
    name = host_of(target)
    # RFC 9309 follows a robots.txt to any host. But a public site may not redirect into a private network.
    if visit.for_robots and name not in crawl.hosts and is_private(canonical) <= is_private(visit.queued.url):
        name = visit.queued.host
    if name not in crawl.hosts or target.split("/", 3)[2].count("@"):
        return FetchResult(reason="offsite_redirect", detail=target[:200])
    if visit.url.startswith("https:") and not target.lower().startswith("https:"):
        return FetchResult(reason="scheme_redirect", detail=target[:200])
    via = (*visit.via, visit.url)
    if target in via or len(via) > _MAX_REDIRECTS or len(target) > MAX_URL_LENGTH:
        return FetchResult(reason="endless_redirects")
    onward = replace(visit, url=target, via=via, temporary=visit.temporary or redirect.temporary)
    if not visit.for_robots and (threads := crawl.frontier.threads_at(canonical)) is not None:
        return FetchResult(reason="sent_away" if _is_sent_away(onward, threads) else "redirected", detail=canonical)
    waiting = crawl.hosts[name].waiting
    waiting.insert(0 if visit.for_robots else len(waiting), onward)
    return FetchResult()


def _is_repeated_notice(crawl: CrawlState, queued: Queued, result: FetchResult) -> bool:
    """If two questions' addresses give the same short page, that page is a wall, whatever it says."""
    if not result.notice or not (section := crawl.section(queued.url)).has_threads:
        return False
    if len(section.notices) == _NOTICES_KEPT and result.notice not in section.notices:
        section.notices.clear()
    first = section.notices.setdefault(result.notice, queued)
    if first.url != queued.url and crawl.frontier.requeue(first):
        crawl.hold(first, "same_notice")
    return first.url != queued.url


def _blocks_the_crawl(crawl: CrawlState, queued: Queued) -> bool:
    """Whether a block is aimed at the crawler, and is not just part of this page, like a sign-up form's captcha."""
    return not queued.depth or (queued.refusals < _MAX_BLOCKS - 1 and crawl.section(queued.url).has_threads)


def _slow_down(crawl: CrawlState, host: Host, visit: Visit, result: FetchResult) -> None:
    if not host.is_new_failure(visit):
        return
    if result.reason == "http_429":
        host.add_failure(result.in_words)
        host.back_off(host.failures + 1)
    else:
        host.blocks += 1
        wall = "a captcha" if result.reason == "captcha" else f"a block: {result.in_words}"
        host.pause(seconds := max(crawl.settings.backoff, host.pace) * 10 * 3 ** (host.blocks - 1))
        if host.blocks == _MAX_BLOCKS:
            host.stopped = f"keeps answering with {wall}. {TRY_LATER}"
        else:
            crawl.progress.warn(f"{host.name} sent {wall}; pausing it for {seconds:.3g} s.")
    crawl.frontier.save_pause(host.name, host.ready_at)


def _settle_refusal(crawl: CrawlState, host: Host, queued: Queued, result: FetchResult) -> None:
    """Hold the URL. Only its first refusal counts against the site, since members-only pages always refuse."""
    crawl.hold(queued._replace(refusals=queued.refusals + 1), result.reason, result.detail)
    section = crawl.section(queued.url)
    if queued.refusals and section.has_threads:
        return
    section.refusals += 1
    host.refusals += 1
    host.last_refusal = result.in_words
    too_many = section.refusals >= (_MAX_BLOCKS if result.reason in BLOCKS else _MAX_REFUSALS_IN_SECTION)
    if (too_many and section.has_threads) or host.refusals >= _MAX_REFUSALS:
        host.stopped = host.stopped or f"refuses page after page: {host.last_refusal}. {TRY_LATER}"
    elif too_many and section.name not in crawl.closed_sections:
        crawl.closed_sections[section.name] = "closed_section"
        crawl.progress.warn(f"Every page under {section.name} is refused, so this crawl leaves the rest of them.")


def _settle_robots(crawl: CrawlState, host: Host, visit: Visit, result: FetchResult) -> None:
    """RFC 9309: no robots.txt allows everything, and one that cannot be reached allows nothing."""
    own_host, reason, tries = crawl.hosts[visit.queued.host], result.reason, _tries_after(visit, result)
    if is_block := reason in (*BLOCKS, "http_429"):
        _slow_down(crawl, host, visit, result)
    transient = is_block or reason.startswith(_TRANSIENT)
    if not transient and (not reason or reason.startswith("http_")):
        own_host.robots = Robots(result.body)
        own_host.pause(delay := own_host.robots.crawl_delay)
        if delay > own_host.delay:
            crawl.progress.warn(f"robots.txt of {own_host.name} asks for {delay:g} s between requests, and gets them.")
    elif transient and tries <= crawl.settings.retries:
        host.back_off(tries)
        own_host.awaits_robots = True
        own_host.waiting.appendleft(Visit(visit.queued._replace(tries=tries), visit.queued.url, for_robots=True))
    else:
        untrusted = reason == "certificate"
        remedy = "Name a trusted authority in SSL_CERT_FILE" if untrusted else "Check the address, or try later"
        own_host.stopped = f"was not crawled, as its robots.txt could not be read: {result.in_words}. {remedy}."


def _retry(crawl: CrawlState, host: Host, visit: Visit, result: FetchResult) -> None:
    if not visit.queued.tries and host.is_new_failure(visit):
        host.add_failure(result.in_words)  # Only first tries count: a few URLs may be broken on a good host.
        host.back_off(host.failures)
    if (tries := _tries_after(visit, result)) > crawl.settings.retries:
        crawl.hold(visit.queued, result.reason, result.detail)
    else:
        host.back_off(tries)
        crawl.frontier.postpone(visit.queued._replace(tries=tries), result.reason, result.detail)


def _finish(crawl: CrawlState, host: Host, visit: Visit, result: FetchResult) -> None:
    frontier, queued = crawl.frontier, visit.queued
    if not result.parsed:
        frontier.add_listed(queued, result.links)
        frontier.finish(queued, result.reason, result.detail)
        if result.reason not in ("sitemap", "redirected"):
            crawl.count_skipped(queued, result.reason, result.detail)
        return
    if (url := canonical_url(visit.url)) != queued.url:
        if _is_sent_away(visit, len(result.parsed.page.threads)):
            crawl.hold(queued, "sent_away", url)
        else:
            frontier.finish(queued, "redirected", url)
    if frontier.threads_at(url) is None:  # Else a redirect and a link led here at the same time.
        _store_page(crawl, host, queued._replace(url=url), result.parsed)


def _is_sent_away(visit: Visit, threads: int) -> bool:
    """Whether a temporary redirect led to a page with no thread in another section, as to a login or the home page."""
    elsewhere = section_of(canonical_url(visit.url)) != section_of(visit.queued.url)
    return visit.temporary and elsewhere and not threads and visit.queued.depth > 0


def _tries_after(visit: Visit, result: FetchResult) -> int:
    return visit.queued.tries + (2 if result.reason == "timeout" else 1)


def _store_page(crawl: CrawlState, host: Host, queued: Queued, parsed: ParsedPage) -> None:
    frontier, page, section = crawl.frontier, parsed.page, crawl.section(queued.url)
    section.refusals = 0
    token = token_in(queued.url) if page.threads else None
    if token and page.threads[0].question in frontier.questions_ignoring(token):  # So the token is a session's id.
        host.session_keys.add(token.key)
        frontier.finish(queued, "session_id")
        return
    known, added = crawl.archive.has(parsed.id), Counter[str]()
    if not known:
        added = crawl.archive.add(parsed, queued.subject)
        crawl.summary.pages += 1
        crawl.summary.threads += added["threads"]
        crawl.summary.answers += added["answers"]
        frontier.count_questions(queued, added["threads"])
        _warn_if_answers_stop(crawl, host, page)
    section.has_threads |= bool(page.threads)
    barren = not (known or added["threads"] or added["answers"] or _may_list_new_threads(crawl, page))
    frontier.add_links(queued, page, barren=queued.barren + 1 if barren else 0)
    frontier.finish(queued, "same_page" if known else None, page=parsed.id)
    section.barren = section.barren + 1 if barren else 0
    if barren and section.barren == crawl.settings.max_barren_pages:
        crawl.closed_sections[section.name] = "barren_section"
        crawl.progress.warn(
            f"{section.barren} pages in a row under {section.name} gave nothing new, as in a calendar, "
            "so this crawl leaves the rest. To look further, raise crawl.max_barren_pages."
        )


def _may_list_new_threads(crawl: CrawlState, page: Page) -> bool:
    new = (url for url in page.links if url not in page.more and crawl.frontier.is_new(url))
    return not page.threads and any(page.kind == "listing" or crawl.section(url).has_threads for url in new)


def _warn_if_answers_stop(crawl: CrawlState, host: Host, page: Page) -> None:
    if any(thread.answers for thread in page.threads):
        host.gave_answers, host.pages_without_answers = True, 0
    elif page.kind != "listing":
        host.pages_without_answers += 1
        if host.pages_without_answers == _PAGES_WITHOUT_ANSWERS:
            news = "has stopped yielding answers" if host.gave_answers else "yields no answers"
            crawl.progress.warn(
                f"{host.name} {news}: none on its last {_PAGES_WITHOUT_ANSWERS} pages. Its layout may be new to the "
                f"parsers; see `build-dataset explain {page.url}`. The pages are kept for `build-dataset reparse`."
            )
