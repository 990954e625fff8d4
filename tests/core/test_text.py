import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanmill.core.text import clean_text, comparable, language, sentences
from spanmill.core.words import words


def test_cleaning_keeps_lines_and_drops_what_a_reader_cannot_see():
    assert clean_text("\ufeff 一、泡\u200b茶\r\n\r\n二、\xa0\u3000倒水\x00 ") == "一、泡茶\n二、 倒水"


def test_cleaning_keeps_joined_emoji_and_rare_characters():
    assert clean_text("👨‍👩‍👧 𠮷") == "👨‍👩‍👧 𠮷"


@given(st.text())
def test_cleaning_twice_changes_nothing(text):
    assert clean_text(clean_text(text)) == clean_text(text)


def test_width_case_and_punctuation_do_not_count_in_comparisons():
    assert comparable("ＧＤＰ 怎么算？") == comparable("gdp怎么算")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("iPhone 15 Pro 怎么截图", "zh"),
        ("猫を洗う方法", "ja"),
        ("How do I cook 饺子 at home?", "en"),
        ("김치 만드는 법", "ko"),
        ("Как сварить борщ", "other"),
        ("1234", "other"),
    ],
)
def test_language_follows_the_script(text, expected):
    assert language(text) == expected


def test_list_numbers_and_decimals_end_no_sentence():
    text = "1. Boil 1.5 litres. Wait!\n他说：“好。”再倒水"
    assert [text[start:end] for start, end in sentences(text)] == [
        "1. Boil 1.5 litres.",
        "Wait!",
        "他说：“好。”",
        "再倒水",
    ]


@given(st.text("ab1 .。！\n”"))
def test_sentences_cover_all_but_white_space(text):
    covered = "".join(text[start:end] for start, end in sentences(text))
    assert "".join(covered.split()) == "".join(text.split())


def test_words_give_the_text_back():
    assert words("无论如何 都要去吗") == ["无论如何", " ", "都", "要", "去", "吗"]


def test_a_million_dots_are_one_pause():
    dots = "." * 1_000_000  # Tried again from each dot, they would take hours.
    assert sentences(f"Well{dots}then{dots} So") == [(0, 2_000_008), (2_000_009, 2_000_011)]
