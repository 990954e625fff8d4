"""Uncertain files, typed options, records from Python, joins, and what travels with a record."""

import io
import json
import random
import shlex
import zipfile
from datetime import date

import numpy
import pandas
import pyarrow
import pyarrow.parquet
import pytest

from spanmill import AnnotatedItem, Annotation, Answer, Example, Item, Pipeline, Span, Thread
from spanmill.core.errors import SpanmillError
from spanmill.core.files import InputFile
from spanmill.core.progress import SILENT
from spanmill.core.split_names import split_named
from spanmill.core.store.imports import original_files, repaired_labels
from spanmill.core.store.items import all_items
from spanmill.core.store.set_aside import set_aside_records
from spanmill.dataset.formats import FORMATS, read_examples, write_examples
from spanmill.pipeline.importing import ChoiceNeeded, NothingImported, preview_files

ASK, SHOP = "What is sold?", "We sell figs and plums, and figs are the cheapest of all."
FIGS, PLUMS = Span(8, 12, "figs"), Span(17, 22, "plums")
EXAMPLE = {"id": "a", "question": ASK, "context": SHOP, "spans": [[8, 12]]}
BODY = "I have eggs, rice and beans, but no oven at all. Any ideas for that?"


@pytest.fixture
def save(tmp_path):
    def save(name, *content):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(
            "".join(part if isinstance(part, str) else json.dumps(part) + "\n" for part in content), "utf-8"
        )
        return path

    return save


def first(path, **options):
    return preview_files(path, **options)[0].records[0]


def labels(pipeline):
    return list(pipeline.workspace.rows("SELECT item, spans, origin FROM labels ORDER BY number"))


ANSWERED = {"text": SHOP, "question": ASK, "answer": "accept", "spans": [{"start": 8, "end": 12, "label": "Fruit"}]}
UNCERTAIN = {
    "posts.csv": (f'title,body,num_comments\nWhat to cook?,"{BODY}",3\n', "asker's own text", BODY),
    "passages.csv": (f'question,passage,answer\n{ASK},"{SHOP}",plums\n', "holds passages", "spans        plums"),
    "unused body.csv": (f'question,story so far,answer\nWhat to cook?,"{BODY}",Rice\n', "long texts", "description"),
    "titles.csv": ("title,question,answer\nCooking,What to cook?,Rice\n", "both 'title' and 'question'", "Cooking"),
    "evidence.jsonl": ({"question": ASK, "context": SHOP, "evidence": ["plums"]}, "no columns", "spans=evidence"),
    "joined.csv": (
        f'Title,Body,Answers.Body\nWhy?,"{BODY}",So\n',
        "own text",
        "answer=Answers.Body --map description=Body",
    ),
    "bare.tsv": (f"What to cook?\t{BODY}\nWhy?\t{SHOP}\n", "no columns", "question=1 --map answer=2"),
    "german.csv": (f"Antwort;Frage\n{BODY};Was kochen?\n", "no columns", "question=Frage --map answer=Antwort"),
    "prodigy.jsonl": (
        "".join(json.dumps(ANSWERED | {"_session_id": f"qa-{name}-li"}) + "\n" for name in ("ann", "bo")),
        "qa-ann-li, qa-bo-li may be one person or several",
        "--annotator session",
    ),
    "withheld.json": (
        [{"id": str(number), "question": ASK, "context": SHOP, "answers": []} for number in range(11)],
        "no example has a span",
        "spans        not given",
    ),
    "nested.jsonl": (
        {"input": "what is sold", "passages": [{"title": "Shop", "text": SHOP}], "output": [{"selected": ["plums"]}]},
        "no columns",
        "context=passages.text --map spans=output.selected",
    ),
}


@pytest.mark.parametrize("name", UNCERTAIN)
def test_an_uncertain_file_stops_the_import_and_every_command_that_is_offered_works(cli, save, workspace, name):
    content, cause, shown = UNCERTAIN[name]
    workspace.close()
    said = cli("import", "-w", workspace.root, save(name, content), fails=True).err
    assert cause in said and shown in said
    commands = [shlex.split(line) for line in said.splitlines() if line.startswith("  build-dataset ")]
    assert commands
    for command in commands:
        assert not cli(*command[1:], "--json").json()["set_aside"]


