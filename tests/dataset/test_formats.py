import gzip
import json
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanmill.core.errors import BadFile, BadRecord
from spanmill.core.files import InputFile
from spanmill.core.progress import Progress
from spanmill.core.records import Example, SetAside, Span, check_spans
from spanmill.dataset.formats import FORMATS, own, read_examples, read_version, recognises, write_examples
from spanmill.dataset.formats.reading import read_records


def example(id, question, context, *texts, **provenance):
    spans = tuple(Span(context.index(text), context.index(text) + len(text), text) for text in texts)
    return Example(id, question, context, spans, **provenance)


FRUIT = example("007", "夏天有哪些水果？", " 😀西瓜桃子，\r\n还有GDP牌荔枝。\u2028\0", "西瓜", "桃子", "荔枝")
RIVERS = example(
    "rivers",
    "Which rivers meet here?",
    "The Rhine, the Main and (since 1,200.5 AD) the Nidda meet.\nIt's wet.",
    *("Rhine", "Main", "Nid"),
    origin="annotators",
    kappa=0.75,
    url="https://example.org/1",
    site="forum",
    subject="Places",
    answer_type="LOC",
    structure="Conjunction",
)
RIVERS = replace(RIVERS, spans=tuple(replace(span, confidence=span.start / 100) for span in RIVERS.spans))
UNANSWERABLE = example("none", "Who built it?", "Nobody remembers.")
UNLABELLED = replace(UNANSWERABLE, id="withheld", labelled=False)
READABLE = {name: format for name, format in FORMATS.items() if format.has_offsets}
EXAMPLES = [FRUIT, RIVERS, UNANSWERABLE, UNLABELLED]
RECORD = {"id": "a", "question": "去哪些城市？", "context": "北京和上海", "spans": [[0, 2], [3, 5]]}
CITIES = example("a", "去哪些城市？", "北京和上海", "北京", "上海")


class Warnings(Progress):
    def __init__(self):
        self.heard = []

    def warn(self, message):
        self.heard.append(message)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="in.json"):
        content = content if isinstance(content, bytes) else json.dumps(content, ensure_ascii=False).encode()
        (tmp_path / name).write_bytes(content)
        return InputFile(tmp_path / name)

    return save


def core(example):
    return example.id, example.question, example.context, example.spans, example.labelled


def squad(context, *answers, **keys):
    question = {"id": "a", "question": "q?", "answers": [{"text": t, "answer_start": s} for t, s in answers], **keys}
    return {"data": [{"title": "T", "paragraphs": [{"context": context, "qas": [question]}]}]}


@pytest.mark.parametrize("format", READABLE)
def test_a_format_keeps_every_text_and_span_and_names_exactly_what_it_loses(tmp_path, format):
    path = tmp_path / f"out{FORMATS[format].suffix}"
    lost = write_examples(iter(EXAMPLES), path, format, "1.10")
    back = list(read_examples(InputFile(path), unlabelled=True))
    assert recognises(InputFile(path))
    assert list(map(core, back)) == list(map(core, EXAMPLES))
    assert lost == {name: 1 for name, value in own.encode(RIVERS).items() if own.encode(back[1])[name] != value}
    assert read_version(InputFile(path)) == ("" if format in ("jsonl", "clean", "listreader") else "1.10")


@st.composite
def examples(draw):
    context = draw(st.text("ab 北京,.。\n\r😀'\xa0", min_size=1, max_size=25).filter(str.strip))
    edges = sorted(draw(st.lists(st.integers(0, len(context)), max_size=8)))
    spans = [Span.cut(context, start, end) for start, end in zip(edges[::2], edges[1::2], strict=False) if start < end]
    return Example("x", "q ?", context, tuple(span for span in spans if span.text == span.text.strip()))


@settings(max_examples=25)
@given(st.lists(examples(), min_size=1, max_size=10))
def test_any_examples_survive_every_format(tmp_path_factory, drawn):
    folder = tmp_path_factory.mktemp("any")
    for name, format in READABLE.items():
        assert write_examples(drawn, folder / f"out{format.suffix}", name) == {}
        assert list(read_examples(InputFile(folder / f"out{format.suffix}"))) == drawn, name


