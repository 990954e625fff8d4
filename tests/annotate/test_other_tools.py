"""Exports of MTurk, SageMaker, Prodigy, brat, doccano and Label Studio, as those tools write them."""

import csv
import json
import zipfile

import pytest
from scripted_team import marking

from spanmill import AnnotatedItem, Example, SetAside
from spanmill.annotate import files
from spanmill.core.errors import BadFile, Uncertain
from spanmill.core.file_import import FileImport
from spanmill.core.files import input_files
from spanmill.core.progress import Progress
from spanmill.core.recipe.importing import ImportOptions

QUESTION, CONTEXT = "What is sold?", "We sell apples and pears."
APPLES, PEARS = (8, 14), (19, 24)


class Read(Progress):
    def __init__(self, path, context=None, **options):
        self.warnings = []
        options = ImportOptions.of(context and {"context": context}, **options)
        jobs = [FileImport(file, options=options, progress=self) for file in input_files([path])]
        records = [one for job in jobs for one in files.read(job, packs=False)]
        self.items = [record for record in records if isinstance(record, AnnotatedItem)]
        self.examples = [[span.text for span in one.spans] for one in records if isinstance(one, Example)]
        self.set_aside = [record for record in records if isinstance(record, SetAside)]
        self.reasons = sorted(record.reason for record in self.set_aside)
        self.work = [
            (one.annotator, one.flag or [span.text for span in one.spans])
            for item in self.items
            for one in item.annotations
        ]

    def warn(self, message):
        self.warnings.append(message)


def lines(path, *records):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def entities(*spans):
    return {"entities": [{"startOffset": start, "endOffset": end, "label": "answer"} for start, end in spans]}


def batch(path, *answers, **inputs):
    inputs = {f"Input.{name}": text for name, text in ({"query": QUESTION, "passage": CONTEXT} | inputs).items()}
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        header = ["WorkerId", "AssignmentStatus", "SubmitTime", *inputs, "Answer.taskAnswers", "Approve", "Reject"]
        writer.writerow(header)
        for number, (status, answer) in enumerate(answers):
            writer.writerow([f"W{number}", status, "Mon May 15 23:35:10 PDT 2023", *inputs.values(), answer])
    return path


def test_mturk_answers_are_read_as_json_or_as_python_rewrote_them(tmp_path):
    answer = [{"sure": {"on": False}, "marks": entities(APPLES, PEARS)}]
    rows = [("Submitted", json.dumps(answer)), ("Approved", repr(answer)), ("Rejected", json.dumps(answer))]
    read = Read(batch(tmp_path / "batch.csv", *rows, ("Submitted", json.dumps(answer)[:30])))
    assert read.work == [("W0", ["apples", "pears"]), ("W1", ["apples", "pears"])]
    assert read.reasons == ["not_spans", "rejected"]
    assert read.items[0].annotations[0].made_at == "2023-05-16T06:35:10.000000Z"


def test_a_file_that_is_named_as_mturks_and_is_not_is_refused(tmp_path):
    with pytest.raises(BadFile, match="lacks a column, WorkerId"):
        Read(lines(tmp_path / "batch.jsonl", {"text": CONTEXT}), as_="mturk")


def test_submitted_work_with_a_note_under_reject_counts_unless_it_is_dropped(tmp_path):
    path = batch(tmp_path / "batch.csv", ("Submitted", json.dumps([entities(APPLES)])))
    path.write_text(path.read_text().rstrip() + ",,Too short\n")
    assert Read(path).work == [("W0", ["apples"])] and "--rejected drop" in Read(path).warnings[0]
    assert Read(path, rejected="drop").reasons == ["rejected"]


def test_of_two_texts_the_one_that_the_spans_fit_is_the_context(tmp_path):
    row = ("Submitted", json.dumps([{"marks": entities(APPLES, PEARS)}]))
    read = Read(batch(tmp_path / "batch.csv", row, passage=f"Welcome everybody. {CONTEXT}", sentence=CONTEXT))
    assert read.work == [("W0", ["apples", "pears"])] and "'sentence'" in read.warnings[0]
    both = batch(tmp_path / "both.csv", row, passage=f"{CONTEXT} Come in.", sentence=CONTEXT)
    with pytest.raises(BadFile, match="--map context="):
        Read(both)
    assert Read(both, context="Input.sentence").items[0].item.context == CONTEXT


def test_sagemaker_gives_each_workers_answer_or_a_final_label(tmp_path):
    answers = [
        {"workerId": f"w{n}", "annotationData": {"content": json.dumps({"crowd-entity-annotation": entities(span)})}}
        for n, span in enumerate([APPLES, PEARS])
    ]
    request = {"datasetObjectId": "0", "dataObject": {"content": CONTEXT}, "annotations": answers}
    assert Read(lines(tmp_path / "request.json", [request]), ask=QUESTION).work == [
        ("w0", ["apples"]),
        ("w1", ["pears"]),
    ]

    def labelled(by_people):
        job = {"job": {"annotations": entities(PEARS)}, "job-metadata": {"human-annotated": by_people}}
        return {"source": CONTEXT, "question": QUESTION + by_people, **job}

    read = Read(lines(tmp_path / "output.manifest", labelled("yes"), labelled("no")))
    assert read.examples == [["pears"]] and read.items[0].annotations[0].kind == "model"
    with pytest.raises(BadFile, match="consolidation-request"):
        Read(lines(tmp_path / "response.json", {"answers": [{"answerContent": {}, "workerId": "w0"}]}))


