"""What a question asks for. The score and the answer types both ask here, and the patterns are in `data/`."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

DATA = Path(__file__).with_name("data")
LANGUAGES = ("zh", "en")

KINDS = {
    "name": "asks for one name or value",
    "several": "asks for several things",
    "double": "is two questions",
    "meaning": "asks what something means",
    "opinion": "asks for an opinion, or what something is like",
    "way": "asks how to do something",
    "yes_no": "asks for a yes or no",
    "difference": "asks how things differ",
    "aspects": "asks for features, signs or effects",
    "cause": "asks for a cause or an account",
    "either": "offers two choices",
    "best_one": "asks which one is best",
    "any": "asks what there is",
    "advice": "asks what to choose",
    "time": "asks when",
    "extent": "asks how long or how much",
    "amount": "asks for a number",
    "single": "asks for one thing",
    "makers": "asks who made or took part in something, or where it is found",
    "who": "asks who",
    "where": "asks where",
    "what": "asks for a fact",
    "trouble": "reports a fault",
    "members": "names a group of things",
    "topic": "only names a topic",
}
"""A question has the first kind whose pattern fits, so a narrow kind stands before the wide one that it corrects."""

MOST_CHARACTERS = 1000
"""Of a title or a description, which bounds the time that a pattern takes."""

_CHINESE = re.compile("[\u3400-\u9fff]{2}")
_SENTENCE = re.compile(r"[^。.!?\n]+\??")


class Asked(NamedTuple):
    language: str
    """Whose patterns were used. All that is not Chinese is read as English."""
    kind: str


def classify_question(title: str, description: str = "") -> Asked:
    """Both texts are folded. Where the title asks nothing, the description speaks for it."""
    asked = _classify(title[:MOST_CHARACTERS])
    if asked.kind != "topic" or not description:
        return asked
    sentences = [sentence.strip() for sentence in _SENTENCE.findall(description[:MOST_CHARACTERS])]
    # An English statement is full of "which" and "when", so only its questions count.
    asking = [_classify(sentence) for sentence in sentences if sentence.endswith("?") or _CHINESE.search(sentence)]
    return min([asked, *asking], key=lambda found: [*KINDS].index(found.kind))


def _classify(question: str) -> Asked:
    language = "zh" if _CHINESE.search(question) else "en"
    for asked, fits in _patterns(language):
        if fits(question):
            return asked
    return Asked(language, "topic")


@cache
def lexicon(language: str) -> dict[str, Any]:
    return tomllib.loads((DATA / f"{language}.toml").read_text("utf-8"))


@cache
def _patterns(language: str) -> list[tuple[Asked, Any]]:
    parts, written = lexicon(language).get("parts", {}), lexicon(language)["questions"]

    def expanded(pattern: str) -> str:
        return re.sub(r"<([a-z_]+)>", lambda named: expanded(parts[named[1]]), pattern)

    return [
        (Asked(language, kind), re.compile(expanded("|".join(written[kind]))).search)
        for kind in KINDS
        if kind in written
    ]
