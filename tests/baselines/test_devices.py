"""What a GPU needs of the readers, as far as a CPU can show it."""

from contextlib import nullcontext
from dataclasses import replace

import pytest
import torch
from tiny_reading import CPU, batch_of, lists, new_predictor

from spanmill.baselines import predictor as predicting
from spanmill.baselines import training
from spanmill.baselines.hardware import Hardware
from spanmill.baselines.models.toast import Toast
from spanmill.baselines.settings import MODELS, Settings

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("readers")]


def pretending(kind):
    hardware = Hardware()
    vars(hardware)["kind"] = kind
    return hardware


@pytest.mark.parametrize("model", MODELS)
def test_no_reader_looks_at_a_value_on_its_device(encoder, model, monkeypatch):
    """Tensors on the meta device have no values, so any such look fails, as does a tensor left on the CPU."""
    predictor = new_predictor(encoder, model)
    reader, batch = predictor.reader.train(), batch_of(predictor, *lists(3))
    reader(batch)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # That device has none.
    batch = batch.to(torch.device("meta"))
    del batch.inputs["attention_mask"]  # transformers looks at it, once in a pass, to see if anything is padded.
    losses = reader.to("meta").loss(reader(batch), batch)
    losses.sum().backward()
    assert losses.shape == (3,)


def test_a_loader_pins_every_tensor_of_a_pass(encoder, monkeypatch):
    from torch.utils.data._utils.pin_memory import pin_memory

    predictor = new_predictor(encoder, "snp-tase")
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor, *_: tensor.to("meta"))
    [batch] = pin_memory(predictor.batches(map(predictor.features, lists(2))))
    assert batch.tags.is_meta and batch.context.mask.is_meta and batch.inputs["input_ids"].is_meta
    assert (len(batch.examples), batch.context.sentence_count) == (2, 3)


def test_toast_enhances_alike_on_a_cpu_and_elsewhere(encoder):
    class Elsewhere(torch.Tensor):
        device = torch.device("meta")

    toast = new_predictor(encoder, "toast").reader
    torch.nn.init.normal_(toast.matrices)
    pairs, relations = torch.randn(2, 7, 2 * toast.width), torch.randn(2, 7, 5)
    elsewhere = Toast.enhance(toast, pairs.as_subclass(Elsewhere), relations).as_subclass(torch.Tensor)
    torch.testing.assert_close(elsewhere, toast.enhance(pairs, relations), atol=1e-4, rtol=1e-4)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_loader_workers_change_neither_weights_nor_predictions(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(predicting, "_EXAMPLES_SORTED_TOGETHER", 4)
    settings, outcomes = Settings.preset("quick", "toast", encoder=encoder, epochs=1), []
    for workers in (0, 1):
        hardware, folder = replace(CPU, loader_workers=workers), tmp_path / str(workers)
        training.train(lists(24), folder, settings, hardware=hardware)
        found = list(predicting.Predictor.load(folder, hardware=hardware).predict(lists(10, 1)))
        outcomes.append(((folder / "model.safetensors").read_bytes(), found))
    assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize(("gigabytes", "tokens"), [(4, 1024), (24, 9216), (400, 65536)])
def test_a_pass_grows_with_the_gpus_memory(monkeypatch, gigabytes, tokens):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (gigabytes << 30,) * 2)
    assert (pretending("cuda").tokens_in_a_pass, CPU.tokens_in_a_pass) == (tokens, 4096)


@pytest.mark.parametrize(
    ("preset", "kind", "name"), [("quick", "cpu", "tinyroberta"), ("quick", "cuda", "base"), ("strong", "cpu", "base")]
)
def test_the_larger_encoder_is_chosen_by_a_gpu_or_the_strong_preset(preset, kind, name):
    assert name in training.with_encoder(Settings.preset(preset, "sieve", layers=0), lists(2), pretending(kind)).encoder


def test_the_strong_preset_freezes_no_layer_of_an_encoder_that_may_be_short():
    changes = ({}, {"layers": 4}, {"start_from": "runs/small"})
    assert [Settings.preset("strong", **one).frozen_layers for one in changes] == [4, 0, 0]