CLEAN_FILE = {
    "data": [
        {
            "id": "4",
            "query": "去哪些城市？",
            "context": " 北京上海。",
            "label": ["O", "B", "I", "B", "I", "O"],
            "pos_answer_starts": [1, 3],
            "pos_answer_ends": [3, 5],
            "answer_span_texts": ["北京", "上海"],
        }
    ]
}
TOKENS = {"question": ["who", "isn't", "here"], "context": ["Al", "Jr.", ",", "U.S.", "疾風", "Bo", "."]}
MULTISPANQA_FILE = {
    "version": 1.0,
    "data": [
        {"id": "a", "type": "HUM", **TOKENS, "num_span": 2, "label": list("BIOOOBO"), "structure": "Conjunction"},
        {"id": "b", "type": "", **TOKENS, "num_span": 0, "label": list("OOOOOOO"), "structure": ""},
        {"id": "c", **TOKENS},
    ],
}


@pytest.mark.parametrize(("format", "document"), [("clean", CLEAN_FILE), ("multispanqa", MULTISPANQA_FILE)])
@pytest.mark.parametrize("middle", ["ours.json", "ours.parquet"])
def test_the_papers_files_come_back_from_our_format_unchanged(cli, tmp_path, saved, format, document, middle):
    there = cli("convert", saved(document).path, tmp_path / middle)
    back = cli("convert", tmp_path / middle, tmp_path / "back.json", "--to", format)
    assert json.dumps(json.loads((tmp_path / "back.json").read_text("utf-8"))) == json.dumps(document)
    assert there.err == back.err == ""


def written(tmp_path, example, format):
    lost = write_examples([example], tmp_path / "out", format)
    document = json.loads((tmp_path / "out").read_text("utf-8"))
    return document.get("data", [document])[0], lost


def test_tokens_do_not_give_away_where_spans_end(tmp_path):
    record, _ = written(
        tmp_path, example("a", "Where?", "Try Rome, Oslo, Bern or 北京.", "Rome", "北京"), "multispanqa"
    )
    assert record["context"] == ["Try", "Rome", ",", "Oslo", ",", "Bern", "or", "北", "京", "."]
    assert "".join(record["label"]) == "OBOOOOOBIO"


def test_tokens_cannot_hold_space_at_a_spans_edge_and_say_so(tmp_path):
    record, lost = written(tmp_path, example("a", "q", "x y z", " y "), "multispanqa")
    assert (record["label"], lost) == (["O", "B", "O"], {"white space at the edge of a span": 1})


def test_edited_tokens_count_over_the_text_beside_them(saved):
    record = {"question": ["q"], "context": ["new", "words"], "label": ["O", "I"], "raw_context": "old  words"}
    warnings = Warnings()
    [read] = read_examples(saved([record]), warnings)
    assert (read.context, read.spans) == ("new words", (Span(4, 9, "words"),)) and "raw_context" in warnings.heard[0]


def test_listreader_labels_each_sentence_that_a_span_touches(tmp_path):
    record, _ = written(
        tmp_path, example("a", "怎么做？", "先洗。再切。别急。后炒。", "洗。再切。", "炒"), "listreader"
    )
    labels = [(sentence["text"], sentence["label"]) for sentence in record["sentences"]]
    assert labels == [("先洗。", 1), ("再切。", 1), ("别急。", 0), ("后炒。", 1)]


def test_every_example_has_the_same_keys_and_the_bytes_repeat(tmp_path):
    for name in ("a.json.gz", "b.json.gz"):
        write_examples([FRUIT, replace(RIVERS, kappa=1)], tmp_path / name)
    packed = (tmp_path / "a.json.gz").read_bytes()
    bare, full = json.loads(gzip.decompress(packed))["data"]
    assert packed == (tmp_path / "b.json.gz").read_bytes()
    assert list(bare) == list(full) and type(full["kappa"]) is float
    assert "西瓜".encode() in gzip.decompress(packed)


