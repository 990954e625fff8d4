"""Marks, Label Studio exports and doccano, as people hand them over."""

import csv
import gzip
import json

import pytest
from campaign_items import ANSWERS, add_fruit_items, annotate
from hypothesis import given
from hypothesis import strategies as st
from scripted_team import choosing, flagging, marking

from spanmill import AnnotatedItem, Item, SetAside
from spanmill.annotate.files import kind_of, read_annotations
from spanmill.core.errors import BadFile, BadRecord, SpanmillError
from spanmill.core.files import InputFile
from spanmill.core.offsets import Claim, place_marks
from spanmill.core.progress import Progress
from spanmill.core.records import item_id
from spanmill.core.store.items import add_item

QUESTION, CONTEXT = "店里卖什么？", "店里卖苹果、香蕉\n和葡萄。"


class Read(Progress):
    def __init__(self, path, label=None, **mapping):
        self.warnings = []
        records = list(read_annotations(InputFile(path), mapping, self, label=label))
        self.items = [record for record in records if isinstance(record, AnnotatedItem)]
        self.reasons = sorted(record.reason for record in records if isinstance(record, SetAside))
        self.texts = [{one.annotator: [s.text for s in one.spans] for one in item.annotations} for item in self.items]

    def warn(self, message):
        self.warnings.append(message)


@pytest.fixture
def saved(tmp_path):
    def save(*records, name="file.json"):
        lines = [json.dumps(record) for record in records]
        (tmp_path / name).write_text("\n".join(lines) if name.endswith("l") else f"[{','.join(lines)}]")
        return tmp_path / name

    return save


def marks(*annotations, **more):
    return {"question": QUESTION, "context": CONTEXT, "annotations": annotations, **more}


def task(*annotations, **data):
    entries = [{"id": number, **entry} for number, entry in enumerate(annotations)]
    return {"id": 1, "data": data or {"question": QUESTION, "context": CONTEXT}, "annotations": entries}


def by(user, result, **more):
    return {"completed_by": user, "updated_by": user, "result": result, **more}


def test_marks_keep_their_extras_and_get_an_id_from_their_text(saved):
    extras = {"flag": "bad_context", "seconds": 4, "made_at": "2026-03-01T08:00:00+08:00", "prefilled": True}
    [annotated] = Read(saved(marks({"annotator": 7, "spans": [], **extras}), name="marks.jsonl")).items
    [one] = annotated.annotations
    assert annotated.item.id == item_id(QUESTION, CONTEXT)
    assert (one.annotator, one.flag, one.seconds, one.prefilled) == ("7", "bad_context", 4, True)
    assert one.made_at == "2026-03-01T00:00:00.000000Z"


def test_an_account_that_a_data_frame_wrote_as_a_float_is_still_that_account(saved):
    assert Read(saved(task(by(2.0, []), by(3, [])))).texts == [{"user-2": [], "user-3": []}]


def test_marks_that_passed_through_a_spreadsheet_read_the_same(saved):
    first, second = (
        {"annotator": "Ann", "spans": [[3.0, "5"]]},
        {"annotator": " ＡＮＮ", "spans": [{"start": 3, "end": 5}]},
    )
    assert Read(saved(marks(first), marks(second))).texts == [{"Ann": ["苹果"]}] * 2


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ({"spans": [[3, 99]]}, "wrong_offset"),
        ({"spans": [[3.5, 5]]}, "wrong_type"),
        ({"spans": [{"start": 3, "end": 5, "text": "香蕉"}]}, "wrong_offset"),
        ({"spans": "3-5"}, "wrong_type"),
        ({"spans": [3, 5]}, "wrong_type"),
        ({"span": [[3, 5]]}, "missing_field"),
        ({"spans": [], "flag": "odd"}, "unknown_flag"),
        ({"spans": [[3, 5]], "flag": "no_answer"}, "no_answer_with_spans"),
        ({"annotator": "good", "spans": []}, "duplicate"),
    ],
)
def test_one_bad_mark_costs_only_itself(saved, bad, reason):
    read = Read(saved(marks({"annotator": "bad", **bad}, {"annotator": "good", "spans": [[3, 5]]})))
    assert (read.texts, read.reasons) == ([{"good": ["苹果"]}], [reason])