def test_one_uncertain_file_keeps_the_others_out_but_a_foreign_one_does_not(save, pipeline):
    save("in/a.csv", "question,answer\nWhy?,So\n")
    folder = save("in/contents.csv", "file,about\na.csv,the first batch of all\n").parent
    doubtful = save("in/z.csv", UNCERTAIN["posts.csv"][0])
    with pytest.raises(ChoiceNeeded) as choice:
        pipeline.import_files(folder)
    assert choice.value.readings[0].path == doubtful and not pipeline.status().threads
    pipeline.import_files(doubtful, **choice.value.readings[0].options)
    result = pipeline.import_files(folder)
    assert (result.added["threads"], result.repeats, result.set_aside) == (1, 1, {"unreadable_file": 1})


@pytest.mark.parametrize(
    ("content", "question", "description"),
    [
        ("title,question,reply\n借钱不还,,起诉\n离婚,带什么,证件\n", "借钱不还", None),
        (f'department,title,ask,answer\nFood,What to cook?,"{BODY}",Rice\n', "What to cook?", BODY),
        (f'question,answer,notes\nWhat to cook?,Rice,"{BODY}"\n', "What to cook?", None),
    ],
)
def test_ordinary_tables_need_no_option(save, content, question, description):
    thread = first(save("a.csv", content))
    assert (thread.question, thread.description) == (question, description)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"mapping": {"nonsense": "1"}}, "no field 'nonsense'.*Map one of: question"),
        ({"rejected": "keep"}, "--rejected means nothing"),
        ({"mapping": {"offsets": "utf-16"}}, "If you mean the option, give --offsets"),
        ({"offsets": "bytes"}, "--offsets is 'bytes'"),
        ({"colour": "red"}, "no option --colour"),
        ({"as_": "poems"}, "one of: threads"),
        ({"on": "id"}, "go together"),
    ],
)
def test_an_option_that_does_not_apply_is_refused(save, options, words):
    with pytest.raises(SpanmillError, match=words):
        preview_files(save("a.csv", "question,answer\nWhy?,So\n"), **options)


def test_a_label_that_no_span_has_stores_no_empty_answers(save, pipeline):
    with pytest.raises(SpanmillError, match=r"No span has the label 'fruit'. Give --label one of: Fruit"):
        pipeline.import_files(save("in/a.jsonl", ANSWERED), label="fruit")
    other = save("in/b.jsonl", ANSWERED | {"spans": [{"start": 0, "end": 2, "label": "Who"}]})
    assert pipeline.import_files(other.parent, label="Who").added == {"items": 1, "annotations": 2}


def test_the_recipe_keeps_a_mapping_for_files_of_some_name(save, pipeline):
    with (pipeline.workspace.root / "spanmill.toml").open("a", encoding="utf-8") as recipe:
        recipe.write(
            '\n[imports.forum]\nfiles = "posts-*.csv"\nas = "threads"\nmap = { question = "x", answer = "y" }\n'
        )
    paths = save("posts-1.csv", "x,y\nWhy?,So\n"), save("other.csv", "q,a\nHow?,Thus\n")
    assert pipeline.import_files(*paths).added == {"threads": 2, "answers": 2}


@pytest.mark.parametrize(
    "record",
    [
        {"instruction": ASK, "input": "", "output": "<think>Pears? No.</think>\n<answer>Figs.</answer>", "cot": "Hm"},
        {
            "conversations": [
                {"from": "system", "value": "Hi"},
                {"from": "human", "value": ASK},
                {"from": "gpt", "value": "Figs."},
            ]
        },
        {
            "messages": [
                {"role": "user", "content": [{"type": "text", "text": ASK}]},
                {"role": "assistant", "content": "Hm.</think>Figs."},
            ]
        },
    ],
)
def test_instruction_data_gives_the_answer_without_reasoning(save, record):
    thread = first(save("a.json", [record]))
    assert (thread.question, thread.answers) == (ASK, (Answer("Figs."),))