@pytest.mark.parametrize("spans", [(Span(1, 3, "北京"),), CITIES.spans[::-1], (Span(0, 3, "北京"),)])
def test_an_unsound_example_is_never_written(tmp_path, spans):
    with pytest.raises(BadRecord, match="example a"):
        write_examples([FRUIT, replace(CITIES, spans=spans)], tmp_path / "out.json")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("context", "text", "claimed", "start"),
    [
        ("Ann met Bo.", "Bo", 2, 8),
        ("Ann met Bo.", "Bo", -3, 8),
        ("Bo met Bo.", "Bo", 6, 7),
        ("😀😀北京，北京", "北京", 7, 5),
        ("北京，北京", "北京", 9, 3),
        ("a\r\nb\nc\r\nBo, Bo", "Bo", 6, 8),
        ("Bo" + "." * 300 + "Bo", "Bo", 290, 302),
    ],
    ids=["only one", "negative", "leading space", "utf-16", "bytes", "crlf", "drift"],
)
def test_a_wrong_offset_is_repaired_and_reported_where_the_place_is_certain(saved, context, text, claimed, start):
    warnings = Warnings()
    [read] = read_examples(saved(squad(context, (text, claimed))), warnings)
    assert read.spans == (Span(start, start + len(text), text),)
    assert len(warnings.heard) == 1 and f"is at {start}-" in warnings.heard[0]


@pytest.mark.parametrize(("text", "claimed"), [("Bo", 4), ("Bo", 1), ("Bo", None), ("Bo", 10**30), ("bo", 0)])
def test_a_wrong_offset_is_never_guessed(saved, text, claimed):
    [read] = read_examples(saved(squad("Bo met Bo.", ("met", 3), (text, claimed))))
    assert read.reason == "wrong_offset" and "paragraph 1, question 1 (id a)" in read.record


def test_repeated_and_overlapping_spans_are_joined_and_reported(saved):
    warnings = Warnings()
    [read] = read_examples(saved(squad("ab cd ef", ("ef", 6), ("ab c", 0), ("cd", 3), ("ef", 6))), warnings)
    assert [span.text for span in read.spans] == ["ab cd", "ef"] and len(warnings.heard) == 2
    [read] = read_records(saved(squad("ab cd ef", ("ef", 6), ("ab c", 0), ("cd", 3), ("ef", 5))))
    assert [(span.start, span.text) for span in read.written] == [(0, "ab c"), (3, "cd"), (5, "ef"), (6, "ef")]


@pytest.mark.parametrize(
    "record",
    [
        CLEAN_FILE["data"][0] | {"label": list("OBIIIO")},
        MULTISPANQA_FILE["data"][0] | {"num_span": 3},
        CLEAN_FILE["data"][0] | {"pos_answer_ends": [2, 4]},
        RECORD | {"confidences": [0.5]},
    ],
    ids=["tags", "count", "inclusive ends", "confidences"],
)
def test_a_record_that_disagrees_with_itself_is_reported(saved, record):
    warnings = Warnings()
    [read] = read_examples(saved([record]), warnings)
    assert len(read.spans) == 2 and warnings.heard


@pytest.mark.parametrize(
    "document",
    [
        [TOKENS],
        [{"query": "q", "context": "c"}],
        [{"question": "q", "context": "c", "spans": None}],
        {"data": [{"paragraphs": [{"context": "c", "qas": [{"question": "q"}]}]}]},
        squad("c", is_impossible=False),
    ],
)
def test_a_withheld_answer_never_passes_for_no_answer(saved, document):
    file = saved(document)
    with pytest.raises(BadFile, match="no labels"):
        list(read_examples(file))
    assert recognises(file) and [read.labelled for read in read_examples(file, unlabelled=True)] == [False]


def test_an_unlabelled_record_among_labelled_ones_is_set_aside(saved):
    first, second = read_examples(saved([{"question": "q", "context": "c"}, RECORD]))
    assert (first.reason, second) == ("unlabelled", CITIES)


@pytest.mark.parametrize("document", [squad("c"), squad("c", ("", -1)), squad("c", is_impossible="TRUE")])
def test_no_answer_is_read_in_each_spelling(saved, document):
    [read] = read_examples(saved(document))
    assert (read.spans, read.labelled) == ((), True)


