"""The lines of an article, without the site's frame, credits and references."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from ..document import Document, Node, ancestors
from ..headlines import LONGEST_HEADLINE, find_marker, size
from ..text import Line
from ..visibility import HEADINGS

_NEVER_TEXT = (
    "nav, [role=navigation], [role=dialog], figcaption, .wp-caption-text, .img_descr, sup.reference, "
    "button:not(h2 *, h3 *, h4 *)"
)
_FRAME_TAGS = {"aside", "footer", "form", "menu"}
_FRAME_NAME = re.compile(
    r"(?:^|[\s_-])(?:ads?|advert\w*|author\w*|breadcrumbs?|byline|caption|cookie\w*|copyright|foot|footer|footnotes"
    r"|hot|menu|modal|nav|navbar|newsletter|popular|popup|promo|rank\w*|recommend\w*|references|share|sharing|side"
    r"|social|subscribe|tags|toc|trending)(?:$|[\s_-])|comment(?!ary)|related|sidebar|featuredarticle",
    re.IGNORECASE,
)
_COMMENTS = re.compile(r"(?<![\w-])comment(?!ary|s-open)", re.IGNORECASE)
_BACK_MATTER = re.compile(
    r"\W*(?:(?:主要)?[参參]考(?:文[献獻]|[资資]料|[阅閱][读讀]|[链鏈]接|[来來]源)?|[注註][释釋]|(?:相[关關]|推[荐薦]|延伸|往期|[热熱][门門])"
    r"(?:[阅閱][读讀]|文章|推[荐薦]|新[闻聞]|[链鏈]接|回[顾顧])|猜你喜[欢歡]|(?:网友|全部|最新|热门)?[评評][论論]|references?|bibliography"
    r"|sources|works cited|(?:foot|end)notes|further reading|see also|related (?:posts|articles|stories|reading)"
    r"|you (?:may|might) also like|(?:\d+ )?comments|leave a (?:reply|comment)|about the author|most (?:read|popular)"
    r"|frequently asked questions|faqs?)\W*",
    re.IGNORECASE,
)
_CREDIT = re.compile(
    r"^\W*(?:(?:[责責]任)?[编編][辑輯]|[责責][编編]|作者|[文图圖]|(?:文章|本文)?[来來]源|原[标標][题題]|[图圖][注註]"
    r"|(?:免[责責]|版[权權]|特别)?[声聲]明"
    r"|[关關][键鍵][词詞]|[发發]布(?:日期|[时時][间間])|[当當]前位置"
    r"|(?:photo|image)(?: credit| source)?|source|related|read more)\s*[:：/|︱丨]"
    r"|[图圖]片?[来來][源自]|[题題][图圖][来來]自|敬[请請][关關][注註]|[关關][注註]公[众眾][号號]|返回搜狐"
    r"|[未禁].{0,8}[转轉][载載]|版[权權]所有|all rights reserved"
    r"|^(?:advertisement|[广廣]告|share(?: this| it)?)\W*$",
    re.IGNORECASE,
)
_PROSE = 60


def main_lines(document: Document) -> list[Line]:
    body = document.tree.body
    lines = document.lines(body, _NEVER_TEXT, marked="b, strong") if body else []
    lines = list(_without_back_matter(_without_frame(lines)))
    return [
        line
        for line, following in zip(lines, [*lines[1:], None], strict=False)
        if not _is_credit(line) and (not is_link(line) or _is_linked_headline(line, following))
    ]


def is_link(line: Line) -> bool:
    return line.linked > 0.6 * len(line.text)


def _without_frame(lines: list[Line]) -> list[Line]:
    """Drop what is named as a sidebar, comments and the like, unless it wraps the article: `has-sidebar` may."""
    elements = _elements_around(lines)
    prose: Counter[int] = Counter()
    for line in lines:
        prose[line.block.mem_id] += size(line.text) if size(line.text) >= _PROSE and not is_link(line) else 0
    half = prose.total() / 2
    titled = {line.block.mem_id for line in lines if line.block.tag == "h1"}
    for number, (_, parent) in reversed(elements.items()):
        prose[parent] += prose[number]
        titled.update([parent] if number in titled else ())
    framed: set[int] = set()
    for number, (node, parent) in elements.items():
        wraps = number in titled or (prose[number] > half and not _COMMENTS.search(_names(node)))
        if parent in framed or (not wraps and _is_frame(node)):
            framed.add(number)
    return [line for line in lines if line.block.mem_id not in framed]


def _elements_around(lines: list[Line]) -> dict[int, tuple[Node, int]]:
    """Each element around a line, with its parent's `mem_id`, by its own. Parents come before their children."""
    elements: dict[int, tuple[Node, int]] = {}
    for line in lines:
        new = list(takewhile(lambda node: node.mem_id not in elements, ancestors(line.block)))
        elements.update((node.mem_id, (node, node.parent.mem_id if node.parent else 0)) for node in reversed(new))
    return elements


def _names(node: Node) -> str:
    return f"{node.attrs.get('class') or ''} {node.id or ''}"


def _is_frame(node: Node) -> bool:
    # A heading's id is made from its words.
    return node.tag in _FRAME_TAGS or (node.tag not in HEADINGS and bool(_FRAME_NAME.search(_names(node))))


def _without_back_matter(lines: list[Line]) -> Iterator[Line]:
    """Drop references and related reading, from their label to the next heading of the same rank."""
    label, started = None, False
    for line in lines:
        if started and len(line.text) < 40 and _BACK_MATTER.fullmatch(line.text) and not is_link(line):
            label = line.block.tag if line.block.tag in HEADINGS else "h6"
        elif label and line.block.tag in HEADINGS and (line.block.tag or "") <= label:
            label = None
        if not label:
            started |= size(line.text) >= _PROSE and not is_link(line)
            yield line


def _is_credit(line: Line) -> bool:
    return size(line.text) <= 2 * LONGEST_HEADLINE and bool(_CREDIT.search(line.text)) and not find_marker(line.text)


def _is_linked_headline(line: Line, following: Line | None) -> bool:
    if following is None or is_link(following) or find_marker(following.text):
        return False
    return line.block.tag in HEADINGS or bool(line.lead or find_marker(line.text))
