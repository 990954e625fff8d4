"""Storing a fetched page and following its links, unless they lead into a trap."""

from collections import Counter

from ...core.progress import Progress
from ...core.recipe.crawl import CrawlSettings
from ...core.workspace import Workspace
from ..archive.folder import Archive
from ..archive.page_parser import ParsedPage
from ..archive.pages import add_page, has_page
from ..page import Page
from ..urls import token_in
from .frontier import Frontier, Queued
from .results import Summary
from .sections import Sections

BARREN_PAGES = 25
MAX_BARREN_NEXT_PAGES = 5


class Harvest:
    def __init__(
        self, workspace: Workspace, settings: CrawlSettings, frontier: Frontier, archive: Archive, progress: Progress
    ) -> None:
        self.summary, self.sections = Summary(), Sections(frontier)
        self._workspace, self._settings, self._frontier = workspace, settings, frontier
        self._archive, self._progress = archive, progress
        self._barren: Counter[str] = Counter()
        self._fruitful: set[str] = set()
        self._session_keys: set[tuple[str, str]] = set()

    def reason_to_hold(self, queued: Queued) -> str | None:
        if queued.barren >= MAX_BARREN_NEXT_PAGES or queued.continues >= self._settings.max_thread_pages:
            return "endless_pages"
        token = token_in(queued.url) if self._session_keys else None
        if token and (queued.host, token.key) in self._session_keys and self._frontier.twins(token):
            return "session_id"
        return self.sections.closed(queued.url)

    def store(self, queued: Queued, parsed: ParsedPage) -> None:
        page, section = parsed.page, self.sections.of(queued.url)
        if self._differs_only_by_session(queued, page):
            self._frontier.finish(queued, "session_id")
            return
        known, added = has_page(self._workspace, parsed.id), Counter[str]()
        if not known:
            added = add_page(self._workspace, self._archive, parsed, subject=queued.subject)
            self.summary.pages += 1
            self.summary.threads += added["threads"]
            self.summary.answers += added["answers"]
            self._frontier.count_questions(queued, added["threads"])
            self._watch_yield(queued.host, page)
        section.fruitful |= bool(page.threads)
        gave_news = known or bool(added["threads"] or added["answers"]) or self._leads_to_news(page)
        self._frontier.add_links(queued, page, barren=0 if gave_news else queued.barren + 1)
        self._frontier.finish(queued, "same_page" if known else None, page=parsed.id)
        section.barren = 0 if gave_news else section.barren + 1
        if not gave_news and section.barren == self._settings.max_barren_pages:
            section.closed = "barren_section"
            self._progress.warn(
                f"{section.barren} pages in a row under {section.name} gave nothing new, as in a calendar, "
                "so this crawl leaves the rest. To look further, raise crawl.max_barren_pages."
            )

    def _leads_to_news(self, page: Page) -> bool:
        """Whether it lists a new URL that may well be a thread."""
        entries = (url for url in page.links if url not in page.more and self._frontier.is_new(url))
        return not page.threads and any(page.kind == "listing" or self.sections.of(url).fruitful for url in entries)

    def _differs_only_by_session(self, queued: Queued, page: Page) -> bool:
        """Whether its question is stored from an address with another long token, which is then a session's id."""
        token = token_in(queued.url) if page.threads else None
        if token is None or page.threads[0].question not in self._frontier.twins(token):
            return False
        self._session_keys.add((queued.host, token.key))
        return True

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
