"""Settling each result: what it means for its URL and its host.

No URL is done until its own page has arrived, or the site has said that it is gone.
"""

import time
from dataclasses import replace
from urllib.parse import quote, urljoin

from ...core.progress import Progress
from ...core.recipe.crawl import host_of
from ..account import describe_fate
from ..urls import canonical_url, is_private, resolve
from .fetch import Result
from .frontier import MAX_URL_LENGTH, Frontier, Queued
from .harvest import Harvest
from .hosts import MAX_BLOCKS, MAX_TROUBLES, NOTABLE_PAUSE, Host, Visit
from .results import BLOCKS, FINAL, OWN_FAULTS, PASSING
from .sections import MAX_REFUSALS, section_of

MAX_REDIRECTS = 10
MAX_REFUSALS_ANYWHERE = 50
_PRINTABLE = "".join(map(chr, range(0x21, 0x7F))).translate(dict.fromkeys(b'"<>\\'))
_TRY_LATER = "Its queue is kept. Try later with a longer --delay, or import saved pages."


class Outcomes:
    """Its methods belong inside one transaction, so that a page, its links and its done mark are stored together."""

    def __init__(self, frontier: Frontier, harvest: Harvest, hosts: dict[str, Host], progress: Progress) -> None:
        self.harvest, self.summary = harvest, harvest.summary
        self._frontier, self._hosts, self._progress = frontier, hosts, progress

    def settle(self, host: Host, visit: Visit, result: Result, sent_at: float) -> None:
        if result.reason == "redirected" and not (result := self._follow(visit, result)).reason:
            return
        self.release(visit)
        if result.forbids_training and not host.permitted:
            result = Result(reason="content_signal")
        elif self._is_repeated_notice(visit.queued, result):
            result = Result(reason="same_notice")
        reason, queued = result.reason or "", visit.queued
        if result.retry_after:
            self._pause(host, result.retry_after)
        if visit.for_rules:
            self._settle_rules(host, visit, result, sent_at)
        elif reason == "http_429" or (reason in BLOCKS and self._blocks_the_crawl(queued)):
            self._slow_down(host, result, sent_at)
            self._frontier.postpone(queued._replace(refusals=queued.refusals + 1), reason, result.detail)
        elif reason == "cut_off" and not queued.tries:  # If it comes the same again, that is the page.
            self._frontier.postpone(queued._replace(tries=1), reason, "")
        elif result.parsed or reason in FINAL:
            host.went_well(sent_at)
            self._finish(visit, result)
        elif reason.startswith(PASSING):
            self._retry(host, queued, result, sent_at)
        elif reason in OWN_FAULTS:
            if reason in ("certificate", "parser_error") and host.is_new_trouble(sent_at):
                self._add_trouble(host, result)
            self.hold(queued, reason, result.detail)
        else:
            self._settle_closed_door(host, queued, result)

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

    def _follow(self, visit: Visit, redirect: Result) -> Result:
        """Pass the visit on to the target's host. The result has a reason if that cannot be."""
        location = quote(redirect.detail.partition("#")[0], _PRINTABLE, "latin-1")
        if not (canonical := resolve(visit.url, location)):
            return Result(reason="scheme_redirect", detail=location[:200])
        target = urljoin(visit.url, location)
        name = host_of(target)
        # RFC 9309 follows a robots.txt to any host. It gives a public site no way into the user's own network.
        if visit.for_rules and name not in self._hosts and is_private(canonical) <= is_private(visit.queued.url):
            name = visit.queued.host
        if name not in self._hosts or target.split("/", 3)[2].count("@"):
            return Result(reason="offsite_redirect", detail=target[:200])
        if visit.url.startswith("https:") and not target.lower().startswith("https:"):
            return Result(reason="scheme_redirect", detail=target[:200])
        via = (*visit.via, visit.url)
        if target in via or len(via) > MAX_REDIRECTS or len(target) > MAX_URL_LENGTH:
            return Result(reason="endless_redirects")
        onward = replace(visit, url=target, via=via, temporary=visit.temporary or redirect.temporary)
        if not visit.for_rules and (threads := self._frontier.threads_at(canonical)) is not None:
            return Result(reason="sent_away" if _is_sent_away(onward, threads) else "redirected", detail=canonical)
        waiting = self._hosts[name].waiting
        waiting.insert(0 if visit.for_rules else len(waiting), onward)
        return Result()

    def _is_repeated_notice(self, queued: Queued, result: Result) -> bool:
        """The same short text for two questions' addresses is a wall, in whatever words."""
        if not result.notice or not (section := self.harvest.sections.of(queued.url)).fruitful:
            return False
        first = section.first_with_notice(result.notice, queued)
        if first.url != queued.url and self._frontier.take_back(first):
            self.hold(first, "same_notice")
        return first.url != queued.url

    def _blocks_the_crawl(self, queued: Queued) -> bool:
        """Whether a block here is meant for the crawler, and is not just this page's own, such as a sign-up form's."""
        return not queued.depth or (queued.refusals < MAX_BLOCKS - 1 and self.harvest.sections.of(queued.url).fruitful)

    def _pause(self, host: Host, seconds: float) -> None:
        """The pause is stored, so that a restart respects it too."""
        if seconds > NOTABLE_PAUSE and time.time() + seconds > host.ready_at + NOTABLE_PAUSE:
            self._progress.warn(f"{host.name} asks for a pause of {seconds:,.0f} s.")
        host.pause(seconds)
        self._frontier.save_pause(host.name, host.ready_at)

    def _slow_down(self, host: Host, result: Result, sent_at: float) -> None:
        if not host.is_new_trouble(sent_at):
            return
        if result.reason == "http_429":
            self._add_trouble(host, result)
            host.back_off(host.troubles + 1)
        else:
            host.blocks += 1
            wall = "a captcha" if result.reason == "captcha" else f"a block: {_in_words(result)}"
            if host.blocks == MAX_BLOCKS:
                host.stopped = f"keeps answering with {wall}. {_TRY_LATER}"
            else:
                self._progress.warn(f"{host.name} sent {wall}; pausing it for {host.block_pause:.3g} s.")
            host.pause(host.block_pause)
        self._pause(host, 0)

    def _add_trouble(self, host: Host, result: Result) -> None:
        host.troubles += 1
        if host.troubles >= MAX_TROUBLES:
            host.stopped = f"failed {MAX_TROUBLES} times in a row: {_in_words(result)}. {_TRY_LATER}"

    def _settle_closed_door(self, host: Host, queued: Queued, result: Result) -> None:
        """Hold the URL. Only first refusals count against the site: pages for members stay closed in every crawl."""
        self.hold(queued._replace(refusals=queued.refusals + 1), result.reason or "", result.detail)
        section = self.harvest.sections.of(queued.url)
        if queued.refusals and section.fruitful:
            return
        section.refusals += 1
        host.refusals += 1
        host.last_refusal = _in_words(result)
        too_many = section.refusals >= (MAX_BLOCKS if result.reason in BLOCKS else MAX_REFUSALS)
        if (too_many and section.fruitful) or host.refusals >= MAX_REFUSALS_ANYWHERE:
            host.stopped = host.stopped or f"refuses page after page: {host.last_refusal}. {_TRY_LATER}"
        elif too_many and not section.closed:
            section.closed = "closed_section"
            self._progress.warn(f"Every page under {section.name} is refused, so this crawl leaves the rest of them.")

    def _settle_rules(self, host: Host, visit: Visit, result: Result, sent_at: float) -> None:
        """RFC 9309: no robots.txt allows everything, and one that cannot be reached allows nothing."""
        home, reason = self._hosts[visit.queued.host], result.reason or ""
        tries = _tries_after(visit.queued, reason)
        if reason in (*BLOCKS, "http_429"):
            self._slow_down(host, result, sent_at)
        passing = reason.startswith((*PASSING, *BLOCKS, "http_429"))
        if not passing and (not reason or reason.startswith("http_")):
            if (delay := home.learn_rules(result.body)) > home.delay:
                self._progress.warn(f"robots.txt of {home.name} asks for {delay:g} s between requests, and gets them.")
        elif passing and tries <= home.settings.retries:
            host.back_off(tries)
            home.awaits_rules = True
            home.waiting.appendleft(Visit(visit.queued._replace(tries=tries), visit.queued.url, for_rules=True))
        else:
            remedy = (
                "Name a trusted authority in SSL_CERT_FILE"
                if reason == "certificate"
                else "Check the address, or try later"
            )
            home.stopped = f"was not crawled, as its robots.txt could not be read: {_in_words(result)}. {remedy}."

    def _retry(self, host: Host, queued: Queued, result: Result, sent_at: float) -> None:
        reason = result.reason or ""
        tries = _tries_after(queued, reason)
        if not queued.tries and host.is_new_trouble(sent_at):
            self._add_trouble(host, result)  # Only first tries count: a few broken URLs are no broken host.
            host.back_off(host.troubles)
        if tries > host.settings.retries:
            self.hold(queued, reason, result.detail)
        else:
            host.back_off(tries)
            self._frontier.postpone(queued._replace(tries=tries), reason, result.detail)

    def _finish(self, visit: Visit, result: Result) -> None:
        queued = visit.queued
        if not result.parsed:
            self._frontier.add_listed(queued, result.links)
            self._frontier.finish(queued, result.reason, result.detail)
            if result.reason and result.reason not in ("sitemap", "redirected"):
                self._count_skipped(queued, result.reason, result.detail)
            return
        if (url := canonical_url(visit.url)) != queued.url:
            if _is_sent_away(visit, len(result.parsed.page.threads)):
                self.hold(queued, "sent_away", url)
            else:
                self._frontier.finish(queued, "redirected", url)
            queued = queued._replace(url=url)
        if self._frontier.threads_at(url) is None:  # Else a redirect and a link led here at the same time.
            self.harvest.sections.of(url).refusals = 0
            self.harvest.store(queued, result.parsed)


def _is_sent_away(visit: Visit, threads: int) -> bool:
    """Whether a link was turned, for now, to a page with no thread in another part of the site."""
    elsewhere = section_of(canonical_url(visit.url)) != section_of(visit.queued.url)
    return visit.temporary and elsewhere and not threads and visit.queued.depth > 0


def _tries_after(queued: Queued, reason: str) -> int:
    return queued.tries + (2 if reason == "timeout" else 1)


def _in_words(result: Result) -> str:
    return describe_fate(result.reason or "", result.detail)
