"""An article's main text, without the site's frame, credits and references (boilerplate removal)."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ....core.text import comparable
from ..document import Document, Node, ancestors
from ..headlines import LONGEST_HEADLINE, MONTH, find_marker, size, words_start
from ..text import HEADINGS, PageLine

_NEVER_TEXT = (
    "nav, [role=navigation], [role=dialog], figcaption, .wp-caption-text, .img_descr, sup.reference, "
    "button:not(h2 *, h3 *, h4 *)"
)
_FRAME_TAGS = {"aside", "footer", "form", "menu"}
_FRAME_WORDS = {
    *("ad", "ads", "author", "authors", "breadcrumb", "breadcrumbs", "byline", "caption", "copyright"),
    *("foot", "footer", "footnotes", "hot", "menu", "modal", "nav", "navbar", "newsletter", "popular", "popup"),
    *("promo", "rank", "ranking", "references", "share", "sharing", "side", "social", "subscribe", "tags", "toc"),
    "trending",
}
_FRAME_STEM = re.compile(
    r"comment(?!ary)|related|sidebar|featuredarticle|advert|cookie|recommend|author(?:bio|box|info)"
)
_COMMENTS = re.compile(r"(?<![\w-])comment(?!ary|s-open)", re.IGNORECASE)
_BACK_MATTER = re.compile(
    r"\W*(?:(?:主要)?[参參]考(?:文[献獻]|[资資]料|[阅閱][读讀]|[链鏈]接|[来來]源)?|[注註][释釋]|(?:相[关關]|推[荐薦]|延伸|往期|[热熱][门門])"
    r"(?:[阅閱][读讀]|文章|推[荐薦]|新[闻聞]|[链鏈]接|回[顾顧])|猜你喜[欢歡]|(?:网友|全部|最新|热门)?[评評][论論]|references?|bibliography"
    r"|sources|works cited|(?:foot|end)notes|further reading|see also|related (?:posts|articles|stories|reading)"
    r"|you (?:may|might) also like|(?:\d+ )?comments|leave a (?:reply|comment)|about the author|most (?:read|popular)"
    r"|(?:recent|latest|popular|recommended|more|similar) (?:posts|articles|stories|news)|(?:read|up) next"
    r"|keep reading|you.ll also (?:love|like)|精彩推[荐薦]|大家都在看)\W*",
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
_DATELINE = re.compile(
    r"(?i)\d{4}\s?[-/.年]\s?\d\d?\s?[-/.月]\s?\d"
    rf"|\b{MONTH}\.? (?:\d\d?\w*,? )?\d{{4}}"
    r"|\d min(?:ute)?s? read|^(?:written |posted )?by:? (?-i:[A-Z])|\s[>›»]\s"
)
_UTILITY_CLASS = re.compile(r"(?<!\S)(?:[^\s:\[]*+[:\[]|(?:category|tag|has|with|no)-)\S*")
_PARTS_OF_TEXT = {"ol", "ul", "li", "dl", "p", "blockquote", "pre"}
_PROSE = 60
_PARAGRAPHS = 8
_NEARLY_ALL = 0.88

Elements = dict[int, tuple[Node, int]]
"""By `mem_id`, each element that holds a line, with its parent's `mem_id`. Parents come before their children."""


def main_lines(document: Document, title: str) -> list[PageLine]:
    """The article from below its title to its last paragraph."""
    main = document.first("main")
    body = main if main and len(document.all("p", main)) >= _PARAGRAPHS else document.tree.body
    lines = document.lines(body, _NEVER_TEXT, marked="b, strong") if body else []
    elements = _elements_around(lines)
    lines = list(_without_back_matter(_within_article(_without_frame(lines, elements), elements)))
    lines = [
        line
        for line, following in zip(lines, [*lines[1:], None], strict=False)
        if not _is_credit(line) and (not is_link(line) or _is_linked_headline(line, following))
    ]
    return _trimmed(lines, title)


def without_teasers(lines: list[PageLine], start: int) -> list[PageLine]:
    """The lines above the linked headings of other articles, if there are two or more such headings after `start`."""
    teasers = [i for i in range(start, len(lines)) if lines[i].block.tag in HEADINGS and is_link(lines[i])]
    return _without_labels(lines[: teasers[0]]) if len(teasers) > 1 else lines


def is_link(line: PageLine) -> bool:
    return line.linked > 0.6 * len(line.text)


def _prose_size(line: PageLine) -> int:
    """The line's size if it is running text, and else 0."""
    length = size(line.text)
    return length if length >= _PROSE and not is_link(line) else 0


def _totals(values: Iterable[tuple[PageLine, float]], elements: Elements) -> dict[int, float]:
    """For each element, the sum of the values of the lines within it. The whole page's is under 0."""
    totals = dict.fromkeys((0, *elements), 0.0)
    for line, value in values:
        totals[line.block.mem_id] += value
    for number, (_, parent) in reversed(elements.items()):
        totals[parent] += totals[number]
    return totals


