"""A user's own site, read with the selectors in the recipe."""

import re
from urllib.parse import urlsplit

from ....core.recipe.sites import SiteSelectors
from ....core.records import Answer, Thread
from ...page import Page
from ..credit import licensed
from ..document import Document
from ..headlines import list_answer, words_start
from ..posts import read_answers, split_opening, thread_key


def parse(name: str, site: SiteSelectors, document: Document) -> Page | None:
    """The page's thread, if the selectors find a question with answers."""
    if not _is_on_hosts(document, site) or not (question := document.find_line(site.question, junk=site.remove)):
        return None
    answers = _read_passage(document, site) if site.spans else read_answers(document, site)
    if not any(answer.text for answer in answers):
        return None
    description, key = document.find_text(site.description, junk=site.remove) or None, document.key(name)
    if site.first_is_question and not site.spans:
        description, answers = split_opening(document, document.first(site.answer), answers)
        key = thread_key(document, name)
    answers = licensed(document, answers, site.licence)
    thread = Thread(
        question, answers, subject=document.find_line(site.subject) or None, key=key, description=description
    )
    return Page("list" if site.spans else "qa", (thread,), *_links(document, site))


def parse_listing(site: SiteSelectors, document: Document) -> Page | None:
    """A page without a thread, if it is on the site's hosts or has links that the site's patterns ask for."""
    if not _is_on_hosts(document, site) or not (site.follow or site.hosts):
        return None
    links, more = _links(document, site)
    return Page("listing", (), links, more) if links or more or (site.hosts and document.url) else None


def misfit(name: str, site: SiteSelectors, document: Document) -> str:
    """Why the selectors found no thread, for whoever is writing them."""
    if not _is_on_hosts(document, site):
        return f"the page is not on sites.{name}.hosts"
    selectors = {"question": site.question, "answer": site.answer, "text": site.text}
    unmatched = (key for key, selector in selectors.items() if selector and not document.first(selector))
    return next((f"sites.{name}.{key} matches nothing" for key in unmatched), f"sites.{name} finds no text")


def _read_passage(document: Document, site: SiteSelectors) -> tuple[Answer, ...]:
    parts = document.all(f":is({site.answer}) :is({site.text})" if site.text else site.answer)
    junk = ", ".join(filter(None, (site.remove, site.text or site.answer)))
    lines = [line for part in parts for line in document.lines(part, junk, site.spans)]
    passage = list_answer((line.text, [(m.start + words_start(m.text), m.end) for m in line.marks]) for line in lines)
    return (passage,) if lines else ()


def _is_on_hosts(document: Document, site: SiteSelectors) -> bool:
    """A saved page of unknown address may come from any host."""
    hosts = [f".{urlsplit(url).hostname}" for url in (document.url, document.canonical) if url]
    return not (site.hosts and hosts) or any(host.endswith(f".{own}") for host in hosts for own in site.hosts)


def _links(document: Document, site: SiteSelectors) -> tuple[tuple[str, ...], tuple[str, ...]]:
    links = (link for link in document.links() if not site.follow or any(re.search(p, link) for p in site.follow))
    return tuple(links), document.links(site.next_page)
