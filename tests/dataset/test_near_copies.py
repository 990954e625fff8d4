import random
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_text import hanzi

from spanmill.dataset.copies.near_copies import (
    LINKED_CONTEXTS,
    LINKED_QUESTIONS,
    SAME_QUESTIONS,
    CopyRule,
    copy_groups,
    join,
    sketch,
)

COPIES = CopyRule(0.65)
TEA = "泡绿茶先温杯，再放入3克茶叶。水温控制在80度左右，沿杯壁缓缓注水，不要加盖，等上两分钟，叶片舒展开就可以喝了。"
BREAD = (
    "Mix the flour with warm water and leave it for an hour. Add the salt, fold the dough four times, and let it "
    "rise overnight in the fridge. Bake it in a covered pot until the crust is dark."
)


def joined(first, second, likeness):
    return copy_groups([first, second], likeness) == [0, 0]


@pytest.mark.parametrize(
    ("text", "copy"),
    [
        (TEA, TEA.replace("，", " , ").replace("。", "!\n")),
        (TEA, TEA.replace("80", "８０")),
        (TEA, TEA + "\n希望能帮到你，望采纳！"),
        (TEA, TEA.replace("缓缓", "慢慢")),
        (BREAD, BREAD.upper()),
        (BREAD, BREAD.replace("warm", "cold") + " Hope this helps!"),
    ],
)
def test_a_lightly_changed_context_is_a_copy(text, copy):
    assert joined(text, copy, COPIES)


def test_accents_that_are_written_apart_make_no_other_text():
    text = "Học sinh đến trường mỗi buổi sáng để học tiếng Việt."
    assert joined(text, unicodedata.normalize("NFD", text), LINKED_CONTEXTS)


def test_contexts_that_share_a_part_are_no_copies():
    assert not joined(TEA, TEA[:25] + hanzi(1, 35), LINKED_CONTEXTS)


def test_long_texts_in_an_alphabet_are_not_alike_just_for_sharing_its_letters():
    texts = ["".join(random.Random(seed).choices("etaoinshrdlu ", k=8000)) for seed in (1, 2)]
    assert not joined(*texts, LINKED_CONTEXTS)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("如何减肥", "请问如何减肥呢？"),
        ("怎么学ＳＱＬ", "怎么学 sql?"),
        ("How to swim", "how to swim?"),
        ("水", "水？"),
        ("1,000元3.5折", "1000 元 3 . 5 折"),
    ],
)
def test_short_questions_are_compared(first, second):
    assert joined(first, second, SAME_QUESTIONS)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("2023年北京市个人所得税专项附加扣除如何申报", "2024年北京市个人所得税专项附加扣除如何申报"),
        ("小学三年级上册语文课本里的古诗有哪些", "小学四年级上册语文课本里的古诗有哪些"),
        ("How do I upgrade my old laptop to Python 3.1", "How do I upgrade my old laptop to Python 31"),
        ("零基础的大学生如何自学C++", "零基础的大学生如何自学C#"),
        ("😀", "😭"),
    ],
)
def test_questions_that_differ_in_a_number_or_sign_stay_apart(first, second):
    assert not joined(first, second, LINKED_QUESTIONS)


def test_splits_link_questions_that_removal_keeps_apart():
    pair = "冬天养多肉植物要注意哪些问题", "冬天养多肉植物需要注意哪些问题"
    assert joined(*pair, LINKED_QUESTIONS)
    assert not joined(*pair, SAME_QUESTIONS)


def test_a_crowd_of_near_copies_is_one_group_and_takes_in_nothing_else():
    texts = [TEA + hanzi(number, 3) for number in range(1500)] + [hanzi(number) for number in range(500)]
    assert copy_groups(texts, COPIES) == [0] * 1500 + list(range(1500, 2000))


@given(st.lists(st.text(max_size=12), max_size=6), st.booleans())
def test_a_sketch_does_not_depend_on_the_texts_around_it(texts, questions):
    assert sketch(texts, questions) == b"".join(sketch([text], questions) for text in texts)


@given(st.lists(st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), min_size=1), max_size=4))
def test_joining_gives_the_connected_components(batches):
    expected = list(range(20))
    for first, second in (pair for batch in batches for pair in batch):
        low, high = sorted((expected[first], expected[second]))
        expected = [low if group == high else group for group in expected]
    assert join(np.arange(20), (tuple(np.array(batch).T) for batch in batches)).tolist() == expected
