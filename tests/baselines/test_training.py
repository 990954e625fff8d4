import json
import os
import signal
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from safetensors.torch import load_file
from tiny_reading import CPU, lists, marked, new_predictor

from spanmill.baselines.hardware import Hardware
from spanmill.baselines.models import READERS
from spanmill.baselines.models.encoder import ModelUnavailable
from spanmill.baselines.predictor import Predictor
from spanmill.baselines.scoring import evaluate
from spanmill.baselines.settings import MODELS, Settings, default_encoder
from spanmill.baselines.training import Learner, rate_share, train
from spanmill.core.errors import SpanmillError
from spanmill.core.progress import Progress

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("readers")]


def weights(folder):
    return load_file(Path(folder, "model.safetensors"))


def brief(encoder, model="toast", **changes):
    return Settings.preset("quick", model, **{"encoder": encoder, "epochs": 2} | changes)


class Listener(Progress):
    def __init__(self):
        self.warnings, self.steps = [], []

    def update(self, task, done, total=None, detail=""):
        if detail:
            self.steps.append((done, total, detail))

    def warn(self, message):
        self.warnings.append(message)


@pytest.mark.usefixtures("encoder")
@pytest.mark.parametrize("model", MODELS)
def test_each_model_learns_a_small_set_with_its_default_settings(tmp_path, from_hub, model):
    small_pretrained = from_hub("sentence-transformers/all-MiniLM-L6-v2", weights=True)
    train(lists(80), tmp_path, Settings.preset("quick", model, encoder=small_pretrained))
    unseen = lists(20, seed=1)
    scores = evaluate(unseen, dict(Predictor.load(tmp_path).predict(unseen)))
    if model == "sse":  # It gives one of the two answers.
        assert scores["span_precision"] > 90
    else:
        assert scores["span_f1"] > 90  # Without the question, the best is 67.
        assert scores["sentence_f1"] > 90


def test_the_encoder_follows_the_language(tmp_path, from_hub, encoder):
    chinese = [marked("[GDP总量]和[人口]", "看哪些？")]
    assert default_encoder(lists(2)) == "deepset/tinyroberta-squad2"
    from_hub(default_encoder(chinese))
    run = train(chinese, tmp_path, Settings.preset("quick", "tase", layers=1, epochs=8, rate=5e-4))
    assert run.settings.encoder == "google-bert/bert-base-chinese"
    assert Predictor.load(tmp_path).answer("看哪些？", "GDP总量和人口").texts == ["GDP总量", "人口"]


@pytest.mark.parametrize("kind", ["roberta", "distilbert"])
def test_other_kinds_of_encoder_read_long_contexts(tmp_path, encoder, kind):
    from transformers import AutoConfig, AutoModel, AutoTokenizer

    sizes = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 2, "max_position_embeddings": 34}
    config = AutoConfig.for_model(kind, vocab_size=200, pad_token_id=0, type_vocab_size=1, **sizes)
    AutoModel.from_config(config).save_pretrained(tmp_path / kind)
    AutoTokenizer.from_pretrained(encoder).save_pretrained(tmp_path / kind)
    train(
        [marked("[cats] and figs. " * 30)],
        tmp_path / "run",
        brief(str(tmp_path / kind), layers=1, rate=0.01, epochs=20),
    )
    assert Predictor.load(tmp_path / "run").answer("which?", "cats and figs. " * 30).texts == ["cats"] * 30


def test_the_presets_hold_the_papers_settings():
    toast, listreader = (Settings.preset("paper", model) for model in ("toast", "listreader"))
    assert (toast.rate, toast.batch_size, toast.epochs, toast.choose_by, toast.layers) == (3e-5, 32, 50, "last", 0)
    assert (listreader.rate, listreader.batch_size, listreader.choose_by, listreader.patience) == (1e-4, 16, "loss", 10)
    assert tuple(READERS) == MODELS


def test_the_rate_rises_and_then_falls():
    assert [rate_share(Settings(warmup=0.4), step, 5) for step in range(5)] == pytest.approx([0.5, 1, 1, 2 / 3, 1 / 3])
    assert rate_share(Settings(schedule="constant"), 99, 100) == 1


def test_the_seed_alone_decides_the_result(tmp_path, encoder):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        train(lists(8), tmp_path / name, brief(encoder, seed=seed))
    a, b, c = ((tmp_path / name / "model.safetensors").read_bytes() for name in "abc")
    assert a == b != c