def _without_frame(lines: list[PageLine], elements: Elements) -> list[PageLine]:
    """Drop sidebars, comments and the like, by their tag, class or id. An element around the article always stays."""
    titled = {node.mem_id for line in lines if line.block.tag == "h1" for node in ancestors(line.block)}
    named = {number: _names(node) for number, (node, _) in elements.items()}
    comments = _inside((n for n, names in named.items() if n not in titled and _is_comments(names)), elements)
    prose = _totals(((line, _prose_size(line)) for line in lines if line.block.mem_id not in comments), elements)
    of_frames = set(filter(_names_frame, set(named.values())))  # Most names stand many times on a page.
    frames = [n for n, (node, _) in elements.items() if named[n] in of_frames or node.tag in _FRAME_TAGS]
    frames = [n for n in frames if n not in titled]
    alike: Counter[str] = Counter()  # The items of a list may each be a `ranking-item`.
    for number in frames:
        alike[named[number] or str(number)] += int(prose[number])
    framed = _inside((n for n in frames if alike[named[n] or str(n)] <= prose[0] / 2), elements)
    return [line for line in lines if line.block.mem_id not in framed]


def _inside(outer: Iterable[int], elements: Elements) -> set[int]:
    """These elements and all those within them."""
    found = set(outer)
    for number, (_, parent) in elements.items():
        if parent in found:
            found.add(number)
    return found


def _within_article(lines: list[PageLine], elements: Elements) -> list[PageLine]:
    """The lines of the innermost element that holds nearly all the running text and few of the links."""
    worth = _totals(((line, _prose_size(line) - is_link(line) * size(line.text) / 2) for line in lines), elements)
    enough = _NEARLY_ALL * max(worth.values())
    holders = [n for n, (node, _) in elements.items() if worth[n] >= enough > 0 and node.tag not in _PARTS_OF_TEXT]
    inside = _inside(holders[-1:], elements)
    first = next((index for index, line in enumerate(lines) if line.block.mem_id in inside), 0)
    heading = next((index for index in reversed(range(first)) if lines[index].block.tag == "h1"), first)
    lead = [line for line in lines[heading:first] if _prose_size(line) and _is_sentence(line)]  # An intro outside it.
    return lead + ([line for line in lines if line.block.mem_id in inside] or lines)


def _trimmed(lines: list[PageLine], title: str) -> list[PageLine]:
    """The lines without the title and dateline above the text, and without stray labels below it."""
    top = next((index for index, line in enumerate(lines) if size(line.text) > 150 and line.text != title), len(lines))
    title = comparable(title)
    titles = [index for index, line in enumerate(lines[:top]) if title and comparable(line.text).endswith(title)]
    start = titles[-1] + 1 if titles else 0
    opening = [line for line in lines[start:top] if not _DATELINE.search(line.text) or _is_sentence(line)]
    return _without_labels(opening + lines[top:])


def _without_labels(lines: list[PageLine]) -> list[PageLine]:
    while lines and not _is_sentence(lines[-1]) and (lines[-1].block.tag in HEADINGS or _ends_in_label(lines)):
        lines.pop()
    return lines


def _ends_in_label(lines: list[PageLine]) -> bool:
    last = lines[-1]
    if last.block.tag in ("li", "tr", "pre") or _prose_size(last) or find_marker(last.text):
        return False
    return last.block.tag != "p" or is_link(last)


def _is_sentence(line: PageLine) -> bool:
    return line.text.endswith(tuple("。.！!")) and line.block.tag not in HEADINGS


def _elements_around(lines: list[PageLine]) -> Elements:
    elements: Elements = {}
    for line in lines:
        new, node = [], line.block
        while node is not None and node.mem_id not in elements:
            new.append(node)
            node = node.parent
        parent = node.mem_id if node else 0
        for node in reversed(new):
            elements[node.mem_id] = node, parent
            parent = node.mem_id
    return elements


def _names(node: Node) -> str:
    attributes = node.attributes
    if node.tag in HEADINGS:  # A heading's id is made from its words.
        return ""
    return f"{attributes.get('class') or ''} {attributes.get('id') or ''}".lower() if attributes else ""


def _is_comments(names: str) -> bool:
    return "comment" in names and bool(_COMMENTS.search(names))


def _names_frame(names: str) -> bool:
    return _has_frame_word(names) and _has_frame_word(_UTILITY_CLASS.sub("", names))


def _has_frame_word(names: str) -> bool:
    words = names.replace("-", " ").replace("_", " ").split()
    return not _FRAME_WORDS.isdisjoint(words) or bool(_FRAME_STEM.search(names))


def _without_back_matter(lines: list[PageLine]) -> Iterator[PageLine]:
    """Drop references and related reading, from their label to the next heading of the same rank."""
    label, started = None, False
    for line in lines:
        if started and len(line.text) < 40 and _BACK_MATTER.fullmatch(line.text) and not is_link(line):
            label = line.block.tag if line.block.tag in HEADINGS else "h6"
        elif label and line.block.tag in HEADINGS and (line.block.tag or "") <= label:
            label = None
        if not label:
            started = started or bool(_prose_size(line))
            yield line


def _is_credit(line: PageLine) -> bool:
    return size(line.text) <= 2 * LONGEST_HEADLINE and bool(_CREDIT.search(line.text)) and not words_start(line.text)


def _is_linked_headline(line: PageLine, following: PageLine | None) -> bool:
    if following is None or is_link(following) or (line.block.tag not in HEADINGS and find_marker(following.text)):
        return False
    marker = find_marker(line.text)
    return line.block.tag in HEADINGS or bool(line.lead or (marker and not marker.foreign))
