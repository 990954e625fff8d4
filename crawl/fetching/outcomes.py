"""Settling each result: what it means for its URL, its host and the workspace."""

import time
from collections import Counter
from dataclasses import dataclass, field, replace
from urllib.parse import quote, urljoin

from ...core.progress import Progress
from ...core.recipe.crawl import host_of
from ...core.workspace import Workspace
from ..archive.folder import Archive
from ..archive.pages import add_page, has_page
from ..funnel import describe_fate
from ..page import Page
from ..page_parser import ParsedPage
from ..urls import canonical_url, resolve
from .fetch import Result
from .frontier import MAX_URL_LENGTH, Frontier, Queued
from .hosts import MAX_CAPTCHAS, MAX_TROUBLES, NOTABLE_PAUSE, Host, Visit

MAX_REDIRECTS = 10
BARREN_PAGES = 25
_PASSING = ("timeout", "connection", "damaged", "http_408", "http_5")
_DENIED = ("http_401", "http_403", "login")
_HELD = ("offsite_redirect", "certificate", "parser_error", *_DENIED)
_PRINTABLE = "".join(map(chr, range(0x21, 0x7F))).translate(dict.fromkeys(b'"<>\\'))


@dataclass
class Summary:
    """What one run of a crawl did."""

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
    """Hosts that had to be left alone, each with the cause and the cure."""


