"""Sieve's candidates, loss and decoding, against sums written out in full."""

import math

import pytest
import torch
from tiny_reading import batch_of, lists, marked, new_predictor, prediction

from spanmill.baselines.features import B, I
from spanmill.baselines.models.sieve import LENIENCE, TAG_WEIGHT, gold_candidates, tagged_as_one_span

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("readers")]
EXAMPLE = marked("[red plums] [figs] and [brown bears]")


@pytest.fixture
def predictor(encoder):
    predictor = new_predictor(encoder, "sieve")
    predictor.reader.prepare([predictor.features(marked("[we saw cats]")), predictor.features(marked("owls"))])
    return predictor


def test_gold_candidates_are_the_spans_even_where_two_touch(predictor):
    gold = gold_candidates(batch_of(predictor, EXAMPLE, marked("figs")), 3)
    assert gold.nonzero().tolist() == [[0, 0, 1], [0, 2, 0], [0, 4, 1]]


def test_the_taggers_term_is_the_chance_of_just_that_span():
    tags = torch.randn(1, 4, 3, generator=torch.Generator().manual_seed(0))
    chances, found = (
        tags.softmax(-1)[0],
        tagged_as_one_span(tags, torch.tensor([[True, True, True, False]]), 2).exp()[0],
    )
    torch.testing.assert_close(found[0, 1], chances[0, B] * chances[1, I] * (1 - chances[2, I]))
    torch.testing.assert_close(found[2, 0], chances[2, B])  # The last word has only padding after it.


def test_the_loss_counts_each_candidate_once_whatever_the_padding(predictor):
    reader, alone, padded = predictor.reader, batch_of(predictor, EXAMPLE), batch_of(predictor, EXAMPLE, *lists(1))
    scores = reader(alone)
    margins = {(i, k): scores["spans"][0, i, k].item() - LENIENCE for i in range(6) for k in range(3) if i + k < 6}
    right = [margins.pop(place) for place in [(0, 1), (2, 0), (4, 1)]]
    ranking = math.log1p(sum(map(math.exp, margins.values()))) + math.log1p(sum(math.exp(-each) for each in right))
    expected = ranking + TAG_WEIGHT * torch.nn.functional.cross_entropy(scores["tags"][0], alone.tags[0]).item()
    assert [reader.loss(reader(batch), batch)[0].item() for batch in (alone, padded)] == pytest.approx([expected] * 2)


def test_the_best_candidates_above_the_threshold_are_taken_unless_they_overlap(predictor):
    spans = torch.full((6, 3), -5.0)
    spans[0, 1], spans[1, 1], spans[2, 0], spans[4, 1] = 3, 2, 1, -1
    assert prediction(predictor, {"spans": spans}, EXAMPLE).texts == ["red plums", "figs"]
    assert prediction(predictor, {"spans": spans - 9}, EXAMPLE).texts == []


def test_it_gives_no_fewer_answers_than_every_training_example_has(predictor):
    predictor.reader.prepare([predictor.features(EXAMPLE)])
    assert len(predictor.answer("which?", "figs and cats and owls").spans) >= 2
    assert predictor.answer("which?", "figs").texts == ["figs"]
    assert predictor.reader.widest == 3  # From the earlier data.
