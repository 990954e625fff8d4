"""Importing folders, pairing, and what becomes of items when the documents change."""

import json
import shutil

import pytest
from made_up_documents import PICTURE, line, pdf
from scripted_model import set_recipe

from spanmill import SpanmillError
from spanmill.dataset.documents import reading

DESCALING = "Descale the kettle with vinegar or citric acid."
BLINKING = "The lamp blinks when the jug is empty or too hot."


def items(pipeline):
    pipeline.select()
    table = pipeline.items()
    return table[table.state != "retired"].sort_values("question")


def annotate(pipeline, write, spans):
    """Three people give these spans to every item that has them, and "no answer" to the others."""
    records = [
        {"id": id, "question": item.question, "context": item.context}
        | {"annotations": [{"annotator": who, "spans": [s for s in spans if s in item.context]} for who in "abc"]}
        for id, item in items(pipeline).iterrows()
    ]
    pipeline.import_files(write("marks.jsonl", "\n".join(map(json.dumps, records))))


def test_an_item_knows_its_place_and_bad_files_are_counted(pipeline, write, manual, monkeypatch):
    monkeypatch.setattr(reading, "MAX_TEXT_BYTES", 1000)
    write("manual/安全.txt", "不要把水壶的底座浸在水里，也不要让孩子使用水壶，以免发生危险。", "gb18030")
    write(
        "manual/warranty.pdf",
        pdf([line(300, "Welcome.")], [line(300, "Terms", size=16), line(330, "The warranty lasts.")]),
    )
    for name, content in {
        "scan.pdf": pdf([PICTURE]),
        "logo.png": b"\x89PNG",
        "old.odt": b"x",
        "big.md": "a" * 1001,
    }.items():
        write(f"manual/{name}", content)
    result = pipeline.import_files(manual)
    assert (result.added["documents"], result.repeats) == (2, 2)
    assert result.set_aside == {"scan": 1, "not_a_document": 1, "too_large": 1}
    pipeline.import_files(write("more.txt", "Warranty?\n孩子能用水壺吗\nDo you ship to Norway?"), as_="questions")

    found = items(pipeline)
    assert list(found.document) == [
        "manual/care.md",
        "manual/warranty.pdf",
        "manual/more/lights.txt",
        "manual/安全.txt",
    ]
    assert list(found.document_start[:1]) == [(manual / "care.md").read_text().index(DESCALING)]
    assert (found.document_page.iloc[1], found.headings.iloc[1]) == (2, "Terms")
    assert list(pipeline.documents.questions(unanswered=True).question) == ["Do you ship to Norway?"]
    row = next(step for step in pipeline.status().funnel if step.name == "pairing")
    assert (row.entered, row.kept, row.dropped) == (5, 4, {"no_passage": 1})


def test_a_passage_that_starts_with_a_footnote_names_the_footnotes_page(pipeline, write):
    note = "1 Vinegar works as well as citric acid does, but it smells for a day or two."
    body = "The kettle needs care from time to time, and this sentence is long enough for a passage."
    first = [line(200, "Care", size=16), line(230, f"First. {body}"), line(700, note, size=8)]
    manual = write("manual/care.pdf", pdf(first, [line(300, f"Second. {body}")], [line(400, f"Third. {body}")])).parent
    set_recipe(pipeline.workspace.root, "documents", passage_size=100)
    pipeline.import_files(manual)
    pages = [(passage.text[:5], passage.document_page) for passage in pipeline.documents.passages()]
    assert pages == [("First", 1), ("Secon", 2), ("Third", 3), ("1 Vin", 1)]

    pipeline.import_files(write("asked.txt", "Does vinegar smell?"), as_="questions")
    annotate(pipeline, write, ["smells"])
    set_recipe(pipeline.workspace.root, "documents", passage_size=2000)
    pipeline.import_files(manual)
    assert dict(items(pipeline)[["context", "document_page"]].values)[note] == 1


