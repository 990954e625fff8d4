import json
import subprocess
import sys

import pytest

from spanmill.baselines.benchmark.systems import trivial_answer
from spanmill.baselines.predictions import Prediction
from spanmill.baselines.scoring import evaluate
from spanmill.core.errors import SpanmillError
from spanmill.core.records import Example, Span
from spanmill.dataset.formats import write_examples


def example(id, context, *answers):
    starts = [context.index(answer) for answer in answers]
    return Example(id, "q", context, tuple(Span(s, s + len(a), a) for s, a in zip(starts, answers, strict=True)))


def score(gold, predicted, mode="official"):
    return evaluate([example("1", " ".join(gold), *gold)], {"1": predicted}, mode=mode, resamples=0)


def figures(scores, metric):
    return tuple(round(scores[f"{metric}_{part}"], 2) for part in ("precision", "recall", "f1"))


ALL, NONE = (100, 100, 100), (0, 0, 0)


@pytest.mark.parametrize(
    ("gold", "predicted", "exact", "overlap"),
    [
        ([], [], ALL, ALL),
        ([], ["An"], NONE, ALL),
        ([], ["oak"], NONE, NONE),
        (["oak"], [], NONE, NONE),
        (["oak"], ["", "oak"], (50, 100, 66.67), (50, 100, 66.67)),
        (["an"], ["the"], ALL, NONE),
        (["The Oak!", "oak"], ["oak"], ALL, ALL),
        (["1.5"], ["15"], ALL, ALL),
        (["oak", "elm"], ["oak elm"], NONE, (42.86, 100, 60)),
        (["杭州"], ["杭州。"], NONE, (66.67, 100, 80)),
    ],
)
def test_official_mode_keeps_the_official_quirks(gold, predicted, exact, overlap):
    scores = score(gold, predicted)
    assert (figures(scores, "exact_match"), figures(scores, "overlap")) == (exact, overlap)


def test_only_official_mode_loses_common_characters_in_long_predictions():
    gold, predicted = ["好的" * 5], ["啊" + "好的" * 100]
    assert score(gold, predicted)["overlap_recall"] == 0
    assert score(gold, predicted, "chinese")["overlap_recall"] == 100


@pytest.mark.parametrize(
    ("gold", "predicted", "same"),
    [
        ("杭州", "“杭州”。", True),
        ("不收门票", "不 收 门 票", True),
        ("ＧＤＰ总量", "gdp总量", True),
        ("维生素 A", "维生素", False),
        ("3.5克", "35克", False),
        ("3-5天", "35天", False),
        ("C++", "C", False),
    ],
)
def test_chinese_mode_ignores_form_and_keeps_meaning(gold, predicted, same):
    assert score([gold], [predicted], "chinese")["exact_match_f1"] == 100 * same


def test_the_mode_follows_the_language():
    assert score(["西湖不收门票"], [], "auto")["mode"] == "chinese"
    assert score(["the lake is free"], [], "auto")["mode"] == "official"


def test_exact_match_is_micro_and_the_bag_of_tokens_is_macro():
    gold = [example("1", "red oak, elm, ash", "red oak", "elm", "ash"), example("2", "fir", "fir")]
    scores = evaluate(gold, {"1": ["oak", "elm"], "2": []})
    assert figures(scores, "exact_match") == (33.33, 25, 28.57)  # Abstaining counts as one prediction.
    assert scores["bag_of_tokens_f1"] == pytest.approx(100 * (2 * 2 / (4 + 2) + 0) / 2)
    assert figures(scores, "span") == (50, 25, 33.33)  # The texts are placed in the context.
    assert score(["多喝水"], ["喝茶"], "chinese")["bag_of_tokens_f1"] == pytest.approx(40)


def test_by_offsets_the_right_text_in_the_wrong_place_is_wrong():
    context = "Take oak. Burn oak. Keep elm."
    spans = [Span(15, 18, "oak"), Span(24, 28, " elm")]
    scores = evaluate([example("1", context, "oak", "elm")], {"1": Prediction.of_spans(context, spans)})
    assert (scores["exact_match_f1"], scores["span_f1"], scores["sentence_f1"]) == (100, 50, 50)


def test_the_interval_matches_the_binomial_one():
    gold = [example(str(number), "oak", "oak") for number in range(400)]
    predictions = {str(number): ["oak" if number % 2 else "elm"] for number in range(400)}
    interval = evaluate(gold, predictions)["intervals"]["exact_match_f1"]
    assert interval == pytest.approx([50 - 1.96 * 2.5, 50 + 1.96 * 2.5], abs=0.6)
    assert interval == evaluate(gold, predictions)["intervals"]["exact_match_f1"]


