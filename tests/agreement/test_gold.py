"""Scores on gold, the quality gate, and forecasts."""

import json
from dataclasses import replace

import numpy as np
import pytest
from made_up_crowd import CAREFUL, LAZY, SLOPPY, SPAMMER, Habit, marked, renamed, simulate, store, store_gold, work

from spanmill import SpanmillError
from spanmill.agreement import wording
from spanmill.agreement.analysis import Analysis
from spanmill.agreement.forecast import forecast_designs
from spanmill.agreement.gold import GoldItem, disputed_gold, score_on_gold, surely_below, who_passes
from spanmill.agreement.story import story
from spanmill.core.recipe.agreement import AgreementSettings
from spanmill.core.records import Example, Span
from spanmill.core.store.items import add_label
from spanmill.core.store.verdicts import gate_summary
from spanmill.pipeline.agreeing import agreement_of

MIDDLING = Habit(recall=0.7, sloppiness=0.3, strays=0.4)
ITEMS, TRUTHS = simulate([MIDDLING] * 3, 800)
PAIRS = [replace(one, annotations=one.annotations[:2]) for one in ITEMS]


def as_gold(items, truths):
    spans = (tuple(Span.cut(one.item.context, *span) for span in own) for one, own in zip(items, truths, strict=True))
    return list(map(GoldItem, items, spans))


GOLD = as_gold(ITEMS[600:], TRUTHS[600:])


def passed_f1(analysis):
    rows = [(one.spans, own) for one, own in zip(analysis.decisions(), TRUTHS, strict=False) if one.verdict == "pass"]
    return 200 * sum(span in own for spans, own in rows for span in spans) / sum(len(a) + len(b) for a, b in rows)


def set_recipe(pipeline, threshold):
    text = f'[annotate]\nannotators_per_item = 2\n[agreement]\ngate = "quality"\nthreshold = {threshold}\n'
    (pipeline.workspace.root / "spanmill.toml").write_text(text)


def test_a_score_is_the_mean_of_exact_and_character_f1_and_is_never_certain():
    gold = as_gold([marked("ab cdefgh", [(0, 3)], [(0, 1)], [], id=str(n)) for n in range(4)], [[(0, 2)]] * 4)
    right, short, silent = score_on_gold(gold)
    assert [one.score.value for one in (right, short, silent)] == [100, 33.33, 0]
    assert (short.exact_f1, short.character_f1, short.items) == (0, 66.67, 4)
    assert right.score.low < 70 and silent.score.high > 30


def test_whoever_got_the_hard_items_is_not_to_blame():
    easy, hard = simulate([CAREFUL] * 4, 40), simulate([MIDDLING] * 4, 40, seed=1)
    items = renamed(easy[0], "lucky", "a", "b", "c") + renamed(hard[0], "unlucky", "a", "b", "c")
    scores = {one.annotator: one for one in score_on_gold(as_gold(items, easy[1] + hard[1]))}
    lucky, unlucky = scores["lucky"], scores["unlucky"]
    assert lucky.exact_f1 - unlucky.exact_f1 > 12
    assert lucky.score.value - unlucky.score.value < (lucky.exact_f1 - unlucky.exact_f1) / 3


def test_intervals_hold_a_persons_true_score():
    items, truths = simulate([MIDDLING] * 200, 12)
    scores = score_on_gold(as_gold(items, truths))
    truth = np.mean([one.score.value for one in scores])
    assert np.mean([one.score.low <= truth <= one.score.high for one in scores]) >= 0.93
    assert len(surely_below(scores, truth / 100)) <= 2


def test_the_best_who_reach_the_mark_pass_and_nobody_is_judged_on_too_few_items():
    items, truths = simulate([SLOPPY, Habit(1, 0, 0), SPAMMER, CAREFUL], 30)
    newcomer = work("new", items[0].item.context, truths[0])
    items[0] = replace(items[0], annotations=(*items[0].annotations, newcomer))
    scores = score_on_gold(as_gold(items, truths))
    assert who_passes(scores, 0.3) == ["w2", "w4", "w1"]
    assert who_passes(scores, 0.7) == ["w2", "w4"]
    assert who_passes(scores, 0.3, pass_share=0.2) == ["w2"]
    assert who_passes(scores, 0.3, pass_share=0.5) == ["w2", "w4"]
    assert surely_below(scores, 0.3) == ["w3"]
    assert surely_below(score_on_gold(as_gold(items[:4], truths[:4])), 0.9) == []
    assert who_passes(score_on_gold([]), 0.5) == []


def test_gold_is_disputed_where_good_annotators_agree_on_something_else():
    cases = {
        "wrong": [[(0, 2), (5, 7)]] * 3,
        "spurious": [[]] * 3,
        "right": [[(0, 2)], [(0, 2)], []],
        "hard": [[(0, 1)], [(0, 3)], [(1, 2)]],
    }
    gold = as_gold([marked("abcdefgh", *own, [(3, 4)], id=name) for name, own in cases.items()], [[(0, 2)]] * 4)
    found = disputed_gold(gold, {"w1", "w2", "w3"})
    assert [(one.item.id, [span.text for span in one.theirs], one.against) for one in found] == [
        ("wrong", ["ab", "fg"], 3),
        ("spurious", [], 3),
    ]
    assert disputed_gold(gold, {"w1", "w2"}) == []