@pytest.mark.parametrize("model", MODELS)
def test_saving_memory_leaves_the_gradient_as_it_is(encoder, model):
    gradients = []
    for hardware in (CPU, replace(CPU, max_tokens=1, gradient_checkpointing=True)):
        predictor = new_predictor(encoder, model, hardware)
        for module in predictor.reader.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = 0
        learner = Learner(predictor, total_steps=1)
        learner.optimizer.zero_grad = lambda: None
        learner.step(learner.shard(list(map(predictor.features, [*lists(3), marked("[owls] also. " * 40)]))), 0)
        gradients.append([weight.grad for weight in predictor.reader.parameters() if weight.grad is not None])
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
@pytest.mark.parametrize("model", MODELS)
def test_mixed_precision_gives_nearly_the_same_loss(tmp_path, encoder, model, precision):
    full, mixed = (
        train(lists(4), tmp_path / name, brief(encoder, model), valid=lists(2), hardware=Hardware("cpu", name))
        for name in ("fp32", precision)
    )
    assert mixed.epochs[-1].valid_loss == pytest.approx(full.epochs[-1].valid_loss, rel=0.02)
    assert mixed.epochs[-1].valid_loss != full.epochs[-1].valid_loss


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_the_best_device_is_picked(monkeypatch, cuda, mps, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert Hardware().kind == expected


@pytest.mark.parametrize(("choose_by", "kept", "trained"), [("f1", 2, 4), ("loss", 3, 5), ("last", 6, 6)])
def test_early_stopping_keeps_the_best_epoch(tmp_path, monkeypatch, encoder, choose_by, kept, trained):
    def run(name, epochs):
        course = zip([10, 50, 40, 30, 20, 10], [3, 2, 1, 2, 3, 4], strict=True)
        scripted = ({"valid_exact_match_f1": f1, "valid_loss": loss} for f1, loss in course)
        monkeypatch.setattr(Learner, "validate", lambda *_: next(scripted))
        settings = brief(encoder, epochs=epochs, patience=2, choose_by=choose_by, schedule="constant", warmup=0)
        return train(lists(4), tmp_path / name, settings, valid=lists(2))

    long = run("long", 6)
    assert (long.kept_epoch, len(long.epochs)) == (kept, trained)
    run("short", kept)
    torch.testing.assert_close(weights(tmp_path / "long"), weights(tmp_path / "short"), rtol=0, atol=0)


KILLED_AT_STEP_5 = """
import os, signal, sys
from tiny_reading import CPU, lists
from spanmill.baselines import training
from spanmill.baselines.settings import Settings
from spanmill.core.progress import Progress

class Killer(Progress):
    def update(self, task, done, total=None, detail=""):
        if detail and done == 5:
            os.kill(os.getpid(), signal.SIGKILL)

training.SECONDS_BETWEEN_CHECKPOINTS = 0
settings = Settings.model_validate_json(sys.argv[2])
training.train(lists(24), sys.argv[1], settings, valid=lists(4), hardware=CPU, progress=Killer())
"""


def test_a_killed_run_resumes_to_the_same_weights(tmp_path, encoder):
    settings, listener = brief(encoder, "listreader", epochs=3), Listener()
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1] / "support"), "OMP_NUM_THREADS": "1"}
    arguments = [sys.executable, "-c", KILLED_AT_STEP_5, tmp_path / "killed", settings.model_dump_json()]
    assert subprocess.run(arguments, env=environment).returncode == -signal.SIGKILL
    (tmp_path / "killed" / ".123.checkpoint.safetensors").write_text("half")

    resumed = train(lists(24), tmp_path / "killed", settings, valid=lists(4), hardware=CPU, progress=listener)
    whole = train(lists(24), tmp_path / "whole", settings, valid=lists(4), hardware=CPU)
    assert listener.steps[0][:2] == (5, 9)
    assert "epoch 2/3" in listener.steps[0][2]
    assert "min left" in listener.steps[0][2]
    assert resumed.epochs == whole.epochs
    torch.testing.assert_close(weights(tmp_path / "killed"), weights(tmp_path / "whole"), rtol=0, atol=0)
    assert [path.name for path in (tmp_path / "killed").glob("*.safetensors")] == ["model.safetensors"]