def test_an_export_gives_each_persons_newest_sound_work(saved):
    right = marking(CONTEXT, "苹果", "香蕉\n和葡萄")
    submissions = [
        by(1, right, updated_at="2026-01-02T00:00:00Z"),
        by(1, right[:1], updated_at="2026-01-01T00:00:00Z"),
        by({"id": 2, "email": "annotator-2@example.org"}, flagging("no_answer"), updated_by=2),
        by(3, right, updated_by=1),
        by(4, [], was_cancelled=True),
        by(5, right, was_cancelled=True),
        by(6, right, ground_truth=True),
        by(7, choosing("topic", "context", "food")),
        by(None, right),
    ]
    read = Read(saved(task(*submissions), task()))
    assert read.texts == [{"annotator-2@example.org": [], "user-1": ["苹果", "香蕉\n和葡萄"]}, {}]
    assert read.reasons == ["cross_edited", "duplicate", "ground_truth", "no_annotator", "not_spans", "spans_on_skip"]
    assert "skips (1)" in read.warnings[0]


@pytest.mark.parametrize(
    ("context", "claim", "place"),
    [
        ("😀我爱北京", (3, 5, "北京"), (3, 5)),
        ("😀我爱北京", (4, 6, "北京"), (3, 5)),
        ("a\0 big pear", (6, 10, "pear"), (7, 11)),
        ("red\r\npear", (0, 9, "red\\n\\npear"), (0, 9)),
        ("one\r\npear", (4, 8, "pear"), (5, 9)),
        ("C:\\new", (0, 6, "C:\\new"), (0, 6)),
    ],
)
def test_a_spans_text_proves_how_its_offsets_were_counted(context, claim, place):
    [span] = place_marks(context, [Claim(*claim)])
    assert (span.start, span.end) == place


def test_offsets_past_an_emoji_are_refused_without_proof():
    with pytest.raises(BadRecord, match="--offsets utf-16"):
        place_marks("😀我爱北京啊", [Claim(4, 6, None)])
    assert place_marks("😀我爱北京啊", [Claim(4, 6, None)], "utf-16")[0].text == "北京"
    with pytest.raises(BadRecord, match="上海"):
        place_marks("😀我爱北京啊", [Claim(4, 6, "上海")])


@given(st.text("a北😀𠮷\n"), st.text("b京🍛", min_size=1), st.text("a北😀"))
def test_utf16_offsets_always_find_their_text(before, text, after):
    start, end = (len(part.encode("utf-16-le")) // 2 for part in (before, before + text))
    [span] = place_marks(before + text + after, [Claim(start, end, text)])
    assert (span.start, span.text) == (len(before), text)


def test_other_peoples_fields_and_labels_are_mapped(saved):
    result = marking(CONTEXT, "苹果", "店里")
    result[1]["value"]["labels"] = ["Place"]
    path = saved(task(by(1, result), Body=CONTEXT, title=QUESTION, key=12), name="annotator-9.json")
    with pytest.raises(BadFile, match=r"Body, title, key.*--map context="):
        Read(path)
    with pytest.raises(BadFile, match="--map question="):
        Read(path, context="body")
    with pytest.raises(BadFile, match="no field is called 'titel'"):
        Read(path, context="body", question="titel")
    with pytest.raises(SpanmillError, match="one of: Answer, Place"):
        Read(path, context="body", question="title", label="Answers")
    read = Read(path, context="body", question="title", id="key", label="Answer", annotator="file")
    assert (read.items[0].item, read.texts) == (Item("12", QUESTION, CONTEXT), [{"annotator-9": ["苹果"]}])
    assert "Answer, Place" in Read(path, context="body", ask="什么？").warnings[0]
    assert [one.item.question for one in Read(path, context="body", question="label").items] == ["Answer", "Place"]


ROW = {"id": 1, "question": QUESTION, "context": CONTEXT}
ROWS = [
    ROW | {"annotation_id": 1, "annotator": 1, "answer": [marking(CONTEXT, "苹果")[0]["value"]]},
    ROW | {"annotation_id": 2, "annotator": 2, "flag": "no_answer"},
]


@pytest.mark.parametrize(
    ("separator", "encoding"), [(None, None), (",", "utf-8-sig"), (";", "gb18030"), ("\t", "utf-16")]
)
def test_flat_exports_are_read_with_a_warning_of_what_they_drop(saved, tmp_path, separator, encoding):
    path = tmp_path / "rows.csv" if separator else saved(*ROWS)
    if separator:
        with path.open("w", encoding=encoding, newline="") as file:
            file.write("导出的标注结果\r\n")
            writer = csv.DictWriter(file, [*ROWS[0], "flag"], delimiter=separator)
            writer.writeheader()
            writer.writerows([ROWS[0] | {"answer": json.dumps(ROWS[0]["answer"])}, {}, ROWS[1]])
    read = Read(path)
    assert (read.texts, read.reasons) == ([{"user-1": ["苹果"], "user-2": []}], [])
    assert "cross-edited" in read.warnings[0]


@pytest.mark.parametrize(
    "spans", [{"label": [[3, 5, "fruit"]]}, {"entities": [{"start_offset": 3, "end_offset": 5, "label": "fruit"}]}]
)
def test_doccano_names_its_annotator_after_the_file(saved, spans):
    read = Read(saved({"id": 1, "text": CONTEXT, **spans}, name="annotator-1.jsonl"), ask=QUESTION)
    assert read.texts == [{"annotator-1": ["苹果"]}]


def test_datasets_and_threads_are_not_taken_for_annotations(saved):
    assert not kind_of(InputFile(saved({"question": QUESTION, "context": CONTEXT, "spans": [], "label": ["O"]})))
    assert not kind_of(InputFile(saved({"question": QUESTION, "answers": [{"text": CONTEXT}]})))
    with pytest.raises(BadFile, match="users"):
        Read(saved({"id": 1, "email": "annotator-1@example.org", "active_organization": 1}))


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["id", "start", "value"]), inner),
    max_leaves=4,
)


