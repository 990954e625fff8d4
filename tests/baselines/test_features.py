import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny_reading import batch_of, marked, new_predictor
from transformers import AutoTokenizer

from spanmill.baselines.features import B, I, O, featurise, shuffled_batches, within_tokens
from spanmill.baselines.models.reader import tagged_spans, viterbi
from spanmill.baselines.settings import Settings
from spanmill.core.errors import BadRecord

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("readers")]


@pytest.fixture(
    scope="module",
    params=["google-bert/bert-base-chinese", "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"],
)
def tokenizer(request, from_hub):
    return AutoTokenizer.from_pretrained(from_hub(request.param))


@pytest.fixture(scope="module")
def tiny_tokenizer(encoder):
    return AutoTokenizer.from_pretrained(encoder)


def given_back(features):
    offsets = features.context.offsets
    found = tagged_spans(features.tags.tolist(), np.ones((len(offsets), 3)))
    return [(offsets[run.start, 0], offsets[run.end - 1, 1]) for run in found]


@pytest.mark.parametrize(
    "text",
    [
        "[GDP总量]，以[σπδ]来描述，[好👌🏻]",
        "[北京][上海]，还有[广州]",
        "  \r\n[Unbelievably] long,\u3000[naïve  cafés]\r\n\r\n[3.5] kg",
        "a\x00b \ud800 [kept] <s> </s> <mask>",
    ],
)
def test_gold_tags_give_the_spans_back(tokenizer, text):
    example = marked(text)
    assert given_back(featurise(example, tokenizer, Settings())) == [(span.start, span.end) for span in example.spans]


def test_a_long_context_is_read_whole_and_each_word_once(tokenizer):
    example = marked(" ".join(f"[item {number}] of them," for number in range(700)))
    features = featurise(example, tokenizer, Settings())
    words = features.context
    assert features.token_ids.shape[0] > 6
    assert features.token_ids.shape[1] == 512
    assert given_back(features) == [(span.start, span.end) for span in example.spans]
    whole = featurise(example, tokenizer, Settings(window=10**6))
    assert (features.token_ids[words.window, words.position] == whole.token_ids[0, whole.context.position]).all()


def test_a_special_token_in_the_text_is_text(tokenizer):
    example = marked("x")
    features = featurise(type(example)("e", "q", f"x {tokenizer.sep_token} y", ()), tokenizer, Settings())
    assert tokenizer.sep_token_id not in features.token_ids[0, features.context_start : -1]


@given(length=st.integers(1, 120), overlap=st.integers(0, 40))
def test_each_word_is_taken_from_its_most_central_window(tiny_tokenizer, length, overlap):
    features = featurise(marked("a " * length, "b"), tiny_tokenizer, Settings(window=24, overlap=overlap))
    words, room = features.context, min(20, length)
    place = words.position - features.context_start
    starts = np.unique(np.arange(length) - place)
    assert (starts[0], starts[-1] + room) == (0, length)
    from_centres = np.abs(np.arange(length)[:, None] - starts - (room - 1) / 2)
    assert (np.abs(place - (room - 1) / 2) == from_centres.min(1)).all()


def test_a_word_has_one_tag_however_many_pieces_and_windows_it_meets(tiny_tokenizer):
    features = featurise(marked("x [abc " + "d " * 40 + "e] 10mg"), tiny_tokenizer, Settings(window=16))
    assert features.tags.tolist() == [O, B, *[I] * 41, O, O]


def test_a_question_that_fills_the_window_and_an_empty_context_are_refused(tiny_tokenizer):
    with pytest.raises(BadRecord, match=r"question's 30 tokens .* shorten it"):
        featurise(marked("cats", "a " * 30), tiny_tokenizer, Settings(window=16))
    with pytest.raises(BadRecord, match="nothing that the encoder can read"):
        featurise(marked(" \n"), tiny_tokenizer, Settings())


def test_a_blind_reader_gets_the_same_input_for_any_question(tiny_tokenizer):
    one, other = (featurise(marked("cats", q), tiny_tokenizer, Settings(blind=True)) for q in ("figs", "owls and"))
    assert one.token_ids.tolist() == other.token_ids.tolist()


def test_stitching_finds_each_examples_own_tokens(encoder):
    predictor = new_predictor(encoder, "tase", window=16)
    texts = ["cats dogs hens owls figs " * 6, "pears"]
    batch = batch_of(predictor, *(marked(text) for text in texts))
    stitched = batch.context.stitch(batch.inputs["input_ids"][..., None])[..., 0]
    for text, ids, mask in zip(texts, stitched, batch.context.mask, strict=True):
        assert predictor.tokenizer.convert_ids_to_tokens(ids[mask].tolist()) == text.split()


def test_batches_hold_every_example_once_with_little_padding(tiny_tokenizer):
    lengths = torch.randperm(200, generator=torch.Generator().manual_seed(0)) + 100
    examples = [featurise(marked("a " * n, id=str(n)), tiny_tokenizer, Settings()) for n in lengths.tolist()]

    def ids(seed, epoch):
        return [[features.example.id for features in batch] for batch in shuffled_batches(examples, 8, seed, epoch)]

    assert sorted(int(id) for batch in ids(0, 0) for id in batch) == list(range(100, 300))
    assert sum(8 * max(map(int, batch)) for batch in ids(0, 0)) < 1.04 * lengths.sum()
    assert ids(0, 0) == ids(0, 0) != ids(0, 1) != ids(1, 1)
    groups = list(within_tokens(examples, 1000))
    assert sum(map(len, groups)) == 200
    assert all(len(group) * max(features.token_ids.size for features in group) <= 1000 for group in groups)


def test_an_inside_tag_after_outside_opens_a_span_and_the_weakest_decision_is_the_confidence():
    probabilities = np.array([[0.1, 0.2, 0.7], [0, 0.1, 0.9], [0, 0.6, 0.4], [0.8, 0, 0.2]])
    assert tagged_spans([I, I, B, O], probabilities) == [(0, 2, pytest.approx(0.6)), (2, 3, 0.6)]


def test_viterbi_never_goes_from_outside_to_inside():
    probabilities = np.array([[0.5, 0.4, 0.1], [0.05, 0.15, 0.8], [0.9, 0.05, 0.05]])
    assert viterbi(np.log([probabilities] * 2)[:, :, None], [3, 1]).tolist() == [[B, I, O], [O, O, O]]