@pytest.mark.parametrize(
    "given",
    [
        {"context": SHOP, "answers": [[{"answer_start": 28, "text": "figs"}, {"answer_start": 17, "text": "plums"}]]},
        {"passage": SHOP, "answers": [{"start_char": 28, "text": "figs"}, {"startOffset": 17, "text": "plums"}]},
        {"context": SHOP, "answers": [{"text": "figs", "loc": [28, 31]}, {"text": "plums", "at": 17, "votes": 2}]},
        {"context": SHOP, "answer_texts": ["figs", "plums"], "answer_indices": ["(28,32)", "(17,22)"]},
        f"""question,context,answers\n{ASK},"{SHOP}","{{'text': array(['figs', 'plums'], dtype=object), 'answer_start': array([28, 17])}}"\n""",  # noqa: E501
        f'Question,Passage,Answer,Start\n{ASK},"{SHOP}",figs,28\n{ASK},"{SHOP}",plums,17\n',
    ],
    ids=["nested", "other names", "unknown names", "apart", "to_csv", "span rows"],
)
def test_squads_variants_give_the_spans_where_the_file_has_them(save, given):
    example = first(save("a.csv", given) if isinstance(given, str) else save("a.jsonl", given | {"question": ASK}))
    assert example.spans == (PLUMS, Span(28, 32, "figs"))


def test_a_published_dataset_keeps_its_split_fields_and_repairs_and_goes_back_as_it_came(save, pipeline, tmp_path):
    question = {
        "id": "a",
        "question": ASK,
        "answers": [{"text": "plums", "answer_start": 17, "label": "F"}],
        "Level": 2,
    }
    paragraphs = [
        {"context": text, "context_id": "c", "case": 1, "qas": [question | {"id": text[-2:]}]}
        for text in (SHOP, SHOP + "!")
    ]
    document = {"data": [{"title": "Shop", "url": "https://example.org/", "id": 7, "paragraphs": paragraphs}]}
    write_examples(read_examples(InputFile(save("shop-dev.json", document))), tmp_path / "ours.parquet", "parquet")
    write_examples(read_examples(InputFile(tmp_path / "ours.parquet")), tmp_path / "back.json", "squad1")
    assert json.loads((tmp_path / "back.json").read_text("utf-8"))["data"] == document["data"]
    question["answers"][0]["answer_start"] = 16
    pipeline.import_files(save("shop-dev.json", document))
    assert {(item.split, item.meta["Level"]) for item in all_items(pipeline.workspace)} == {("valid", 2)}
    assert original_files(pipeline.workspace) == {"valid": ("squad1", "shop-dev.json")}
    assert [written for _, written, _ in repaired_labels(pipeline.workspace)] == [(Span(16, 21, "plums"),)] * 2


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("x/dev-v1.1.json", "valid"),
        ("test/0.parquet", "test"),
        ("QuorefTrain.json", "train"),
        ("latest.json", None),
        ("devset.jsonl", "valid"),
        ("split=test/0.parquet", "test"),
        ("问答_测试.json", "test"),
        ("心理测试题.json", None),
        ("testdata/0.json", None),
        ("train_dev.json", None),
    ],
)
def test_a_files_name_states_its_split(name, split):
    assert split_named(name) == split


@pytest.mark.parametrize(
    ("name", "content", "split", "origin"),
    [
        ("a.json", EXAMPLE | {"split": "test-ood", "origin": "Mistral-7B"}, "test", "model"),
        ("a.json", EXAMPLE | {"partition": "dev", "meta": {"origin": "model"}}, "valid", "model"),
        ("test.json", EXAMPLE | {"subset": "train", "annotator": "gpt-4o"}, "test", "model"),
        ("a.json", EXAMPLE | {"subset": "news", "annotator": "Claude"}, None, "dataset"),
        ("a.json", EXAMPLE | {"origin": "reviewer", "by_model": True}, None, "reviewer"),
        ("a.json", {"data": [EXAMPLE], "split": "test", "origin": "model"}, "test", "model"),
        ("a.json", {"origin": "model", "data": [EXAMPLE] * 2000}, None, "model"),
        ("a.json", {"version": 1, "dev": [EXAMPLE], "test": [EXAMPLE | {"id": "b"}]}, "valid", "dataset"),
    ],
)
def test_a_split_and_a_models_origin_count_wherever_the_file_states_them(save, name, content, split, origin):
    example = first(save(name, content))
    assert (example.split, example.origin) == (split, origin)


