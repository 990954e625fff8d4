"""Storing a fetched page and following its links, unless they lead into a trap."""

from collections import Counter

from ..archive.pages import ParsedPage, add_page, has_page
from ..page import Page
from ..urls import token_in
from .frontier import Queued
from .hosts import Host
from .state import CrawlState, section_of

_PAGES_WITHOUT_ANSWERS = 25
_MAX_BARREN_NEXT_PAGES = 5


def trap_at(crawl: CrawlState, host: Host, queued: Queued) -> str | None:
    """The reason to hold this URL, if earlier pages have shown that it leads nowhere."""
    if queued.barren >= _MAX_BARREN_NEXT_PAGES or queued.continues >= crawl.settings.max_thread_pages:
        return "endless_pages"
    token = token_in(queued.url) if host.session_keys else None
    if token and token.key in host.session_keys and crawl.frontier.questions_around(token):
        return "session_id"
    return crawl.closed_sections.get(section_of(queued.url))


def store_page(crawl: CrawlState, host: Host, queued: Queued, parsed: ParsedPage) -> None:
    frontier, page, section = crawl.frontier, parsed.page, crawl.section(queued.url)
    section.refusals = 0
    token = token_in(queued.url) if page.threads else None
    if token and page.threads[0].question in frontier.questions_around(token):  # So the token is a session's id.
        host.session_keys.add(token.key)
        frontier.finish(queued, "session_id")
        return
    known, added = has_page(crawl.workspace, parsed.id), Counter[str]()
    if not known:
        added = add_page(crawl.workspace, crawl.archive, parsed, subject=queued.subject)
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