def test_a_withheld_answer_is_not_scored_as_no_answer():
    with pytest.raises(SpanmillError, match="1 of the examples have no label, such as 2"):
        evaluate([example("1", "oak"), Example("2", "q", "elm", (), labelled=False)], {"1": [], "2": []})


def test_repeated_gold_ids_are_refused():
    with pytest.raises(SpanmillError, match="share the id 1"):
        evaluate([example("1", "oak"), example("1", "elm")], {"1": []})


@pytest.mark.parametrize(
    ("context", "items"),
    [
        ("方法：1、多喝水，每天八杯。2.早睡\n（三）少吃盐；④散步", ["多喝水", "早睡", "少吃盐", "散步"]),
        ("第一，洗手。第二步：戴口罩", ["洗手", "戴口罩"]),
        ("Do so: 1. Boil water 2. Add tea. Wait.\n- Pour it, slowly", ["Boil water", "Add tea", "Pour it"]),
        ("It weighs 3.5 kg - or did in 2019. Really.", []),
    ],
)
def test_list_markers_give_the_clause_after_each(context, items):
    assert trivial_answer("list markers", context).texts == items


def test_the_other_trivial_answers():
    assert trivial_answer("whole context", "甲。乙。").texts == ["甲。乙。"]
    assert trivial_answer("first sentence", " 甲。乙。").spans == (Span(1, 3, "甲。"),)


GOLD = [example("a", "西湖 和 灵隐寺 都好。", "西湖", "灵隐寺"), example("b", "去 外滩 看看。", "外滩")]


@pytest.fixture
def files(tmp_path):
    def write(text, format="spanmill", name="predicted.json", encoding="utf-8"):
        write_examples(GOLD, tmp_path / "gold.json", format)
        (tmp_path / name).write_text(text, encoding)
        return tmp_path / "gold.json", tmp_path / name

    return write


@pytest.mark.parametrize("format", ["spanmill", "clean", "multispanqa"])
def test_gold_may_be_in_any_format(cli, files, format):
    scores = cli("evaluate", *files('{"a": ["西湖", "灵隐寺"], "b": "外滩"}', format), "--json").json()
    assert (scores["exact_match_f1"], scores["mode"]) == (100, "chinese")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_lines_with_offsets_add_the_offset_metrics(cli, files, encoding):
    lines = '{"id": "a", "spans": [{"start": 0, "end": 2, "text": "西湖"}]}\r\n\r\n{"id": "b", "spans": [[2, 4]]}\r\n'
    # Two characters are too few to tell an encoding by.
    lines = lines.replace("{", '{"note": "这是模型对这个问题给出的答案，我们还没有检查过。", ', 1)
    shown = cli("evaluate", *files(lines, name="p.jsonl", encoding=encoding)).out
    assert "scored in chinese mode" in shown
    assert "Span, by offsets 100.00 66.67 80.00" in " ".join(shown.split())


def test_missing_and_unknown_ids_are_named(cli, files):
    paths = files('{"a": ["西湖", "灵隐寺"], "z": []}')
    refused, allowed = cli("evaluate", *paths, fails=True), cli("evaluate", *paths, "--partial", "--json")
    for outcome in (refused, allowed):
        assert "no prediction (1): b." in outcome.err
        assert "not in the gold (1): z." in outcome.err
    assert allowed.json()["exact_match_recall"] == pytest.approx(200 / 3)


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ({"a": 3, "b": []}, "id a: write the answers"),
        ([1, 2], "not a JSON object"),
        ([{"id": "a", "spans": [{"start": 1, "end": 3, "text": "西湖"}]}], "correct the offsets"),
        ([{"id": "a", "spans": [{"start": "0", "end": 2}]}], "whole numbers"),
        ([{"id": "a", "spans": [None]}], "write each span"),
        ([{"id": ["a"], "spans": []}], "write each prediction"),
        ([{"id": "a", "spans": []}] * 2, "Two predictions have the id a"),
    ],
)
def test_unsound_predictions_get_the_cause(cli, files, predictions, message):
    assert message in cli("evaluate", *files(json.dumps(predictions)), fails=True).err


@pytest.mark.slow
def test_evaluate_needs_no_torch_and_train_names_the_extra(files):
    gold, predicted = map(str, files('{"a": [], "b": []}'))
    script = (
        f"import sys; from spanmill.cli.main import main; assert main(['evaluate', {gold!r}, {predicted!r}]) == 0; "
        f"assert 'torch' not in sys.modules; sys.modules['torch'] = None; assert main(['train', {gold!r}]) == 1"
    )
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "the extra 'train' (torch not installed)" in finished.stderr
