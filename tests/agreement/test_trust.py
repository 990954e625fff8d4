from dataclasses import replace

import numpy as np
import pytest
from made_up_crowd import CAREFUL, FLAG, LAZY, SLOPPY, Habit, marked, simulate, source_of, store

from spanmill.agreement import batches, packing
from spanmill.agreement.analysis import Analysis
from spanmill.agreement.result import Agreement
from spanmill.agreement.verdicts import update_verdicts
from spanmill.core.recipe import Recipe
from spanmill.core.records import Example, Span
from spanmill.core.store.items import add_label, add_review
from spanmill.core.store.verdicts import find_decision, is_current

MIDDLING = Habit(recall=0.7, sloppiness=0.3, strays=0.4)
FOUR, TRUTHS = simulate([MIDDLING] * 4, 600)
THREE = [replace(one, annotations=one.annotations[:3]) for one in FOUR]
ANALYSIS = source_of(THREE).analysis
DECISIONS = list(ANALYSIS.decisions())


def f1(ours, theirs):
    return 2 * sum(span in theirs for span in ours) / max(len(ours) + len(theirs), 1)


def offsets(annotation):
    return [[span.start, span.end] for span in annotation.spans]


def as_label(annotated, spans):
    item = annotated.item
    return Example(item.id, item.question, item.context, tuple(Span.cut(item.context, *span) for span in spans))


def test_trust_is_the_f1_against_an_annotator_that_it_has_not_seen():
    easy = [replace(one, item=replace(one.item, id=f"easy{one.item.id}")) for one in simulate([CAREFUL] * 4, 300)[0]]
    items = FOUR[:300] + easy
    decisions = Analysis.of(replace(one, annotations=one.annotations[:3]) for one in items).decisions()
    hidden = (offsets(one.annotations[3]) for one in items)
    rows = sorted((one.trust, f1(one.spans, spans)) for one, spans in zip(decisions, hidden, strict=True))
    low, high = (half.mean(axis=0) for half in np.array_split(np.array(rows), 2))
    assert (low[0], high[0]) == pytest.approx((low[1], high[1]), abs=0.08)
    assert high[1] > low[1] + 0.1


def test_the_most_trusted_items_are_more_exact_than_as_many_that_kappa_passes():
    right = np.array([f1(one.spans, truth) for one, truth in zip(DECISIONS, TRUTHS, strict=True)])
    passed = ANALYSIS.gate.gave("pass")
    trusted = np.argsort([-one.trust for one in DECISIONS])[: passed.sum()]
    assert right[trusted].mean() > right[passed].mean() + 0.02


def test_more_spans_cost_no_trust_and_an_answer_without_spans_has_none():
    one, five = [(3, 10)], [(start, start + 7) for start in range(3, 80, 17)]
    cases = {"x1": [one] * 3, "x5": [five] * 3, "y": [[]] * 3, "z": [FLAG, FLAG, one]}
    extra = [marked("x" * 105, *spans, id=name) for name, spans in cases.items()]
    *_, single, several, empty, rejected = source_of(THREE + extra).analysis.decisions()
    assert single.trust <= several.trust < single.trust + 0.2
    assert (empty.trust, rejected.trust) == (0, 0)


@pytest.mark.parametrize("method", ["majority", "union", "intersection"])
def test_a_count_of_heads_gets_trust_too_even_for_a_span_that_nobody_drew(method):
    blurred = marked("x" * 105, [(2, 11)], [(3, 12)], [(1, 13)], id="y")
    same = marked("x" * 105, *[[(2, 12)]] * 3, id="z")
    *_, unsure, sure = source_of([*THREE[:60], blurred, same], merge=method).analysis.decisions()
    assert 0 < unsure.trust < sure.trust / 2


def test_trust_can_be_the_gate_and_then_nothing_is_left_to_rescue():
    result = Agreement(source_of(THREE, gate="trust", threshold=0.4))
    assert result.passed == sum(one.trust > 0.4 for one in DECISIONS) != ANALYSIS.gate.gave("pass").sum()
    assert {row["threshold"]: row["kept"] for row in result.cost["thresholds"]}[0.4] == result.passed
    assert (result.rescuable, result.summary["settings"]["gate"]) == (0, "trust")


def test_rescued_items_failed_reach_the_bar_and_are_nearly_as_exact_as_those_that_pass():
    right = np.array([f1(one.spans, truth) for one, truth in zip(DECISIONS, TRUTHS, strict=True)])
    rescued = [one for one in DECISIONS if one.rescuable]
    assert len(rescued) > 20
    assert all(one.verdict == "fail" and one.spans and one.trust >= ANALYSIS.gate.rescue_bar for one in rescued)
    assert right[ANALYSIS.gate.rescuable].mean() > right[ANALYSIS.gate.gave("pass")].mean() - 0.05


