"""LIQUID's rules on worked cases, with scripted models in place of the four real ones."""

import json
import re

import pytest
from small_release import new_workspace, record, release, save

from spanmill.baselines.datasets import read_first
from spanmill.baselines.liquid.method import (
    Entity,
    LiquidSettings,
    Models,
    candidate_sets,
    confirmed,
    draft_questions,
    expanded,
)
from spanmill.baselines.liquid.passages import InputText, read_passages, with_reasons
from spanmill.core.errors import BadFile
from spanmill.core.files import InputFile
from spanmill.core.progress import SILENT
from spanmill.core.records import Example, Item, Span

PASSAGE = "Ana Ruiz, Bo Chen and Cy Okafor founded the firm in Lyon. Di Patel audits it. Ruiz lives in Oslo."
CHINESE_MODELS = ("--summary-model", "none", "--question-model", "q", "--answer-model", "a")


def at(text, score=1.0):
    return Span(PASSAGE.index(text), PASSAGE.index(text) + len(text), text, score)


def texts(answers):
    return [answer.text for answer in answers]


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_entities_of_one_kind_make_a_set_if_the_passage_holds_two():
    people = [Entity(name, "PER") for name in ("bo  chen", "Ruiz", "Ana Ruiz", "Ed Invented", "Pat", "Bo Chen", ".")]
    others = [Entity("Lyon", "LOC"), Entity("Rome", "LOC"), Entity("founded", "DATE"), Entity("audits", "DATE")]
    assert candidate_sets(people + others, PASSAGE) == [(at("Ana Ruiz"), at("Bo Chen"))]


def test_a_good_guess_confirms_what_it_holds_and_a_weak_one_only_itself():
    answers = (at("Ana Ruiz"), at("Bo Chen"), at("Cy Okafor"), at("Di Patel"))
    guesses = [at("Ana Ruiz, Bo Chen", 0.6), at("Di Patel audits", 0.009), at("Cy Okafor", 0.001)]
    assert confirmed(answers, guesses, PASSAGE, 0.01) == (
        at("Ana Ruiz", 0.6),
        at("Bo Chen", 0.6),
        at("Cy Okafor", 0.001),
    )


def test_an_answer_moves_to_where_the_qa_model_found_it():
    (answer,) = confirmed((at("Ruiz"),), [at("it. Ruiz lives", 0.5)], PASSAGE, 0.01)
    assert (answer.start, answer.text) == (PASSAGE.rindex("Ruiz"), "Ruiz")


def test_expansion_adds_only_separate_guesses_as_good_as_the_weakest_answer():
    answers = (at("Ana Ruiz", 0.5), at("Bo Chen", 0.1))
    guesses = [at("Bo Chen and Cy Okafor", 0.3), at("Cy Okafor", 0.1), at("Okafor", 0.1), at("Di Patel", 0.09)]
    assert texts(expanded(answers, guesses)) == ["Ana Ruiz", "Bo Chen", "Cy Okafor"]


def drafted(guesses_by_question, **changes):
    """The question is the list of answers that it was written for."""
    asked = []

    def ask(prompts):
        asked.extend(prompt.partition("|")[0] for prompt in prompts)
        return asked[-len(prompts) :]

    models = Models(
        lambda prompts: ["Ana Ruiz; Bo Chen; Di Patel" for _ in prompts],
        lambda summaries: [[Entity(name, "PER") for name in summary.split("; ")] for summary in summaries],
        ask,
        lambda question, _: guesses_by_question[question],
    )
    [[draft]] = draft_questions([PASSAGE], models, LiquidSettings(question_prompt="{answers}|{context}", **changes))
    return draft, asked


FOUNDERS = [at("Ana Ruiz", 0.4), at("Cy Okafor", 0.3), at("Bo Chen", 0.2)]
FIRST_ROUNDS = {"Ana Ruiz, Bo Chen, Di Patel": FOUNDERS, "Ana Ruiz, Bo Chen": FOUNDERS}


def test_the_question_is_written_again_after_filtering_and_after_expansion():
    draft, asked = drafted(FIRST_ROUNDS | {"Ana Ruiz, Bo Chen, Cy Okafor": FOUNDERS})
    assert asked == ["Ana Ruiz, Bo Chen, Di Patel", "Ana Ruiz, Bo Chen", "Ana Ruiz, Bo Chen, Cy Okafor"]
    assert (draft.question, texts(draft.answers)) == (asked[-1], ["Ana Ruiz", "Bo Chen", "Cy Okafor"])


