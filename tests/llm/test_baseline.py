"""A model as a reader, as a judge, and as something to fine-tune."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from campaign_items import spans_of
from scripted_model import set_recipe

from spanmill import Example, SpanmillError
from spanmill.annotate.llm.marker import selection_judge
from spanmill.baselines.predictions import Prediction
from spanmill.baselines.scoring import evaluate
from spanmill.dataset.formats import write_examples
from spanmill.pipeline.language_models import language_model, shots_of

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def example(id, context, *answers):
    return Example(id, "Which flowers?", context, spans_of(context, *answers))


def test_a_reply_that_was_set_aside_earns_nothing_where_there_is_no_answer(workspace, server):
    test = [
        example("a", "I grow roses and lilies.", "roses", "lilies"),
        example("b", "No idea."),
        example("c", "Nor I."),
    ]
    replies = ['{"spans": ["Roses", "lilies", "tulips"]}', '{"spans": []}', "I'm sorry, I can't."]
    server.script = lambda request: replies[[each.context for each in test].index(request.passage)]
    found = language_model(workspace.root).predict(test)
    assert {id: prediction.texts for id, prediction in found.predictions.items()} == {"a": ["roses", "lilies"], "b": []}
    assert found.unplaced_share == 1 / 3
    assert found.note == (
        "test/scripted, zero-shot: 33% of 3 quotes could not be placed; 1 of 3 replies were set aside (refused 1)."
    )
    scored = found.for_scoring()
    scores = [evaluate([each], {each.id: scored[each.id]}, resamples=0)["exact_match_f1"] for each in test]
    assert scores == [100, 100, 0]


def test_fine_tuning_messages_are_the_ones_that_prediction_sends(workspace, server, tmp_path):
    shown, asked = example("a", "I grow roses and lilies.", "roses", "lilies"), example("b", "Daisies.", "Daisies")
    withheld = Example("c", "Which flowers?", "Tulips.", (), labelled=False)
    write_examples([shown, asked, withheld], tmp_path / "chat.jsonl", "chat")
    first, second, third = (json.loads(line)["messages"] for line in (tmp_path / "chat.jsonl").read_text().splitlines())
    assert json.loads(first[-1]["content"]) == {"spans": ["roses", "lilies"]} and third[-1]["role"] == "user"

    language_model(workspace.root).predict([asked])
    language_model(workspace.root, [shown], shots=1).predict([asked])
    assert [request.body["messages"] for request in server.received] == [second[:2], [*first, second[1]]]
    with pytest.raises(SpanmillError, match="there are 1"):
        language_model(workspace.root, [shown], shots=2)


def test_a_readers_name_gives_the_shots():
    assert [shots_of(name) for name in ("llm", "LLM:shots=4", "toast")] == [0, 4, None]
    with pytest.raises(SpanmillError, match="write llm, or"):
        shots_of("llm:shots=many")


def test_texts_become_a_prediction_with_offsets():
    prediction = Prediction.of_quotes("Roses? I grow lilies and roses.", ["lilies", "roses", "tulips"])
    assert ([span.start for span in prediction.spans], prediction.unplaced) == ([14, 25], 1)
    assert [sentence.text for sentence in prediction.sentences] == ["I grow lilies and roses."]


def test_the_judge_says_yes_only_with_two_parts_from_the_passage(workspace, server):
    replies = {
        "roses, lilies": '{"spans": ["roses", "lilies"]}',
        "just roses": '{"spans": ["roses"]}',
        "none": '{"spans": []}',
        "roses again": '{"spans": ["roses", "tulips"]}',
        "Agree.": "Certainly!",
    }
    server.script = lambda request: replies[request.passage]
    assert selection_judge(workspace)([("Which?", passage) for passage in replies]) == [True, False, False, None, None]


@pytest.fixture
def real_server(tmp_path, lacking):
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(SMALL_MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    except OSError:
        lacking(f"{SMALL_MODEL} cannot be downloaded")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serve = [Path(sys.executable).with_name("transformers"), "serve", SMALL_MODEL, "--dtype", "float32"]
    serve += ["--host", "127.0.0.1", "--port", str(port)]
    log = tmp_path / "server.log"
    with log.open("w") as output:
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        process = subprocess.Popen(serve, stdout=output, stderr=output, env=environment)
    try:
        while "Uvicorn running" not in log.read_text():
            assert process.poll() is None, log.read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.terminate()
        process.wait()


@pytest.mark.slow
def test_a_real_server_that_ignores_structured_output(workspace, real_server):
    set_recipe(workspace.root, "llm", url=real_server, model=SMALL_MODEL, max_reply_tokens=20)
    shown = [
        example("a", "I grow roses and lilies.", "roses", "lilies"),
        example("b", "Try irises or asters.", "irises", "asters"),
    ]
    asked = [example("c", "We have tulips and daisies.", "tulips", "daisies")]
    found = language_model(workspace.root, shown, shots=2).predict(asked)
    assert found.predictions["c"].spans, found.set_aside

    set_recipe(workspace.root, "llm", model="another")
    (fault,) = language_model(workspace.root).predict(asked).set_aside
    assert fault.reason == "request_failed" and SMALL_MODEL in fault.message
