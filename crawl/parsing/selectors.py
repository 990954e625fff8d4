"""Reading threads with CSS selectors, a user's or a forum engine's, and following a thread over its pages."""

import re
from collections import Counter
from itertools import takewhile
from urllib.parse import urlsplit

from ...core.likes import parse_likes
from ...core.recipe.crawl import SiteSelectors
from ...core.records import Answer, Thread
from ..page import Page
from .document import Document, Node, ancestors
from .headlines import list_answer, words_start
from .structured import licensed, shown_author

_BETWEEN_NAMES = re.compile(r"\s*[,，、]\s*(?:and )?| (?:and|und|et|y|e|и) |\s?和\s?")
_NO_NAME = re.compile(r"^\w+:|(?<=\d),(?=\d{3})")
_OTHERS = re.compile(r"(?:其他|另外)\s?(\d+).*|(\d+) \D+")
_THREAD_NUMBER = re.compile(
    r"(?:[?&](?:t|tid|topic|threadid|thread)=|/thread-|-t(?=\d+(?:-s\d+)?\.html)|\.(?=\d+(?:/|$))|/comments/"
    r"|/(?:topics?|threads?|t|p|d|discussion)/)(\d\w*)"
)
_ANY_NUMBER = re.compile(r"(?<=[/=?-])(\d{4,})(?!/\d\d/)")
_LATER_ADDRESS = re.compile(
    r"(?:[?&;](?:page|pn|p(?==\d\d?(?:&|$)))=|/(?:page[-/]?|p(?=\d\d?$))|/thread-\d+-|/\d{5,}-(?=\d+\.html))(?:[2-9]|\d\d)"
    r"|(?:[?&;](?:start|st)=|[?&]topic=\d+\.|-t\d+-s)[1-9]"
)
_LATER_TITLE = re.compile(r"[-|–(]\s*(?:page\s|第\s?)(?:[2-9]|\d\d)", re.IGNORECASE)
_POSITION = re.compile(r"#\s?([\d,]{1,6})|(\d{1,5})\s?[楼樓#]")
_LABELS = ":is(a, span):not(:has(a, span), [class*=signature] *)"
_NEXT_WORDS = re.compile(r"\W*(?:next(?: page)?|下一?[页頁]|后页)\W*", re.IGNORECASE)


def parse_own_thread(name: str, site: SiteSelectors, document: Document) -> Page | None:
    """The thread on a page of a user's own site, if the selectors find a question with answers."""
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


def parse_own_listing(site: SiteSelectors, document: Document) -> Page | None:
    """A page without a thread, if it is on the site's hosts or has links that the site's patterns ask for."""
    if not _is_on_hosts(document, site) or not (site.follow or site.hosts):
        return None
    links, more = _links(document, site)
    return Page("listing", (), links, more) if links or more or (site.hosts and document.url) else None


def why_no_thread(name: str, site: SiteSelectors, document: Document) -> str:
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


def read_answers(document: Document, site: SiteSelectors) -> tuple[Answer, ...]:
    posts = document.all(site.answer)
    around = posts if site.text else post_boxes(posts, document.first(site.question) or document.first("h1"))
    junk = ", ".join(filter(None, (site.remove, site.likes, site.likers, site.author, site.text or site.answer)))
    return tuple(
        Answer(
            document.text(document.first(site.text, post) if site.text else post, junk),
            _likes(document, site, box),
            accepted=bool(document.first(site.accepted, box)),
            **shown_author(document, document.all(site.author, box)),
        )
        for post, box in zip(posts, around, strict=True)
    )


def post_boxes(posts: list[Node], question: Node | None) -> list[Node]:
    """For each post, the widest element that holds neither another post nor the question."""
    held = Counter(node.mem_id for post in (*posts, question) for node in ancestors(post))
    return [[post, *takewhile(lambda node: held[node.mem_id] == 1, ancestors(post))][-1] for post in posts]


def _likes(document: Document, site: SiteSelectors, box: Node) -> int | None:
    if names := document.find_line(site.likers, box):
        *named, last = _BETWEEN_NAMES.split(_NO_NAME.sub("", names[:500]))
        others = _OTHERS.fullmatch(last) if named else None
        return len(named) + (int(others[1] or others[2]) if others else 1)
    if site.likes_attribute:
        return parse_likes(document.attribute(site.likes, site.likes_attribute, box))
    return parse_likes(document.find_line(site.likes, box))


def thread_key(document: Document, site: str) -> str:
    """The key that all pages of the thread share, whatever session or board their URLs name."""
    number = _thread_number(document)
    return f"{site}:{document.host}:{number}" if number else document.key(site)


def split_opening(
    document: Document, first: Node | None, posts: tuple[Answer, ...]
) -> tuple[str | None, tuple[Answer, ...]]:
    """The question's body and the answers. On a later page, the first post is an answer too."""
    labels = (node.text(strip=True) for node in document.all(_LABELS, first)) if first else ()
    positions = (_POSITION.fullmatch(label) for label in labels if label not in posts[0].text)
    position = next(filter(None, positions), None)
    opens = (position[1] or position[2]) in ("0", "1") if position else not _is_later_page(document)
    return (posts[0].text or None, posts[1:]) if opens else (None, posts)


def next_page(document: Document, selector: str = "") -> tuple[str, ...]:
    """The link to the thread's next page, if any. Links to the page itself or to another thread do not count."""
    links = document.links(", ".join(filter(None, (selector, "[rel~=next]"))))
    if not links:
        anchors = (node for node in document.all("a[href]") if _NEXT_WORDS.fullmatch(node.text()[:30]))
        links = tuple(filter(None, (document.link(node.attrs.get("href")) for node in anchors)))
    number = _thread_number(document)
    return tuple(link for link in links if link != document.canonical and number in link)[:1]


def _thread_number(document: Document) -> str:
    addresses = [url.split("/", 3)[3] for url in (document.canonical, document.url) if url]
    matches = (pattern.search(f"/{address}") for pattern in (_THREAD_NUMBER, _ANY_NUMBER) for address in addresses)
    return next((match[1] for match in matches if match), "")


def _is_later_page(document: Document) -> bool:
    in_address = any(_LATER_ADDRESS.search(url) for url in (document.url, document.canonical) if url)
    return in_address or bool(_LATER_TITLE.search(document.title) or document.first("link[rel=prev][href*=page]"))