def test_a_last_question_that_loses_an_answer_is_not_used():
    draft, _ = drafted(FIRST_ROUNDS | {"Ana Ruiz, Bo Chen, Cy Okafor": FOUNDERS[:2]})
    assert (draft.question, len(draft.answers)) == ("Ana Ruiz, Bo Chen", 3)


def test_one_confirmed_answer_is_no_list():
    draft, asked = drafted({"Ana Ruiz, Bo Chen, Di Patel": FOUNDERS[:2]})
    assert not draft.is_list and len(asked) == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("lines.txt", "甲地有山。\n乙地有水。\n".encode("gb18030")),
        ("paragraphs.txt", "\r\n甲地有山。\r\n \r\n\r\n乙地有水。".encode("utf-16")),
        ("objects.jsonl", '{"Text": " 甲地有山。", "id": 1}\n\n{"passage": "乙地有水。"}'.encode("utf-8-sig")),
        ("strings.json", '["甲地有山。", "乙地有水。"]'.encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_passages_are_the_same_however_they_were_saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert [passage.text for passage in read_passages(InputFile(tmp_path / name))] == ["甲地有山。", "乙地有水。"]


def test_a_table_is_not_taken_for_text(tmp_path):
    (tmp_path / "answers.CSV").write_text("question,answer\nWhy?,Because.\n")
    with pytest.raises(BadFile, match="Import it into a workspace"):
        read_passages(InputFile(tmp_path / "answers.CSV"))


def test_copies_and_parts_of_a_held_out_context_are_refused():
    test_context = "The ferry to the outer islands leaves the north pier twice on weekdays. " + PASSAGE
    passages = {
        test_context.upper().replace("OSLO", "BERGEN"): "held_out",
        test_context[:71]: "held_out",
        "Ruiz lives in Oslo. She keeps bees, hens and a very old tortoise.": None,
        "Ruiz lives in Oslo! She keeps bees, hens and a very old tortoise": "repeat",
        "这一段不是英文。": "other_language",
        "word " * 5000: "too_long",
        "Half a character: \ud83d": "broken_character",
        "One passage more than was asked for.": "over_limit",
    }
    found = with_reasons([InputText("", "", Item("", "", text)) for text in passages], [test_context], 1)
    assert {passage.text: passage.reason for passage in found} == passages


@pytest.fixture
def read(monkeypatch, tmp_path):
    """The passages that scripted models were given. To them, `(x)` is an entity, and so is a Chinese text's start."""
    monkeypatch.chdir(tmp_path)
    seen = []

    def places(text):
        return re.finditer(r"(?<=\()\w+|(?<!..)[\u4e00-\u9fff]", text)

    def find_entities(passages):
        if "Stop here." in passages:
            raise OSError("stopped")
        seen.extend(passages)
        return [[Entity(match[0], "THING") for match in places(text)] for text in passages]

    def answer(_, text):
        return [Span(*m.span(), m[0], 0.5) for m in places(text) if m[0] != "wrong"]

    def ask(prompts):
        return [f"Which are {prompt.split(chr(34))[1]}?" for prompt in prompts]

    monkeypatch.setattr(
        "spanmill.baselines.liquid.models.load_models", lambda *_: Models(None, find_entities, ask, answer)
    )
    return seen


def test_every_passage_is_accounted_for(cli, read, tmp_path):
    passages = ["We grow (figs) and (limes).", "No list at all.", "One is (right), one (wrong).", "No list at all!"]
    save(tmp_path / "in.jsonl", [*({"body": text, "url": "https://example.org/a"} for text in passages), {"body": 7}])
    summary = cli("generate", "in.jsonl", "--map", "text=Body", "--json").json()
    reasons = [None, "no_entity_list", "not_confirmed", "repeat", "no_text"]
    assert (summary["passages"], summary["kept"], summary["dropped"]) == (5, 1, dict.fromkeys(reasons[1:], 1))
    account, [example] = lines(tmp_path / "generated.passages.jsonl"), lines(tmp_path / "generated.jsonl")
    assert [(line["record"], line["reason"]) for line in account] == [
        (f"line {n + 1}", r) for n, r in enumerate(reasons)
    ]
    assert account[0]["examples"] == [example["id"]]
    assert (example["origin"], example["url"]) == ("model", "https://example.org/a")
    assert example["spans"] == [{"start": 9, "end": 13, "text": "figs"}, {"start": 20, "end": 25, "text": "limes"}]


def test_an_example_keeps_what_is_known_of_its_passage_and_a_publishers_test_split_is_held_out(cli, read, tmp_path):
    known = {"author": "Ana", "licence": "cc-by-sa-4.0", "document": "farm.md", "document_start": 40}
    passages = {"train": "We grow (figs) and (limes).", "test": "Both (Ana) and (Bo) came."}
    rows = [
        {"id": split, "question": "Q?", "context": text, "spans": [], "split": split}
        for split, text in passages.items()
    ]
    save(tmp_path / "in.jsonl", [row | known for row in rows])
    assert cli("generate", "in.jsonl", "--json").json()["dropped"] == {"held_out": 1}
    [example] = lines(tmp_path / "generated.jsonl")
    assert example.items() >= (known | {"context": passages["train"], "question_origin": "model"}).items()


def test_a_document_that_only_valid_or_test_holds_is_not_trained_on_first():
    def of(*documents):
        return [Example(name, "Q?", f"{name * 9} {len(documents)}", (at("Lyon"),), document=name) for name in documents]

    splits = {"train": of("a", "b"), "valid": of("b"), "test": of("c")}
    [kept] = read_first([of("a", "b", "c", "d")], splits, SILENT, None)
    assert [example.document for example in kept] == ["a", "b", "d"]


def test_a_stopped_run_resumes_and_other_settings_start_afresh(cli, read, tmp_path):
    first, last = "We grow (figs) and (limes).", "Both (Ana) and (Bo) came."
    (tmp_path / "in.txt").write_text(f"{first}\nStop here.\n{last}")
    cli("generate", "in.txt", "--batch-size", 1, fails=True)
    (tmp_path / "in.txt").write_text(f"{first}\n{last}")
    cli("generate", "in.txt")
    assert read == [first, last] and len(lines(tmp_path / "generated.jsonl")) == 2
    cli("generate", "in.txt", "--rounds", 1)
    assert read == [first, last] * 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["zh.txt"], "--summary-model, --question-model, --answer-model"),
        (["en.txt", "--question-prompt", "Ask."], "{answers} and {context}"),
        (["en.txt", "--out", "mine.jsonl"], "Choose another --out"),
        (["en.txt", "--out", "generated.csv"], ".jsonl"),
        (["en.txt", "--hold-out", "."], "no valid.json or test.json"),
        (["mine.jsonl"], "--map text=NAME"),
        ([], "not a workspace"),
    ],
)
def test_a_mistake_is_named_before_any_model_runs(cli, read, tmp_path, arguments, message):
    for name, content in {"zh.txt": "这是一段中文。", "en.txt": PASSAGE, "mine.jsonl": '{"a": "b"}'}.items():
        (tmp_path / name).write_text(content)
    assert message in cli("generate", *arguments, fails=True).err and not read


