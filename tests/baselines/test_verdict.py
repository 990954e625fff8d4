"""A benchmark's findings, from systems whose right answers are scripted."""

from dataclasses import replace

import numpy as np
import pytest

from spanmill.baselines.benchmark import with_other_questions
from spanmill.baselines.benchmark.systems import System
from spanmill.baselines.benchmark.verdict import curve_finding, question_finding, size_finding
from spanmill.core.records import Example
from spanmill.dataset.release.card.facts import Score


def system(share, examples=1000, name="reader", shift=0):
    """Right on this share of the examples. With a `shift`, they are partly other examples."""
    right = np.roll(np.arange(examples) < share * examples, shift)
    counts = np.stack([right, np.ones(examples)] * 2, axis=-1)[:, None, None].repeat(4, axis=2)
    return System(name, "model", counts, [str(number) for number in range(examples)])


def test_a_score_on_one_example_shows_no_interval():
    shown = [str(Score(**system(0.5, size).row()["scores"]["exact_match_f1"])) for size in (1, 2)]
    assert shown == ["100.0", "50.0 (0.0 to 100.0)"]


def test_pairing_sees_a_gap_that_the_systems_own_intervals_hide():
    better, worse = system(0.52), system(0.5)
    assert better.row()["scores"]["exact_match_f1"]["interval"][0] < worse.exact_f1
    gap = better.lead_over(worse).size
    margin = 196 * (0.02 * 0.98 / 1000) ** 0.5
    assert gap == pytest.approx((2, 2 - margin, 2 + margin), abs=0.2)


@pytest.mark.parametrize(
    ("reader", "blind", "found", "words"),
    [
        (system(0.6), system(0.4), False, "The question matters."),
        (system(0.75), system(0.74, shift=30), True, "does not matter"),
        (system(0.6, 20), system(0.55, 20, shift=4), None, "more test examples"),
        (system(0.05), system(0.05), None, "Train for longer"),
    ],
)
def test_the_question_matters_if_a_reader_falls_behind_without_it(reader, blind, found, words):
    finding = question_finding(reader.lead_over(blind), None)
    assert finding.found is found
    assert words in str(finding)
    assert question_finding(None, reader.lead_over(blind)).found is found


def test_a_question_that_is_used_but_not_needed_does_not_matter():
    finding = question_finding(system(0.7).lead_over(system(0.7)), system(0.7).lead_over(system(0.3)))
    assert finding.found
    assert finding.figures["loss_with_other_question"] == 40
    assert question_finding(None, None) is None


def test_a_test_set_is_too_small_if_a_gap_could_be_nothing_or_much():
    def finding(examples, second, shift):
        return size_finding([system(0.6, examples).lead_over(system(second, examples, "rival", shift))], examples)

    small = finding(100, 0.555, 15)
    assert small.found
    assert "reader leads rival by 4.0 (-" in small.evidence
    needed = int(small.figures["examples_needed"])
    assert finding(2 * needed, 0.56, int(0.3 * needed)).found is False
    assert "is a tie" in finding(1000, 0.6, 2).evidence
    assert size_finding([], 100) is None


def test_equal_answers_on_a_few_examples_show_no_tie():
    few = size_finding([system(0.6, 5).lead_over(system(0.6, 5, "rival"))], 5)
    assert (few.found, few.figures["examples_needed"]) == (True, 300)


@pytest.mark.parametrize(
    ("half", "found"), [(system(0.5), True), (system(0.6, shift=5), False), (system(0.59, shift=200), None)]
)
def test_more_annotation_pays_if_the_last_doubling_did(half, found):
    finding = curve_finding("reader", {500: half, 1000: system(0.6)})
    assert finding.found is found
    assert "60.0 from 1,000 training examples" in finding.evidence


def test_another_question_comes_from_the_same_passage_if_it_has_one():
    test = [Example(question, question, context, ()) for question, context in ("ax", "bx", "cy", "dz")]
    swapped = [example.question for example in with_other_questions(test)]
    assert swapped[:2] == ["b", "a"]
    assert swapped[2] != "c"
    assert swapped[3] != "d"
    assert with_other_questions([replace(example, question="?") for example in test]) is None
