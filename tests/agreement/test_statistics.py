import json
from dataclasses import replace
from itertools import permutations

import krippendorff
import numpy as np
import pytest
from hypothesis import given
from made_up_crowd import CAREFUL, FLAG, LAZY, SLOPPY, awkward_items, marked, simulate, source_of, tags_of
from sklearn.metrics import cohen_kappa_score, f1_score
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from spanmill.agreement.annotators import assess
from spanmill.agreement.gate import gate_cost
from spanmill.agreement.metrics import annotator_pairs, fleiss
from spanmill.agreement.verdicts import trial_summary
from spanmill.core import intervals

ITEMS, _ = simulate([CAREFUL, SLOPPY, LAZY], 40)
CLEAN_ITEMS, _ = simulate([replace(habit, strays=0) for habit in (CAREFUL, SLOPPY, LAZY)], 40)


def summary_of(items, **settings):
    return trial_summary(source_of(items, **settings))


def ratings(items, person, tags="bio"):
    rows = (
        tags_of(one.item.context, one.annotations[person], tags) if person < len(one.annotations) else "?" * 105
        for one in items
    )
    return [{"B": 0, "I": 1, "O": 2, "?": np.nan}[tag] for row in rows for tag in row]


@pytest.mark.parametrize("tags", ["bio", "io"])
def test_pooled_kappa_equals_statsmodels_on_the_stacked_tables_before_and_after_the_gate(tags):
    summary = summary_of(ITEMS, tags=tags)
    passed = np.array(ITEMS)[source_of(ITEMS, tags=tags).analysis.gate.gave("pass")]
    assert 0 < len(passed) < len(ITEMS)
    for key, items in (("pooled_kappa", ITEMS), ("pooled_kappa_passed", passed)):
        table = aggregate_raters(np.array([ratings(items, person, tags) for person in range(3)]).T)[0]
        assert summary[key] == pytest.approx(fleiss_kappa(table), abs=1e-11)


def test_kappa_from_totals_equals_statsmodels_for_many_raters_and_tags():
    table = np.random.default_rng(0).multinomial(14, [0.1, 0.2, 0.3, 0.4], 10)
    assert fleiss((table * (table - 1)).sum(), np.array(10 * 14 * 13), table.sum(0)) == pytest.approx(
        fleiss_kappa(table)
    )


def test_with_uneven_teams_every_subject_weighs_the_same():
    items = [marked("ab", [(0, 1)], [], id="two"), marked("ab", *[[(0, 1)]] * 4, id="four")]
    agreement, begun = (0 + 1 + 1 + 1) / 4, (0.5 + 0 + 1 + 0) / 4
    chance = begun**2 + (1 - begun) ** 2
    assert summary_of(items)["pooled_kappa"] == pytest.approx((agreement - chance) / (1 - chance))


def test_alpha_equals_the_krippendorff_package_with_uneven_teams():
    items = [replace(one, annotations=one.annotations[: 2 + number % 2]) for number, one in enumerate(ITEMS)]
    expected = krippendorff.alpha([ratings(items, person) for person in range(3)], level_of_measurement="nominal")
    assert summary_of(items)["alpha"] == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize("tags", ["bio", "io"])
def test_cohens_kappa_equals_scikit_learn(tags):
    found = annotator_pairs(source_of(ITEMS).analysis.batches, tags)
    assert [(couple.one, couple.other) for couple in found] == [("w1", "w2"), ("w1", "w3"), ("w2", "w3")]
    for couple in found:
        one, other = (ratings(ITEMS, int(name[1]) - 1, tags) for name in (couple.one, couple.other))
        assert couple.cohen_kappa == pytest.approx(cohen_kappa_score(one, other))


def test_exact_f1_equals_scikit_learn_for_a_couple_and_for_all():
    def expected(pairs):
        rows = [
            (span in one.annotations[a].spans, span in one.annotations[b].spans)
            for a, b in pairs
            for one in CLEAN_ITEMS
            for span in {*one.annotations[a].spans, *one.annotations[b].spans}
        ]
        return pytest.approx(100 * f1_score(*zip(*rows, strict=True)))

    assert annotator_pairs(source_of(CLEAN_ITEMS).analysis.batches)[0].exact_f1 == expected([(0, 1)])
    assert summary_of(CLEAN_ITEMS)["pairwise_exact_f1"] == expected(permutations(range(3), 2))