class Outcomes:
    """Its methods belong inside one transaction, so that a page, its links and its done mark are stored together."""

    def __init__(
        self, workspace: Workspace, frontier: Frontier, archive: Archive, hosts: dict[str, Host], progress: Progress
    ) -> None:
        self.summary = Summary()
        self._workspace = workspace
        self._frontier = frontier
        self._archive = archive
        self._hosts = hosts
        self._progress = progress
        self._barren: Counter[str] = Counter()
        self._fruitful: set[str] = set()

    def settle(self, host: Host, visit: Visit, result: Result, sent_at: float) -> None:
        if result.reason == "redirected" and not (result := self._follow(visit, result.detail)).reason:
            return
        self.release(visit)
        reason = result.reason or ""
        if reason in ("captcha", "http_429") or result.retry_after:
            self._slow_down(host, result, sent_at)
        if visit.for_rules:
            self._settle_rules(host, visit, result)
        elif reason in ("captcha", "http_429"):  # No fault of this URL, so it loses no try.
            self._frontier.postpone(visit.queued, visit.queued.tries, reason, "")
        elif reason == "cut_off" and not visit.queued.tries:  # If it comes the same again, that is the page.
            self._frontier.postpone(visit.queued, 1, reason, "")
        elif reason.startswith(_PASSING + _HELD):
            self._settle_failure(host, visit.queued, result, sent_at)
        else:
            host.went_well(sent_at)
            self._settle_for_good(visit, result)

    def release(self, visit: Visit) -> None:
        """The visit is over; if its URL is still queued, it can be taken again."""
        home = self._hosts[visit.queued.host]
        home.taken.discard(visit.queued.url)
        home.drained = False
        home.awaits_rules &= not visit.for_rules

    def hold(self, queued: Queued, reason: str, detail: str = "") -> None:
        self._frontier.hold(queued, reason, detail)
        self._count_skipped(queued, reason, detail)

    def _count_skipped(self, queued: Queued, reason: str, detail: str) -> None:
        self.summary.skipped[reason] += 1
        self.summary.examples.setdefault(reason, f"{queued.url} ({detail})" if detail else queued.url)

    def _follow(self, visit: Visit, location: str) -> Result:
        """Pass the visit on to the target's host. The result has a reason if that cannot be."""
        location = quote(location.partition("#")[0], _PRINTABLE, "latin-1")
        if not (canonical := resolve(visit.url, location)):
            return Result(reason="scheme_redirect", detail=location[:200])
        target = urljoin(visit.url, location)
        if (name := host_of(target)) not in self._hosts or target.split("/", 3)[2].count("@"):
            return Result(reason="offsite_redirect", detail=target[:200])
        if visit.url.startswith("https:") and not target.lower().startswith("https:"):
            return Result(reason="scheme_redirect", detail=target[:200])
        via = (*visit.via, visit.url)
        if target in via or len(via) > MAX_REDIRECTS or len(target) > MAX_URL_LENGTH:
            return Result(reason="endless_redirects")
        if not visit.for_rules and self._frontier.has_page(canonical):
            return Result(reason="redirected", detail=canonical)
        waiting, onward = self._hosts[name].waiting, replace(visit, url=target, via=via)
        waiting.insert(0 if visit.for_rules else len(waiting), onward)
        return Result()

    def _slow_down(self, host: Host, result: Result, sent_at: float) -> None:
        """The host said that it wants fewer requests. The pause is stored, so that a restart respects it too."""
        if time.time() + result.retry_after > host.ready_at + NOTABLE_PAUSE:
            self._progress.warn(f"{host.name} asks for a pause of {result.retry_after:,.0f} s.")
        host.pause(result.retry_after)
        if result.reason == "captcha" and host.is_new_trouble(sent_at):
            host.captchas += 1
            if host.captchas == MAX_CAPTCHAS:
                host.stopped = "keeps answering with a captcha. Try later with a longer --delay, or import saved pages."
            else:
                self._progress.warn(f"{host.name} sent a captcha; pausing it for {host.captcha_pause:.3g} s.")
            host.pause(host.captcha_pause)
        elif result.reason == "http_429" and host.is_new_trouble(sent_at):
            self._add_trouble(host, result)
            host.back_off(host.troubles + 1)
        self._workspace.db.execute("UPDATE hosts SET paused_until = ? WHERE name = ?", (host.ready_at, host.name))

    def _add_trouble(self, host: Host, result: Result) -> None:
        host.troubles += 1
        if host.troubles >= MAX_TROUBLES:
            host.stopped = (
                f"failed {MAX_TROUBLES} times in a row: {_in_words(result)}. Try later with a longer --delay."
            )

    def _settle_rules(self, host: Host, visit: Visit, result: Result) -> None:
        """RFC 9309: no robots.txt allows everything, and one that cannot be reached allows nothing."""
        home, reason = self._hosts[visit.queued.host], result.reason or ""
        tries = _tries_after(visit.queued, reason)
        passing = reason.startswith((*_PASSING, "http_429", "captcha"))
        if not passing and (not reason or reason.startswith("http_")):
            if (delay := home.learn_rules(result.body)) > home.delay:
                self._progress.warn(f"robots.txt of {home.name} asks for {delay:g} s between requests, and gets them.")
        elif passing and tries <= home.settings.retries:
            host.back_off(tries)
            home.awaits_rules = True
            home.waiting.appendleft(Visit(visit.queued._replace(tries=tries), visit.queued.url, for_rules=True))
        else:
            cures = {"certificate": "Name a trusted authority in SSL_CERT_FILE", "offsite_redirect": "Start from there"}
            cure = cures.get(reason, "Check the address, or try later")
            home.stopped = f"was not crawled, as its robots.txt could not be read: {_in_words(result)}. {cure}."

    def _settle_failure(self, host: Host, queued: Queued, result: Result, sent_at: float) -> None:
        reason = result.reason or ""
        tries = _tries_after(queued, reason)
        if reason != "offsite_redirect" and not queued.tries and host.is_new_trouble(sent_at):
            self._add_trouble(host, result)  # Only first tries count: a few broken URLs are no broken host.
            host.back_off(host.troubles)
        if reason in _HELD or tries > host.settings.retries:
            self.hold(queued, reason, result.detail)
        else:
            host.back_off(tries)
            self._frontier.postpone(queued, tries, reason, result.detail)

    def _settle_for_good(self, visit: Visit, result: Result) -> None:
        if result.reading:
            self._store(visit.queued, canonical_url(visit.url), result.reading)
            return
        self._frontier.add_listed(visit.queued, result.links)
        self._frontier.finish(visit.queued, result.reason, result.detail)
        if result.reason and result.reason not in ("sitemap", "redirected"):
            self._count_skipped(visit.queued, result.reason, result.detail)

    def _store(self, queued: Queued, url: str, reading: ParsedPage) -> None:
        if url != queued.url:
            self._frontier.finish(queued, "redirected", url)
            queued = queued._replace(url=url)
        if self._frontier.has_page(url):  # A redirect and a link led here at the same time.
            return
        known = has_page(self._workspace, reading.id)
        if not known:
            added = add_page(self._workspace, self._archive, reading, subject=queued.subject)
            self.summary.pages += 1
            self.summary.threads += added["threads"]
            self.summary.answers += added["answers"]
            self._frontier.count_questions(queued, added["threads"])
            self._watch_yield(queued.host, reading.page)
        self._frontier.add_links(queued, reading.page)
        self._frontier.finish(queued, "same_page" if known else None, page=reading.id)

    def _watch_yield(self, host: str, page: Page) -> None:
        if any(thread.answers for thread in page.threads):
            self._fruitful.add(host)
            self._barren[host] = 0
        elif page.kind != "listing":
            self._barren[host] += 1
            if self._barren[host] == BARREN_PAGES:
                news = "has stopped yielding answers" if host in self._fruitful else "yields no answers"
                self._progress.warn(
                    f"{host} {news}: none on its last {BARREN_PAGES} pages. Its layout may be new to the parsers; "
                    f"see `build-dataset explain {page.url}`. The pages are kept for `build-dataset reparse`."
                )


def _tries_after(queued: Queued, reason: str) -> int:
    return queued.tries + (2 if reason == "timeout" else 1)


def _in_words(result: Result) -> str:
    return describe_fate(result.reason or "", result.detail)
