"""Masking personal details character for character, so that no offset moves."""

import re
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any, TypeVar

from .records import Example, Item, Span
from .telephones import telephone_ranges

Record = TypeVar("Record", Item, Example)

# Each pattern is matched against text whose full-width forms are narrowed, and masks its group `detail`.
# Every repeat is bounded or possessive, so a pass takes linear time.

_GAP = r"[\s:,=是为為(\[【-]{0,4}"
_AMOUNT = r"[ ]?(?:[美日欧歐港韩]?元|英镑|块钱|公里|千米|字节|积分|吨|%|km\b|bytes|dollars|yuan)"
_NUMBER_START = r"(?<![\d¥$€£])(?<![a-z][/=])"  # Not within a number, a price or a URL.
_NUMBER_END = rf"(?!\d|\.\d{{1,9}}(?!\d)|{_AMOUNT})"
_DAY = r"(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"

_MOBILE = r"""(?:(?:\+|00)?86[ -]?|\(\+?86\)[ ]?)? (?=1[ -]?(?:[35789]|4[ -]?[5-9]|6[ -]?[2567]))
    (?: \d{3}(?P<a>[ .-]?)\d{4}(?P=a)\d{4} | \d{3}[ -]\d{8} | \d{7}[ -]\d{4}
      | \d{3}(?P<b>[ -])\d{3}(?P=b)\d{5} | \d{4}-(?:\d{3}-\d{4}|\d{4}-\d{3}) | \d(?P<c>[ -])(?:\d(?P=c)){9}\d )"""
_LANDLINE = r"""(?<!\d-)
    (?: \(0\d{1,3}\)[ -]?\d{3,4}[ -]?\d{4} | 0(?:10|2\d|[3-9]\d\d)(?:[ -]{1,3}\d{3,4}[ -]?\d{4}|[2-8]\d{6,7})
      | 0\d\d?-\d{3,4}-\d{4} | 09\d\d[ -]?\d{3}[ -]?\d{3} )
    (?:[/、][2-8]\d{6,7}(?!\d)){0,5} (?:[转轉-]\d{1,4}(?![\d-]))?"""
_HOTLINE = r"(?<!\d-)[48]00(?:-\d{3}-?\d{4}|-\d{4}-\d{3}|\d-\d{3}-\d{3}|(?!\d{3}0000)\d{7})"
_AMERICAN = r"(?<!\d[.-])(?:1[ .-]|1(?=\())?(?:\([2-9]\d\d\)[ .-]?|[2-9]\d\d[.-])[2-9]\d\d[.-]\d{4}(?!-\d)"
_INTERNATIONAL = r"(?<![)=])(?:\(\+[1-9]\d{0,2}\)|\+[1-9])(?:[ -]?\(?\d\)?){7,14}(?<=\d)"
_IDENTITY = rf"[1-8]\d{{5}}[ -]?(?:19|20)\d\d{_DAY}[ -]?\d{{3}}[\dx]"
_KNOWN_BY_SHAPE = "|".join((_IDENTITY, _INTERNATIONAL, _MOBILE, _LANDLINE, _HOTLINE, _AMERICAN))

# Other numbers and ids are known only by the words before them.
_PHONE_CUE = (
    r"(?:电话|電話(?:番号)?|热线|熱線|座机|传真|傳真|致电|拨打|撥打|手[机機][号號]|联系方式|携帯|전화(?:번호)?|[тТ]ел(?:ефон)?\.?"
    r"|\b(?:t[eé]l(?:[eé](?:phone|fono?|fone))?|(?:cell)?phone|mobile|cell|fax|call|dial|whatsapp)\.?)"
)
_DIALLED = r"(?![\d+-]*\.\d+(?![\d.]))(?:\+|\((?=\d+\)))?\d(?:(?:[ ./-]|[ ]?\(|\)[ -]?)?\d){6,14}"
_QQ_CUE = r"(?:(?<![a-z])(?:qq|q[群号號])|加我?q|扣扣|企鹅号|群[号號]|[群扣](?=\W{0,2}\d{7}))"
_WECHAT_CUE = r"(?:[微薇威v]信|加[v微薇](?!x|ip)|(?<![a-z])(?:vx|wx|weixin|wechat)(?:id)?(?![a-z]))"
_WECHAT_ID = r"(?!android|iphone|ipad|ios\d|windows|https?:|www\.)[a-z][\w-]{5,19}(?![\w-]|\.[a-z])"
_NAMED = r"(?:[号號群码碼]|[账帐帳][号號]|[ ]?(?:id|number|no\.)){0,3}(?:[ ](?:me|us|is|at|on)\b){0,2}"


def _patterns(*sources: str) -> tuple[re.Pattern[str], ...]:
    return tuple(re.compile(source, re.ASCII | re.IGNORECASE | re.VERBOSE) for source in sources)


