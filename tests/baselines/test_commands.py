"""`train`, `predict` and `benchmark`, as a user runs them."""

import json
import shutil
from dataclasses import replace
from statistics import fmean, stdev

import pytest
from tiny_reading import lists, marked

from spanmill.baselines.benchmark import compare
from spanmill.baselines.benchmark.experiment import Experiment
from spanmill.baselines.benchmark.report import latex, markdown
from spanmill.baselines.predictions import Predicted
from spanmill.baselines.predictor import Predictor
from spanmill.baselines.settings import Settings
from spanmill.baselines.training import Learner, train
from spanmill.dataset.formats import write_examples
from spanmill.pipeline import modelling

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("readers")]
ONE = ("--question", "which fruits?", "--context", "figs and cats. we saw limes. also owls.")


@pytest.fixture(scope="module")
def model(tmp_path_factory, encoder):
    """A ListReader that has learnt to mark something."""
    folder = tmp_path_factory.mktemp("model")
    train(lists(8), folder, Settings.preset("quick", "listreader", encoder=encoder, epochs=100, rate=0.003))
    return folder


def test_a_release_is_trained_on_predicted_and_scored(cli, tmp_path, monkeypatch, encoder, splits):
    monkeypatch.chdir(tmp_path)
    copy = shutil.copytree(encoder, "My-Encoder")
    run = cli("train", splits, "--set", f"encoder={copy}", "--epochs", 20, "--rate", 0.01, "--json").json()
    shutil.rmtree(copy)  # The model's folder stands alone.
    scores = []
    for name in ("p.jsonl", "p.json"):
        assert "build-dataset evaluate" in cli("predict", "runs/toast", splits / "valid.json", "--out", name).err
        scores.append(cli("evaluate", splits / "valid.json", name, "--json").json())
    kept = run["epochs"][run["kept_epoch"] - 1]["valid_exact_match_f1"]
    assert scores[0]["exact_match_f1"] == scores[1]["exact_match_f1"] == pytest.approx(kept)
    assert kept > 0
    assert scores[0]["span_f1"] == scores[1]["span_f1"]


def test_the_same_job_runs_from_python(tmp_path, encoder, splits, caplog):
    other = [marked("we saw [hens] and [figs], also red red plums"), *modelling.read_dataset(splits / "test.json")]
    trained = modelling.train(splits, "sieve", out=tmp_path / "run", first=[other], encoder=encoder, epochs=3)
    assert trained.run.trained_first == [1]
    assert "6 examples left out for having a valid or test context" in caplog.text
    assert list(trained.table.index) == [1, 2, 3]
    predicted = modelling.predict(trained.folder, splits / "valid.json")
    assert set(predicted.table["id"]) == {example.id for example in predicted.examples}
    scores = modelling.evaluate(splits / "valid.json", predicted)
    assert scores.table.loc["overlap_f1", "value"] == trained.table.loc[trained.run.kept_epoch, "valid_overlap_f1"]


def test_one_question_gets_offsets_and_confidences(cli, model):
    answer = cli("predict", model, *ONE, "--json").json()
    assert answer["spans"]
    for span in answer["spans"] + answer["sentences"]:
        assert ONE[3][span["start"] : span["end"]] == span["text"]
        assert 0 < span["confidence"] <= 1
    assert Predictor.load(model).answer(ONE[1], ONE[3]).texts == [span["text"] for span in answer["spans"]]
    assert answer["spans"][0]["text"] in cli("predict", model, *ONE).out


def test_an_unlabelled_file_is_answered_in_order(cli, tmp_path, model):
    records = [{"id": id, "question": "which?", "context": "cats " * size} for id, size in (("z", 1), ("a", 200))]
    (tmp_path / "new.jsonl").write_text("\n".join(map(json.dumps, records)))
    lines = cli("predict", model, tmp_path / "new.jsonl").out.splitlines()
    assert [json.loads(line)["id"] for line in lines] == ["z", "a"]


def test_a_heat_map_is_drawn_for_any_example(cli, tmp_path, model, splits):
    cli("predict", model, splits / "test.json", "--id", "2-1", "--heat-map", tmp_path / "map.png")
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
    cli("predict", model, "--question", "$\\oops$ 哪些", "--context", "$a^^$ 猫。", "--heat-map", tmp_path / "map.svg")
    assert "G3" in (tmp_path / "map.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "gpt"], "Choose one of: tase, toast, listreader"),
        (["--preset", "slow"], "Choose quick, strong or paper"),
        (["--epochs", "0"], "epochs=0"),
        (["--set", "warm=1"], "No setting is called 'warm'"),
        (["--set", "rate"], "NAME=VALUE"),
        (["--set", "without=graph"], "a setting of listreader"),
        (["--model", "tase", "--set", "decoding=joint"], "needs toast"),
        (["--from", "other", "--layers", "2"], "brings its own encoder"),
        (["--device", "abacus"], "no device 'abacus'"),
    ],
)
def test_wrong_training_options_get_the_cure(cli, tmp_path, splits, options, message):
    assert message in cli("train", splits, "--out", tmp_path / "run", *options, fails=True).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "Give either"),
        (["--question", "a " * 99, "--context", "cats"], "shorten it"),
        (["--question", "a", "--context", ""], "give it some text"),
        ([*ONE, "--decoding", "joint"], "needs toast"),
        ([*ONE, "--heat-map", "map.doc"], ".png"),
    ],
)
def test_wrong_prediction_options_get_the_cure(cli, model, options, message):
    assert message in cli("predict", model, *options, fails=True).err