@pytest.mark.parametrize(
    ("fields", "mapping", "starts"),
    [
        ({"answers": ["figs"], "start_positions": [28]}, {}, [28]),
        ({"spans": ["figs", "figs"], "offsets": [[28, 32], [8, 12]]}, {}, [8, 28]),
        ({"答案": "figs", "答案起始位置": "28"}, {"spans": "答案"}, [28]),
        ({"turn": [{"span_text": "figs", "span_start": 28}]}, {"spans": "turn.span_text"}, [28]),
        ({"answers": ["figs"], "token_start": 28}, {}, [8]),
    ],
)
def test_offsets_beside_the_spans_count_under_any_name(save, fields, mapping, starts):
    path = save("a.jsonl", {"question": ASK, "context": SHOP} | fields)
    assert [span.start for span in first(path, as_="examples", mapping=mapping).spans] == starts


def test_annotations_keep_the_split_that_they_state(save):
    task = {"question": ASK, "context": SHOP, "split": "Dev"}
    for record in (task | {"annotations": []}, {"data": task, "annotations": []}):
        assert first(save("a.json", [record])).item.split == "valid"


def test_drop_gives_its_spans_and_no_label_for_a_number(save):
    answers = {"a": {"number": "", "spans": ["plums"]}, "b": {"number": "2", "spans": []}}
    pairs = [{"question": ASK, "query_id": id, "answer": answer} for id, answer in answers.items()]
    [preview] = preview_files(save("drop.json", {"shop_1": {"passage": SHOP, "qa_pairs": pairs}}))
    assert [(one.id, one.spans, one.labelled) for one in preview.records] == [("a", (PLUMS,), True), ("b", (), False)]


def test_several_passages_are_not_taken_for_tokens(save):
    [preview] = preview_files(save("a.jsonl", EXAMPLE | {"context": [SHOP, BODY]}))
    assert not preview.records and "'context' is [" in preview.set_aside[0].message


@pytest.mark.parametrize(
    "written",
    ["[THINK]Hm[/THINK]Rice", "<|begin_of_thought|>Hm<|end_of_thought|><|begin_of_solution|>Rice<|end_of_solution|>"],
)
def test_reasoning_is_left_out_in_any_models_marks(save, written):
    assert first(save("a.jsonl", {"instruction": "What to cook?", "output": written})).answers[0].text == "Rice"


@pytest.mark.parametrize("format", [name for name, format in FORMATS.items() if format.has_offsets])
def test_a_models_origin_and_a_users_fields_survive_every_format(tmp_path, format):
    meta = {"id": 4, "Year": [2020], "spans": "x", "origin": "web"}
    example = Example("a", ASK, SHOP, (FIGS,), "model", meta=meta, question_origin="model")
    write_examples([example], path := tmp_path / f"out{FORMATS[format].suffix}", format)
    assert list(read_examples(InputFile(path))) == [example]


def test_a_models_label_is_no_gold_beats_no_other_and_is_not_washed_by_a_copy(save, pipeline):
    by_model = save("model.jsonl", EXAMPLE | {"origin": "GPT-4"})
    with pytest.raises(NothingImported, match="a model made"):
        pipeline.import_files(by_model, gold=True)
    pipeline.import_files(save("plain.jsonl", EXAMPLE), by_model, save("copy.jsonl", EXAMPLE | {"note": 1}))
    assert [label.origin for label in labels(pipeline)] == ["model", "model"]
    pipeline.import_files(save("fixed.jsonl", EXAMPLE | {"spans": [[17, 22]]}))
    with pytest.raises(NothingImported, match="does not replace"):
        pipeline.import_files(save("later.jsonl", EXAMPLE | {"spans": [[0, 2]], "origin": "model"}))


def test_an_old_file_under_any_name_undoes_no_correction_and_a_mended_one_is_no_longer_set_aside(save, pipeline):
    pipeline.import_files(save("a.jsonl", EXAMPLE, EXAMPLE | {"spans": [[0, 2]]}))
    assert pipeline.status().set_aside == {"id_twice": 1}
    pipeline.import_files(save("a.jsonl", EXAMPLE), save("fixed.jsonl", EXAMPLE | {"spans": [[17, 22]]}))
    assert not pipeline.import_files(save("copy of a.jsonl", EXAMPLE)).added
    assert (labels(pipeline)[-1].spans, pipeline.status().set_aside) == ("[[17,22]]", {})


