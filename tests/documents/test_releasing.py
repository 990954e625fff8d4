"""From the bundled sample to a release, and scoring a retriever on it."""

import csv
import json
from dataclasses import replace

import pytest
from scripted_model import set_recipe

from spanmill import Example, Pipeline, Span, SpanmillError
from spanmill.pipeline.documents import evaluate_retriever


def records(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def test_the_sample_becomes_a_release_with_texts_hard_negatives_and_beir_files(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("documents", "sample", "sample")
    cli("init", "w", "--recipe", "documents")
    set_recipe(tmp_path / "w", "documents", release_text=True)
    (tmp_path / "sample/manual/contact.md").write_text("Ring 13812345678.")
    cli("import", "sample/manual", "-w", "w")
    cli("import", "sample/questions.csv", "--as", "questions", "-w", "w")
    assert "E2 | The grinder is blocked" in cli("documents", "passages", "errors", "-w", "w").out
    assert "Norway" in cli("documents", "questions", "--unanswered", "-w", "w").out
    cli("import", "sample/marks.jsonl", "-w", "w")
    cli("release", "1.0", "--format", "beir", "--valid", "0", "--test", "0.3", "-w", "w")
    cli("verify", "w/releases/1.0")

    folder = tmp_path / "w/releases/1.0"
    card = (folder / "README.md").read_text("utf-8")
    assert "The annotations are model-labelled" in card and "A language model wrote the question of 20 ex" in card
    assert "the best matched" in card
    with Pipeline.open("w") as pipeline:
        splits = {split: list(pipeline.releases()["1.0"].examples(split)) for split in ("train", "test")}
    train, test = ({example.document for example in examples} for examples in splits.values())
    assert train and test and not train & test
    texts = {row["document"]: row["text"] for row in records(folder / "documents/texts.jsonl")}
    assert all(texts[each.document].startswith(each.context, each.document_start) for each in splits["test"])
    negatives = records(folder / "hard-negatives/train.jsonl")
    assert negatives and not {row["document"] for row in negatives} & test

    corpus = {row["_id"]: row["text"] for row in records(folder / "beir/corpus.jsonl")}
    queries = {row["_id"]: row["text"] for row in records(folder / "beir/queries.jsonl")}
    header, *judged = csv.reader((folder / "beir/qrels/test.tsv").read_text().splitlines(), delimiter="\t")
    assert header == ["query-id", "corpus-id", "score"] and "Ring ***********." in corpus.values()
    relevant = {(queries[question], corpus[passage]) for question, passage, score in judged if score == "1"}
    assert relevant == {(each.question, each.context) for each in splits["test"]}

    (tmp_path / "run.trec").write_text("".join(f"{q} Q0 {passage} 1 {score} best\n" for q, passage, score in judged))
    scores = cli("evaluate", folder / "test.json", "run.trec", "--retriever", "--json").json()
    assert scores["depths"][0]["coverage"] == 100


def mark(pipeline, write, annotators):
    """Each item's answer is its first and last word."""
    pipeline.select()
    lines = []
    for item in pipeline.items().itertuples():
        words = item.context.split()
        marks = [{"annotator": name, "spans": [words[0], words[-1]]} for name in annotators]
        lines.append({"id": item.Index, "question": item.question, "context": item.context, "annotations": marks})
    pipeline.import_files(write(f"{annotators[0]}.jsonl", "\n".join(map(json.dumps, lines))))


def test_marks_that_stand_in_for_people_are_never_merged_with_peoples(pipeline, write, manual):
    mark(pipeline, write, ["model-labelled-1", "ann", "ben", "cy"])
    with pytest.raises(SpanmillError, match=r'exclude = \["model-labelled-1"\]'):
        pipeline.release("1", valid=0, test=0)
    set_recipe(pipeline.workspace.root, "agreement", exclude=["model-labelled-1"])
    assert not pipeline.release("1", valid=0, test=0).manifest["card"]["model_labelled"]


def test_what_a_correction_took_out_of_a_context_is_in_no_file(pipeline, write, manual):
    set_recipe(pipeline.workspace.root, "documents", release_text=True)
    mark(pipeline, write, ["ann", "ben", "cy"])
    item = next(item for item in pipeline.items().itertuples() if "vinegar" in item.context)
    pipeline.correct(item.Index, reason="A trade secret", context=item.context.replace("vinegar or ", ""))
    folder = pipeline.release("1", valid=0, test=0, formats="beir").folder
    assert not [path for path in folder.rglob("*.json*") if "vinegar" in path.read_text("utf-8")]
    assert [row["document"] for row in records(folder / "documents/texts.jsonl")] == ["manual/more/lights.txt"]


def test_a_document_with_a_personal_detail_in_its_name_has_one_name_in_every_file(pipeline, write):
    set_recipe(pipeline.workspace.root, "documents", release_text=True)
    pipeline.import_files(write("mail/from kim@example.org today.md", "Descale the kettle with vinegar.").parent)
    pipeline.import_files(write("asked.txt", "How do I descale it?"), as_="questions")
    mark(pipeline, write, ["ann", "ben", "cy"])
    release = pipeline.release("1", valid=0, test=0, formats="beir")
    (example,), (text,) = release.examples(), records(release.folder / "documents/texts.jsonl")
    (passage,) = records(release.folder / "beir/corpus.jsonl")
    assert example.document == text["document"] == passage["metadata"]["document"] and "kim" not in example.document

    (release.folder / "documents/texts.jsonl").write_text(json.dumps(text | {"text": "Write to kim@example.org"}))
    assert [fault.kind for fault in release.verify().faults] == ["changed_file", "unmasked_detail"]


CONTEXT = "To descale the kettle, first pour in some vinegar and wait an hour. After that you should rinse it twice."
EXAMPLE = Example(
    "one",
    "How do I descale it?",
    CONTEXT,
    tuple(
        Span.cut(CONTEXT, CONTEXT.index(text), CONTEXT.index(text) + len(text))
        for text in ("vinegar", "rinse it twice")
    ),
    document="manual/care.md",
    document_start=100,
)


@pytest.mark.parametrize(
    ("chunks", "coverage", "complete"),
    [
        ([f"Before. {CONTEXT[:67]}".upper(), CONTEXT[67:].replace(" ", "\n")], [50, 100], [0, 100]),
        (["A salad needs vinegar. As for the lettuce, rinse it twice.", CONTEXT], [0, 100], [0, 100]),
        ([{"document": "care.md", "start": 0, "end": 100 + CONTEXT.index("twice")}], [79.17] * 2, [0, 0]),
        ([], [0, 0], [0, 0]),
    ],
)
def test_a_retriever_scores_by_the_spans_that_its_chunks_hold_in_their_place(chunks, coverage, complete):
    depths = evaluate_retriever([EXAMPLE], {"how do i descale it": chunks}, k=(1, 2)).depths
    assert [round(each.coverage, 2) for each in depths] == coverage and [each.complete for each in depths] == complete


def test_the_command_scores_a_retriever(cli, write):
    gold = {"question": EXAMPLE.question, "context": CONTEXT, "spans": ["vinegar", "rinse it twice"]}
    found = {"question": EXAMPLE.question, "passages": [CONTEXT[:67], CONTEXT[67:]]}
    shown = cli(
        "evaluate", write("gold.jsonl", json.dumps(gold)), write("a.jsonl", json.dumps(found)), "--retriever"
    ).out
    assert [row.split() for row in shown.splitlines()[3:5]] == [
        ["1", "50.0", "-", "0.0", "67"],
        ["3", "100.0", "-", "100.0", "105"],
    ]


def test_results_that_cannot_be_scored_stop_with_the_cause():
    examples = [EXAMPLE, replace(EXAMPLE, id="two", question="Another question?")]
    with pytest.raises(SpanmillError, match=r"1 of 2 questions have no results.*--partial"):
        evaluate_retriever(examples, {"one": [CONTEXT]})
    assert evaluate_retriever(examples, {"one": [CONTEXT]}, partial=True).depths[0].coverage == 50
    with pytest.raises(SpanmillError, match="name no passage or document"):
        evaluate_retriever([EXAMPLE], {"one": {"chunk-7": 1.0}})