def test_the_quality_gate_keeps_about_as_many_as_reach_the_quality():
    kept = []
    for quality in (0.5, 0.72, 0.78):
        analysis = Analysis.of(PAIRS[:600], AgreementSettings(gate="quality", threshold=quality), gold=GOLD)
        kept.append(analysis.gate.gave("pass").sum())
        if quality > 0.5:
            assert passed_f1(analysis) == pytest.approx(100 * quality, abs=4)
    assert (analysis.gate.scores > 0).sum() == kept[0] > kept[1] > kept[2] > 30


def test_with_too_little_gold_the_quality_gate_stops_and_says_how_much_more(pipeline, tmp_path):
    set_recipe(pipeline, 0.7)
    store(pipeline.workspace, PAIRS[:100])
    store_gold(pipeline.workspace, GOLD[:10])
    for stopped in (pipeline.agreement, lambda: pipeline.release("1")):
        with pytest.raises(SpanmillError, match="needs 5 more gold items"):
            stopped()
    assert gate_summary(pipeline.workspace)["verdicts"]["fail"] == 0
    assert "needs 5 more gold items" in pipeline.report().read_text("utf-8")
    with pytest.raises(SpanmillError, match="only a workspace holds"):
        agreement_of(tmp_path, gate="quality")

    store_gold(pipeline.workspace, GOLD[10:60])
    result = pipeline.agreement()
    assert 0 < result.passed < 100
    assert result.summary["expected_quality"]["passed"]["f1"] >= 70
    bar, expected = result.summary["trust_bar"], result.summary["expected_quality"]["passed"]["f1"]
    assert wording.verdict_note(result.summary).endswith(f"exact F1 of 0.7: those with trust above {bar:g}.")
    assert f"gold items, the exact span F1 to expect is {expected:.0f} (" in wording.quality_note(result.summary, True)
    items = result.table("items")
    assert ((items.trust > result.summary["trust_bar"]) == (items.verdict == "pass")).all()
    assert "the bar for an exact F1 of 0.7" in story(pipeline.workspace, items.id[0])[0]

    # An audit's corrections exist only where the label was wrong.
    for item in (one.item for one in PAIRS[:30]):
        add_label(pipeline.workspace, Example(item.id, item.question, item.context, (), "reviewer"), "adjudicated")
    assert pipeline.agreement().summary["expected_quality"] == result.summary["expected_quality"]
    trial = pipeline.agreement(threshold=0.75).summary
    set_recipe(pipeline, 0.75)
    assert pipeline.agreement().passed == trial["passed"] < result.passed


def test_a_vote_replaces_the_learned_merge_only_where_the_gold_shows_it_to_be_better():
    assert Analysis.of(PAIRS[:300], gold=GOLD[:60]).merged_by == "learned"
    agreed = [GoldItem(one, tuple(sorted({*one.annotations[0].spans} & {*one.annotations[1].spans}))) for one in PAIRS]
    analysis = Analysis.of(PAIRS[:300], gold=agreed[600:660])
    assert analysis.merge_trial["majority_f1"] > analysis.merge_trial["learned_f1"]
    by_vote = Analysis.of(PAIRS[:300], AgreementSettings(merge="majority"))
    assert list(analysis.decisions()) == list(by_vote.decisions())
    assert Analysis.of(PAIRS[:300], gold=agreed[600:605]).merged_by == "learned"


def test_forecasts_hold_what_each_design_then_yields():
    three, two, checked = forecast_designs(ITEMS[500:600], GOLD[:80], AgreementSettings())
    for design, items in ((three, ITEMS), (two, PAIRS)):
        settings = AgreementSettings(**design.settings["agreement"])
        analysis = Analysis.of(items[:500], settings, annotators_per_item=design.annotations, gold=GOLD[:80])
        assert design.kept.low <= 100 * analysis.gate.gave("pass").mean() <= design.kept.high
        assert design.exact_f1.low <= passed_f1(analysis) <= design.exact_f1.high
    assert (three.settings["agreement"]["gate"], two.settings["agreement"]["gate"]) == ("kappa", "quality")
    assert checked.exact_f1.high < three.exact_f1.value
    json.dumps([vars(one) for one in (three, two, checked)], allow_nan=False)


def test_a_forecast_says_what_a_pilot_cannot_tell():
    three, two, checked = forecast_designs(simulate([CAREFUL, LAZY], 20)[0], [], AgreementSettings(), quality=0.8)
    assert (three.kept, three.note) == (None, "It takes 10 more pilot items with 3 annotators.")
    assert (two.exact_f1, checked.exact_f1) == (None, None)
    assert "15 more gold items" in two.note
    three, *_ = forecast_designs(ITEMS[:20], [], AgreementSettings())
    assert three.kept and not three.exact_f1 and three.note.startswith("With 15 gold items that 3 people")
    with pytest.raises(SpanmillError, match="a pilot of 10"):
        forecast_designs(ITEMS[:9], [], AgreementSettings())
