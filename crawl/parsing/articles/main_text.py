"""An article's title and what it promises; and its lines, without the site's frame, credits and references."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal

from ....core.text import comparable
from ..document import Document, Node, ancestors
from ..headlines import LONGEST_HEADLINE, MONTH, NUMBER_WORDS, find_marker, read_number, size, words_start
from ..text import HEADINGS, Line

_SITE_NAME = re.compile(r"\s*[|｜_]\s*|\s+[-–—·»]\s+|(?<=[^\x00-\x7f])\s?[-—]+\s?(?=[^\x00-\x7f])|(?<=\?)-")
_BADGES = "[class*=badge], .article-tag, .original-logo, .headerlink"
_NOT_ASKING = re.compile(
    "(?:[无無不][论論]|不管)(?:如何|怎[么麼样樣]|什[么麼]|哪)|[不没沒](?:有)?(?:怎|什)[么麼]|哪怕|什[么麼]都"
)
_ASKING = re.compile(
    r"[?？¿؟]|如何|怎[么麼样樣]|咋[办辦样]|哪[些个個种種几幾里裡儿款类]|[什甚][么麼]|[为為][何啥]|[有是吃]啥|有何|多[少久]|[吗嗎呢](?:$|\W)"
    r"|なぜ|どうやって|には$|(?:^|[:：.!–—-]\s)(?:how|what|why|which|when|where|who)\b|\bhow (?:to|do|can)\b"
    r"|^(?:can|should|does|is|are|do (?:i|you|we))\b",
    re.IGNORECASE,
)
_ASKING_FOR_ONE = re.compile(
    r"什[么麼]是|是什[么麼](?:意思)?\W*$|[会會]怎|多[少久]|[吗嗎]\W*$"
    r"|^(?:what(?: is|.s)(?! the best)|how (?:much|many|long|did|does)"
    r"|who|when|can|should|does|do|is|are)\b",
    re.IGNORECASE,
)
_ASKING_HOW = re.compile(
    r"如何|怎[么麼样樣](?!了|死|回事|还|還|会|會|看待)|咋[办辦]|教你|教程|攻略|指南|[这這][样樣么麼]|方法"
    r"|\bhow (?:to|do (?:i|you|we)|can|should|i|we)\b|\b(?:guide|tutorial|checklist)\b",
    re.IGNORECASE,
)
_ASKING_FOR_MANY = re.compile(
    r"[哪这這那]些|[这這哪]?[几幾][个個种種点點招步类類款件条條大样樣项項]|什[么麼][样樣]的|[吃喝用穿做买買送]什[么麼]|[盘盤][点點]|排行|清[单單]"
    r"|技巧|[妙绝絕]招|[窍竅][门門]|秘[诀訣]|步[骤驟]|要[点點]|[误誤][区區]|禁忌|注意事[项項]|好[处處]|危害|功效|大全|有(?:什[么麼]|何|啥)"
    r"|\b(?:best|top|favou?rite|which|what (?:are|to|\w+s(?<!does)(?<!is)|\w+ \w+ (?:do|should|are))|these|essentials?"
    r"|ways|tips|steps|reasons|things|ideas|habits|mistakes|signs|trends|strategies|benefits|alternatives|examples"
    r"|lessons|rules|tricks|hacks|secrets|types|techniques|methods|practices|tools|principles|factors|picks)\b",
    re.IGNORECASE,
)
_WORDS = "|".join(NUMBER_WORDS[1:])
_COUNT = re.compile(
    r"(?<![\d第.,:$£€/一二三四五六七八九十百千])(\d{1,2}|[两兩]|[一二三四五六七八九十]{1,3})\s?"
    r"(?:[个個](?![月亿億小])|大(?!会|會)|[种種招步点點条條类類款件项項样樣道本部句位处處味组組]|方面|生肖"
    r"|星座|[妙绝絕]招|技巧|方法|原[则則因]|[误誤][区區]|[习習][惯慣])"
    rf"|(?<![\w.,:$£€/#-])(\d{{1,2}}|{_WORDS})\+?[ -]"
    r"(?!(?:minute|min|hour|day|week|month|year|percent|million|billion"
    r"|and|or|to|of(?! the)|on|in|for)s?\b)[\"“‘']?[a-z]"
    rf"|\btop[ -]?(\d{{1,2}}|{_WORDS})\b",
    re.IGNORECASE,
)

Promise = Literal["many", "how", "open", "one", "nothing"]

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
"""Each element around a line, with its parent's `mem_id`, by its own. Parents come before their children."""


def page_title(document: Document) -> str:
    """The heading that names the page, or else its title without the site's name."""
    parts = [part for part in _SITE_NAME.split(document.title[:500]) if part] or [""]
    stated = next(filter(is_question, parts), None) or max(parts[:2], key=len)
    headings = [text for node in document.all("h1")[:5] if (text := document.line(node, _BADGES))]
    named = [text for text in headings if comparable(stated) in comparable(text)]
    # An h1 is often the site's logo, and then it is one of the title's other parts.
    others = [text for text in headings if text not in parts and (invites_list(text) or not invites_list(stated))]
    if not named and any(document.line(node) == stated for node in document.all("h2")[:10]):
        return stated
    return next(iter(named or sorted(others, key=invites_list, reverse=True)), stated)


