"""The words that a drag snaps to, and the phrases that one click marks."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanmill.annotate.studio.server.boundaries import boundaries


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("有茉莉、月季和三角梅等，都喜欢晒太阳。", "有茉莉|月季|三角梅|都喜欢晒太阳"),
        ("1. 挤牙膏擦洗 2、用白醋泡；（3）冲干净④晾干", "挤牙膏擦洗|用白醋泡|冲干净|晾干"),
        ("办法：1、和面。2、共和国\n- 第三个", "办法|和面|共和国|第三个"),
        ("Tea, green coffee and cocoa (hot) or sand.", "Tea|green coffee|cocoa|hot|sand"),
        ("Dr. J. Smith paid $1,000.50 at 9:30. See a.org!", "Dr. J. Smith paid $1,000.50 at 9:30|See a.org"),
        ("It costs 12. Buy 3, 4 or 5", "It costs 12|Buy 3|4|5"),
        ("  \n", ""),
    ],
)
def test_a_phrase_lies_between_separators_and_leaves_out_numbering(text, phrases):
    assert "|".join(text[start:end] for start, end in boundaries(text).phrases) == phrases


def test_a_word_is_jiebas_in_chinese_and_never_part_of_a_character():
    text = "喜欢三角梅cafe\u0301 v2.5版，👨‍👩‍👧हिन्दी"
    words = ["喜欢", "三角梅", "cafe\u0301", "v2.5", "版", "，", "👨‍👩‍👧", "हिन्दी"]
    assert [text[start:end] for start, end in boundaries(text).words] == words


@given(st.text("苹果和𠮷aZ1.,、 \n\u0301\u200d😀-(）"))
def test_words_hold_all_but_the_white_space_and_phrases_end_on_them(text):
    words, phrases = boundaries(text)
    assert "".join(text[start:end] for start, end in words) == "".join(text.split())
    assert all(start in dict(words) and end in dict(words).values() for start, end in phrases)
