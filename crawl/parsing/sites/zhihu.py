"""Zhihu's question and answer pages."""

from ....core.likes import parse_likes
from ....core.records import Answer, Thread
from ...page import Page
from ...urls import resolve
from ..document import Document, Node

HOME = "https://www.zhihu.com/"
_QUESTION_LINK = r"/question/(\d+)(?:/answer/\d+)?(?:$|\?)"
_JUNK = (
    "figure, button, .RichText-LinkCardContainer, .LinkCard, .RichText-MCNLinkCardContainer, .MCNLinkCard, "
    ".RichText-ADLinkCardContainer, .RichText-EduCardContainer, .RichText-video, .video-box, .ReferenceList, "
    "[data-draft-type$=card], sup[data-draft-type=reference]"
)


def parse(document: Document) -> Page | None:
    title = document.first("h1.QuestionHeader-title")
    if not (title or document.first(".AnswerItem, .TopicMain, .ExploreHomePage, .SignFlowHomepage")):
        return None
    links = document.links("a[href*='/question/']:not(.AuthorInfo a)", _QUESTION_LINK, HOME)
    if not title:
        return Page("blocked", reason="login") if document.first(".SignFlowHomepage") else Page("listing", links=links)
    own_address = document.attribute("meta[itemprop=url][content*='/question/']", "content")
    number = own_address.partition("/question/")[2].partition("/")[0] or document.find_in_address(_QUESTION_LINK)
    thread = Thread(
        document.line(title),
        tuple(_answer(document, item) for item in document.all(".AnswerItem")),
        url=resolve(document.url or HOME, f"/question/{number}") if number else None,
        subject=document.find_line(".QuestionTopic") or None,
        key=number and f"zhihu:{number}",
        description=document.find_text(".QuestionRichText", junk=_JUNK) or None,
    )
    return Page("qa", (thread,), links)


def _answer(document: Document, item: Node) -> Answer:
    body = document.first(".RichText[itemprop=text], .RichContent-inner .RichText", item)
    likes = parse_likes(document.attribute("meta[itemprop=upvoteCount]", "content", item))
    name, url = (document.attribute(f".AuthorInfo meta[itemprop={key}]", "content", item) for key in ("name", "url"))
    profile = None if url.endswith("/people/") else document.link(url, HOME)  # Anonymous writers have none.
    key = item.attrs.get("name") or ""
    return Answer(document.text(body, _JUNK), likes, key=key, author=name or None, author_url=profile)