def test_annotations_outlast_changes_and_the_release_names_text_that_is_gone(pipeline, write, manual):
    annotate(pipeline, write, ["vinegar", "citric acid", "empty", "too hot"])
    before = items(pipeline)
    care = write(
        "manual/care.md", f"# New\n\nA new first section.\n\n# Care\n\n{DESCALING}\n\nAnd a further paragraph."
    )
    (manual / "more/lights.txt").unlink()
    assert pipeline.import_files(manual).added == {"passages": 2, "changed_documents": 1, "gone_documents": 1}

    release = pipeline.release("1", valid=0, test=0)
    kept, gone = sorted(release.examples("train"), key=lambda example: example.question)
    assert [kept.id, gone.id] == list(before.index) and len(kept.spans) == 2
    assert (kept.document_start, gone.document_start) == (care.read_text().index(DESCALING), None)
    listed = (pipeline.workspace.releases / "1/documents/gone.jsonl").read_text()
    assert json.loads(listed)["id"] == gone.id and any("no longer in the documents" in note for note in release.notes)

    write("manual/renamed.md", BLINKING)
    pipeline.import_files(manual)
    assert items(pipeline).loc[gone.id, ["document", "document_start"]].tolist() == ["manual/renamed.md", 0]


def test_a_folder_is_known_again_as_an_archive_or_by_one_file_but_not_by_its_name_alone(
    pipeline, write, manual, tmp_path
):
    archive = shutil.make_archive(tmp_path / "sent/manual", "zip", tmp_path, "manual")
    for again in (manual / "care.md", archive):
        assert not pipeline.import_files(again).added
    pipeline.import_files(write("toaster/manual/care.md", "Empty the crumb tray.").parent)
    names = {passage.document for passage in pipeline.documents.passages()}
    assert names == {"manual/care.md", "manual/more/lights.txt", "toaster-manual/care.md"}

    assert pipeline.documents.remove("manual")["documents"] == 2 and items(pipeline).empty
    with pytest.raises(SpanmillError, match="The workspace has: toaster-manual"):
        pipeline.documents.remove("manual")


def test_a_question_is_unanswered_once_people_find_no_answer_in_its_passages(pipeline, write, manual):
    annotate(pipeline, write, ["vinegar", "citric acid"])
    assert sorted(pipeline.documents.questions().state) == ["answered", "no_answer"]
    set_recipe(pipeline.workspace.root, "documents", min_asked=2)
    pipeline.import_files(write("rare.txt", "Has the plug a fuse?"), as_="questions")
    assert "rarely_asked" in set(pipeline.documents.questions().state) and len(items(pipeline)) == 2


def test_a_teams_own_retriever_takes_the_place_of_bm25_until_it_is_removed(pipeline, manual):
    pipeline.documents.pair_with(lambda passages, questions, limit: [passages[1:]] * len(questions), "mine")
    assert set(items(pipeline).context) == {"The plug has a fuse."}
    pipeline.documents.remove("mine")
    assert list(items(pipeline).context) == [DESCALING, BLINKING]
    with pytest.raises(SpanmillError, match="1 lists for 2 questions"):
        pipeline.documents.pair_with(lambda passages, questions, limit: [passages])
    set_recipe(pipeline.workspace.root, "documents", retriever="dense")
    with pytest.raises(SpanmillError, match="choose one of: bm25"):
        pipeline.select()


@pytest.mark.parametrize("layout", ["text", "offsets", "rows", "beir", "trec"])
def test_a_retrievers_results_are_imported_however_it_cut_the_documents(pipeline, write, manual, tmp_path, layout):
    corpus, queries = ([json.loads(row) for row in path.open()] for path in pipeline.documents.export(tmp_path / "out"))
    passage = next(row["_id"] for row in corpus if row["text"] == BLINKING)
    question = next(row["_id"] for row in queries if "descale" in row["text"])
    name, content = {
        "text": (
            "a.jsonl",
            {"query": "how do I descale it", "chunks": ["LAMP blinks when the jug\nis empty or too hot"]},
        ),
        "offsets": (
            "a.json",
            {"id": question, "hits": [{"document": "/x/manual/more/lights.txt", "start": 4, "end": 30}]},
        ),
        "rows": ("a.csv", f"query_id,rank,text\n{question},2,{DESCALING}\n{question},1,{BLINKING}\n"),
        "beir": ("a.json", {question: {corpus[0]["_id"]: 0.1, passage: 0.9}}),
        "trec": ("a.run", f"{question} Q0 {passage} 1 9.5 mine\n"),
    }[layout]
    path = write(name, content if isinstance(content, str) else json.dumps(content))
    assert pipeline.import_files(path, as_="results").added == {"rankings": 1}
    assert list(items(pipeline).context) == [BLINKING, BLINKING]