def test_a_tables_own_columns_reach_the_items_and_a_split_or_document_is_a_field(pipeline):
    row = {
        "question": "How do I cook rice?",
        "answer": "First rinse it, then boil it, and then let it stand.",
        "likes": 9,
    }
    pipeline.add(
        [row | {"split": "Dev", "book": "rice.md", "year": 2020, "meta": {"by": "x"}}], mapping={"document": "book"}
    )
    pipeline.select()
    [item] = all_items(pipeline.workspace)
    assert (item.split, item.document, item.meta) == ("valid", "rice.md", {"year": 2020, "by": "x"})


def test_a_joined_table_may_have_a_title_as_wide_as_its_header(save):
    questions = save("questions.csv", "Exported by,Anna\nqid,question\n1,Why?\n")
    preview, _ = preview_files(save("answers.csv", "qid,answer\n1,So\n"), join=questions, on="qid")
    assert [thread.question for thread in preview.records] == ["Why?"]


def test_two_files_are_joined_by_a_key(save, pipeline):
    questions = save("questions.csv", "Id,Title,Score\n1,Why?,50\n2,Who?,9\n")
    answers = save("answers.jsonl", *({"ParentId": key, "answer": "So", "Score": 3} for key in (1.0, 8)))
    preview, _ = preview_files(answers, join=questions, on="parentid=id")
    meta = {"ParentId": 1.0, "questions.Score": "50"}
    assert preview.records == [Thread("Why?", (Answer("So", 3, meta=meta),))]
    assert [record.reason for record in preview.set_aside] == ["no_match"]
    assert pipeline.import_files(answers, join=questions, on="parentid=id").set_aside == {"no_match": 2}
    assert [(one.source, one.record) for one in set_aside_records(pipeline.workspace)][1] == (str(questions), "row 3")
    save("answers.jsonl", *({"ParentId": key, "answer": "So"} for key in (1, 2)))
    pipeline.import_files(answers, join=questions, on="parentid=id")
    assert not pipeline.status().set_aside


def test_records_dicts_frames_and_hub_datasets_are_added_alike(pipeline):
    import datasets

    frame = pandas.DataFrame(
        {"ask": ["Why?", "How?"], "answer": ["<p>So</p>", None], "day": pandas.to_datetime(["2024-01-02", None])}
    )
    result = pipeline.add(frame, mapping={"question": "ask"})
    assert (result.added, result.set_aside) == ({"threads": 1, "answers": 1}, {"no_answer": 1})
    assert pipeline.workspace.row("SELECT text, meta FROM answers") == ("So", {"day": "2024-01-02T00:00:00"})
    assert pipeline.add(iter([EXAMPLE | {"spans": numpy.array([[8, 12]])}])).added == {"examples": 1}
    hub = {name: datasets.Dataset.from_list([EXAMPLE | {"id": name}]) for name in ("train", "validation")}
    pipeline.add(datasets.DatasetDict(hub))
    assert [item.split for item in all_items(pipeline.workspace)] == [None, "train", "valid"]
    marked = AnnotatedItem(Item("m", ASK, SHOP), (Annotation("ann", (FIGS,)),))
    result = pipeline.add(
        [Thread(" Why? ", (Answer("So "),)), marked, Example("x", ASK, SHOP, (Span(0, 4, "figs"),)), 7]
    )
    assert (result.added, result.repeats) == ({"items": 1, "annotations": 1}, 1)
    assert result.set_aside == {"wrong_offset": 1, "not_a_record": 1}
    assert pipeline.status().set_aside == {"no_answer": 1, "wrong_offset": 1, "not_a_record": 1}
    with pytest.raises(ChoiceNeeded, match=r"pipeline.add\(records, as_='threads'"):
        pipeline.add([{"title": "What to cook?", "body": BODY}])


def test_parquet_may_hold_bytes_and_far_dates_but_no_bomb(tmp_path):
    days = pyarrow.array([5_000_000, date(2024, 1, 2).toordinal() - 719163], pyarrow.date32())
    table = pyarrow.table({"question": [b"Why?", b"How?"], "answer": ["So", "Thus"], "day": days})
    pyarrow.parquet.write_table(table, path := tmp_path / "a.parquet")
    assert preview_files(path)[0].records[1] == Thread("How?", (Answer("Thus", meta={"day": "2024-01-02"}),))
    answers = pyarrow.DictionaryArray.from_arrays(pyarrow.array([0] * 5000), pyarrow.array(["a" * 2_000_000]))
    options = {"compression": "zstd", "store_schema": False, "dictionary_pagesize_limit": 1 << 24}
    pyarrow.parquet.write_table(pyarrow.table({"question": ["How?"] * 5000, "answer": answers}), path, **options)
    assert "bomb" in preview_files(path)[0].set_aside[0].message


