"""Finding personal details in a text, and masking them character for character so that no offset moves."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache

from ..text import Range

# Each pattern sees the text with its full-width characters made half-width, and masks its group `detail`.
# Every repeat is bounded or possessive, so a pass takes linear time.

_GAP = r"""(?:\*\*)?[\s:;,=/是为為(\[<【「『《“”‘’"'`→-]{0,4}(?:\*\*[ ]?)?"""
_AMOUNT = r"[ ]?(?:[美日欧歐港韩]?元(?![旦宵月先女老经經])|英镑|块钱|公里|千米|字节|积分|吨|%|km\b|bytes|dollars|yuan)"
_NUMBER_START = r"(?<![\d¥$€£])(?<![a-z]=)"  # Not within a number or a price, nor a variable's value.
_NUMBER_END = rf"(?!\d|\.\d{{1,9}}+(?![点點时時月日号號])|{_AMOUNT})"

_MOBILE = r"""(?:(?:\+|00)?86[ -]?|\(\+?86\)[ ]?)? (?=1[ -]?(?:[35789]|4[ -]?[5-9]|6[ -]?[2567]))
    (?: \d{3}(?P<a>[./_·~]?)\d{4}(?P=a)\d{4} | \d{3}[ -]{1,3}\d{4}[ -]{0,3}\d{4} | \d{7}[ -]\d{4}
      | \d{3}(?P<b>[ -])\d{3}(?P=b)\d{5} | \d{4}-(?:\d{3}-\d{4}|\d{4}-\d{3}) | \d(?P<c>[ -])(?:\d(?P=c)){9}\d )"""
_LANDLINE = r"""(?<!\d-)
    (?: \(0\d{1,3}\)[ -]?\d{3,4}[ -]?\d{4} | 0(?:10|2\d|[3-9]\d\d)(?:[ -]{1,3}\d{3,4}[ -]?\d{4}|[2-8]\d{6,7})
      | 0\d\d?-\d{3,4}-\d{4} | 09\d\d[ -]?\d{3}[ -]?\d{3} )
    (?:[/、][2-8]\d{6,7}(?!\d)){0,5} (?:[转轉-]\d{1,4}(?![\d-]))?"""
_HOTLINE = r"(?<!\d-)[48]00(?:-\d{3}-?\d{4}|[ ]\d{3}[ ]\d{4}|-\d{4}-\d{3}|\d-\d{3}-\d{3}|(?!\d{3}0000)\d{7})"
_AMERICAN = r"(?<!\d[.-])(?:1[ .-]|1(?=\())?(?:\([2-9]\d\d\)[ .-]?|[2-9]\d\d[.-])[2-9]\d\d[.-]\d{4}(?!-\d)"
_INTERNATIONAL = r"(?<![)=])(?:\(\+[1-9]\d{0,2}\)|\+[1-9])(?:[ -]?\(?\d\)?){7,14}(?<=\d)"
_IDENTITY = r"[1-8]\d{5}[ -]?(?:19|20)\d\d[ -]?(?:0[1-9]|1[0-2])[ -]?(?:0[1-9]|[12]\d|3[01])[ -]?\d{3}[\dx]"
_KNOWN_BY_SHAPE = "|".join((_IDENTITY, _INTERNATIONAL, _MOBILE, _LANDLINE, _HOTLINE, _AMERICAN))

# Other numbers and ids are known only by the words before them.
_PHONE_CUE = (
    r"(?:电话|電話(?:番号)?|热线|熱線|座机|传真|傳真|致电|拨打|撥打|手[机機][号號]|联系方式|携帯|전화(?:번호)?|[тТ]ел(?:ефон)?\.?"
    r"|\b(?:t[eé]l(?:[eé](?:phone|fono?|fone))?|(?:cell)?phone|mobile|cell|fax|call|dial|whatsapp|wa\.me)\.?)"
)
_DIALLED = (
    r"\d{7,11}(?:[ ]?[/、,或][ ]?\d{7,11}){1,5}"
    r"|(?![\d+-]*\.\d+(?![\d.]))(?:\+|\((?=\d+\)))?\d(?:(?:[ ./-]|[ ]?\(|\)[ -]?)?\d){6,14}"
)
_QQ_CUE = r"(?:(?<![a-z])(?:qq|q[群号號])|加我?q|扣扣|企鹅号|群[号號]|[群扣](?=\W{0,2}\d{7}))"
_WECHAT_CUE = r"(?:[微薇威v]信|加[v微薇](?!x|ip)|(?<![a-z])(?:vx|wx|weixin|wechat)(?:id)?(?![a-z]))"
_WECHAT_ID = r"(?!android|iphone|ipad|ios\d|windows|https?:|www\.)[a-z][\w-]{5,19}(?![\w-]|\.[a-z]|\()"
_CARD_CUE = r"(?:卡[号號]|[银銀]行卡|信用卡|\b(?:card|visa|mastercard|amex))"
_NAMED = r"(?:[号號群码碼]|[账帐帳][号號]|[ ]?(?:id|number|no\.)){0,3}(?:[ ](?:me|us|is|at|on)\b){0,2}"

LOGIN = re.compile(r"(?<=://)(?!(?:git|hg)@)(?P<detail>[^\s/?#@]{1,200}+|[^\s/?#:@]{1,99}:(?!\d+[/?#])[^\s@]{1,99}+)@")
"""A user's name and password in a URL. A password may hold any character, but a port number is not one."""

_LETTER = r"\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u052f\u1e00-\u1fff"  # Latin with accents, Greek and Cyrillic
_HAN = r"\u4e00-\u9fff"
_MAILBOX = (
    rf"(?<![\w{_LETTER}.%+-])(?<!\w')(?!(?<=\w\\)[_.])(?:[\w{_LETTER}.+-]|%(?!40)|(?<=\w)'(?=\w)|(?<=\w)\\(?=[_.@]))++"
)
_AT = r"(?:@|[ ]@[ ]|%40|&\#(?:0?64|x40);|[ ]?[(\[{<]at[)\]}>][ ]?|\#(?=(?:qq|163|126|gmail)\.com))"
_DOT = r"(?:\.|。(?=com)|[ ]?[(\[{<]dot[)\]}>][ ]?)"
_COMMON_ENDING = r"(?:com|net|org|edu|gov|cn|example)(?![a-z])"


def _patterns(*sources: str) -> tuple[re.Pattern[str], ...]:
    return tuple(re.compile(source, re.ASCII | re.IGNORECASE | re.VERBOSE) for source in sources)


(_BY_SHAPE,) = _patterns(rf"(?=[\d(+]){_NUMBER_START}(?P<detail>{_KNOWN_BY_SHAPE}){_NUMBER_END}")
_ANNOUNCED_NUMBERS = _patterns(
    rf"{_PHONE_CUE}{_NAMED}{_GAP}(?!(?:19|20)\d\d-)(?P<detail>{_DIALLED}){_NUMBER_END}",
    rf"{_QQ_CUE}{_NAMED}{_GAP}(?P<detail>[1-9]\d{{4,10}}(?:[/、,或]\d{{6,11}}){{0,5}}){_NUMBER_END}",
    rf"{_WECHAT_CUE}{_NAMED}{_GAP}(?P<detail>\d{{6,11}}){_NUMBER_END}",
    rf"身[份分][证證]字?{_NAMED}{_GAP}(?P<detail>\d{{14,18}}[\dx]|[a-z][12]\d{{8}})(?!\d)",
    rf"{_CARD_CUE}{_NAMED}{_GAP}(?P<detail>\d{{4}}(?:[ -]?\d){{9,15}}){_NUMBER_END}",
    rf"\b(?:ssn|social[ ]security){_NAMED}{_GAP}(?P<detail>\d{{3}}[ -]?\d\d[ -]?\d{{4}})(?!\d)",
)
_CARD, _IBAN = _patterns(
    rf"""(?=[2-6]){_NUMBER_START}(?<!\d[.-])(?<!单号)(?<!单号[:\s])(?=3[0-8]|4|5[0-8]|2[2-7]|6)
        (?: \d{{4}}(?P<a>[ -]?)\d{{4}}(?P=a)\d{{4}}(?P=a)\d{{4}}(?P<tail>(?P=a)\d{{3}})?
          | 3\d{{3}}(?P<b>[ -]?)\d{{6}}(?P=b)\d{{4,5}} ){_NUMBER_END}""",
    r"\b(?-i:[A-Z]{2}\d\d(?:[ ]?[A-Z\d]{4}){2,7}(?:[ ]?[A-Z\d]{1,3})?)\b",
)
_ADDRESSES = _patterns(
    rf"""(?P<detail>{_MAILBOX}{_AT}(?![23]x\.|v?\d+\.\d)
        (?:[a-z\d{_LETTER}-]{{1,63}}{_DOT}){{1,8}}[a-z{_LETTER}]{{2,24}})""",
    # Chinese has no spaces to show where a name starts, and "回复@name" is no address.
    rf"(?P<detail>[{_HAN}]{{1,4}}@(?:[a-z\d-]{{1,63}}\.){{1,8}}{_COMMON_ENDING})",
    rf"(?P<detail>(?:{_MAILBOX}|[{_HAN}]{{1,4}})@[{_HAN}]{{1,20}}\.(?:中[国國]|公司|网络|{_COMMON_ENDING}))",
    rf"(?P<detail>{_MAILBOX}[ ]at[ ](?:[a-z\d-]{{1,63}}[ ]dot[ ]){{1,4}}{_COMMON_ENDING})",
)
_WECHAT_IDS = _patterns(
    # Letters alone may be a word, as in "WeChat account", so they need a plainer announcement.
    rf"{_WECHAT_CUE}{_NAMED}(?!/){_GAP}(?=[a-z-]{{0,19}}[\d_])(?P<detail>{_WECHAT_ID})",
    rf"(?:{_WECHAT_CUE}{_NAMED}(?:\*\*)?[ ]?:|[微薇v]信[号號]|加我?[微薇v]信){_GAP}(?P<detail>_?{_WECHAT_ID})",
    r"(?P<detail>wxid_\w{6,20})",
)

# Another country's telephone number is looked for in each whole run of digits and separators that is not part of a
# price, a decimal, a time, a word or an address.
_RUN = re.compile(
    r"""(?=[\d(+]) (?<![\w¥$€£+.:/=-]) (?<!\d[ ,)]) (?:\(?\+\d{1,3}\)?[ .-]?)?
    (?:\(\d{1,5}\)[ .-]?|\d{1,12}(?:[.-]|[ ]?[/-][ ]?|[ ]|(?=\())){0,7} \d{2,15} (?![\w%]|[ .,:/-]\d)""",
    re.ASCII | re.VERBOSE,
)
_DIGITS = re.compile(r"\d+")
_OTHER_NUMBER = re.compile(
    r"""(?:19|20)\d\d(?P<a>[./-])\d\d?(?P=a)\d\d?(?!\d).* | \d\d?(?P<b>[./-])\d\d?(?P=b)(?:19|20)\d\d(?!\d).*  # dates
    | [+]?\d+\.\d+ | [1-9]\d{0,2}(?:\.\d{1,3}){3} | [1-9]\d{0,2}(?:[ .-]\d{3})+  # decimals, IP addresses, thousands
    | [0-3]\d(?:[ -][0-3]\d)+ | [01 ]+ | [1-9]\d{3,5}-\d{2,5}0  # lottery draws, binary numbers, ranges
    | [1-9]\d{0,2}-[1-9]\d{0,2}[ ]?/[ ]?[1-9]\d{0,2}-[1-9]\d{0,2}  # two ranges, as of blood pressure
    | \(?(?:1\d|20)\d\d\)?[ /-]+\d+(?:-\d+)?  # a year and what follows it""",
    re.VERBOSE,
)

# What only looks like a detail.
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_WORD_END, _WORD_START = re.compile(r"[0-9A-Za-z]*\Z"), re.compile(r"[0-9A-Za-z]{0,64}")
_HEXADECIMAL = re.compile(r"(?:0x)?[0-9a-f]+", re.IGNORECASE)
_IN_URL = re.compile(r"(?:://|\bwww\.|\.[a-z]{2,6}(?=/))[!-~]*(?<=[/=_-])\Z", re.IGNORECASE)
_REMOTE_PATH = re.compile(r":[\w.-]{0,99}[/~]", re.ASCII)
_REMOTE_COMMAND = re.compile(r"\b(?:ssh|sftp|mosh|ssh-copy-id)(?: -\w(?: \S+)?)* \Z")
_NO_MAILBOX = re.compile(
    r"(?:git|hg)@.*|.*\.(?:service|socket|timer|png|jpe?g|gif|svg|webp|js|css|(?:re)?shape|transpose|weight|conj)",
    re.IGNORECASE,
)
_AMOUNT_FOLLOWS = re.compile(_AMOUNT, re.IGNORECASE)
_BEFORE_POINT = re.compile(r"-?\d+\.\Z")

_MAX_PASSES = 20  # Keeps time linear. A longer chain of details with no gaps has its whole text masked.
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | dict.fromkeys(range(0x2000, 0x200B), ord(" "))
_NARROW |= str.maketrans("\u3000\xa0\u202f\u205f‐‑‒–—−﹣￥・•﹫", "    -------¥··@")
_INVISIBLE = re.compile("[\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_LONG_RUN = re.compile(r"[0-9０-９](?:[\W_]{0,3}[0-9０-９]){6}")
_ANY_RUN = re.compile(rf"{_LONG_RUN.pattern}|[0-9０-９]{{5}}")  # Only QQ and WeChat numbers have fewer digits.
_SIGN_OF_QQ = re.compile("[qｑ][qｑ群号號]|加我?[qｑ]|[扣鹅群]")
_NOT_ALPHANUMERIC = bytes(code for code in range(256) if not bytes([code]).isalnum())
_NO_SIGN_OF_AN_ADDRESS = bytes(code for code in range(256) if code not in b"@%#[{<")
_BELOW_CHINESE = bytes(range(0xE3))  # In UTF-8, such bytes spell all up to U+2FFF.
_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
# These two start with a character class and then look behind, which lets `re` skip all other characters.
_SIGN_OF_AN_ADDRESS = re.compile(
    r"[@＠﹫%#＃(\[{<（［](?:(?<=[@＠﹫])|(?<=%)40|(?<=[#＃])(?:qq|163|126|gmail|0?64;|x40;)|(?<![%#＃])at[)\]}>）］])"
)
_SIGN_OF_WECHAT = re.compile(
    r"[信加vwｖｗ](?:(?<=[微薇威vｖ]信)|(?<=加)[vｖ微薇]|(?<![a-z].)(?<![信加])(?:[xｘ](?![a-hj-z])|eixin|echat))"
)
_REACH = 40  # Characters that a number's patterns may read on each side of its digits.


def mask(text: str) -> str:
    """The text with `*` for each character of a personal detail. docs/reference/privacy.md lists the kinds."""
    return _starred(text, ranges) if (ranges := masked_ranges(text)) else text


def masked_ranges(text: str) -> list[Range]:
    """The half-open ranges that `mask` covers, sorted and disjoint."""
    if not text.isascii() and _INVISIBLE.search(text):
        places = [place for place, character in enumerate(text) if not _INVISIBLE.match(character)]
        return [(places[start], places[end - 1] + 1) for start, end in masked_ranges(_INVISIBLE.sub("", text))]
    ranges: list[Range] = []
    # A detail that touches another can be matched only after the other is masked.
    for _ in range(_MAX_PASSES):
        if not (found := _details(text)):
            return ranges
        ranges = _joined(ranges + found)
        text = _starred(text, ranges)
    return [(0, len(text))]


def _details(text: str) -> list[Range]:
    """One pass of all patterns. Most texts hold no detail, so cheap tests, on bytes if possible, come first."""
    lower = text.lower()
    signs = lower.encode("utf-8", "surrogatepass")
    address = wechat = qq = True
    digits = b"0" * 7
    if text.isascii() or not signs.translate(None, _BELOW_CHINESE):
        address = bool(signs.translate(None, _NO_SIGN_OF_AN_ADDRESS)) or "at)" in lower
        wechat, qq = "vx" in lower or "wx" in lower or "weixin" in lower or "wechat" in lower, "qq" in lower
        digits = signs.translate(_AS_ZEROS, _NOT_ALPHANUMERIC)
    address = (address and _SIGN_OF_AN_ADDRESS.search(lower)) or " dot " in lower
    wechat = wechat and _SIGN_OF_WECHAT.search(lower)
    may_be_short = b"00000" in digits and (wechat or (qq and _SIGN_OF_QQ.search(lower)))
    run = _ANY_RUN if may_be_short else _LONG_RUN if b"0000000" in digits else None
    runs = [found.span() for found in run.finditer(text)] if run else []
    if not (runs or address or wechat):
        return []
    text = text if text.isascii() else text.translate(_NARROW)
    found = list(_matches(_WECHAT_IDS, text)) if wechat else []
    for window in _joined([(max(start - _REACH, 0), end + _REACH) for start, end in runs]):
        found += _numbers(text, *window)
    found = [place for place in found if not _is_in_a_code(text, *place)]
    if address:
        # Logins go in a pass of their own, or a password and the host would be taken for an address.
        logins = [(start, end) for start, end in _matches((LOGIN,), text) if text[start:end].strip("*")]
        found += logins or (place for place in _matches(_ADDRESSES, text) if not _is_a_command(text, *place))
    return found


def _matches(patterns: tuple[re.Pattern[str], ...], text: str, *window: int) -> Iterator[Range]:
    return (match.span("detail") for pattern in patterns for match in pattern.finditer(text, *window))


def _numbers(text: str, *window: int) -> Iterator[Range]:
    runs = (run for run in _RUN.finditer(text, *window) if len(run[0]) >= 9 and _is_telephone(run[0]))
    telephones = (run.span() for run in runs if not _AMOUNT_FOLLOWS.match(text, run.end()))
    for start, end in (*_matches((_BY_SHAPE,), text, *window), *telephones, *_accounts(text, *window)):
        if not (_is_fraction(text, start, end) or _IN_URL.search(text, max(start - 200, 0), start)):
            yield start, end
    yield from (place for place in _matches(_ANNOUNCED_NUMBERS, text, *window) if not _is_fraction(text, *place))


@lru_cache(maxsize=4096)
def _is_telephone(run: str) -> bool:
    groups = _DIGITS.findall(run)
    digits = "".join(groups)
    if not 9 <= len(digits) <= 17 or _OTHER_NUMBER.fullmatch(run):
        return False
    if "+" in run or digits.startswith("00"):
        return _is_valid("+" + digits.removeprefix("00"), None)
    if digits.startswith("0"):  # Most countries dial 0 first, and hardly any other long number starts so.
        return len(groups[0]) > 1 and 9 + (len(groups) == 1) <= len(digits) <= 11 + (len(groups) > 1)
    regions = _regions_by_grouping().get(tuple(map(len, groups)), ()) if len(groups) > 1 else ()
    return any(_is_valid(digits, region) for region in regions)


def _is_valid(number: str, region: str | None) -> bool:
    import phonenumbers

    try:
        return phonenumbers.is_valid_number(phonenumbers.parse(number, region))
    except phonenumbers.NumberParseException:
        return False


@cache
def _regions_by_grouping() -> dict[tuple[int, ...], set[str]]:
    """The countries that write their numbers in groups of these lengths, such as (3, 2, 2, 2) for Spain."""
    import phonenumbers as phones

    regions = defaultdict(set)
    for region in phones.SUPPORTED_REGIONS:
        for kind in (phones.PhoneNumberType.MOBILE, phones.PhoneNumberType.FIXED_LINE):
            if example := phones.example_number_for_type(region, kind):
                national = phones.format_number(example, phones.PhoneNumberFormat.NATIONAL)
                abroad = phones.format_number(example, phones.PhoneNumberFormat.INTERNATIONAL).partition(" ")[2]
                for written in (national, abroad):
                    regions[tuple(map(len, _DIGITS.findall(written)))].add(region)
    return dict(regions)


def _accounts(text: str, *window: int) -> Iterator[Range]:
    """Bank card numbers and IBANs. Their check digits tell them apart from other long numbers."""
    for card in _CARD.finditer(text, *window):
        # Three more digits are part of a UnionPay number, or the security code that follows another.
        is_card = _passes_luhn(card[0]) and (card[0].startswith("62") or not card["tail"])
        if is_card or (card["a"] and card["tail"] and _passes_luhn(card[0][:-4])):
            yield card.span()
    for iban in _IBAN.finditer(text, *window):
        signs = iban[0].replace(" ", "")
        if len(signs) >= 15 and int("".join(str(int(sign, 36)) for sign in signs[4:] + signs[:4])) % 97 == 1:
            yield iban.span()


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _is_in_a_code(text: str, start: int, end: int) -> bool:
    """Whether the range is only a part of a UUID, a checksum or a long key."""
    if any(uuid.start() < end and start < uuid.end() for uuid in _UUID.finditer(text, max(start - 36, 0), end + 36)):
        return True
    before, after = _WORD_END.search(text, max(start - 64, 0), start), _WORD_START.match(text, end)
    before, after = before[0] if before else "", after[0] if after else ""
    word, around = before + text[start:end] + after, before + after
    if _HEXADECIMAL.fullmatch(word):
        return bool(before and after) or len(around) >= 4 or (bool(around) and not around.isalpha())
    is_mixed = any(map(str.isdigit, around)) and around.lower() != around != around.upper()
    return word.isalnum() and len(around) >= 20 and is_mixed


def _is_a_command(text: str, start: int, end: int) -> bool:
    """Whether `name@host` is a git remote, a login, a file's name or a matrix product, and so no e-mail address."""
    return bool(
        _NO_MAILBOX.fullmatch(text, start, end)
        or _REMOTE_PATH.match(text, end)
        or _REMOTE_COMMAND.search(text, max(start - 80, 0), start)
    )


def _is_fraction(text: str, start: int, end: int) -> bool:
    """Whether digits follow a decimal point, and not the point of a numbered list, as in `1.138… 2.139…`."""
    whole = _BEFORE_POINT.search(text, max(start - 4, 0), start)
    if not whole or not text[start:end].isdecimal():
        return False
    number, near = int(whole[0][:-1]), text[max(start - 60, 0) : end + 60]
    neighbour = rf"(?<![\d.-])(?:{number - 1}|{number + 1})\.(?:1[3-9]\d{{9}}(?!\d)|\*{{11}})"
    announced = re.search(_PHONE_CUE, text[max(start - 12, 0) : start], re.IGNORECASE)
    return not (0 < number < 30 and (announced or re.search(neighbour, near)))


def _joined(ranges: list[Range]) -> list[Range]:
    joined: list[Range] = []
    for start, end in sorted(ranges):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def _starred(text: str, ranges: list[Range]) -> str:
    pieces, done = [], 0
    for start, end in ranges:
        pieces += text[done:start], "*" * (end - start)
        done = end
    return "".join(pieces) + text[done:]