def test_a_file_whose_every_answer_is_empty_draws_a_warning(saved):
    warnings = Warnings()
    assert len(list(read_examples(saved([RECORD | {"spans": []}] * 11), warnings))) == 11
    assert "do not use it as gold" in warnings.heard[0]


LINE = json.dumps(RECORD, ensure_ascii=False)
TEXTS = {"id": "a", "question": "去哪些城市？", "context": "北京和上海"}


@pytest.mark.parametrize(
    "content",
    [
        RECORD,
        {"Data": [{f" {key.title()}": value for key, value in RECORD.items()}]},
        [TEXTS | {"spans": [{"Start": "3", "End": 5.0, "Text": "上海"}, {"start": 0, "end": 2}]}],
        [TEXTS | {"spans": {"start": [0, 3], "end": [2, 5], "text": ["北京", "上海"]}}],
        [TEXTS | {"spans": ["北京", "上海"], "kappa": float("nan"), "url": None}],
        [TEXTS | {"answers": {"text": ["北京", "上海"], "answer_start": [0, 3]}}],
        [TEXTS | {"label": ["b-ans", "I-ANS", "o", "B", "I"]}],
        f'{{"data": [\r\n{LINE}\r\n]}}'.encode("utf-8-sig"),
        f'{{"data": [\n{json.dumps(RECORD, indent=2)}\n]}}'.encode(),
        f"\n{LINE}\r\n\r\n".encode("utf-16"),
        gzip.compress(LINE.encode()),
        LINE.encode("gb18030"),
    ],
    ids=range(12),
)
def test_files_as_people_save_them_give_the_same_example(saved, content):
    assert list(read_examples(saved(content))) == [CITIES]


def test_confidences_follow_their_spans_into_order(saved):
    [read] = read_examples(saved([TEXTS | {"spans": ["上海", "北京"], "confidences": [0.1, 0.9]}]))
    assert (read.spans, [span.confidence for span in read.spans]) == (CITIES.spans, [0.9, 0.1])


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (7, "not_a_record"),
        (RECORD | {"question": " "}, "missing_field"),
        (RECORD | {"context": {"a": 1}}, "wrong_type"),
        (RECORD | {"context": "北京和上海\ud83d"}, "broken_character"),
        (RECORD | {"spans": [[True, 2]]}, "wrong_type"),
        (RECORD | {"spans": [[3, 9]]}, "wrong_offset"),
        (TEXTS | {"label": ["B", "I"]}, "wrong_tags"),
        (TEXTS | {"label": [1, 2, 0, 1, 2]}, "wrong_tags"),
        (CLEAN_FILE["data"][0] | {"pos_answer_ends": [3]}, "uneven_lists"),
        (TEXTS | {"answers": ["北京"], "is_impossible": True}, "contradiction"),
    ],
)
def test_a_bad_record_is_set_aside_and_the_rest_is_read(saved, record, reason):
    bad, good = read_examples(saved(json.dumps([record, RECORD]).encode()))
    assert (bad.reason, good) == (reason, CITIES) and bad.record.startswith("record 1")


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "B", "北京", "1"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["text", "start", "end"]), inner),
    max_leaves=5,
)


@settings(max_examples=40)
@given(JSON)
def test_no_value_in_any_field_causes_a_crash(tmp_path_factory, value):
    ours = RECORD | {"origin": 0, "kappa": 0, "confidences": [], "url": "", "qas": None}
    flat = TEXTS | {"answers": [], "is_impossible": None}
    layouts = (ours, flat, CLEAN_FILE["data"][0], MULTISPANQA_FILE["data"][0] | {"raw_context": ""})
    path = tmp_path_factory.mktemp("any") / "in.json"
    path.write_text(json.dumps([layout | {key: value} for layout in layouts for key in layout]))
    for read in read_examples(InputFile(path), unlabelled=True):
        if not isinstance(read, SetAside):
            check_spans(read.context, read.spans)


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ([TEXTS | {"annotations": []}], "marks.json", "holds annotations"),
        ([{"question": "q", "answer": "a", "likes": 4}], "table.json", "its keys: question, answer, likes"),
        (b"question,context\nq,c\n", "table.csv", "no labels"),
    ],
)
def test_other_kinds_of_file_are_told_apart_and_refused_by_name(saved, content, name, cause):
    file = saved(content, name)
    assert not recognises(file)
    with pytest.raises(BadFile, match=cause):
        list(read_examples(file))


