"""Questions, as teams have them."""

import pytest

from spanmill import Pipeline, SpanmillError

DESCALE, LAMP = "How do I descale it?", "灯为什么闪？"


def asked(pipeline):
    return [(each.question, each.asked) for each in pipeline.documents.outcomes()]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.txt", f"Question\r\n1. {DESCALE}\r\n\r\nQ: {DESCALE}\r\n- {LAMP}\r\n"),
        ("bare.csv", f'{DESCALE}\n"{DESCALE}"\n{LAMP}\n'),
        ("table.csv", f"User;Search Term;Count\nann;{DESCALE};2\nben;{LAMP};\nben;;\n"),
        ("header.txt", f"AnonID\tQuery\tTime\n1\t{DESCALE}\t9\n2\t{DESCALE}\t9\n3\t{LAMP}\t9\n"),
        ("tabs.log", "".join(f"00:00:0{n}\tu29821{n}\t{text}\t1\n" for n, text in enumerate([DESCALE, DESCALE, LAMP]))),
        ("counted.txt", f"      2 {DESCALE}\n      1 {LAMP}\n"),
        ("stamped.log", "".join(f"[2024-05-01 10:00:00] {text}\n" for text in (DESCALE, DESCALE, LAMP))),
        (
            "fields.log",
            f'2024-05-01T10:00:00Z INFO user=7 query="{DESCALE}" ms=3\n2024-05-01T10:00:01Z INFO started\n'
            f"2024-05-01T10:00:02Z INFO query={DESCALE} ms=3\n2024-05-01T10:00:03Z INFO query={LAMP}\n",
        ),
        (
            "access.log",
            '::1 - - "GET /s?q=How+do+I+descale+it%3F&page=1 HTTP/1.1" 200\n' * 2
            + '::1 - - "GET /logo.png HTTP/1.1" 200 "/s?q=other"\n'
            + '::1 - - "GET /s?q=%E7%81%AF%E4%B8%BA%E4%BB%80%E4%B9%88%E9%97%AA%EF%BC%9F HTTP/1.1" 200\n',
        ),
        ("log.jsonl", f'{{"query": "{DESCALE}", "ip": "::1"}}\n' * 2 + f'{{"query": "{LAMP}"}}\n'),
        ("list.json", f'["{DESCALE}", "{DESCALE}", "{LAMP}"]'),
    ],
)
def test_every_kind_of_log_gives_the_same_questions(pipeline, write, name, content):
    result = pipeline.import_files(write(name, content), as_="questions")
    assert asked(pipeline) == [(DESCALE, 2), (LAMP, 1)] and not result.set_aside


def test_repeats_are_joined_and_details_masked(pipeline, write):
    lines = [DESCALE, "how do i  DESCALE it", DESCALE, "灯为什么闪", "灯 为什么闪？", "Is C++ used?", "Is C# used?"]
    lines += [
        "Is 1.5 l enough?",
        "Is 15 l enough?",
        "Write to a@example.org",
        "Write to bob@example.org",
        "13812345678",
    ]
    result = pipeline.import_files(write("asked.txt", "\n".join(lines), "utf-16"), as_="questions")
    assert (result.added, result.repeats, result.set_aside) == ({"questions": 7}, 4, {"not_a_question": 1})
    assert asked(pipeline)[0] == (DESCALE, 3) and ("Write to *************", 2) in asked(pipeline)
    stored = b"".join(path.read_bytes() for path in pipeline.workspace.root.iterdir() if path.is_file())
    assert not any(detail in stored for detail in (b"bob@", b"13812345678"))


def test_a_log_that_comes_again_or_has_grown_is_not_counted_twice(pipeline, write):
    for name, times in (("monday.txt", 2), ("copy.txt", 2), ("monday.txt", 3), ("tuesday.txt", 1)):
        pipeline.import_files(write(name, f"{DESCALE}\n" * times), as_="questions")
    assert asked(pipeline) == [(DESCALE, 4)]
    pipeline.documents.remove("monday.txt")
    assert asked(pipeline) == [(DESCALE, 1)]


