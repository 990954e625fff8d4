import random
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_crowd import (
    CAREFUL,
    LAZY,
    SLOPPY,
    SPAMMER,
    Habit,
    awkward_items,
    decide,
    marked,
    simulate,
    source_of,
    tags_of,
)

from spanmill.agreement.merge import LEAST_TO_LEARN, best_disjoint
from spanmill.agreement.verdicts import trial_summary

CROWD, _ = simulate([CAREFUL, SLOPPY, LAZY], 35)
METHODS = st.sampled_from(["learned", "majority", "union", "intersection"])


def decisions(items, **settings):
    return list(source_of(items, **settings).analysis.decisions())


def exact_f1(items, truths, method):
    merged = [decision.spans for decision in decisions(items, merge=method)]
    hits = sum(span in truth for spans, truth in zip(merged, truths, strict=True) for span in spans)
    return 200 * hits / sum(map(len, merged + truths))


@pytest.mark.parametrize(
    ("method", "spans", "confidences"),
    [("majority", [[1, 5]], [0.833]), ("union", [[0, 6], [8, 9]], [0.667, 0.333]), ("intersection", [[2, 4]], [1])],
)
def test_votes_count_heads(method, spans, confidences):
    assert decide(marked("abcdefghij", [(0, 4)], [(1, 5)], [(2, 6), (8, 9)]), merge=method)[3:5] == (spans, confidences)


def test_a_vote_keeps_touching_spans_apart_unless_it_joins_them():
    apart, joined = [(0, 2), (2, 4)], [(0, 4)]
    assert decide(marked("甲乙丙丁戊", apart, apart, joined), merge="majority").spans == [[0, 2], [2, 4]]
    assert decide(marked("甲乙丙丁戊", apart, joined, joined), merge="majority").spans == [[0, 4]]
    assert decide(marked("甲乙丙丁戊", [(0, 2)], [(2, 4)]), merge="union").spans == [[0, 2], [2, 4]]


@given(awkward_items())
def test_the_majority_is_the_characters_that_most_people_marked(items):
    for annotated, decision in zip(items, decisions(items, merge="majority"), strict=True):
        context, people = annotated.item.context, annotated.annotations
        inked = [at for at, character in enumerate(context) if not character.isspace()]
        tags = [tags_of(context, work, "io") for work in people]
        expected = [at for row, at in enumerate(inked) if 2 * sum(own[row] == "I" for own in tags) > len(people)]
        assert [at for start, end in decision.spans for at in range(start, end) if at in inked] == expected


@pytest.mark.parametrize(
    "team",
    [
        [CAREFUL, LAZY, LAZY],
        [CAREFUL, SLOPPY, SLOPPY],
        [CAREFUL, CAREFUL, SPAMMER],
        [CAREFUL, CAREFUL, SPAMMER, SPAMMER, SPAMMER],
    ],
)
def test_learning_beats_the_vote_when_people_miss_spans_blur_them_or_mark_at_random(team):
    items, truths = simulate(team, 300)
    assert exact_f1(items, truths, "learned") > max(65, exact_f1(items, truths, "majority") + 3)


def test_a_careful_crowd_loses_its_stray_span_and_nothing_else():
    items, truths = simulate([Habit(1, 0, 0)] * 3, LEAST_TO_LEARN)
    stray = marked("x" * 105, [(3, 9), (40, 46)], [(3, 9)], [(3, 9)], id="stray")
    assert [decision.spans for decision in decisions([*items, stray])] == [*truths, [[3, 9]]]


def test_confidence_tells_true_spans_from_false():
    items, truths = simulate([CAREFUL, SLOPPY, LAZY], 300)
    confidences = {True: [], False: []}
    for decision, truth in zip(decisions(items), truths, strict=True):
        for span, confidence in zip(decision.spans, decision.confidences, strict=True):
            confidences[span in truth].append(confidence)
    assert np.mean(confidences[True]) > np.mean(confidences[False]) + 0.1


def test_with_few_items_the_vote_decides():
    items = CROWD[: LEAST_TO_LEARN - 1]
    assert source_of(items).analysis.merger.method == "majority"
    assert decisions(items) == decisions(items, merge="majority")


@pytest.mark.parametrize("count", [20, 200])
@pytest.mark.parametrize("team", [[CAREFUL, LAZY], [LAZY, LAZY]])
def test_two_annotators_merged_beat_their_intersection_and_one_of_them_alone_even_in_a_pilot(team, count):
    items, truths = simulate(team, count)
    alone = [[replace(one, annotations=(work,)) for one in items for work in [one.annotations[n]]] for n in (0, 1)]
    one_person = np.mean([exact_f1(own, truths, "union") for own in alone])
    assert exact_f1(items, truths, "learned") > max(one_person, exact_f1(items, truths, "intersection")) + 5


def test_one_long_span_does_not_swallow_a_list_that_most_people_keep_apart():
    blurred, _ = simulate([Habit(0.9, 1, 0)] * 3, 100)
    listed = [(start, start + 9) for start in range(10, 80, 10)]
    item = marked("x" * 105, [(8, 82)], listed, [(start, end - 1) for start, end in listed], id="list")
    assert len(decisions([*blurred, item])[-1].spans) == 7


@pytest.mark.filterwarnings("error")
@settings(max_examples=40)
@given(awkward_items(), METHODS)
def test_merged_spans_are_sorted_apart_trimmed_and_have_only_boundaries_that_someone_drew(odd, method):
    items = CROWD + odd
    for annotated, decision in zip(items, decisions(items, merge=method), strict=True):
        drawn = [span for work in annotated.annotations for span in work.spans if span.text.strip()]
        assert {start for start, _ in decision.spans} <= {span.end - len(span.text.lstrip()) for span in drawn}
        assert {end for _, end in decision.spans} <= {span.start + len(span.text.rstrip()) for span in drawn}
        assert all(start < end for start, end in decision.spans)
        assert all(one[1] <= other[0] for one, other in pairwise(decision.spans))
        assert all(0 <= confidence <= 1 for confidence in decision.confidences)
        assert decision.spans or decision.verdict != "pass" or method == "intersection"


@settings(max_examples=30)
@given(awkward_items(), st.integers(), METHODS)
@pytest.mark.slow
def test_the_order_of_items_annotators_and_spans_and_the_annotators_names_change_nothing(odd, seed, method):
    chance = random.Random(seed)

    def shuffled(values):
        return tuple(chance.sample(list(values), len(values)))

    def results(items):
        source = source_of(items, merge=method)
        return list(source.analysis.decisions()), trial_summary(source)

    names = dict(zip(["w1", "w2", "w3", "w4", "w5"], shuffled(["安", "bo", "cy", "di", "ed"]), strict=True))
    changed = [
        replace(
            one,
            annotations=shuffled(
                [replace(work, annotator=names[work.annotator], spans=shuffled(work.spans)) for work in one.annotations]
            ),
        )
        for one in shuffled(CROWD + odd)
    ]
    assert results(changed) == results(CROWD + odd)


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(1, 4), st.integers(-3, 9)), min_size=1, max_size=7))
def test_the_chosen_spans_are_the_best_set_that_does_not_overlap(candidates):
    start, length, gain = np.array(sorted(candidates)).T
    end = start + length
    sets = (list(rows) for size in range(len(gain) + 1) for rows in combinations(range(len(gain)), size))
    allowed = [rows for rows in sets if all(end[a] <= start[b] for a, b in pairwise(rows))]
    chosen = best_disjoint(start, end, gain).tolist()
    assert chosen in allowed
    assert gain[chosen].sum() == max(gain[rows].sum() for rows in allowed)