def test_two_processes_learn_what_one_does(tmp_path, cli, encoder, splits):
    """Dropout differs by process, so the two agree closely and not exactly. The last batch has one example."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["train", splits, "--encoder", encoder, "--model", "listreader", "--epochs", "6", "--batch-size", "5"]
    options += ["--rate", "0.003", "--device", "cpu", "--precision", "fp32", "--max-tokens", "40", "--json"]
    launch = [Path(sys.executable).with_name("accelerate"), "launch", "--multi_gpu", "--num_processes", "2"]
    launch += ["--main_process_ip", "127.0.0.1", "--main_process_port", str(port), "-m", "spanmill"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "OMP_NUM_THREADS": "1"}
    launched = subprocess.run(
        [*launch, *options, "--out", tmp_path / "two"], env=environment, capture_output=True, text=True, cwd=tmp_path
    )
    assert launched.returncode == 0, launched.stderr
    two, one = json.loads(launched.stdout), cli(*options, "--out", tmp_path / "one").json()
    assert (two["hardware"], two["steps"]) == ("cpu, fp32, 2 processes", one["steps"])
    for loss in ("train_loss", "valid_loss"):
        assert two["epochs"][-1][loss] == pytest.approx(one["epochs"][-1][loss], rel=0.05)
    assert two["epochs"][-1]["train_loss"] < 0.85 * two["epochs"][0]["train_loss"]


def test_a_finished_run_is_kept_and_never_replaced_by_another(tmp_path, encoder):
    first, listener = train(lists(4), tmp_path, brief(encoder)), Listener()
    assert train(lists(4), tmp_path, brief(encoder), progress=listener) == first
    assert not listener.steps
    with pytest.raises(SpanmillError, match="holds a run with seed=0"):
        train(lists(4), tmp_path, brief(encoder, seed=1))
    with pytest.raises(SpanmillError, match="holds a run with other examples"):
        train(lists(5), tmp_path, brief(encoder))
    with pytest.raises(SpanmillError, match="did not train"):
        train(lists(4), encoder, brief(encoder))


def test_a_run_keeps_the_encoder_that_it_began_with(tmp_path, encoder):
    first = train(lists(4), tmp_path, brief(encoder))
    assert train(lists(4), tmp_path, brief("")) == first


def test_training_first_on_other_data_equals_starting_from_its_model(tmp_path, encoder):
    other = lists(8, seed=1)
    run = train(lists(4), tmp_path / "at once", brief(encoder, "sieve"), first=[other])
    train(other, tmp_path / "other", brief(encoder, "sieve", epochs=1))
    train(lists(4), tmp_path / "in turn", brief(encoder, "sieve", start_from=str(tmp_path / "other")))
    torch.testing.assert_close(weights(tmp_path / "at once"), weights(tmp_path / "in turn"), rtol=0, atol=0)
    assert run.trained_first == [8]
    assert not (tmp_path / "at once" / "first").exists()
    with pytest.raises(SpanmillError, match="other examples"):
        train(lists(4), tmp_path / "at once", brief(encoder, "sieve"), first=[other[1:]])


def test_a_withheld_answer_is_not_learnt_as_no_answer(tmp_path, encoder):
    mixed = [*lists(2), replace(marked("cats", id="withheld"), labelled=False)]
    for examples, valid in ((mixed, ()), (lists(2), mixed)):
        with pytest.raises(SpanmillError, match="no label, such as withheld"):
            train(examples, tmp_path, brief(encoder), valid=valid)


def test_two_runs_cannot_share_a_folder(tmp_path, encoder):
    with FileLock(tmp_path / ".lock"), pytest.raises(SpanmillError, match="Another process is training"):
        train(lists(4), tmp_path, brief(encoder))


def test_an_example_that_cannot_be_read_is_named_and_the_run_goes_on(tmp_path, encoder):
    examples, listener = [*lists(4), marked("[cats]", "a " * 100, id="wordy")], Listener()
    assert train(examples, tmp_path, brief(encoder), progress=listener).finished
    predictions = dict(Predictor.load(tmp_path).predict(examples, listener))
    assert list(predictions) == [example.id for example in examples]
    assert predictions["wordy"].spans == ()
    assert ["wordy" in warning and "window of 64" in warning for warning in listener.warnings] == [True, True]


def test_running_out_of_memory_gets_the_cure(tmp_path, monkeypatch, encoder):
    monkeypatch.setattr(READERS["toast"], "forward", lambda *_: torch.empty(2**58))
    with pytest.raises(SpanmillError, match=r"out of memory.*--max-tokens"):
        train(lists(4), tmp_path, brief(encoder))


def test_a_run_that_diverges_stops(tmp_path, encoder):
    with pytest.raises(SpanmillError, match="lower --rate"):
        train(lists(16), tmp_path, brief(encoder, rate=1e30))


def test_an_encoder_that_cannot_be_loaded_leaves_nothing_behind(tmp_path):
    with pytest.raises(ModelUnavailable, match="give a folder"):
        train(lists(4), tmp_path / "run", brief(str(tmp_path / "absent")))
    assert not (tmp_path / "run").exists()
