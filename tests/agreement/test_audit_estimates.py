import json
import random

import numpy as np
import pytest
from scipy.stats import binomtest

from spanmill.agreement.audit import Audited, estimate_audit, items_for_precision, precision_of
from spanmill.core.records import Span

CONTEXT = "a b c d e f"
LARGE = {("train", "annotators"): 10**9}


def audited(drawn, right, group="train", origin="annotators"):
    spans = ([Span.cut(CONTEXT, 2 * n, 2 * n + 1) for n in own] for own in (drawn, right))
    return Audited(*spans, group, origin)


RIGHT, HALF, WRONG = audited([0, 1], [0, 1]), audited([0, 1], [0, 2]), audited([0, 1], [])


@pytest.mark.parametrize("right", [0, 7, 20])
def test_the_share_that_is_right_has_the_exact_binomial_interval(right):
    share = estimate_audit([RIGHT] * right + [HALF] * (20 - right), LARGE).overall.wholly_right
    assert share == pytest.approx([5 * right, *(100 * end for end in binomtest(right, 20).proportion_ci())], abs=0.01)


def test_each_group_and_origin_has_its_own_figures_and_white_space_is_no_fault():
    padded = RIGHT._replace(right=[Span.cut(CONTEXT, 0, 2), Span.cut(CONTEXT, 1, 3)])
    sample = [padded, HALF, WRONG._replace(origin="rescued"), audited([], [], "held_out")]
    sizes = {("train", "annotators"): 50, ("train", "rescued"): 9, ("held_out", "annotators"): 1, ("held_out", "x"): 4}
    found = estimate_audit(sample, sizes)
    assert (found.overall.of, found.overall.wholly_right.value, found.overall.exact_f1.value) == (64, 50, 60)
    assert {origin: part.exact_f1.value for origin, part in found.origins["train"].items()} == {
        "annotators": 75,
        "rescued": 0,
    }
    assert found.origins["held_out"]["annotators"].exact_f1 == (100, 100, 100)  # Its one example was audited.
    assert found.groups["held_out"].exact_f1.low < 10
    json.dumps(found.as_json(), allow_nan=False)
    assert estimate_audit([], sizes, 0.8).as_json()["overall"] is None


@pytest.mark.parametrize("errors", [0.03, 0.4])
def test_the_interval_of_the_f1_holds_the_truth_even_where_errors_are_rare_and_large(errors):
    kinds, weights = [RIGHT, HALF, audited([0], [1, 2, 3, 4])], [1 - errors, errors / 2, errors / 2]
    truth, chance = 100 * np.dot(weights, [4, 2, 0]) / np.dot(weights, [4, 4, 5]), random.Random(0)
    found = (estimate_audit(chance.choices(kinds, weights, k=30), LARGE).overall.exact_f1 for _ in range(150))
    assert np.mean([low <= truth <= high for _, low, high in found]) >= 0.93


def test_a_quality_is_met_only_beyond_chance_and_more_items_would_tell():
    sample = [RIGHT] * 24 + [HALF] * 6
    assert [estimate_audit(sample, LARGE, quality).met for quality in (None, 0.7, 0.85, 0.99)] == [
        None,
        "yes",
        "unsure",
        "no",
    ]
    more = estimate_audit(sample, LARGE, 0.85).more_items
    assert estimate_audit(sample * round(1 + more / 30), LARGE, 0.85).met == "yes"
    assert estimate_audit(sample, {("train", "annotators"): 40}, 0.9).more_items == 10


@pytest.mark.parametrize("population", [10**9, 600])
def test_the_sample_size_gives_the_precision_that_it_promises(population):
    items = items_for_precision(5, population)
    sample = [RIGHT, WRONG] * (items // 2)
    _, low, high = estimate_audit(sample, {("train", "annotators"): population}).overall.wholly_right
    assert ((high - low) / 2, precision_of(items, population)) == pytest.approx((5, 5), abs=0.1)
