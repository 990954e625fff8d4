"""The papers' other baselines, on cases small enough to work by hand."""

import math
from dataclasses import replace

import pytest
import torch
from tiny_reading import batch_of, lists, marked, new_predictor, prediction

from spanmill.baselines.features import B, I, O
from spanmill.baselines.models.reader import sentence_loss
from spanmill.baselines.models.snp_tase import COUNT_SCALE, span_members

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("readers")]
FIVE_WORDS = marked("[red plums] [figs] and [cats]")


def logs(*chances):
    return torch.tensor(chances).log()


def answers(predictor, **scores):
    return prediction(predictor, scores, FIVE_WORDS)


def one_hot(count):
    return torch.nn.functional.one_hot(torch.tensor(count), 33).float()


def test_sse_takes_the_likeliest_start_and_end_that_are_in_order(encoder):
    # "figs" is the likeliest start and "plums" the likeliest end: 0.3 × 0.6 beats 0.5 × 0.2.
    starts, ends = logs(0.1, 0.3, 0.05, 0.5, 0.05, 0), logs(0.1, 0.05, 0.6, 0.2, 0.05, 0)
    [span] = answers(new_predictor(encoder, "sse"), starts=starts, ends=ends).spans
    assert (span.start, span.text, span.confidence) == (0, "red plums", pytest.approx(0.18))


def test_sse_abstains_where_no_answer_is_likelier(encoder):
    both = logs(0.6, 0.4, 0, 0, 0, 0)
    assert answers(new_predictor(encoder, "sse"), starts=both, ends=both).spans == ()


@pytest.mark.parametrize(("text", "chances"), [("[red plums] [figs]", (0.2, 0.3)), ("red plums figs", (0.1, 0.1))])
def test_sse_is_trained_on_the_first_span_alone(encoder, text, chances):
    predictor, both = new_predictor(encoder, "sse"), logs(0.1, 0.2, 0.3, 0.4)[None]
    loss = predictor.reader.loss({"starts": both, "ends": both}, batch_of(predictor, marked(text)))
    assert loss.item() == pytest.approx(-math.log(math.prod(chances)) / 2)


@pytest.mark.parametrize(
    ("count", "expected"),
    [(-0.5, []), (0.5, ["red plums"]), (1.2, ["red plums", "cats"]), (9, ["red plums", "figs", "cats"])],
)
def test_snp_tase_keeps_the_surest_spans_up_to_its_count_and_adds_none(encoder, count, expected):
    tags = logs([0.3, 0.6, 0.1], [0.02, 0.03, 0.95], [0.2, 0.7, 0.1], [0.9, 0.05, 0.05], [0.1, 0.8, 0.1])
    found = answers(new_predictor(encoder, "snp-tase"), tags=tags, count=torch.tensor(count / COUNT_SCALE))
    assert found.texts == expected


def test_snp_tase_pools_spans_that_touch_apart():
    members = span_members(torch.tensor([[B, I, B, O, I]]))[0]
    assert members[:3].int().tolist() == [[1, 1, 0, 0, 0], [0, 0, 1, 0, 0], [0, 0, 0, 0, 1]]
    assert not members[3:].any()


def test_snp_tase_learns_structure_only_where_the_data_names_it(encoder):
    predictor = new_predictor(encoder, "snp-tase")
    batch = batch_of(predictor, FIVE_WORDS, replace(FIVE_WORDS, structure="Conjunction"))
    scores = {"tags": torch.zeros(2, 5, 3), "count": torch.tensor([1 / 21] * 2), "structure": torch.zeros(2, 6)}
    plain = math.log(3) + (2 / 21) ** 2
    focal = (5 / 6) ** 0.5 * math.log(6)
    assert predictor.reader.loss(scores, batch).tolist() == pytest.approx([plain, plain + 0.02 * focal])