def test_results_that_fit_nothing_are_set_aside_and_an_empty_list_means_no_passage(pipeline, write, manual):
    rows = [
        {"question": "How do I descale it?", "passages": ["Words that no document has."]},
        {"question": "Who made it?", "passages": [BLINKING]},
        {"question": "How do I descale it?", "passages": 3},
        {"question": "Why does the lamp blink?", "passages": []},
    ]
    result = pipeline.import_files(write("found.jsonl", "\n".join(map(json.dumps, rows))), as_="results")
    assert result.set_aside == {"unknown_passages": 1, "unknown_question": 1, "not_results": 1}
    assert list(items(pipeline).context) == [DESCALING]
    with pytest.raises(SpanmillError, match="row 2: it is no list of what was found"):
        pipeline.import_files(write("found.csv", "question,likes\nWhy?,3\n"), as_="results")
    with pytest.raises(SpanmillError, match="line 2: not a line of a TREC run"):
        pipeline.import_files(write("found.run", "a Q0 b 1 9.5 mine\nnonsense\n"), as_="results")


def test_the_commands_say_what_is_missing_and_list_export_and_remove(pipeline, write, cli, tmp_path):
    def run(*arguments):
        return cli(*arguments, "-w", pipeline.workspace.root)

    assert "Waiting for documents" in run("run").err
    run("import", write("manual/care.md", DESCALING).parent)
    assert "Waiting for questions" in run("run").err
    run("import", write("asked.txt", "How do I descale it?\nIs it loud?"), "--as", "questions")
    assert json.loads(run("documents", "passages", "--json").out)["passages"][0]["text"] == DESCALING
    assert json.loads(run("documents", "questions", "--json").out)["states"] == {"waiting": 1, "no_passage": 1}
    run("documents", "questions", "--unanswered", "--out", tmp_path / "open.csv")
    assert (tmp_path / "open.csv").read_text().splitlines()[1].endswith("Is it loud?,1,people,0,no_passage")
    run("documents", "export", tmp_path / "out")
    assert len((tmp_path / "out/queries.jsonl").read_text().splitlines()) == 2
    assert run("documents", "remove", "asked.txt").out == "Removed 2 questions.\n"
    assert run("documents", "remove", "manual").out == "Removed 1 document.\n"


def test_documents_and_questions_come_from_a_table_or_from_python(pipeline, write):
    articles = f"id,Title,Body\n7,Limescale,<p>{DESCALING}</p>\n"
    pipeline.import_files(write("articles.csv", f"{articles}8,Plug,It has a fuse.\n"), as_="documents")
    assert pipeline.import_files(write("articles.csv", articles), as_="documents").added == {"gone_documents": 1}
    pipeline.add([{"name": "lamp", "text": BLINKING}], as_="documents")
    pipeline.add(["Keep it dry."], as_="documents")
    pipeline.add(["What helps against limescale?", "Why does it blink?"], as_="questions")
    found = items(pipeline)
    assert (list(found.document), list(found.context)) == (["articles.csv/7", "records/lamp"], [DESCALING, BLINKING])


def test_an_emptied_file_loses_its_passages_and_an_unreadable_one_keeps_them(pipeline, write, manual):
    write("manual/care.md", "\n")
    write("manual/more/lights.txt", b"\x00\x01\x02" * 100)
    assert pipeline.import_files(manual).set_aside == {"no_text": 1, "unreadable_file": 1}
    assert [passage.text for passage in pipeline.documents.passages()] == [BLINKING]


def test_a_preview_shows_passages_and_says_why_a_document_has_none(pipeline, write):
    (preview,) = pipeline.preview(write("care.md", f"# Care\n\n{DESCALING}"))
    assert [(each.headings, each.text) for each in preview.records] == [("Care", DESCALING)]
    for name, content, reason in (("empty.md", "# Care", "no_text"), ("bad.pdf", "%PDF-", "damaged")):
        (preview,) = pipeline.preview(write(name, content))
        assert [each.reason for each in preview.set_aside] == [reason]


def test_explain_tells_of_documents_and_of_questions_that_have_no_item(pipeline, write, manual):
    pipeline.import_files(write("more.txt", "Do you ship to Norway?"), as_="questions")
    assert "Document: manual/care.md, at character 8" in pipeline.explain(items(pipeline).index[0])
    assert "no passage was found" in pipeline.explain("do you ship to norway")[0]
    assert "2 passages" in pipeline.explain("manual/care.md")[0]
