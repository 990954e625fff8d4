"""The checks on a dataset that need no trained reader."""

import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanmill.core.intervals import estimate, pooled
from spanmill.core.records import Example, Span, check_spans
from spanmill.dataset.release.card import limitations
from spanmill.dataset.release.card.facts import Scores
from spanmill.dataset.release.public_form import join_lines
from spanmill.dataset.soundness import Finding, layout_finding

WORDS = "stir fold rinse chop warm salt dough basin slowly twice the a with until it".split()  # noqa: SIM905


def example_of(pieces):
    """Every other piece is a span, from the second on."""
    context, spans = "", []
    for number, piece in enumerate(pieces):
        if number % 2:
            spans.append(Span(len(context), len(context) + len(piece), piece))
        context += piece
    return Example(context, "how?", context, tuple(spans))


def made(shape, count, seed):
    chance = random.Random(seed)

    def text(joint=" "):
        letters = WORDS if joint else "水火山田木石雨花茶米"
        return joint.join(chance.choices(letters, k=chance.randint(3, 9)))

    return [example_of(shape(text, chance)) for _ in range(count)]


def headlines(text, chance):
    return ["", *(piece for _ in range(4) for piece in (text() + ".", f" {text()}. {text()}.\n"))]


def unspaced_headlines(text, chance):
    return ["", *(piece for _ in range(4) for piece in (text(""), f" {text('')}。{text('')}。\n{text('')}。\n"))]


def numbered(text, chance):
    return [piece for number in range(1, 4) for piece in (f"{text('')}。{number}、", text("") + "，")]


def first_sentence(text, chance):
    return ["", text(), "".join(f". {text()}" for _ in range(4))]


def anywhere(text, chance):
    return [piece for _ in range(4) for piece in (f" {text()}{chance.choice(['.', ',', ''])} {text()} ", text())]


def finding_for(shape, change=lambda example: example):
    return layout_finding(map(change, made(shape, 40, 0)), map(change, made(shape, 20, 1)))


@pytest.mark.parametrize(
    ("shape", "rule"),
    [
        (headlines, "100.0: the text from the start of a line to the next"),
        (unspaced_headlines, "100.0: the text from the start of a line to the next space, if that line has one"),
        (numbered, "100.0: the text from a list number to the next"),
        (first_sentence, "100.0: the text from the start of a line to the next"),
    ],
)
def test_layout_that_gives_the_answers_away_is_found_and_put_into_words(shape, rule):
    finding = finding_for(shape)
    assert finding.found
    assert finding.figures["span_f1"] > 95
    assert rule in finding.evidence
    assert ("--join-lines" in finding.remedy) == (shape in (headlines, unspaced_headlines))
    assert Finding.model_validate_json(finding.model_dump_json()) == finding


def test_answers_that_stand_anywhere_are_not_given_away():
    finding = finding_for(anywhere)
    assert (finding.found, finding.remedy) == (False, "")


def test_joining_lines_removes_the_cue():
    assert finding_for(unspaced_headlines, join_lines).figures["span_f1"] == 0
    assert finding_for(headlines, join_lines).figures["span_f1"] < 70  # Position still tells something.


def test_too_few_labelled_examples_give_no_finding():
    many = made(headlines, 20, 0)
    assert layout_finding(many, many[:4]) is None
    assert layout_finding([replace(example, spans=()) for example in many], many) is None
    assert layout_finding([], []) is None


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text("a水。 \n\r\t\u3000😀1.", min_size=1, max_size=5), min_size=1, max_size=7))
def test_joined_spans_hold_the_same_words_and_any_text_can_be_checked(pieces):
    old = example_of(pieces)
    old = replace(old, spans=tuple(replace(span, confidence=span.start / 100) for span in old.spans))
    new = join_lines(old)
    check_spans(new.context, new.spans)
    assert "\n" not in new.context
    assert new.context == join_lines(replace(old, spans=())).context

    def words(example):
        return [
            ("".join(example.context[: span.start].split()), "".join(span.text.split()), span.confidence)
            for span in example.spans
            if span.text.strip()
        ]

    assert words(new) == words(old)
    assert join_lines(new) == new
    assert (layout_finding([old] * 5, [old] * 5) is None) == (not old.spans)


def test_lines_of_words_keep_a_space_between_them():
    assert join_lines(example_of([" Stir\r\n\r\n", "fold\nit", "\n水\n火 \n"])).context == "Stir fold it水火"


def test_an_interval_widens_when_examples_share_a_passage():
    counts = np.repeat([[1, 1, 1, 1], [0, 1, 0, 1]], 200, axis=0)
    alone, shared = estimate(counts), estimate(pooled(counts, np.arange(400) // 25))
    assert alone.value == shared.value == 50
    assert alone.high - alone.low == pytest.approx(2 * 1.96 * 50 / 20, rel=0.1)
    assert shared.high - shared.low == pytest.approx(2 * 1.96 * 50 / 4, rel=0.1)


def test_the_card_lists_limitations_first_and_keeps_text_as_text():
    passed = Finding(name="question", found=False, headline="It matters.", evidence="<b>[x](y)</b> `a`")
    scores = Scores(metrics={}, rows=[], findings=[passed])
    section = limitations({"layout": finding_for(headlines).model_dump()}, scores)
    assert section.index("**Layout gives the answers away.**") < section.index("It matters.")
    assert "`--join-lines`" in section
    assert r"&lt;b&gt;\[x\](y)&lt;/b&gt; \`a\`" in section
    assert limitations({}, None) == ""