@pytest.mark.parametrize(
    ("count", "expected"),
    [(0, []), (1, ["red plums"]), (2, ["red plums", "figs"]), (3, ["red plums", "figs", "cats"])],
)
def test_mtmsn_takes_as_many_spans_as_it_counts_and_none_that_overlap(encoder, count, expected):
    # "red plums figs" is the second best pair, and is suppressed by the first.
    starts, ends = logs(0.6, 0.01, 0.25, 0.01, 0.13), logs(0.01, 0.5, 0.35, 0.01, 0.13)
    assert answers(new_predictor(encoder, "mtmsn"), starts=starts, ends=ends, count=one_hot(count)).texts == expected


def test_mtmsn_stops_when_no_word_is_free(encoder):
    even = torch.zeros(5)
    found = answers(new_predictor(encoder, "mtmsn"), starts=even, ends=even, count=one_hot(32))
    assert found.texts == ["red", "plums", "figs", "and", "cats"]  # The length penalty settles the ties.


def test_mtmsn_is_trained_on_every_boundary_and_the_count(encoder):
    predictor, both = new_predictor(encoder, "mtmsn"), logs(0.5, 0.3, 0.2)[None]
    scores = {"starts": both, "ends": both, "count": logs(0.1, 0.2, 0.7)[None]}
    loss = predictor.reader.loss(scores, batch_of(predictor, marked("[red plums] [figs]")))
    assert loss.item() == pytest.approx(-math.log(0.5 * 0.2) / 2 - math.log(0.3 * 0.2) / 2 - math.log(0.7))


def test_mtmsn_reads_an_encoder_of_one_layer(encoder):
    predictor = new_predictor(encoder, "mtmsn", layers=1)
    assert predictor.reader(batch_of(predictor, FIVE_WORDS))["starts"].isfinite().tolist() == [[True] * 5]


def test_qanet_attends_both_ways(encoder):
    qanet = new_predictor(encoder, "qanet").reader
    qanet.similarity.data = torch.tensor([[0.0], [0], [math.log(3)]])  # S = ln 3 · c q
    c, q, mask = torch.tensor([[[1.0], [0]]]), torch.tensor([[[1.0], [0]]]), torch.ones(1, 2, dtype=torch.bool)
    # Both softmaxes are [[3/4, 1/4], [1/2, 1/2]], so a = (3/4, 1/2) and b = (11/16, 5/8).
    expected = torch.tensor([[[1, 3 / 4, 3 / 4, 11 / 16], [0, 1 / 2, 0, 0]]])
    torch.testing.assert_close(qanet.attend_both_ways(c, q, mask, mask), expected)


def test_qanet_keeps_only_the_encoders_embeddings(encoder):
    kept = [name for name, _ in new_predictor(encoder, "qanet").reader.encoder.named_parameters()]
    assert kept and all(name.startswith("embeddings.") for name in kept)


@pytest.mark.parametrize("model", ["qanet", "bert-base"])
def test_a_bio_head_keeps_spans_that_touch_apart(encoder, model):
    tags = torch.nn.functional.one_hot(torch.tensor([B, I, B, O, B])) * 9.0
    assert answers(new_predictor(encoder, model), tags=tags).texts == ["red plums", "figs", "cats"]


@pytest.mark.parametrize("model", ["sse", "snp-tase", "mtmsn", "qanet", "bert-base"])
def test_padding_changes_no_loss(encoder, model):
    predictor = new_predictor(encoder, model, sentence_head=True)
    alone, padded = batch_of(predictor, FIVE_WORDS), batch_of(predictor, FIVE_WORDS, marked("[owls]. " * 50, "a " * 9))
    losses = [predictor.reader.loss(predictor.reader(batch), batch)[0] for batch in (alone, padded)]
    torch.testing.assert_close(*losses)


@pytest.mark.parametrize("model", ["tase", "toast", "sse", "snp-tase", "mtmsn", "qanet"])
def test_any_reader_can_carry_the_sentence_head(encoder, model):
    predictor = new_predictor(encoder, model, sentence_head=True)
    reader, batch = predictor.reader, batch_of(predictor, *lists(2))
    scores = reader(batch)
    assert scores["sentences"].shape == (2, 3, 2)
    expected = reader.span_loss(scores, batch) + 2 * sentence_loss(scores["sentences"], batch)
    torch.testing.assert_close(reader.loss(scores, batch), expected)