def test_a_named_column_is_found_below_a_title_as_wide_as_the_header(pipeline, write):
    table = write("table.csv", f"Exported by,Anna\nquestion,count\n{DESCALE},3\n")
    with pytest.raises(SpanmillError, match="if a title stands above"):
        pipeline.import_files(table, as_="questions")
    pipeline.import_files(table, as_="questions", mapping={"question": "question"})
    assert asked(pipeline) == [(DESCALE, 3)]


def test_a_spreadsheets_counts_are_read_right_or_set_aside(pipeline, write):
    rows = f"question;count\n{DESCALE};1,250\n{LAMP};12,0\nIs it loud?;1,5\nTotal;1 263\n"
    result = pipeline.import_files(write("table.csv", rows), as_="questions")
    assert asked(pipeline) == [(DESCALE, 1250), (LAMP, 12)]
    assert result.set_aside == {"bad_count": 1, "not_a_question": 1}


def test_a_header_alone_is_no_question(pipeline, write):
    with pytest.raises(SpanmillError, match="holds no question"):
        pipeline.import_files(write("table.csv", "question,count,date\n"), as_="questions")


def test_an_unknown_column_is_named_by_the_user(pipeline, write):
    path = write("table.csv", f"who,wish\nann,{DESCALE}\n")
    with pytest.raises(SpanmillError, match=r"--map question=NAME.*who, wish"):
        pipeline.import_files(path, as_="questions")
    pipeline.import_files(path, as_="questions", mapping={"question": "wish"})
    assert asked(pipeline) == [(DESCALE, 1)]


def test_a_file_of_questions_is_not_taken_for_a_document(pipeline, write):
    with pytest.raises(SpanmillError, match=r"--as questions.*--as documents"):
        pipeline.import_files(write("asked.txt", f"{DESCALE}\n{LAMP}\n"))


@pytest.mark.parametrize(
    ("given", "origin"), [("model:tiny", "model:tiny"), ("GPT-4", "model"), ("synthetic", "model"), ("合成", "model")]
)
def test_a_question_that_a_model_wrote_stays_a_models_in_another_workspace(pipeline, write, given, origin):
    table = f"question,asked,origin\n{DESCALE},1,{given}\n{LAMP},3,web form\nIs it loud?,2,https://ai.example.com\n"
    pipeline.import_files(write("listed.csv", table), as_="questions")
    assert [each.origin for each in pipeline.documents.outcomes()] == ["people", "people", origin]


def test_a_file_that_comes_again_can_tell_that_its_own_questions_are_a_models(pipeline, write, manual):
    table = write("listed.csv", f"question,by\n{DESCALE},gpt-4\nHas the plug a fuse?,gpt-4\n")
    for mapping, origin in (({}, "people"), ({"origin": "by"}, "model")):
        pipeline.import_files(table, as_="questions", mapping=mapping)
        pipeline.select()
        origins = dict(pipeline.items()[["question", "question_origin"]].values)
        assert (origins["Has the plug a fuse?"], origins[DESCALE]) == (origin, "people")


@pytest.mark.parametrize("as_", [None, "documents", "questions"])
def test_another_recipe_takes_neither_documents_nor_questions(tmp_path, write, as_):
    with Pipeline.create(tmp_path / "other", "clean") as other:
        with pytest.raises(SpanmillError, match="init DIR --recipe documents"):
            other.import_files(write("care.md", f"{DESCALE}\n\nWith vinegar."), as_=as_)
        with pytest.raises(SpanmillError, match="init DIR --recipe documents"):
            other.import_files(write("manual/care.md", "With vinegar.").parent, as_=as_)
        assert not other.documents.passages() and not other.documents.outcomes()