def zipped(content):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", content)
    return data.getvalue()


REGION = {"to_name": "text", "value": {"start": 8, "end": 12, "text": "figs", "labels": ["A"]}}
ENTITIES = json.dumps([{"x": {"entities": [{"startOffset": 8, "endOffset": 12, "label": "A"}]}}]).replace('"', '""')
SOUND = {
    "a.csv": f'question,answer,likes,year\n{ASK},"<p><math><mfrac><mn>1</mn><mn>2</mn></mfrac></math></p>\nYes",3,1\n',
    "spans.csv": f'question,context,text,answer_start\n{ASK},"{SHOP}",figs,8\n',
    "mturk.csv": f'WorkerId,Input.question,Input.text,Answer.a\nW,{ASK},"{SHOP} &amp;","{ENTITIES}"\n',
    "a.zip": zipped("q,a\nWhy?,So\n"),
    "Posts.xml": '<posts><row Id="1" PostTypeId="1" Title="Why?" /><row Id="2" ParentId="1" Body="So" /></posts>',
    "thread.jsonl": {"q": ASK, "x": {"y": 1}, "answers": [{"text": SHOP, "spans": [[8, 12]], "likes": 1}]},
    "chat.jsonl": {"conversations": [{"from": "human", "value": ASK}, {"from": "gpt", "value": SHOP}]},
    "own.jsonl": EXAMPLE | {"origin": "model", "meta": {"a": 1}, "labels": ["A"], "confidences": [0.5], "split": "dev"},
    "ester.jsonl": {"question": ASK, "context": SHOP, "answer_texts": ["figs"], "answer_indices": ["(8,12)"]},
    "squad.json": {
        "data": [
            {
                "title": "T",
                "paragraphs": [
                    {
                        "context": SHOP,
                        "document_id": 1,
                        "qas": [{"id": 1, "question": ASK, "answers": [{"text": "figs", "answer_start": 8}]}],
                    }
                ],
            }
        ]
    },
    "marks.jsonl": {
        "question": ASK,
        "context": SHOP,
        "meta": {"a": 1},
        "annotations": [{"annotator": "a", "spans": [[8, 12]], "seconds": 1}],
    },
    "studio.json": [
        {"data": {"question": ASK, "text": SHOP}, "annotations": [{"id": 1, "completed_by": 1, "result": [REGION]}]}
    ],
    "doccano.jsonl": {"id": 1, "question": ASK, "text": SHOP, "label": [[8, 12, "A"]], "Comments": []},
    "prodigy.jsonl": {
        "text": SHOP,
        "question": ASK,
        "_input_hash": 1,
        "_session_id": "d-a",
        "answer": "accept",
        "spans": [REGION["value"]],
    },
}
ODD = [None, True, -(10**30), 1.5, float("nan"), "", "\ud83d", "[", [], [[]], [None], ["a", 1], {}, {"text": {}}, [{}]]


def with_odd_value(value, chance):
    if not value or not isinstance(value, list | dict) or chance.random() < 0.15:
        return chance.choice(ODD)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    changed = value.copy()
    changed[key] = with_odd_value(value[key], chance)
    return changed


def damaged(sound, chance):
    if isinstance(sound, list | dict):
        return json.dumps(with_odd_value(sound, chance)).encode()
    data = sound if isinstance(sound, bytes) else sound.encode()
    start = chance.randrange(len(data))
    insert = chance.choice([b"", b'"', b",", b"\n", b"\r", b"\0", b"\xff", b"<", b"&", b"\x0c", b"-9" * 20])
    return data[:start] + insert + data[start + chance.choice([0, 1, 5, 1000]) :]