def test_anybodys_parquet_is_read_unless_it_is_cut_off(tmp_path, saved):
    row = TEXTS | {"answers": {"text": ["北京", "上海"], "answer_start": [0, 3]}}
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "hub.parquet")
    assert list(read_examples(InputFile(tmp_path / "hub.parquet"))) == [CITIES]
    with pytest.raises(BadFile, match="cut off"):
        list(read_examples(saved((tmp_path / "hub.parquet").read_bytes()[:-20], "cut.parquet")))


@pytest.mark.parametrize(("variant", "counts"), [("multi", [2]), ("answerable", [2, 1]), ("expand", [2, 1, 0])])
def test_a_variant_keeps_examples_by_their_number_of_spans(cli, saved, tmp_path, variant, counts):
    source = saved([RECORD | {"spans": RECORD["spans"][:count]} for count in (2, 1, 0)]).path
    done = cli("convert", source, tmp_path / "out.json", "--to", "MultiSpanQA", "--variant", variant, "--json").json()
    assert [record["num_span"] for record in json.loads((tmp_path / "out.json").read_bytes())["data"]] == counts
    assert done["files"][0]["outside_variant"] == 3 - len(counts)


def test_convert_accounts_for_every_record_and_field(cli, saved, tmp_path):
    documents = squad("Bo met Al.", ("Al", 1)), squad("Bo met Bo.", ("Bo", 3)), squad("c", difficulty=3)
    source = saved({"data": [document["data"][0] for document in documents]}).path
    done = cli("convert", source, tmp_path / "out.jsonl")
    assert "Wrote 2 examples" in done.out and "1 set aside; 1 repair" in done.out
    assert "occurs more than once" in done.err
    metas = [json.loads(line)["meta"] for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert metas == [{"title": "T"}, {"title": "T", "difficulty": 3}]


def test_alternative_answers_are_told_by_their_overlap_and_a_mixed_file_is_asked_about(cli, saved, tmp_path):
    overlapping = squad("in Santa Clara", ("Clara", 9), ("Santa Clara", 3))["data"]
    apart = squad("in Santa Clara", ("Clara", 9), ("in", 0))["data"]
    *_, differing = read_examples(saved({"data": overlapping * 3 + apart}))
    assert differing.spans == (Span(9, 14, "Clara"),)
    assert differing.meta["alternatives"] == [[{"start": 0, "text": "in"}]]
    source, out = saved({"data": overlapping * 2 + apart * 3}).path, tmp_path / "out.jsonl"
    assert "--answers parts or --answers alternatives" in cli("convert", source, out, fails=True).err
    for options, spans in ((["--first-answer"], 1), (["--answers", "parts"], 2)):
        cli("convert", source, out, *options)
        assert len(list(read_examples(InputFile(out)))[-1].spans) == spans


def test_a_folder_is_converted_split_by_split_with_its_shards_joined(cli, tmp_path):
    for name in ("train-00000-of-00002.parquet", "train-00001-of-00002.parquet", "test.parquet"):
        write_examples([CITIES], tmp_path / "hub" / "data" / name, "parquet")
    cli("convert", tmp_path / "hub", tmp_path / "out", "--to", "jsonl")
    lines = {path.name: len(path.read_bytes().splitlines()) for path in (tmp_path / "out").iterdir()}
    assert lines == {"train.jsonl": 2, "test.jsonl": 1}


@pytest.mark.parametrize(
    ("records", "arguments", "cause"),
    [
        ([RECORD], ["out.csv"], "names no format"),
        ([RECORD], ["out.json", "--to", "xml"], "No format is called"),
        ([RECORD], ["out.json", "--variant", "all"], "No variant is called"),
        ([RECORD], ["in.json"], "is the file being read"),
        ([RECORD | {"spans": 1}], ["out.json"], "No record could be read"),
    ],
)
def test_convert_refuses_in_one_line_and_writes_nothing(cli, saved, tmp_path, records, arguments, cause):
    refused = cli("convert", saved(records).path, tmp_path / arguments[0], *arguments[1:], fails=True)
    assert cause in refused.err and refused.err.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["in.json"]


def test_convert_writes_all_splits_into_one_beir_folder(cli, saved, tmp_path):
    saved([RECORD], "train.json"), saved([RECORD | {"question": "哪里？"}], "dev.json")
    assert "spans (2)" in cli("convert", tmp_path, tmp_path / "out", "--to", "beir").err
    assert sorted(path.name for path in (tmp_path / "out/qrels").iterdir()) == ["train.tsv", "valid.tsv"]


SHOP = "We sell apples and pears, apples first."


def texts(file, **options):
    return {one.id: [(span.start, span.text) for span in one.spans] for one in read_examples(file, **options)}


def test_mrqa_gives_the_first_place_of_the_first_alternative(saved):
    found = [{"text": "Apples", "char_spans": [[8, 13], [26, 31]]}, {"text": "pears", "char_spans": [[19, 23]]}]
    paragraph = {
        "context": SHOP,
        "qas": [{"qid": "q", "question": "What?", "answers": ["x"], "detected_answers": found}],
    }
    content = f'{{"header": {{"dataset": "Shop"}}}}\n{json.dumps(paragraph)}\n'.encode()
    assert texts(saved(gzip.compress(content), "in.jsonl.gz")) == {"q": [(8, "apples")]}


def test_cmrc_gives_its_first_answer_even_if_that_became_a_number(saved):
    question = {"query_id": "q", "query_text": "哪一年？", "answers": [1932.0, "1932年"]}
    assert texts(saved([{"context_id": "c", "context_text": "建于1932年。", "qas": [question]}])) == {
        "q": [(2, "1932")]
    }


def test_haystack_joins_the_spans_of_a_question_and_keeps_documents_apart(saved):
    spans = [(1, SHOP, 7, "apples"), (1, SHOP, 19, "pears"), (2, "Only plums.", 5, "plums")]
    expected = {"1-5": [(8, "apples"), (19, "pears")], "2-5": [(5, "plums")]}
    paragraphs = {}
    for document, context, start, text in spans:
        paragraph = paragraphs.setdefault(document, {"document_id": document, "context": context, "qas": []})
        paragraph["qas"].append({"id": 5, "question": "What?", "answers": [{"text": text, "answer_start": start}]})
    assert texts(saved({"data": [{"paragraphs": list(paragraphs.values())}]})) == expected
    rows = "".join(f'{document};5;{text};{start};What?;"{context}"\n' for document, context, start, text in spans)
    assert (
        texts(saved(f"document_id;question_id;text;answer_start;question;context\n{rows}".encode(), "in.csv"))
        == expected
    )


def test_spans_without_offsets_go_near_each_other_and_that_is_reported(saved):
    warnings = Warnings()
    file = saved([{"id": "a", "ask": "What?", "passage": SHOP, "spans": ["pears", "apples"]}])
    mapping = {"question": "ask", "context": "passage"}
    assert recognises(file, mapping) and not recognises(file)
    assert texts(file, progress=warnings, mapping=mapping) == {"a": [(19, "pears"), (26, "apples")]}
    assert "no offsets" in warnings.heard[0]
    with pytest.raises(BadFile, match="no field is called 'key'"):
        texts(file, mapping=mapping | {"id": "key"})


def test_a_csv_of_spans_may_pad_its_cells_and_an_emptied_text_is_not_no_answer(saved):
    content = b"question, context, text, start\nWhat?, Only plums., plums, 5\nWho?, Nobody., , -1\nHow?, Slowly., , 0\n"
    found, none, emptied = read_examples(saved(content, "in.csv"))
    assert (found.context, found.spans, none.spans, emptied.reason) == (
        "Only plums.",
        (Span(5, 10, "plums"),),
        (),
        "empty_span",
    )
