"""Counts of likes, as sites and spreadsheets write them."""

import re
import unicodedata
from decimal import Decimal

MAX_LIKES = 10**15

_UNITS = {"": 1, "k": 10**3, "千": 10**3, "w": 10**4, "万": 10**4, "萬": 10**4, "m": 10**6, "亿": 10**8, "億": 10**8}
_COUNT = re.compile(
    r"(?P<before>\D*?)(?P<minus>[-−–]?)(?P<digits>\d+(?:[.,' ’]\d+)*)(?:e\+?(?P<exponent>\d\d?))?"
    r" ?(?:(?P<unit>[千万萬亿億]|[kwm](?![a-z]))(?P<tenths>\d?))?(?P<after>\D*)"
)
_NUMBER = re.compile(r"(?P<whole>[1-9]\d{0,2}(?P<mark>[.,' ’])\d{3}(?:(?P=mark)\d{3})*|\d+)(?:[.,](?P<fraction>\d+))?")
_DECORATION = re.compile(r"[\s+'\"()\[\]:~约約个個次人多余餘千]*")
_LIKE_WORD = re.compile("[赞贊讚顶頂票👍❤♥]|喜[欢歡]|有用|好[评評]|支持|いいね|like|vote|point|score|helpful")


def parse_likes(text: str) -> int | None:
    """The count in `1,234`, `1.2万`, `3k`, `１２ 赞` or `-2`. None where the text gives no single, certain count."""
    if text.isdecimal() and len(text) < 16:
        return int(text)
    found = _COUNT.fullmatch(unicodedata.normalize("NFKC", text).lower().strip()) if len(text) < 100 else None
    if not found:
        return None
    words = found["before"] + found["after"]
    if not (_DECORATION.fullmatch(words) or _LIKE_WORD.search(words)):
        return None
    number = _number(found["digits"], scaled=bool(found["unit"] or found["exponent"]))
    if number is None:
        return None
    number += Decimal(found["tenths"] or 0) / 10  # 1万2 is 1.2万.
    number *= _UNITS[found["unit"] or ""] * 10 ** int(found["exponent"] or 0)
    if number >= MAX_LIKES or number % 1:
        return None
    return -int(number) if found["minus"] else int(number)


def _number(digits: str, scaled: bool) -> Decimal | None:
    """The number in these digits. Likes are whole, so `1.234` is 1234, unless a unit follows as in `1.234k`."""
    if scaled and re.fullmatch(r"\d+\.\d+", digits):
        return Decimal(digits)
    parts = _NUMBER.fullmatch(digits)
    if not parts or re.fullmatch(r"[1-9]\d{0,2}\.000", digits):  # Five, or five thousand?
        return None
    return Decimal(re.sub(r"\D", "", parts["whole"]) + "." + (parts["fraction"] or "0"))