@pytest.mark.parametrize("name", SOUND)
def test_no_damage_to_a_file_gives_a_traceback(tmp_path, name, rounds=25):
    chance = random.Random(name)
    with Pipeline.create(tmp_path / "w", progress=SILENT) as pipeline:
        taken = 0
        for _ in range(rounds):
            (path := tmp_path / name).write_bytes(damaged(SOUND[name], chance))
            try:
                taken += bool(pipeline.import_files(path))
            except SpanmillError as error:
                assert name in str(error)
        assert taken


def numbered(name, count):
    return [EXAMPLE | {"id": number, "question": f"What is sold in {name} {number}?"} for number in range(count)]


@pytest.mark.parametrize("options", [{}, {"split": "none"}, {"gold": True}])
def test_ids_that_start_again_in_each_split_all_come_in_once(pipeline, save, options):
    files = [save(f"{name}.jsonl", *numbered(name, count)) for name, count in (("train", 2), ("dev", 3), ("test", 1))]
    result = pipeline.import_files(*files, **options)
    assert (list(result.added.values()), result.set_aside) == ([6], {})
    items = {item.id: item for item in all_items(pipeline.workspace)}
    assert list(items) == ["0", "1", "2", "test-0", "valid-0", "valid-1"]
    assert (items["valid-1"].question, items["valid-1"].meta) == ("What is sold in dev 1?", {"original_id": "1"})
    again = pipeline.import_files(files[1], **options)
    assert (again.added, again.repeats, again.set_aside) == ({}, 3, {})


def test_an_edited_text_under_its_old_id_is_still_set_aside(pipeline, save):
    for name in ("train", "dev"):
        assert pipeline.import_files(save(f"{name}.jsonl", *numbered(name, 1))).added == {"examples": 1}
    for name in ("train", "dev"):
        with pytest.raises(NothingImported, match="already names another"):
            pipeline.import_files(save(f"{name}.jsonl", *numbered("another shop", 1)))


@pytest.mark.parametrize("name", ["spans.xlsx", "spans.csv"])
def test_a_span_on_each_row_is_read_from_a_sheet_as_from_a_csv_file(tmp_path, name):
    header = ["Question", "Context", "Text", "Start"]
    title = ["Spans", "", "", ""]
    table = pandas.DataFrame([title, header, [ASK, SHOP, "figs", 8], header, [ASK, SHOP, "plums", 17]])
    (table.to_excel if name.endswith("xlsx") else table.to_csv)(tmp_path / name, header=False, index=False)
    [preview] = preview_files(tmp_path / name)
    assert ([example.spans for example in preview.records], preview.set_aside) == ([(FIGS, PLUMS)], [])


def test_an_export_without_its_columns_is_refused_whole(pipeline, save):
    with pytest.raises(NothingImported, match="lacks a column"):
        pipeline.import_files(save("batch.csv", "Answer.spans,Input.text\n[],figs\n"), as_="mturk")


def test_the_servers_list_of_tasks_is_read_as_an_export(save):
    work = {"completed_by": 1, "result": [{"value": {"start": 8, "end": 12, "text": "figs"}}]}
    tasks = [{"data": {"question": ASK, "context": SHOP}, "annotations": [work]}]
    assert first(save("tasks.json", {"total": 1, "tasks": tasks})).annotations[0].spans == (FIGS,)


def test_of_a_release_only_the_splits_are_read(pipeline, save):
    save("1.0/manifest.json", {"format": 1, "splits": {}})
    save("1.0/train.json", EXAMPLE)
    folder = save("1.0/votes.jsonl", EXAMPLE | {"id": "b"}).parent
    result = pipeline.import_files(folder)
    assert (result.files, result.added, result.set_aside) == (3, {"examples": 1}, {})


@pytest.mark.parametrize(("wanted", "kept"), [("year, id", {"year": 2001}), ("none", None)])
def test_meta_names_the_fields_of_a_dataset_to_keep(save, wanted, kept):
    assert first(save("a.jsonl", EXAMPLE | {"year": 2001, "shop": "Bo's"}), meta=wanted).meta == kept


def test_our_own_examples_take_a_split_and_refuse_an_option_for_files(pipeline):
    example = Example("a", ASK, SHOP, (FIGS,))
    with pytest.raises(SpanmillError, match="--keep-html means nothing"):
        pipeline.add(example, keep_html=True)
    assert pipeline.add(example, split="dev").added == {"examples": 1}
    assert [item.split for item in all_items(pipeline.workspace)] == ["valid"]