def promise(title: str) -> Promise:
    """What the title leads a reader to expect: several things, a way to do something, any answer, or one fact."""
    if _ASKING_FOR_MANY.search(title):
        return "many"
    if _ASKING_HOW.search(_NOT_ASKING.sub("", title)):
        return "how"
    if _ASKING_FOR_ONE.search(title) and not re.search(r"[?？:：]\s*\w", title):
        return "one"
    return "open" if is_question(title) else "nothing"


def invites_list(title: str) -> bool:
    """Whether it asks anything, or promises several things."""
    return promise(title) != "nothing" or bool(counts(title))


def counts(text: str) -> set[int]:
    """The numbers in "5 ways to sleep" or "六个方法", which tell the right list from the others."""
    return {read_number("".join(groups)) for groups in _COUNT.findall(text)} - {0, 1}


def is_question(text: str) -> bool:
    return bool(_ASKING.search(_NOT_ASKING.sub("", text)))


def main_lines(document: Document, title: str) -> list[Line]:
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


def without_teasers(lines: list[Line], start: int) -> list[Line]:
    """The lines up to where, after `start`, the links to other articles begin."""
    teasers = [i for i in range(start, len(lines)) if lines[i].block.tag in HEADINGS and is_link(lines[i])]
    return _without_labels(lines[: teasers[0]]) if len(teasers) > 1 else lines


def is_link(line: Line) -> bool:
    return line.linked > 0.6 * len(line.text)


def _prose(line: Line) -> int:
    """The line's size if it is running text, and else 0."""
    length = size(line.text)
    return length if length >= _PROSE and not is_link(line) else 0


def _totals(values: Iterable[tuple[Line, float]], elements: Elements) -> dict[int, float]:
    """For each element, the sum of the values of the lines within it. The whole page's is under 0."""
    totals = dict.fromkeys((0, *elements), 0.0)
    for line, value in values:
        totals[line.block.mem_id] += value
    for number, (_, parent) in reversed(elements.items()):
        totals[parent] += totals[number]
    return totals


def _without_frame(lines: list[Line], elements: Elements) -> list[Line]:
    """Drop what is named as a sidebar, comments and the like, unless it wraps the article: `has-sidebar` may."""
    titled = {node.mem_id for line in lines if line.block.tag == "h1" for node in ancestors(line.block)}
    named = {number: _names(node) for number, (node, _) in elements.items()}
    comments = _inside((n for n, names in named.items() if n not in titled and _is_comments(names)), elements)
    prose = _totals(((line, _prose(line)) for line in lines if line.block.mem_id not in comments), elements)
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


def _within_article(lines: list[Line], elements: Elements) -> list[Line]:
    """The lines of the innermost element that holds nearly all the running text and few of the links."""
    worth = _totals(((line, _prose(line) - is_link(line) * size(line.text) / 2) for line in lines), elements)
    enough = _NEARLY_ALL * max(worth.values())
    holders = [n for n, (node, _) in elements.items() if worth[n] >= enough > 0 and node.tag not in _PARTS_OF_TEXT]
    inside = _inside(holders[-1:], elements)
    first = next((index for index, line in enumerate(lines) if line.block.mem_id in inside), 0)
    heading = next((index for index in reversed(range(first)) if lines[index].block.tag == "h1"), first)
    lead = [line for line in lines[heading:first] if _prose(line) and _is_sentence(line)]  # It may stand apart.
    return lead + ([line for line in lines if line.block.mem_id in inside] or lines)


def _trimmed(lines: list[Line], title: str) -> list[Line]:
    """Without the title and the dateline above the text, and the stray labels below it."""
    top = next((index for index, line in enumerate(lines) if size(line.text) > 150 and line.text != title), len(lines))
    title = comparable(title)
    titles = [index for index, line in enumerate(lines[:top]) if title and comparable(line.text).endswith(title)]
    start = titles[-1] + 1 if titles else 0
    opening = [line for line in lines[start:top] if not _DATELINE.search(line.text) or _is_sentence(line)]
    return _without_labels(opening + lines[top:])


def _without_labels(lines: list[Line]) -> list[Line]:
    while lines and not _is_sentence(lines[-1]) and (lines[-1].block.tag in HEADINGS or _is_label(lines)):
        lines.pop()
    return lines


def _is_label(lines: list[Line]) -> bool:
    last = lines[-1]
    if last.block.tag in ("li", "tr", "pre") or _prose(last) or find_marker(last.text):
        return False
    return last.block.tag != "p" or is_link(last)


def _is_sentence(line: Line) -> bool:
    return line.text.endswith(tuple("。.！!")) and line.block.tag not in HEADINGS


def _elements_around(lines: list[Line]) -> Elements:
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


def _without_back_matter(lines: list[Line]) -> Iterator[Line]:
    """Drop references and related reading, from their label to the next heading of the same rank."""
    label, started = None, False
    for line in lines:
        if started and len(line.text) < 40 and _BACK_MATTER.fullmatch(line.text) and not is_link(line):
            label = line.block.tag if line.block.tag in HEADINGS else "h6"
        elif label and line.block.tag in HEADINGS and (line.block.tag or "") <= label:
            label = None
        if not label:
            started = started or bool(_prose(line))
            yield line


def _is_credit(line: Line) -> bool:
    return size(line.text) <= 2 * LONGEST_HEADLINE and bool(_CREDIT.search(line.text)) and not words_start(line.text)


def _is_linked_headline(line: Line, following: Line | None) -> bool:
    if following is None or is_link(following) or (line.block.tag not in HEADINGS and find_marker(following.text)):
        return False
    marker = find_marker(line.text)
    return line.block.tag in HEADINGS or bool(line.lead or (marker and not marker.foreign))