@pytest.mark.parametrize("name", ["reader.json", "model.safetensors", "encoder/config.json"])
def test_a_damaged_model_is_named(cli, tmp_path, model, name):
    copy = shutil.copytree(model, tmp_path / "copy")
    (copy / name).write_bytes((copy / name).read_bytes()[:100])
    assert str(copy) in cli("predict", copy, *ONE, fails=True).err


def test_a_mistake_in_predicting_from_a_file_leaves_the_file_whole(cli, tmp_path, splits):
    file = splits / "test.json"
    before = file.read_bytes()
    mistakes = {"--out": (file, "would replace"), "--id": ("x", "with the id x"), "--heat-map": ("m.png", "with --id")}
    for flag, (value, message) in mistakes.items():
        assert message in cli("predict", tmp_path, file, flag, value, fails=True).err
    assert file.read_bytes() == before


def test_a_benchmark_gives_data_frames(tmp_path, encoder, splits):
    done = modelling.benchmark(splits, ["tase"], seeds=1, blind=False, out=tmp_path, encoder=encoder, epochs=1)
    score, [gap] = done.results["rows"][0]["scores"]["overlap_f1"], done.results["gaps"]
    cells = done.table.loc["tase", ["overlap_f1", "overlap_f1_low", "overlap_f1_high"]]
    assert list(cells) == [score["mean"], *score["interval"]]
    assert done.gaps.values.tolist() == [["tase", "tase, another question", gap["exact_match_f1"], *gap["interval"]]]


def test_a_benchmark_tabulates_models_and_checks_and_resumes(cli, tmp_path, monkeypatch, encoder, splits):
    out = tmp_path / "out"
    options = ["benchmark", splits, "--encoder", encoder, "--epochs", 2, "--rate", 0.01, "--out", out, "--json"]
    models = "toast,toast:decoding=joint,listreader:without=spans"
    results = cli(*options, "--seeds", 2, "--models", models).json()
    rows = {row["name"]: row["scores"] for row in results["rows"]}
    checks = ["toast, no question", "toast, another question"]
    assert list(rows) == [*models.split(","), *checks, "whole context", "first sentence", "list markers"]
    assert list(rows["listreader:without=spans"]) == ["sentence_f1"]
    assert rows["whole context"]["overlap_f1"]["mean"] > rows["whole context"]["exact_match_f1"]["mean"] == 0

    runs = [json.loads(path.read_text()) for path in out.glob("*/reader.json")]
    assert len(runs) == 6  # The two decodings share their training.
    assert {(run["steps"], run["settings"]["rate"]) for run in runs} == {(4, 0.01)}
    kept = [next(out.glob(f"toast-seed{seed}/test-*-joint.jsonl")) for seed in (0, 1)]
    figures = [cli("evaluate", splits / "test.json", path, "--json").json()["overlap_f1"] for path in kept]
    score = rows["toast:decoding=joint"]["overlap_f1"]
    assert [score["mean"], score["sd"], *score["runs"]] == pytest.approx([fmean(figures), stdev(figures), *figures])
    assert score["interval"][0] <= score["mean"] <= score["interval"][1]
    assert [finding["name"] for finding in results["findings"]] == ["layout", "question", "test_size"]

    assert json.loads((out / "results.json").read_text()) == results
    assert f"{fmean(figures):.1f} ± {stdev(figures):.1f}" in (out / "results.md").read_text()
    assert f"{fmean(figures):.1f} $\\pm$ {stdev(figures):.1f}" in (out / "results.tex").read_text()
    assert str(tmp_path.parent) not in results["caption"]

    monkeypatch.delattr(Learner, "step")
    assert cli(*options, "--seeds", 2, "--models", models).json() == results