def test_too_few_passing_items_set_no_bar():
    gate = source_of(THREE[:15]).analysis.gate
    assert 0 < gate.gave("pass").sum() < 10
    assert (gate.rescue_bar, gate.rescuable.any()) == (None, False)


def test_one_more_annotator_adds_most_where_the_gain_is_highest():
    gate, failed = ANALYSIS.gate, ANALYSIS.gate.gave("fail")
    passes = source_of(FOUR).analysis.gate.gave("pass")[failed]
    best = np.argsort(-gate.annotator_gains[failed])[: failed.sum() // 5]
    assert passes[best].mean() > 2.5 * passes.mean() > 0
    assert all((one.gain is None) == (one.verdict != "fail") for one in DECISIONS)


def test_an_item_that_is_rescued_anyway_gains_less_from_a_cure(workspace):
    store(workspace, THREE[:150])

    def gains():
        update_verdicts(workspace)
        return [find_decision(workspace, one.item.id) for one in THREE[:150]]

    before, revision = gains(), workspace.revision("verdicts")
    workspace.recipe = Recipe.preset("clean", release={"rescue": True})
    assert is_current(workspace)
    changed = [(old, new) for old, new in zip(before, gains(), strict=True) if old != new]
    assert len(changed) == sum(one.rescuable for one in before) > 0
    assert all(old.rescuable and new.gain < old.gain for old, new in changed)
    assert workspace.revision("verdicts") == revision


def test_batches_change_no_verdict_and_no_figure_about_annotators(monkeypatch):
    whole = Agreement(source_of(THREE[:200]))
    monkeypatch.setattr(packing, "_ITEMS_AT_ONCE", 10)
    monkeypatch.setattr(batches, "_COMPARISONS_IN_A_BATCH", 1800)
    monkeypatch.setattr(batches, "_COMPARISONS_IN_MEMORY", 4000)
    cut = Agreement(source_of(THREE[:200]))
    assert len(cut.source.analysis.batches.rows) > 3
    assert list(cut.source.analysis.decisions()) == list(whole.source.analysis.decisions())
    assert (cut.summary, cut.annotators, cut.pairs) == (whole.summary, whole.annotators, whole.pairs)


def test_a_crowd_too_large_to_learn_from_whole_is_merged_as_well_from_a_sample(monkeypatch):
    monkeypatch.setattr(batches, "_COMPARISONS_IN_A_BATCH", 1000)
    sampled = list(Analysis.of(THREE).decisions())
    right = [
        np.mean([f1(one.spans, truth) for one, truth in zip(some, TRUTHS, strict=True)])
        for some in (sampled, DECISIONS)
    ]
    assert right[0] == pytest.approx(right[1], abs=0.03)
    assert np.mean([one.trust for one in sampled]) == pytest.approx(np.mean([one.trust for one in DECISIONS]), abs=0.03)


@pytest.mark.parametrize("kind", ["gold", "adjudicated"])
def test_known_answers_give_the_quality_to_expect_of_the_items_that_pass(pipeline, kind):
    items, truths = simulate([CAREFUL, SLOPPY, LAZY], 400)
    store(pipeline.workspace, items[:300])
    before = pipeline.agreement()
    assert before.summary["expected_quality"] is None
    rows = list(zip(before.source.analysis.decisions(), items, truths, strict=False))
    known = [(item, truth) for one, item, truth in rows if one.verdict == "fail"][:100]
    if kind == "gold":
        known = list(zip(items, truths, strict=True))[300:]
        store(pipeline.workspace, items[300:], "gold")
    for annotated, truth in known:
        add_label(pipeline.workspace, as_label(annotated, truth), kind)

    quality = pipeline.agreement().summary["expected_quality"]
    real = {
        verdict: 100 * np.mean([f1(one.spans, truth) for one, _, truth in rows if one.verdict == verdict])
        for verdict in ("pass", "fail")
    }
    found, (low, high) = quality["passed"].values()
    assert abs(found - real["pass"]) < 7 < real["pass"] - real["fail"]
    assert found - 10 < low < found < high < found + 10
    assert 90 < quality[f"{kind}_items"] <= 100
    assert pipeline.agreement(model_margin=0.2).summary["expected_quality"] == quality


def test_settled_items_need_no_cure_and_no_rescue(pipeline):
    store(pipeline.workspace, THREE[:150])
    before = pipeline.agreement()
    failed = [one for one in before.source.analysis.decisions() if one.verdict == "fail"]
    rescuable = next(one for one in failed if one.rescuable)
    other = next(one for one in failed if not one.rescuable)
    add_label(pipeline.workspace, as_label(THREE[int(rescuable.id)], [(0, 3)]), "adjudicated")
    add_review(pipeline.workspace, other.id, "adjudication", False, "A09")
    after = pipeline.agreement()
    assert (sum(after.summary["cures"].values()), after.rescuable) == (len(failed) - 2, before.rescuable - 1)