def damaged(value, data):
    """The value with one of its parts replaced by any JSON at all."""
    if isinstance(value, dict | list) and value and data.draw(st.integers(0, 5)):
        key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        value[key] = damaged(value[key], data)
        return value
    return data.draw(ANY_JSON)


@pytest.mark.parametrize(
    "record",
    [
        marks({"annotator": "a", "spans": [[3, 5]], "flag": None, "seconds": 1, "made_at": "2026-01-01"}),
        task(by(1, marking(CONTEXT, "苹果") + flagging("bad_context"), updated_at="2026-01-01", lead_time=1)),
        ROWS[0],
        {"text": CONTEXT, "annotations": [{"start_offset": 3, "end_offset": 5, "label": 1, "user": 1}]},
    ],
)
@given(data=st.data())
def test_wrong_types_anywhere_never_crash_or_cost_the_next_record(tmp_path_factory, record, data):
    path = tmp_path_factory.getbasetemp() / "damaged.json"
    path.write_text(json.dumps([damaged(json.loads(json.dumps(record)), data), record]))
    assert Read(path, ask=QUESTION).items[-1].annotations


def test_exported_marks_are_masked_and_pseudonymous_and_come_back_as_known(workspace, cli, tmp_path):
    item = Item("one", "怎么买？", "打13812345678买苹果。")
    add_item(workspace, item)
    annotate(workspace, item, "annotator-1@example.org", "苹果", seconds=3.0, prefilled=True)
    workspace.close()
    path = tmp_path / "marks.jsonl"
    cli("annotate", "export", path, "-w", workspace.root)
    text = path.read_text("utf-8")
    assert "example.org" not in text and "138" not in json.loads(text)["context"] and '"prefilled": true' in text
    (tmp_path / "again.jsonl.gz").write_bytes(gzip.compress(text.encode()))
    cli("import", tmp_path / "again.jsonl.gz", "-w", workspace.root)
    cli("annotate", "export", path, "-w", workspace.root)
    assert path.read_text("utf-8") == text


def test_task_files_hold_only_the_items_that_lack_annotators(workspace, cli, tmp_path):
    done, waiting = add_fruit_items(workspace, 2)
    for name in "abc":
        annotate(workspace, done, name, *ANSWERS)
    (workspace.root / "guidelines.md").write_bytes("只标**水果**的名称，不要标数量和价格 <script>".encode("gb18030"))
    cli("annotate", "tasks", tmp_path / "out", "-w", workspace.root)
    assert [task["data"]["uid"] for task in json.loads((tmp_path / "out/tasks.json").read_bytes())] == [waiting.id]
    page = (tmp_path / "out/guidelines.html").read_text("utf-8")
    assert "<strong>水果</strong>" in page and "<script>" not in page
