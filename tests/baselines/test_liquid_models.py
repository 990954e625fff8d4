"""LIQUID with small real models from the hub."""

import json

import pytest
import torch
from tiny_reading import CPU

from spanmill.baselines.liquid.method import candidate_sets
from spanmill.baselines.liquid.models import QaModel, TextGenerator, jieba_entities

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("liquid")]

WRITER, CHAT = "google/flan-t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct"
TAGGER, ANSWERER = "dslim/distilbert-NER", "distilbert/distilbert-base-cased-distilled-squad"
PASSAGES = [
    "The bakery was founded by Marta Novak and Peter Olsen. It sells rye bread.",
    "The song was written by Alice Moreau and David Stein, and it was a hit.",
    "The river flows through Austria, Hungary and Serbia on its way to the sea.",
]


@pytest.fixture(scope="module")
def hub(lacking):
    from huggingface_hub import hf_hub_download

    def fetch(name):
        try:
            hf_hub_download(name, "config.json")
        except OSError:
            lacking(f"{name} cannot be downloaded")
        return name

    torch.set_num_threads(1)
    return fetch


def test_real_models_write_list_questions_and_a_reader_trains_on_them_first(cli, hub, encoder, splits, tmp_path):
    (tmp_path / "passages.txt").write_text("\n".join(PASSAGES))
    models = {"summary": WRITER, "entity": TAGGER, "question": WRITER, "answer": ANSWERER}
    flags = [f"--{role}-model={hub(name)}" for role, name in models.items()]
    out = tmp_path / "generated.jsonl"
    cli("generate", tmp_path / "passages.txt", "--out", out, "--summary-prompt", "summarize: {context}", *flags)
    examples = [json.loads(line) for line in out.read_text().splitlines()]
    lists = [["Marta Novak", "Peter Olsen"], ["Alice Moreau", "David Stein"], ["Austria", "Hungary", "Serbia"]]
    assert examples
    for example in examples:
        assert [span["text"] for span in example["spans"]] == lists[PASSAGES.index(example["context"])]
        assert example["question"].endswith("?") and example["origin"] == "model"

    cli("train", out, "--out", tmp_path / "first", "--encoder", encoder, "--epochs", 1)
    run = cli("train", splits, "--out", tmp_path / "second", "--from", tmp_path / "first", "--epochs", 1, "--json")
    assert run.json()["finished"] and run.json()["settings"]["encoder"] == encoder


def test_the_qa_model_finds_an_answer_beyond_its_first_window(hub):
    answerer = QaModel(hub(ANSWERER), CPU)
    answerer.window = 64
    passage = "It rained 😀 all week, and the roads were closed. " * 8 + PASSAGES[0]
    guesses = answerer("Who founded the bakery?", passage)
    assert guesses[0].text == "Marta Novak and Peter Olsen"
    assert len(guesses) == 30 and all(passage[guess.start : guess.end] == guess.text for guess in guesses)


def test_a_chat_model_can_write_the_questions(hub):
    prompts = [f"Ask one short question about this: {passage}" for passage in (PASSAGES[0], "Cats purr.")]
    questions = TextGenerator(hub(CHAT), CPU).ask(prompts)
    assert len(questions) == 2 and all(question and "Ask one short" not in question for question in questions)


def test_a_model_trained_for_another_task_is_refused(cli, encoder, tmp_path):
    (tmp_path / "passages.txt").write_text(PASSAGES[0])
    arguments = ("generate", tmp_path / "passages.txt", "--out", tmp_path / "out.jsonl", "--entity-model", "jieba")
    message = cli(*arguments, "--answer-model", encoder, fails=True).err
    assert "not trained for this task" in message and "--answer-model" in message


def test_jieba_finds_chinese_places_and_people():
    passage = "这条铁路经过北京、天津和济南，由李明和张伟设计。"
    sets = candidate_sets(jieba_entities([passage])[0], passage)
    assert [[answer.text for answer in answers] for answers in sets] == [["北京", "天津", "济南"], ["李明", "张伟"]]
