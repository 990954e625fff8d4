"""wikiHow in any language: the passage is the steps' text, and the spans are their headlines."""

import re
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from ....core.records import Answer, Thread
from ...page import Page
from ..document import Document, Node, ancestors
from ..headlines import in_parts, list_answer
from ..structured import licensed, page_author

HOME = "https://www.wikihow.com/"
_STEPS = "ol.steps_list_2 div.step, div.section.steps div.step"
_JUNK = (
    "sup.reference, .ts_popup, .mwimg, .image_details, .step_num, .gallery, .wh_ad_inner, .wh_ad, .ad_label, "
    ".al_method, .editsection, .autonumber, button, div.step"
)
_BREADCRUMBS = "#breadcrumb a, .breadcrumbs a"
_SITE_TITLE = re.compile(r"^wikiHow\b|(?:[-|–]|from) wikiHow(?: \w+)?$")
_TITLE_SUFFIX = re.compile(r"\s+[-|–]\s*wikiHow.*")
_CATEGORY = re.compile(
    r"/(?:[CK]at[eé]gor\w+|Категория|カテゴリ|分类|分類|분류|تصنيف|श्रेणी|หมวดหมู่|Thể-loại):|:CategoryListing$"
)
_ONE_SEGMENT = r"^https?://[^/]+/[^/?]+(?:\?pg=\d+)?$"


def parse(document: Document) -> Page | None:
    steps = document.all(_STEPS)
    if not (steps or _SITE_TITLE.search(document.title) or "wikihow" in document.host):
        return None
    links = _links(document)
    if not steps:
        if document.first("div.pagepolicy"):
            return Page("missing", reason="withheld")
        if document.first(".noarticletext, #noarticletext"):
            return Page("missing", reason="deleted")
        here = urlsplit(document.url or "").path
        return Page("listing", links=links, more=tuple(link for link in links if f"{here}?pg=" in link))
    (answer,) = licensed(document, [_passage(document, steps)])
    subject = document.find_line(f":is({_BREADCRUMBS}):not([href*=CategoryListing])[href*=':']") or None
    question = _TITLE_SUFFIX.sub("", document.find_line("h1"))
    introduction = document.find_text("#mf-section-0, #intro > p:not([id])", junk=_JUNK) or None
    thread = Thread(question, (answer,), subject=subject, key=document.key("wikihow"), description=introduction)
    return Page("list", (thread,), links, reason=None if answer.spans else "no_steps")


def _passage(document: Document, steps: list[Node]) -> Answer:
    lines, parts, titles = [], [], _part_titles(document)
    for step in steps:
        for index, line in enumerate(document.lines(step, _JUNK, marked="b, strong")):
            lines.append((line.text, [] if index else [(0, line.lead)]))
            if not index and line.lead:
                parts.append(next((titles[node.mem_id] for node in ancestors(step) if node.mem_id in titles), ""))
    return replace(in_parts(list_answer(lines), parts), **page_author(document))


def _part_titles(document: Document) -> dict[int, str]:
    """The title of each method or part, by its section's `mem_id`."""
    sections = document.all("div.section.steps")
    return {node.mem_id: document.find_line(".mw-headline", node, ".method_label") for node in sections}


def _links(document: Document) -> tuple[str, ...]:
    """This edition's articles and categories: other titles with a colon are user, talk and special pages."""
    hosts = {urlsplit(url).netloc for url in (document.url or HOME, document.canonical) if url}
    breadcrumbs = set(document.links(_BREADCRUMBS, home=HOME))
    links = []
    for link in document.links(pattern=_ONE_SEGMENT, home=HOME):
        parts = urlsplit(link)
        title = unquote(parts.path)
        if parts.netloc in hosts and (":" not in title or link in breadcrumbs or _CATEGORY.search(title)):
            links.append(link)
    return tuple(links)
