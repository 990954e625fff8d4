from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanmill.core.quotes import place_quotes
from spanmill.core.records import check_spans


def marked(context, *quotes):
    """The context with each placed span in brackets."""
    for span in reversed(place_quotes(context, quotes).spans):
        context = f"{context[: span.start]}[{span.text}]{context[span.end :]}"
    return context


@pytest.mark.parametrize(
    ("expected", "quote"),
    [
        ("I grow [Roses] here", " roses\n"),
        ("补充[维生素ｃ（片剂）]即可", "维生素C(片剂)"),
        ("[soak it\n  overnight].", "soak it overnight"),
        ("用[白醋 泡一夜]。", "白醋泡一夜"),
        ("可以[曬太陽]。", "晒太阳"),
        ("😀 the [Straße] 😀", "STRASSE"),
        ("a [cafe\u0301] nearby", "café"),
        ("[Don’t boil] it", "don't boil"),
        ("by [O 'Neil , Jr .] in 1990", "O'Neil, Jr."),
        ("Then [rub it dry], gently", '- "Rub it dry."'),
        ("先[挤一点牙膏]，再擦", "1. **挤一点牙膏**。"),
        ("I like [geraniums] most", "geranums"),
        ("so [soak the mug in vinegar] and wait", "soak the mugs in vinegr"),
        ("可以[用白醋和小苏打泡一夜]再洗", "用白醋与小苏打泡一夜"),
        ("[Apple]s keep well", "apple"),
        ("start with [Art]", "art"),
        ("in 1995, [5] came", "5"),
        ("儿童每次0.5克，成人每次[5克]", "5克"),
        ("儿童1/2片，成人[2片]", "2片"),
        ("先等十五分钟，再煮[五分钟]", "五分钟"),
        ("from 1,200 km down to [200 km]", "200 km"),
        ("sizes 1,2,[3] fit", "3"),
        ("可用丹参[三七]和红花", "三七"),
        ("[每天服用三次，每次两片]。", "每天服三次，每次两片"),
    ],
)
def test_a_careless_quote_gets_the_contexts_own_text(expected, quote):
    assert marked(expected.replace("[", "").replace("]", ""), quote) == expected


@pytest.mark.parametrize(
    ("context", "quote"),
    [
        ("I know roses", "no"),
        ("in 1995", "19"),
        ("take 25 milligrams a day", "take 35 milligrams a day"),
        ("take 2.5 milligrams a day", "take 25 milligrams a day"),
        ("take it for 120 days", "take it for 12"),
        ("儿童每次0.5克", "5克"),
        ("take 2.5 tablets", "take 2"),
        ("it opens at 10:30 daily", "30 daily"),
        ("每天二十五毫克", "五毫克"),
        ("这种药每天服用三次，每次两片", "每天服用五次，每次两片"),
        ("这种药每天服用一次，每次两片", "每天服用一次，每次半片"),
        ("take two tablets with water every day", "take ten tablets with water every day"),
        ("补充维生素A", "维生素B"),
        ("made in Australia", "Austria"),
        ("roses and jasmine", "tulips and daisies"),
        ("roses", "..."),
        ("", "roses"),
    ],
)
def test_what_is_not_there_is_dropped_and_counted(context, quote):
    placed = place_quotes(context, [quote, " "])
    assert (placed.spans, placed.dropped) == ((), (quote,))


def test_repeats_are_chosen_by_order_and_nearness():
    assert marked("Tea? I drink coffee and tea.", "coffee", "tea") == "Tea? I drink [coffee] and [tea]."
    assert (
        marked("苹果很贵，所以很多人不买。可以吃苹果、梨。", "苹果", "梨")
        == "苹果很贵，所以很多人不买。可以吃[苹果]、[梨]。"
    )
    assert marked("red, green, blue", "blue", "red") == "[red], green, [blue]"
    assert marked("Try mint. Yes, mint.", "mint") == "Try [mint]. Yes, mint."


def test_quotes_keep_apart_where_they_can_and_join_where_they_cannot():
    assert marked("tea or tea", "tea", "tea", "tea") == "[tea] or [tea]"
    assert marked("green tea, milk, tea", "tea", "milk", "green tea") == "[green tea], [milk], [tea]"
    assert marked("hot green tea", "hot green", "green tea") == "[hot green tea]"


def test_thousands_of_repeats_are_placed():
    assert len(place_quotes("ab " * 30_000, ["ab"] * 20).spans) == 20


TEXT = st.text("abAß1.2 \n茶曬，ﬁ\u0301😀", max_size=40)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(TEXT, st.lists(TEXT, max_size=3), st.lists(st.tuples(st.integers(0, 40), st.integers(1, 20)), max_size=4))
def test_any_quotes_give_sorted_separate_pieces_of_the_context(context, quotes, cuts):
    quotes += [context[start : start + length].upper() for start, length in cuts]
    spans = place_quotes(context, quotes).spans
    check_spans(context, spans)
    assert all(before.end <= after.start for before, after in pairwise(spans))
