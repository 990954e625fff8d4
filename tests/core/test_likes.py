import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanmill.core.likes import parse_likes

COUNTS = {
    0: ["0", "0.0"],
    12: [
        "12",
        " 12 ",
        "１２",
        "12 赞",
        "赞(12)",
        "12人赞同了该回答",
        "12 Likes",
        "+12",
        "12.0",
        "12,00",
        "'12",
        "👍12",
    ],
    -2: ["-2", "−2", "－２", "-2 votes"],
    1234: ["1,234", "1.234", "1 234", "1\xa0234", "1'234", "1，234", "1,234.00", "1.234,00", "1.234k", "1.234E+03"],
    3000: ["3k", "3K", "3 k", "3千", "3k upvotes"],
    12000: ["1.2万", "1.2萬", "1.2w", "1,2万", "赞同 1.2 万", "1.2万+", "1万2", "1万2千", "１．２万"],
    1_150_000: ["1.15m", "1,150,000", "115万"],
}


@pytest.mark.parametrize(("text", "count"), [(text, count) for count, texts in COUNTS.items() for text in texts])
def test_counts_are_read_as_people_write_them(text, count):
    assert parse_likes(text) == count


@pytest.mark.parametrize(
    "text", ["", "赞", "很多", "N/A", "3.5", "5.000", "1,23,4", "3-5", "2024-01-02", "5 months", "12%", "9" * 30]
)
def test_what_is_no_certain_count_is_unknown(text):
    assert parse_likes(text) is None


@given(st.text("0129.,' ek万-赞٣", max_size=40))
def test_any_text_gives_a_count_that_sqlite_can_hold_or_none(text):
    assert abs(parse_likes(text) or 0) < 2**63