def test_prodigy_rejects_flag_the_context_and_ignores_are_skips(tmp_path):
    def answered(who, answer):
        spans = [{"start": 10, "end": 16, "label": "ANS"}]
        task = {"text": f"😀 {CONTEXT}", "meta": {"question": QUESTION}, "_input_hash": 1, "spans": spans}
        return task | {"answer": answer, "_annotator_id": who}

    read = Read(lines(tmp_path / "db-out.jsonl", *map(answered, "abc", ("accept", "reject", "ignore"))))
    assert read.work == [("a", ["apples"]), ("b", "bad_context")] and "skips (1)" in read.warnings[0]


def test_brat_has_a_folder_for_each_person_and_spans_in_fragments(tmp_path):
    standoff = {
        "a": "T1\tAnswer 8 14;19 24\tapples pears\n#1\tAnnotatorNotes T1\tboth\n",
        "b": "T1\tAnswer 7 14\tapples\n",
    }
    for name, content in (standoff | {"c": ""}).items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "shop.txt").write_text(CONTEXT)
        (tmp_path / name / "shop.ann").write_text(content)
    (tmp_path / "annotation.conf").write_text("[entities]\nAnswer\n")
    read = Read(tmp_path, ask=QUESTION)
    assert (read.work, read.reasons) == ([("a", ["apples", "pears"]), ("b", ["apples"])], [])
    assert Read(tmp_path, ask=QUESTION, empty="no_answer").work[-1] == ("c", [])
    assert Read(tmp_path / "a", ask=QUESTION, final="yes").examples == [["apples", "pears"]]


def documents(*labelled, text=CONTEXT):
    return [
        {"id": n, "text": f"{text} {n}", "question": QUESTION, "label": [[*APPLES, "A"]] * has, "Comments": []}
        for n, has in enumerate(labelled)
    ]