def test_a_benchmark_breaks_scores_down_and_sweeps_the_interaction_layers(cli, tmp_path, encoder, splits):
    odd = [replace(marked("we saw [cats]", id="one"), answer_type="DESC"), marked("we saw figs", id="none")]
    write_examples([*lists(4, 2), *odd], splits / "test.json")
    out, options = tmp_path / "out", ["--encoder", encoder, "--epochs", 8, "--rate", 0.005, "--seeds", 1, "--no-blind"]
    options += ["--set", "freeze_embeddings=false", "--set", "choose_by=last", "--no-swap", "--curve"]
    results = cli("benchmark", splits, "--models", "listreader", "--sweep", 3, "--out", out, *options, "--json").json()

    sizes = {key: {g["name"]: g["examples"] for g in results[key]} for key in ("by_answer_type", "by_span_count")}
    assert sizes == {"by_answer_type": {"description": 1, "entity": 4}, "by_span_count": {"0": 1, "1": 1, "2": 4}}
    write_examples(lists(4, 2), tmp_path / "pairs.json")
    kept = next(out.glob("listreader-seed0/test-*.jsonl"))
    alone = cli("evaluate", tmp_path / "pairs.json", kept, "--partial", "--json").json()["overlap_f1"]
    assert results["by_span_count"][2]["rows"][0]["scores"]["overlap_f1"]["mean"] == pytest.approx(alone)
    assert alone > 0

    assert [row["interaction_layers"] for row in results["sweep"]] == [0, 1, 2, 3]
    assert results["sweep"][3]["scores"] == results["rows"][0]["scores"]
    runs = [json.loads(path.read_text()) for path in out.glob("*/reader.json")]
    assert [run["steps"] for run in runs] == [16] * 6  # Three layers are the default, and are trained once.
    assert [row["examples"] for row in results["curve"]] == [4, 8, 16]
    assert results["findings"][-1]["name"] == "more_annotation"
    assert (out / "results.md").read_text().count("| entity (n=4) |") == 2
    assert sorted(path.name for path in out.glob("*.png")) == [
        "by-answer-type.png",
        "by-span-count.png",
        "curve.png",
        "sweep.png",
    ]


@pytest.mark.parametrize(("command", "split"), [("train", "valid"), ("benchmark", "test")])
def test_generated_examples_are_never_scored_on(cli, tmp_path, splits, command, split):
    write_examples([replace(example, origin="model") for example in lists(2)], splits / f"{split}.json")
    assert f"2 {split} examples were generated" in cli(command, splits, "--out", tmp_path / "out", fails=True).err


def test_the_annotators_stand_beside_the_models(tmp_path):
    agreement = {"pairwise_exact_f1": 40, "pairwise_overlap_f1": 60, "pairwise_exact_f1_passed": 70}
    splits = dict.fromkeys(("train", "valid", "test"), lists(2))
    results = compare(
        Experiment(splits, tmp_path, Settings(), ()), {"a_b&c": Predicted(lists(2), [])}, {"agreement": agreement}
    )
    assert "| annotators, before the gate | 40.0 | 60.0 | - | - |" in markdown(results)
    assert "annotators, after the gate & 70.0 & - & - & - \\\\" in latex(results)
    assert "a\\_b\\&c" in latex(results)


def test_a_benchmark_goes_into_the_releases_card(cli, tmp_path, encoder):
    examples = [example for seed in range(3) for example in lists(10, seed)]
    distinct = [type(e)(e.id, f"{e.id} {e.question}", e.context, e.spans) for e in examples]
    write_examples(distinct, tmp_path / "all.json")
    workspace = tmp_path / "workspace"
    cli("init", workspace)
    cli("import", tmp_path / "all.json", "-w", workspace)
    cli("release", "1.0", "-w", workspace)
    release = workspace / "releases" / "1.0"
    cli("benchmark", release, "--models", "tase", "--seeds", 1, "--encoder", encoder, "--epochs", 1, "--out", tmp_path)
    card = (release / "README.md").read_text()
    assert "tase, no question" in card
    assert "Trained and scored with no question" in card.partition("## Limitations")[2]
    cli("verify", release)


def test_a_benchmark_refuses_unequal_budgets_and_missing_splits(cli, splits):
    assert "Give epochs to all" in cli("benchmark", splits, "--models", "tase,toast:epochs=9", fails=True).err
    (splits / "test.json").unlink()
    assert "none in test" in cli("benchmark", splits, fails=True).err


def test_a_benchmark_needs_no_valid_split_and_says_how_long_it_will_take(cli, splits, encoder, tmp_path):
    (splits / "valid.json").unlink()
    options = [splits, "--models", "tase,tase:decoding=tag", "--seeds", 1, "--encoder", encoder, "--epochs", 2]
    assert "needs 2 training runs: about 1 minute on cpu" in cli("benchmark", *options, "--out", tmp_path / "b").err
    assert json.loads((tmp_path / "b/tase-seed0/reader.json").read_text())["kept_epoch"] == 2
    assert "training run" not in cli("benchmark", *options, "--out", tmp_path / "b").err
