"""A page's title, and what kind of answer it promises."""

import re
from typing import Literal

from ....core.text import comparable
from ..document import Document
from ..headlines import NUMBER_WORDS, read_number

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
    """Whether the title asks anything, or promises several things."""
    return promise(title) != "nothing" or bool(counts(title))


def counts(text: str) -> set[int]:
    """The numbers in "5 ways to sleep" or "六个方法", which tell the right list from the others."""
    return {read_number("".join(groups)) for groups in _COUNT.findall(text)} - {0, 1}


def is_question(text: str) -> bool:
    return bool(_ASKING.search(_NOT_ASKING.sub("", text)))
