import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_crowd import CAREFUL, FLAG, LAZY, SLOPPY, awkward_items, decide, marked, simulate, tags_of
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from spanmill.agreement import batches, packing
from spanmill.agreement.analysis import Analysis
from spanmill.core.recipe.agreement import AgreementSettings


def reference_kappa(annotated, tags="bio"):
    ratings = np.array([tags_of(annotated.item.context, work, tags) for work in annotated.annotations]).T
    return 1.0 if len(set(ratings.flat)) == 1 else fleiss_kappa(aggregate_raters(ratings)[0])


def test_the_worked_example_gives_its_kappa():
    assert decide(marked("abcd", [(0, 2)], [(0, 2)], [(0, 3)])).kappa == pytest.approx(35 / 47)


@given(awkward_items(), st.sampled_from(["bio", "io"]))
def test_every_kappa_equals_statsmodels_on_tags_made_the_slow_way(items, tags):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packing, "_ITEMS_AT_ONCE", 2)
        patch.setattr(batches, "_COMPARISONS_IN_A_BATCH", 40)
        decisions = list(Analysis.of(items, AgreementSettings(tags=tags)).decisions())
    for annotated, decision in zip(items, decisions, strict=True):
        if decision.verdict in ("pass", "fail"):
            assert decision.kappa == pytest.approx(reference_kappa(annotated, tags), abs=1e-11)
        else:
            assert decision.kappa is None


@pytest.mark.parametrize(
    ("spans", "verdict"),
    [
        ([], "incomplete"),
        ([[(0, 2)], [(0, 2)]], "incomplete"),
        ([FLAG, FLAG], "incomplete"),
        ([FLAG, FLAG, [(0, 2)]], "rejected"),
        ([FLAG, FLAG, [], []], "unanswerable"),
        ([[], [], []], "unanswerable"),
        ([[(3, 4)], [], []], "unanswerable"),
        ([[(0, 2)], [(0, 2)], [(0, 3)]], "pass"),
        ([[(0, 2)], [(0, 2)], FLAG], "fail"),
    ],
)
def test_the_first_verdict_that_fits_is_given(spans, verdict):
    assert decide(marked("abc defghij", *spans), annotators_per_item=3).verdict == verdict


def test_white_space_order_and_own_overlaps_leave_full_agreement():
    item = marked("Joe and Ann ran", [(0, 3), (8, 11)], [(7, 12), (0, 4)], [(0, 2), (1, 3), (8, 11), (8, 11)])
    assert decide(item)[1:4] == ("pass", 1.0, [[0, 3], [8, 11]])


def test_spans_that_touch_differ_from_one_span_unless_only_inside_and_outside_count():
    item = marked("甲乙丙丁戊己", [(0, 2), (2, 4)], [(0, 4)])
    assert decide(item).kappa < 1
    assert decide(item, tags="io").kappa == 1


@pytest.mark.parametrize(("context", "tags"), [("是", "bio"), ("全部都是", "io")])
def test_everyone_marking_everything_is_full_agreement(context, tags):
    assert decide(marked(context, *[[(0, len(context))]] * 3), tags=tags)[1:3] == ("pass", 1.0)


@pytest.mark.parametrize(("size", "shorter", "longer"), [(7, 2, 4), (7, 4, 6), (21, 3, 7), (21, 15, 19)])
def test_exactly_one_half_fails_though_floating_point_puts_it_above(size, shorter, longer):
    item = marked("x" * size, [(0, shorter)], [(0, longer)])
    assert reference_kappa(item) > 0.5
    assert decide(item)[1:3] == ("fail", 0.5)
    assert decide(item, threshold=0.499999).verdict == "pass"


@pytest.mark.parametrize(
    ("context", "whole", "part"), [("我们喜欢北京的秋天", (4, 6), (5, 6)), ("un café très chaud", (3, 7), (4, 6))]
)
def test_by_words_part_of_a_word_counts_as_the_word_and_offsets_stay_in_characters(context, whole, part):
    item = marked(context, [whole], [part])
    assert decide(item).kappa < 1
    assert decide(item, unit="word")[2:4] == (1.0, [list(part)])


def test_a_near_miss_wants_one_more_annotator_and_a_rift_an_adjudicator():
    context = "x" * 100
    assert decide(marked(context, [(0, 10)], [(0, 10)], [])).cure == "annotator"
    assert decide(marked(context, [(0, 10)], [(20, 30)], [(40, 50)])).cure == "adjudicator"
    assert decide(marked(context, [(0, 10)], [(0, 10)])).cure is None


def test_the_next_kappa_is_the_mean_over_repeats_of_each_annotator():
    spans = [[(0, 4)], [(2, 6), (8, 9)], []]
    repeats = [reference_kappa(marked("x" * 12, *spans, repeated)) for repeated in spans]
    assert Analysis.of([marked("x" * 12, *spans)]).gate.measures["next_kappa"][0] == pytest.approx(np.mean(repeats))


@pytest.mark.parametrize(("people", "spans"), [(1001, 1), (1000, 10)])
def test_an_item_with_more_than_can_be_compared_gets_a_verdict_and_changes_no_other(people, spans):
    items, _ = simulate([CAREFUL, SLOPPY, LAZY], 20)
    huge = marked("x" * 30, *[[(2 * n, 2 * n + 1) for n in range(spans)]] * people, id="huge")
    *others, last = Analysis.of([*items, huge]).decisions()
    assert last == ("huge", "too_large", None, [], [], None, 0, False, None)
    assert others == list(Analysis.of(items).decisions())


def test_crowded_items_are_compared_one_at_a_time():
    crowded = [marked("abc", *[[(0, 1)]] * 200, id=name) for name in "abc"]
    assert [marks.ids for marks in Analysis.of(crowded).batches] == [["a"], ["b"], ["c"]]
