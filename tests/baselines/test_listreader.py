"""ListReader's equations, on cases small enough to work by hand or to write out literally."""

import math

import pytest
import torch
from tiny_reading import batch_of, lists, marked, new_predictor
from torch.nn.functional import layer_norm
from torch.testing import assert_close

from spanmill.baselines.heat_map import sentence_probabilities
from spanmill.baselines.models.listreader import Alignment, Graph, GraphEncoder, WeightedDistance, tf_idf
from spanmill.baselines.models.reader import SentenceEncoder

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("readers")]


def randomised(module):
    """New layers start by changing nothing, which would hide a fault."""
    torch.manual_seed(0)
    for name, weight in module.named_parameters():
        if "norm" not in name.lower():
            torch.nn.init.normal_(weight, std=0.4)
    return module


def test_eqs_2_to_4_weigh_a_sentences_own_words():
    encoder = SentenceEncoder(2)
    first, _, second = encoder.score
    first.weight.data, first.bias.data = torch.eye(2), torch.zeros(2)
    second.weight.data = torch.tensor([[math.log(3) / math.tanh(1), 0]])  # So α = (3/4, 1/4).
    words = torch.tensor([[[1.0, 0], [0, 8], [5, 5]]])
    membership = torch.tensor([[[True, True, False], [False, False, True]]])
    assert_close(encoder(words, membership), torch.tensor([[[0.75, 2], [5, 5]]]))


def test_eq_5_on_one_pair():
    alignment = Alignment(2)
    alignment.w3.data, alignment.b3.data = torch.tensor([[1.0, 0], [0, 10], [100, 200], [0, 1000]]), torch.tensor([0.5])
    similarity = alignment.similarity(torch.tensor([[[1.0, 2]]]), torch.tensor([[[4.0, 1]]]))
    assert similarity.item() == 1 + 10 + (300 + 200) + 2000 + 0.5


def test_the_distances_gradient_is_right():
    torch.manual_seed(0)
    inputs = [torch.randn(shape, dtype=torch.double, requires_grad=True) for shape in [(2, 3, 4), (2, 5, 4), (4,)]]
    assert torch.autograd.gradcheck(WeightedDistance.apply, inputs)


def test_each_side_adds_a_weighted_mean_of_the_other():
    alignment = randomised(Alignment(4))
    q, p = torch.randn(2, 4), torch.randn(3, 4)
    w3 = alignment.w3.flatten()
    u = torch.tensor([[(w3 @ torch.cat([a, b, (a - b).abs(), a * b]) + alignment.b3).item() for b in p] for a in q])
    question, passage = alignment(q[None], p[None], (torch.ones(1, 2).bool(), torch.ones(1, 3).bool()))
    assert_close(question[0], layer_norm(q + alignment.gate * (u.softmax(1) @ p), [4]))
    assert_close(passage[0], layer_norm(p + alignment.gate * (u.softmax(0).T @ q), [4]))


def test_a_word_is_linked_to_every_sentence_that_holds_it(encoder):
    passage = batch_of(new_predictor(encoder, "listreader"), marked("Cats figs! cats cats!")).context
    cats, figs = 1, 1 + math.log(3 / 2)  # Their IDF, in two sentences.
    length = math.hypot(cats, figs)
    share = cats / length / 3
    assert_close(
        tf_idf(passage), torch.tensor([[[share, figs / length, 0, share, share, 0], [1 / 3, 0, 0, 1 / 3, 1 / 3, 0]]])
    )


def test_eqs_6_and_7_equal_the_dense_formula():
    gcn = randomised(GraphEncoder(4))
    weights, nodes = torch.tensor([[1.0, 0.5, 0], [0, 2, 0]]), torch.randn(5, 4)
    a = torch.eye(5)
    a[:2, 2:], a[2:, :2] = weights, weights.T
    d = torch.diag(a.sum(1) ** -0.5)
    a = d @ a @ d
    update = (a @ (a @ nodes @ gcn.w4.weight.T + gcn.w4.bias).relu() @ gcn.w5.weight.T + gcn.w5.bias).relu()
    assert_close(gcn(nodes[None], Graph.normalised(weights[None]))[0], layer_norm(nodes + update, [4]))


def test_eq_9_counts_the_sentence_loss_twice(encoder):
    predictor = new_predictor(encoder, "listreader")
    batch = batch_of(predictor, marked("[cats]! figs!"))
    scores = {"tags": torch.zeros(1, 4, 3), "sentences": torch.tensor([[[0.5, 0.5], [0.125, 0.875]]]).log()}
    expected = (4 * math.log(3) + 2 * (math.log(2) + math.log(8))) / 4  # For each of the four words.
    assert predictor.reader.loss(scores, batch).item() == pytest.approx(expected)


@pytest.mark.parametrize("model", ["tase", "toast", "listreader"])
def test_an_examples_scores_do_not_depend_on_its_batch(encoder, model):
    predictor = new_predictor(encoder, model)
    reader, short = randomised(predictor.reader), marked("[cats]! figs cats")
    alone = reader(batch_of(predictor, short))
    together = reader(batch_of(predictor, marked("owls and hens! " * 30, "which? which fruits?"), short))
    for head, scores in alone.items():
        assert_close(together[head][1, : scores.shape[1]], scores[0], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("without", "stages", "heads"),
    [
        ("nothing", "E A1 G1 A2 G2 A3 G3", "tags sentences"),
        ("graph", "E A1 A2 A3", "tags sentences"),
        ("alignment", "E G1 G2 G3", "tags sentences"),
        ("sentences", "E A1 G1 A2 G2 A3 G3", "tags"),
        ("spans", "E A1 G1 A2 G2 A3 G3", "sentences"),
    ],
)
def test_each_ablation_leaves_out_its_part(encoder, without, stages, heads):
    predictor = new_predictor(encoder, "listreader", without=without)
    batch = batch_of(predictor, *lists(2))
    scores = predictor.reader(batch)
    assert [name for name, _ in predictor.reader.stages(batch)] == stages.split()
    assert list(scores) == heads.split()
    assert predictor.reader.loss(scores, batch).isfinite().all()


def test_the_heat_maps_last_column_is_the_readers_answer(encoder):
    predictor, example = new_predictor(encoder, "listreader"), lists(1)[0]
    reader = randomised(predictor.reader)
    columns = sentence_probabilities(predictor, example)
    final = reader(batch_of(predictor, example))["sentences"][0].softmax(-1)[:, 1]
    assert columns["G3"] == pytest.approx(final.tolist())
    assert columns["E"] != pytest.approx(final.tolist())
