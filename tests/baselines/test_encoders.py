"""Each family of encoder that the manual names, as a tiny random model."""

from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file
from tiny_reading import CPU, batch_of, lists, marked, new_predictor
from transformers import AutoConfig, AutoModel, AutoModelForQuestionAnswering, AutoTokenizer

from spanmill.baselines.hardware import Hardware
from spanmill.baselines.predictor import Predictor
from spanmill.baselines.settings import Settings
from spanmill.baselines.training import Learner, train
from spanmill.core.errors import SpanmillError

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("readers")]

SIZES = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 3, "max_position_embeddings": 34}
FAMILIES = {
    "albert": {"embedding_size": 8, "intermediate_size": 16},
    "bert": {"intermediate_size": 16},
    "deberta": {"intermediate_size": 16, "relative_attention": True, "pos_att_type": ["c2p", "p2c"]},
    "deberta-v2": {"intermediate_size": 16, "relative_attention": True, "pos_att_type": ["c2p", "p2c"]},
    "distilbert": {"hidden_dim": 16},
    "electra": {"embedding_size": 8, "intermediate_size": 16},
    "longformer": {"intermediate_size": 16, "attention_window": [4, 4, 8]},
    "modernbert": {"intermediate_size": 16, "local_attention": 8},
    "mpnet": {"intermediate_size": 16},
    "roberta": {"intermediate_size": 16, "type_vocab_size": 1},
    "xlm-roberta": {"intermediate_size": 16, "type_vocab_size": 1},
    "xlnet": {"d_model": 16, "n_head": 2, "d_head": 8, "n_layer": 3, "d_inner": 16},
}
LONG = marked("[cats] and figs. " * 15)


def save(folder, family, tokenizer, kind=AutoModel):
    sizes = FAMILIES[family] | ({} if family == "xlnet" else SIZES)
    torch.manual_seed(0)
    kind.from_config(AutoConfig.for_model(family, vocab_size=200, pad_token_id=0, **sizes)).save_pretrained(folder)
    AutoTokenizer.from_pretrained(tokenizer).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module", params=FAMILIES)
def family(request, tmp_path_factory, encoder):
    return save(tmp_path_factory.mktemp("families") / request.param, request.param, encoder)


def test_a_family_is_cut_trained_and_loaded_again_to_read_a_long_context(tmp_path, family):
    settings = Settings.preset(
        "quick", "tase", encoder=family, layers=2, rate=0.01, epochs=2, window=64, choose_by="last"
    )
    first, second = train([LONG], tmp_path, settings, valid=[LONG], hardware=CPU).epochs
    assert second.valid_loss < first.valid_loss
    predictor = Predictor.load(tmp_path, hardware=CPU)
    assert predictor.reader.encoder.config.num_hidden_layers == 2
    [output] = predictor.run(predictor.batches([predictor.features(LONG)]), with_loss=True)
    assert output.scores["loss"].item() == pytest.approx(second.valid_loss)


def test_a_family_gives_the_same_loss_on_any_hardware(family):
    predictor = new_predictor(family, "sieve")

    def loss(hardware):
        predictor.hardware = hardware
        learner = Learner(predictor, 1)
        return learner.step(learner.shard([predictor.features(each) for each in lists(2)]), 0)

    predictor.reader.settings = predictor.reader.settings.changed(rate=1e-12)
    whole, saving = loss(CPU), replace(CPU, gradient_checkpointing=True)
    assert [loss(Hardware("cpu", precision)) for precision in ("bf16", "fp16")] == pytest.approx([whole] * 2, rel=0.02)
    if family.endswith(("albert", "mpnet", "xlnet")):
        with pytest.raises(SpanmillError, match=r"no gradient checkpointing.*--max-tokens"):
            loss(saving)
    else:
        assert loss(saving) == pytest.approx(whole)


def test_a_familys_first_layers_can_be_frozen(family):
    if family.endswith("albert"):
        with pytest.raises(SpanmillError, match="share their weights"):
            new_predictor(family, "tase", frozen_layers=2)
        return
    learning = [
        name
        for name, weight in new_predictor(family, "tase", frozen_layers=2).reader.encoder.named_parameters()
        if weight.requires_grad
    ]
    assert learning
    assert all(".2." in name for name in learning)


def test_an_encoder_that_answers_questions_stays_whole_and_hands_its_head_on(tmp_path, encoder, monkeypatch):
    monkeypatch.setitem(SIZES, "num_hidden_layers", 5)
    plain, answering = (
        save(tmp_path / kind.__name__, "bert", encoder, kind) for kind in (AutoModel, AutoModelForQuestionAnswering)
    )
    kept = [
        train(
            lists(2), tmp_path / str(number), Settings.preset("quick", "sieve", encoder=name, epochs=1)
        ).settings.layers
        for number, name in enumerate((plain, answering))
    ]
    assert kept == [4, 0]

    predictor = new_predictor(answering, "sse", layers=0)
    batch = batch_of(predictor, marked("we saw [cats]"))
    theirs = (
        AutoModelForQuestionAnswering.from_pretrained(answering)
        .eval()(batch.inputs["input_ids"], token_type_ids=batch.inputs["token_type_ids"])
        .start_logits
    )
    torch.testing.assert_close(predictor.reader(batch)["starts"][0, 1:], theirs[0, batch.context.position[0]])
    cut = new_predictor(answering, "sse", layers=2).reader.boundaries[1].weight
    assert not torch.equal(cut, load_file(f"{answering}/model.safetensors")["qa_outputs.weight"])