def test_overlap_f1_credits_each_span_with_its_best_single_match():
    items = [marked("abcdefghij", [(0, 6)], [(0, 2), (2, 6), (8, 10)])]
    one_way, other_way = 4 / 6, (1 + 1 + 0) / 3
    assert annotator_pairs(source_of(items).analysis.batches)[0].overlap_f1 == pytest.approx(
        200 / (1 / one_way + 1 / other_way)
    )
    assert summary_of(items)["pairwise_overlap_f1"] == pytest.approx(100 * (4 / 6 + 2) / 4)


@pytest.mark.parametrize("most", [5000, 100])
def test_intervals_match_a_bootstrap_of_the_items_themselves_and_so_does_the_jackknife_of_many(most, monkeypatch):
    from scipy.stats import bootstrap

    monkeypatch.setattr(intervals, "_MOST_TO_RESAMPLE", most)
    monkeypatch.setattr(intervals, "_BLOCKS", 200)
    items, _ = simulate([CAREFUL, SLOPPY, LAZY], 400)
    kappas = source_of(items).analysis.gate.measures["kappa"]
    expected = bootstrap(
        [kappas], np.nanmean, n_resamples=2000, method="percentile", random_state=0
    ).confidence_interval
    assert summary_of(items)["intervals"]["mean_kappa"] == pytest.approx(expected, abs=(expected[1] - expected[0]) / 8)


def test_the_jackknife_of_a_mean_gives_its_standard_error():
    from scipy.stats import sem

    values = np.random.default_rng(0).random(30)
    found = intervals.jackknife(np.column_stack([values, np.ones(30)]), lambda sums: sums[:, 0] / sums[:, 1])
    assert found == pytest.approx((values.mean(), sem(values)))


def test_items_that_never_reach_the_gate_change_no_figure_of_agreement():
    others = [marked("abcd", [(0, 1)], id="alone"), marked("abcd", FLAG, FLAG, [(0, 1)], id="flagged")]
    before, after = summary_of(ITEMS), summary_of(ITEMS + others)
    for key in ("mean_kappa", "pooled_kappa", "alpha", "pairwise_exact_f1", "pairwise_overlap_f1"):
        assert (before[key], before["intervals"][key]) == (after[key], after["intervals"][key])
    assert after["mean_trust"] == pytest.approx(before["mean_trust"], abs=0.01)


def test_prefilled_items_are_also_reported_apart():
    work = marked("abcdef", [(0, 2)], [(0, 2)], id="prefilled")
    prefilled = replace(work, annotations=tuple(replace(one, prefilled=True) for one in work.annotations))
    blind, both = summary_of(ITEMS), summary_of([*ITEMS, prefilled])
    assert blind["prefill"] == {}
    assert both["prefill"]["blind"]["mean_kappa"] == blind["mean_kappa"] < both["mean_kappa"]
    assert (both["prefill"]["prefilled"]["items"], both["prefill"]["prefilled"]["mean_kappa"]) == (1, 1)


def test_the_cost_of_each_threshold_is_what_the_gate_then_keeps():
    cost = gate_cost(source_of(ITEMS, threshold=0.33).analysis.gate)
    kept = {row["threshold"]: row["kept"] for row in cost["thresholds"]}
    for threshold in (0.0, 0.33, 0.5, 0.8):
        assert kept[threshold] == source_of(ITEMS, threshold=threshold).analysis.gate.gave("pass").sum()


def test_retention_is_given_by_length_and_by_span_count():
    short = marked("x" * 10, [(0, 2)], [(0, 2)], id="short")
    long = marked("x" * 50, [(0, 2), (4, 6)], [(10, 12), (14, 16)], id="long")
    cost = gate_cost(source_of([short, long]).analysis.gate)
    assert [(row["group"], row["share"]) for row in cost["by_length"]] == [("10-10", 1), ("50-50", 0)]
    assert [(row["group"], row["share"]) for row in cost["by_span_count"]] == [("1", 1), ("2", 0)]


@pytest.mark.filterwarnings("error")
@given(awkward_items())
@pytest.mark.slow
def test_no_figure_is_ever_nan(items):
    source = source_of(items)
    people = [vars(record) for record in (*assess(source), *annotator_pairs(source.analysis.batches))]
    json.dumps([summary_of(items), gate_cost(source.analysis.gate), people], allow_nan=False)