def contexts(folder, *splits):
    return {row["context"] for split in splits for row in json.loads((folder / f"{split}.json").read_text())["data"]}


@pytest.mark.parametrize(
    "source", ["workspace", "release", "file in a workspace", "file and hold-out", "held-out files"]
)
def test_nothing_is_generated_from_a_valid_or_test_context(cli, read, tmp_path, source):
    home = new_workspace(tmp_path / "home")
    folder, file = release(home, "1.0", map(record, range(20))), home / "1.0-0.jsonl"
    arguments = {
        "workspace": ["-w", home],
        "release": [folder, folder / "test.json"],
        "file in a workspace": [file, "-w", home],
        "file and hold-out": [file, "--hold-out", folder],
        "held-out files": [file, "--hold-out", folder / "valid.json", "--hold-out", folder / "test.json"],
    }
    cli("generate", *arguments[source], *CHINESE_MODELS)
    assert {example["context"] for example in lines(tmp_path / "generated.jsonl")} == contexts(folder, "train")


@pytest.mark.parametrize("released_first", [True, False])
def test_a_release_keeps_generated_examples_and_their_passages_out_of_valid_and_test(
    cli, read, tmp_path, released_first
):
    """Here the generator knows nothing of the splits, so the release alone must keep them apart."""
    home, people = new_workspace(tmp_path / "home"), [*map(record, range(40))]
    cli("generate", save(tmp_path / "in.jsonl", people[:30]), *CHINESE_MODELS)
    if released_first:
        release(home, "1.0", people)
    folder = release(home, "2.0", people, lines(tmp_path / "generated.jsonl"))
    splits = {name: json.loads((folder / f"{name}.json").read_text())["data"] for name in ("train", "valid", "test")}
    generated = {row["context"] for row in splits["train"] if row["origin"] == "model"}
    assert len(generated) >= 22 and not generated & contexts(folder, "valid", "test")
    assert {row["origin"] for row in splits["valid"] + splits["test"]} == {"dataset"}