_NUMBERS = _patterns(
    rf"(?=[\d(+]){_NUMBER_START}(?P<detail>{_KNOWN_BY_SHAPE}){_NUMBER_END}",
    rf"{_PHONE_CUE}{_NAMED}{_GAP}(?!(?:19|20)\d\d-)(?P<detail>{_DIALLED}){_NUMBER_END}",
    rf"{_QQ_CUE}{_NAMED}{_GAP}(?P<detail>[1-9]\d{{4,10}}(?:[/、,或]\d{{6,11}}){{0,5}}){_NUMBER_END}",
    rf"{_WECHAT_CUE}{_NAMED}{_GAP}(?P<detail>\d{{6,11}}){_NUMBER_END}",
    rf"身[份分][证證]字?{_NAMED}{_GAP}(?P<detail>\d{{14,18}}[\dx]|[a-z][12]\d{{8}})(?!\d)",
)
_ADDRESSES = _patterns(
    r"(?<=://)(?P<detail>[^\s/@*]{1,200}+)@",  # A user's name and password in a URL.
    r"""(?<![\w.%+-])(?P<detail>[\w.%+-]++(?:@|[ ]@[ ]|\(at\)|\[at\]|\#(?=(?:qq|163|126|gmail)\.com))
        (?![23]x\.)(?:[a-z\d-]{1,63}(?:\.|。(?=com))){1,8}[a-z]{2,24})""",
)
_WECHAT_IDS = _patterns(
    # Letters alone may be a word, as in "WeChat account", so they need a plainer announcement.
    rf"{_WECHAT_CUE}{_NAMED}{_GAP}(?=[a-z-]{{0,19}}[\d_])(?P<detail>{_WECHAT_ID})",
    rf"(?:{_WECHAT_CUE}{_NAMED}[ ]?:|[微薇v]信[号號]|加我?[微薇v]信){_GAP}(?P<detail>{_WECHAT_ID})",
    r"(?P<detail>wxid_\w{6,20})",
)

# Most text holds no detail, and one quick search for each kind shows it.
_KINDS = (
    (re.compile(r"[0-9０-９](?:[0-9０-９]{4}|(?:[-\s.()（）－．‐‑–—−]{0,3}[0-9０-９]){6})"), _NUMBERS),
    (re.compile(r"[@＠#＃]|[(\[（［](?i:at)"), _ADDRESSES),
    (re.compile(r"[加微薇威vVwWｖＶｗＷ](?i:信|[xｘ]|eixin|echat|(?<=加)[vｖ微薇])"), _WECHAT_IDS),
)
_AMOUNT_FOLLOWS = re.compile(_AMOUNT, re.IGNORECASE)
_BEFORE_POINT = re.compile(r"-?\d+\.\Z")
_MAX_PASSES = 20  # Keeps time linear. A longer chain of details with no gaps has its whole text masked.
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_NARROW |= str.maketrans("\u3000\xa0‐‑–—−￥", "  -----¥")


def mask(text: str) -> str:
    """The text with `*` for each character of a phone number, e-mail address, QQ or WeChat id or ID number."""
    return _starred(text, masked_ranges(text))


def mask_record(record: Record) -> Record:
    """The item or example with every text masked but its id, and its spans cut from the masked context."""
    changes: dict[str, Any] = {}
    for name in (field.name for field in fields(record) if field.name != "id"):
        if isinstance(text := getattr(record, name), str) and (masked := mask(text)) != text:
            changes[name] = masked
    if isinstance(record, Example):
        context = changes.get("context", record.context)
        if "context" in changes or any(span.part or span.label for span in record.spans):
            changes["spans"] = tuple(
                Span.cut(
                    context,
                    span.start,
                    span.end,
                    span.confidence,
                    span.part and mask(span.part),
                    span.label and mask(span.label),
                )
                for span in record.spans
            )
    return replace(record, **changes) if changes else record


def masked_ranges(text: str) -> list[tuple[int, int]]:
    """The half-open ranges that `mask` covers, sorted and disjoint."""
    ranges: list[tuple[int, int]] = []
    # A detail that runs straight into another shows its edge only once that one is masked.
    for _ in range(_MAX_PASSES):
        if not (found := _joined(list(_details(text)))):
            return _joined(ranges)
        ranges += found
        text = _starred(text, found)
    return [(0, len(text))]


def _details(text: str) -> Iterator[tuple[int, int]]:
    patterns = [pattern for sign, patterns in _KINDS if sign.search(text) for pattern in patterns]
    narrow = text.translate(_NARROW) if patterns else text
    found = [match.span("detail") for pattern in patterns for match in pattern.finditer(narrow)]
    if _NUMBERS[0] in patterns:
        found += (span for span in telephone_ranges(narrow) if not _AMOUNT_FOLLOWS.match(narrow, span[1]))
    return (span for span in found if not _is_fraction(narrow, *span))


def _is_fraction(text: str, start: int, end: int) -> bool:
    """Whether digits follow a decimal point, and not the point of a numbered list, as in `1.138… 2.139…`."""
    whole = _BEFORE_POINT.search(text, max(start - 4, 0), start)
    if not whole or not text[start:end].isdecimal():
        return False
    number, near = int(whole[0][:-1]), text[max(start - 60, 0) : end + 60]
    neighbour = rf"(?<![\d.-])(?:{number - 1}|{number + 1})\.(?:1[3-9]\d{{9}}(?!\d)|\*{{11}})"
    announced = re.search(_PHONE_CUE, text[max(start - 12, 0) : start], re.IGNORECASE)
    return not (0 < number < 30 and (announced or re.search(neighbour, near)))


def _joined(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for start, end in sorted(ranges):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def _starred(text: str, ranges: list[tuple[int, int]]) -> str:
    pieces, done = [], 0
    for start, end in ranges:
        pieces += text[done:start], "*" * (end - start)
        done = end
    return "".join(pieces) + text[done:]
