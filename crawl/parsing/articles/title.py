"""An article's title, and whether it asks something."""

import re

from ....core.text import comparable
from ..document import Document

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


def page_title(document: Document) -> str:
    """The heading that names the page, or else its title without the site's name."""
    parts = [part for part in _SITE_NAME.split(document.title[:500]) if part] or [""]
    stated = next(filter(is_question, parts), None) or max(parts[:2], key=len)
    headings = [text for node in document.all("h1")[:5] if (text := document.line(node, _BADGES))]
    named = [text for text in headings if comparable(stated) in comparable(text)]
    # An h1 is often the site's logo, and then it is one of the title's other parts.
    others = [text for text in headings if text not in parts and (is_question(text) or not is_question(stated))]
    return next(iter(named or sorted(others, key=is_question, reverse=True)), stated)


def asks_for_one_thing(question: str) -> bool:
    """Whether it asks for a definition, a figure or a yes, so that subheadings would be aspects and not answers."""
    return bool(_ASKING_FOR_ONE.search(question)) and not re.search(r"[?？:：]\s*\w", question)


def is_question(text: str) -> bool:
    return bool(_ASKING.search(_NOT_ASKING.sub("", text)))