def test_doccano_counts_no_idle_member_and_no_unopened_document(tmp_path):
    members = {"admin": documents(0, 0, 0, 0, 0), "a": documents(1, 0, 1, 1, 0), "b": documents(0, 0, 1, 0, 0)}
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        for name, records in members.items():
            archive.writestr(f"{name}.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    read = Read(tmp_path / "export.zip")
    assert sorted(read.work) == [*[("a", ["apples"])] * 3, ("b", []), ("b", ["apples"])]
    assert any("admin.jsonl: no document has a span" in warning for warning in read.warnings)
    assert len(Read(tmp_path / "export.zip", empty="no_answer").work) == 15


def test_doccano_counts_crlf_as_one(tmp_path):
    path = lines(tmp_path / "a.jsonl", *documents(1, text="We sell\r\napples"))
    assert Read(path).work == [("a", ["apples"])]
    assert Read(path, crlf="two").work == [("a", ["\napple"])]


def test_files_of_one_name_with_other_spans_stop_until_it_is_said_whose_they_are(tmp_path):
    for folder in "xy":
        lines(tmp_path / folder / "admin.jsonl", *documents(1))
    assert [name for name, _ in Read(tmp_path).work] == ["admin", "admin"]
    lines(tmp_path / "y" / "admin.jsonl", documents(1)[0] | {"label": [[*PEARS, "A"]]})
    with pytest.raises(Uncertain, match=r"--annotator name.*--annotator file"):
        Read(tmp_path)
    assert [name for name, _ in Read(tmp_path, annotator="name").work] == ["admin", "admin"]
    assert [name for name, _ in Read(tmp_path, annotator="file").work] == ["x/admin", "y/admin"]


def export(path, *submissions, text=CONTEXT):
    entries = [{"completed_by": n, "result": marking(CONTEXT, "apples"), **more} for n, more in enumerate(submissions)]
    return lines(path / "export.json", [{"data": {"question": QUESTION, "text": text}, "annotations": entries}])


def test_a_reviewers_acceptance_is_no_edit_and_any_edit_can_be_kept(tmp_path):
    actions = ({"updated_by": 9, "last_action": action} for action in ("accepted", "fixed_and_accepted", "rejected"))
    read = Read(export(tmp_path, *actions))
    assert (read.work, read.reasons) == ([("user-0", ["apples"])], ["cross_edited", "rejected"])
    assert any("--keep-edited" in record.message and record.annotator == "user-1" for record in read.set_aside)
    assert Read(tmp_path / "export.json", keep_edited=True).reasons == ["rejected"]


def test_ground_truth_comes_in_as_gold_or_as_its_authors_work(tmp_path):
    path = export(tmp_path, {"ground_truth": True}, {})
    assert "--gold" in Read(path).set_aside[0].message
    gold = Read(path, gold=True)
    assert (gold.examples, gold.work, gold.reasons) == ([["apples"]], [("user-1", ["apples"])], [])
    assert len(Read(path, keep_ground_truth=True).work) == 2
    with pytest.raises(BadFile, match="none is ground truth"):
        Read(export(tmp_path, {}, {}), gold=True)


@pytest.mark.parametrize("control", [{"text": ["a note"]}, {"rating": 4}, {"number": 2}, {"taxonomy": [["fruit"]]}])
def test_another_control_on_a_span_is_no_fault(tmp_path, control):
    result = [*marking(CONTEXT, "apples"), {"value": {"start": 8, "end": 14, "text": "apples"} | control}]
    assert Read(export(tmp_path, {"result": result})).work == [("user-0", ["apples"])]


@pytest.mark.parametrize("path", ["/data/upload/3/5f2c91ab-shop.txt", "s3://bucket/texts/shop.txt"])
def test_a_path_is_no_context(tmp_path, path):
    read = Read(export(tmp_path, {}, {"result": []}, text=path))
    assert (read.items, read.reasons) == ([], ["context_is_path"])


@pytest.mark.parametrize(
    ("start", "end", "text"), [(7, 14, "apples"), (8, 15, "apples"), (8, 14, " apples"), (9, 15, "apples")]
)
def test_an_offset_that_is_off_by_a_space_is_repaired(tmp_path, start, end, text):
    result = [{"value": {"start": start, "end": end, "text": text, "labels": ["Answer"]}}]
    assert Read(export(tmp_path, {"result": result})).work == [("user-0", ["apples"])]


def test_marks_may_be_a_models_quotes_and_an_unplaced_one_is_never_no_answer(tmp_path):
    annotations = [
        {"annotator": "m", "kind": "Model", "spans": ["PEARS", "plums"]},
        {"annotator": "n", "kind": "model", "spans": ["plums"]},
        {"annotator": "p", "spans": ["pears", "aples"]},
        {"annotator": "o", "kind": "robot", "spans": []},
    ]
    read = Read(lines(tmp_path / "marks.jsonl", {"question": QUESTION, "context": CONTEXT, "annotations": annotations}))
    assert (read.work, read.reasons) == ([("m", ["pears"]), ("p", ["pears"])], ["not_in_context", "wrong_type"])
    assert read.items[0].annotations[0].kind == "model" and "(2), such as 'aples'" in read.warnings[0]


def test_mturk_counts_an_entity_as_the_one_character_that_workers_saw(tmp_path):
    row = ("Submitted", json.dumps([entities((12, 18))]))
    assert Read(batch(tmp_path / "a.csv", row, passage="Tea &amp; milk, apples")).work == [("W0", ["apples"])]
    as_written = ("Submitted", json.dumps([entities((16, 22))]))
    assert Read(batch(tmp_path / "b.csv", as_written, passage="Tea &amp; milk, apples")).work == [("W0", ["apples"])]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_brats_fragments_around_a_line_break_are_one_span(tmp_path, line_end):
    (tmp_path / "a.txt").write_bytes(f"A sleeping{line_end}bag".encode())
    (tmp_path / "a.ann").write_text("T1\tGear 2 10;11 14\tsleeping bag\n")
    [span] = Read(tmp_path, ask=QUESTION).items[0].annotations[0].spans
    assert (span.text, span.label) == (f"sleeping{line_end}bag", "Gear")


def test_spans_in_another_text_of_the_screen_are_left_out(tmp_path):
    result = [marking(QUESTION, "sold")[0] | {"to_name": "q"}, marking(CONTEXT, "pears")[0] | {"to_name": "t"}]
    read = Read(export(tmp_path, {"result": result}))
    assert read.work == [("user-0", ["pears"])] and "spans in q are left out" in read.warnings[0]


def test_one_person_in_several_datasets_or_downloads_is_one_person(tmp_path):
    task = {"text": CONTEXT, "question": QUESTION, "_input_hash": 1, "answer": "accept", "spans": []}
    sessions = ("pilot-ann", "qa-main-ann", "qa-coder-2", "2024-01-02_10-11-12")
    path = lines(tmp_path / "bo (1).jsonl", *(task | {"_session_id": session} for session in sessions))
    with pytest.raises(Uncertain, match="pilot-ann, qa-main-ann may be one person or several"):
        Read(path)
    assert [name for name, _ in Read(path, annotator="name").work] == ["ann", "ann", "coder-2", "bo"]
    assert tuple(name for name, _ in Read(path, annotator="session").work) == sessions


def test_prodigys_nameless_sessions_are_one_person_unless_they_share_a_task(tmp_path):
    def answered(day, text):
        task = {"text": text, "question": QUESTION, "_input_hash": 1, "answer": "accept", "spans": []}
        return task | {"_session_id": f"2024-01-0{day}_10-11-12"}

    assert Read(lines(tmp_path / "bo.jsonl", answered(1, "a"), answered(2, "b"))).work == [("bo", [])] * 2
    with pytest.raises(Uncertain):
        Read(lines(tmp_path / "bo.jsonl", answered(1, "a"), answered(2, "a")))
