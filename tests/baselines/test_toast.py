"""TOAST's equations, on cases small enough to work by hand."""

import math

import numpy as np
import pytest
import torch
from tiny_reading import batch_of, marked, new_predictor

from spanmill.baselines.features import B, I, O
from spanmill.baselines.models.toast import IN, INTER, INTRA, NONE, OUT, decode_jointly, gold_relations

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("readers")]
TOUCHING = marked("[red plums] [figs] and also [cats]")


def test_table_2_with_an_answer_at_offset_0_and_spans_that_touch(encoder):
    tags = batch_of(new_predictor(encoder, "toast"), TOUCHING).tags
    assert tags.tolist() == [[B, I, B, O, O, B]]
    assert gold_relations(tags).tolist() == [[IN, INTRA, INTER, OUT, NONE, IN]]
    assert gold_relations(torch.tensor([[B, B, I, I, O, B, O]])).tolist() == [[IN, INTER, INTRA, INTRA, OUT, IN, OUT]]


@pytest.mark.parametrize(("relations", "expected"), [("argmax", [[43, 45], [2, 4]]), ("mix", [[33, 35], [12, 14]])])
def test_eq_3_uses_the_matrix_of_the_predicted_relation(encoder, relations, expected):
    toast = new_predictor(encoder, "toast", relations=relations).reader
    # W^r = [10r·(1 0) | I] in both rows, so u = 10r·h_prev[0] + h.
    toast.matrices.data = torch.tensor([[[10.0 * r, 0, 1, 0], [10 * r, 0, 0, 1]] for r in range(5)])
    pairs = torch.tensor([[[1.0, 9, 3, 5], [1, 9, 2, 4]]])
    logits = torch.tensor([[[0.25, 0, 0, 0, 0.75], [0.75, 0, 0, 0, 0.25]]]).log()
    torch.testing.assert_close(toast.enhance(pairs, logits), torch.tensor([expected]).float())


def test_eqs_4_and_5_pair_each_word_with_the_first_piece_of_the_one_before(encoder):
    predictor = new_predictor(encoder, "toast")
    toast, batch = predictor.reader, batch_of(predictor, marked("abc [cats]", "which"))
    torch.nn.init.normal_(toast.matrices)
    h = toast.encode(batch)[0]  # [CLS] which [SEP] a ##b ##c cats [SEP]
    scores = toast(batch)
    for word, pair in enumerate([torch.cat([h[2], h[3]]), torch.cat([h[3], h[6]])]):
        relation = toast.relation_classifier(pair)
        torch.testing.assert_close(scores["relations"][0, word], relation)
        torch.testing.assert_close(scores["tags"][0, word], toast.tagger(toast.matrices[relation.argmax()] @ pair))


@pytest.mark.parametrize("model", ["tase", "toast", "listreader"])
def test_gold_tags_never_reach_the_scores_even_in_training(encoder, model):
    predictor = new_predictor(encoder, model)
    batch, scores = batch_of(predictor, TOUCHING), []
    for tags in (batch.tags, None):
        torch.manual_seed(0)
        scores.append(predictor.reader.train()(batch._replace(tags=tags)))
    torch.testing.assert_close(*scores)


def test_eqs_1_6_and_7_are_means_over_context_words(encoder):
    predictor = new_predictor(encoder, "toast")
    batch = batch_of(predictor, marked("[cats] and"), marked("also"))
    tags = torch.tensor([[[0.25, 0.5, 0.25], [0.125, 0.5, 0.375]], [[0.5, 0.25, 0.25], [0.01, 0.01, 0.98]]])
    losses = predictor.reader.loss({"tags": tags.log(), "relations": torch.zeros(2, 2, 5)}, batch)
    assert losses.tolist() == pytest.approx([(math.log(2) + math.log(8)) / 2 + math.log(5), math.log(2) + math.log(5)])


def relation(best, probability):
    return [probability if r == best else (1 - probability) / 4 for r in range(5)]


def test_eqs_9_to_11_add_the_best_relation_where_both_tags_fit_it():
    steps = [  # P(O), P(B), P(I); the best relation; the result
        ([0.6, 0.3, 0.1], relation(IN, 0.4), B),  # Offset 0: 0.3 + 0.4 > 0.6.
        ([0.5, 0.1, 0.4], relation(INTRA, 0.3), I),  # 0.4 + 0.3 > 0.5.
        ([0.1, 0.2, 0.7], relation(INTER, 0.6), B),  # The spans touch: 0.2 + 0.6 > 0.7.
        ([0.9, 0.05, 0.05], relation(INTRA, 0.8), O),  # 0.05 + 0.8 < 0.9.
        ([0.5, 0.1, 0.4], relation(INTRA, 0.9), O),  # Intra cannot follow O.
        ([0.3, 0.3, 0.4], relation(OUT, 0.9), I),  # Nor can Out, and nothing forbids I.
    ]
    tags, relations, expected = zip(*steps, strict=True)
    assert decode_jointly(np.array([tags]), np.array([relations])).tolist() == [list(expected)]


@pytest.mark.parametrize(
    ("decoding", "expected"), [("tag", [(1, 3)]), ("joint", [(0, 2), (2, 3)]), ("viterbi", [(0, 2), (2, 3)])]
)
def test_the_relations_recover_what_the_tags_alone_miss(encoder, decoding, expected):
    predictor = new_predictor(encoder, "toast", decoding=decoding)
    tags = torch.tensor([[0.5, 0.4, 0.1], [0.1, 0.1, 0.8], [0.1, 0.3, 0.6], [0, 1, 0]])  # The last is padding.
    relations = torch.tensor([relation(best, 0.8) for best in (IN, INTRA, INTER, INTER)])
    [found] = predictor.reader.decode({"tags": tags.log()[None], "relations": relations.log()[None]}, [3])
    assert [(run.start, run.end) for run in found] == expected
