"""Telephone numbers as each country writes them, told from other groups of digits."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache

# A whole run of digits and separators that is no part of a price, a decimal, a time, a word or an address.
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


def telephone_ranges(text: str, *window: int) -> Iterator[tuple[int, int]]:
    """`window` is the start and the end of the part to search."""
    return (run.span() for run in _RUN.finditer(text, *window) if len(run[0]) >= 9 and _is_telephone(run[0]))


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
    from phonenumbers import (
        SUPPORTED_REGIONS,
        PhoneNumberFormat,
        PhoneNumberType,
        example_number_for_type,
        format_number,
    )

    regions = defaultdict(set)
    for region in SUPPORTED_REGIONS:
        for kind in (PhoneNumberType.MOBILE, PhoneNumberType.FIXED_LINE):
            if example := example_number_for_type(region, kind):
                national = format_number(example, PhoneNumberFormat.NATIONAL)
                abroad = format_number(example, PhoneNumberFormat.INTERNATIONAL).partition(" ")[2]
                for written in (national, abroad):
                    regions[tuple(map(len, _DIGITS.findall(written)))].add(region)
    return dict(regions)
