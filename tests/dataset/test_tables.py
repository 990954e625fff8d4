import csv
import gzip
import io
import json
import re
import zipfile
from dataclasses import replace

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st

from spanmill.core.errors import BadFile, Uncertain
from spanmill.core.file_import import FileImport
from spanmill.core.files import InputFile
from spanmill.core.progress import Progress
from spanmill.core.recipe.importing import ImportOptions
from spanmill.core.records import Answer, SetAside, Span, Thread
from spanmill.core.text import clean_text
from spanmill.dataset.sources import tables
from spanmill.pipeline.importers.pages import HTML

HEADER = ["问题", "回答", "点赞数"]
ROWS = [["如何煮饭？", '先淘米, 再"泡"一会\n然后; 加水', "1,234"], ["如何煮饭？", "null", "1.2万"], ["NA", "007", ""]]
THREADS = [
    Thread("如何煮饭？", (Answer('先淘米, 再"泡"一会\n然后; 加水', 1234), Answer("null", 12000))),
    Thread("NA", (Answer("007"),)),
]


class Reader(Progress):
    """Saves a file and reads it, keeping what was set aside and the warnings."""

    def __init__(self, folder):
        self.folder, self.warnings, self.set_aside = folder, [], []

    def warn(self, message):
        self.warnings.append(message)

    def save(self, content, name):
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return InputFile(self.folder / name)

    def __call__(self, content, name="table.csv", keep_html=False, **mapping):
        job = FileImport(self.save(content, name), HTML, ImportOptions.of(mapping, keep_html=keep_html), progress=self)
        assert tables.recognises(job)
        records, self.layout = list(tables.read(job)), job.layout
        self.set_aside = [(one.record, one.reason) for one in records if isinstance(one, SetAside)]
        return [one for one in records if isinstance(one, Thread)]


@pytest.fixture
def read(tmp_path):
    return Reader(tmp_path)


def as_csv(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def as_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def as_xlsx(*merged, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(data := io.BytesIO())
    return data.getvalue()


def as_xls(rows):
    sheet = (book := xlwt.Workbook()).add_sheet("表")
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(data := io.BytesIO())
    return data.getvalue()


def as_parquet(records):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), data := io.BytesIO())
    return data.getvalue()


def texts(threads):
    return [(thread.question, *(answer.text for answer in thread.answers)) for thread in threads]


TABLE = [HEADER, *ROWS]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
SAVED = {
    "table.parquet": as_parquet(RECORDS),
    "wrapped.json": json.dumps({"total": 3, "RECORDS": RECORDS}),
    "by-id.json": json.dumps(dict(zip("xyz", RECORDS, strict=True))),
    "columns.json": json.dumps({name: [record[name] for record in RECORDS] for name in HEADER}),
    "pandas.json": json.dumps({name: dict(enumerate(record[name] for record in RECORDS)) for name in HEADER}),
    "parallel.jsonl": as_lines(
        {"q": "如何煮饭？", "answers": {"text": [ROWS[0][1], "null"], "score": [1234, 12000]}},
        {"q": "NA", "answers": ["007"], "scores": [None]},
    ),
    "plain.csv": as_csv(TABLE),
    "semicolons.CSV": as_csv(TABLE, delimiter=";", quoting=csv.QUOTE_ALL),
    "pipes.txt": as_csv(TABLE, delimiter="|", lineterminator="\r\n"),
    "old-mac.csv": as_csv(TABLE).replace("\r\n", "\r"),
    "unicode-text.xls": as_csv(TABLE, delimiter="\t").encode("utf-16"),
    "chinese-excel.csv": as_csv(TABLE).encode("gb18030"),
    "packed.tsv.gz": gzip.compress(as_csv(TABLE, delimiter="\t").encode("utf-8-sig")),
    "declared.csv": "sep=^\r\n" + as_csv(TABLE, delimiter="^"),
    "title.csv": as_csv([["[转]问题; 回答的汇总, 2024"], [], ["", "", ""], HEADER, [], *ROWS, ["", " ", ""]]),
    "english.csv": as_csv([[" Question ", "ANSWER_TEXT", "Up-votes (total)"], *ROWS]),
    "traditional.csv": as_csv([["問題", "回答內容", "點讚數"], *ROWS]),
    "reordered.csv": as_csv([["", "备注", *HEADER[::-1], ""], *([7, "", *row[::-1], ""] for row in ROWS)]),
    "trailing.csv": as_csv([HEADER, *([*row, ""] for row in ROWS)]),
    "unnamed-notes.xlsx": as_xlsx(表=[HEADER, [*ROWS[0], "随手记"], *ROWS[1:]]),
    "joined.csv": as_csv([HEADER, ROWS[0]]) + "\ufeff" + as_csv([HEADER, *ROWS[1:]]).rstrip(),
    "wide.csv": as_csv([["问题", "回答1", "点赞数1", "回答2", "回答2点赞数"], ROWS[0] + ROWS[1][1:], ROWS[2]]),
    "book.xlsx": as_xlsx(表=[["问答汇总"], [], *TABLE]),
    "book-renamed.csv": as_xlsx(表=TABLE),
    "book.xls": as_xls(TABLE),
    "flat.jsonl": as_lines(*(dict(zip(HEADER, row, strict=True)) for row in ROWS)),
    "list.json": json.dumps([dict(zip(["title", "content", "star"], row, strict=True)) for row in ROWS], indent=1),
    "nested.jsonl": as_lines(
        {"question": "如何煮饭？", "answers": [{"text": ROWS[0][1], "likes": 1234.0}, {"内容": "null", "赞": "12k"}]},
        {"question": "NA", "answers": [{"text": "007", "likes": None}]},
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_gives_the_same_threads_however_it_was_saved(read, name):
    assert read(SAVED[name], name) == THREADS
    assert (read.set_aside, read.warnings) == ([], [])


@given(
    st.lists(
        st.text('ab,;\t"\r\n 中', max_size=8).map("x{}y".format) | st.sampled_from(['"a', "a\0" + "b" * 60, '",\n"']),
        min_size=1,
        max_size=9,
    )
)
def test_any_cell_survives_quoting(tmp_path_factory, answers):
    threads = Reader(tmp_path_factory.getbasetemp())(as_csv([HEADER, *(["q", text, 1] for text in answers)]))
    assert [answer.text for thread in threads for answer in thread.answers] == list(map(clean_text, answers))


def test_the_other_columns_are_read_and_text_is_cleaned(read):
    table = "链接,分类,来源,问题,回答,点赞,是否采纳\n"
    table += "http://a/1,美食,站,如何  煮饭,\u200b加水 ,-2,是\n,,,如何 煮饭,焖,3k,FALSE\n"
    answers = (Answer("加水", -2, True), Answer("焖", 3000))
    assert read(table) == [Thread("如何 煮饭", answers, "http://a/1", "站", "美食")]


@pytest.mark.parametrize(
    "top",
    [
        "Exported by,Anna\nfrage,antwort,stimmen\n",
        "Exported by,Anna,\nDate,2024-01-01,\n,,\nfrage,antwort,stimmen\n",
        "frage,antwort,stimmen\nWhy so?,Because of salt, and more,3\n",
        "frage,antwort,\n",
    ],
)
def test_unknown_columns_are_offered_under_their_header_and_not_under_a_title_or_a_long_row(read, top):
    with pytest.raises(Uncertain) as stop:
        read(top + "How do I cook rice?,Rinse it and boil it slowly.,3\n" * 3)
    assert [one["mapping"] for one in stop.value.readings.values()] == [{"question": "frage", "answer": "antwort"}]


def test_where_chunks_end_changes_nothing(read, monkeypatch):
    table = "q,a,likes\n甲,一,多\n,二,1\n乙,三,多\n乙,三,1\n丙,四,1\n,五,1\n丁,,1\n"
    whole = (read(table), read.set_aside, read.warnings[:])
    assert whole[1] == [("row 7", "no_question"), ("row 8", "no_answer")]
    read.warnings.clear()
    monkeypatch.setattr(tables, "CHUNK_CHARACTERS", 1)
    assert (read(table), read.set_aside, read.warnings) == whole


@pytest.mark.parametrize(("name", "write"), [("a.jsonl", lambda rows: as_lines(*rows)), ("a.json", json.dumps)])
def test_chunks_of_objects_never_split_a_thread(read, monkeypatch, name, write):
    rows = write([{"q": question, "a": "同上", "likes": "多"} for question in "甲甲乙"])
    whole = (read(rows, name), read.warnings[:])
    assert [len(thread.answers) for thread in whole[0]] == [2, 1]
    read.warnings.clear()
    monkeypatch.setattr(tables, "CHUNK_CHARACTERS", 1)
    assert (read(rows, name), read.warnings) == whole


def test_rows_far_apart_give_threads_with_one_id(read):
    first, other, again = read("q,a\n甲,1\n乙,2\n甲,3\n")
    assert first.id == again.id != other.id


def test_a_mapping_names_columns_or_numbers_them(read):
    assert read(as_csv([["甲", "乙", "丙", "回答"], *ROWS]), question="甲", answer="乙", likes="丙") == THREADS
    assert read(as_csv(ROWS, delimiter="\t"), "bare.txt", question="1", answer="2", likes="3") == THREADS
    nested = as_lines({"ask": "问", "posts": [{"text": "答", "n": 5}]})
    assert read(nested, "a.jsonl", question="ask", answer="posts", likes="n") == [Thread("问", (Answer("答", 5),))]


@pytest.mark.parametrize(
    ("content", "mapping", "message"),
    [
        ("标题行\n甲,乙\n1,2\n", {}, "among: '甲', '乙'.*--map question=NAME"),
        ("问题，回答\n甲，乙\n", {}, "full-width"),
        ("问题,回答\n甲,乙\n", {"likes": "丙"}, "no column is called '丙'"),
        ("问题,回答,回答\n甲,乙,丙\n", {}, "two columns are called '回答'"),
        ("问题,回答\n", {}, "no rows"),
        ("问题,回答\n" + "," * 2000, {}, "1,000 columns"),
        (as_xlsx(), {}, "every sheet is empty"),
        (as_xlsx(表=[["甲", "乙"]]), {}, "among: '甲', '乙'"),
        (as_xls(TABLE)[:700], {}, "damaged"),
        (bytes(range(1, 256)), {}, "binary"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_table_that_cannot_be_read_is_named_with_the_cure(read, content, mapping, message):
    with pytest.raises(BadFile, match=f"table.csv.*{message}"):
        read(content, **mapping)


def test_bad_rows_are_set_aside_by_the_number_that_a_spreadsheet_shows(read):
    table = '标题\nq,a,likes\n甲,"一\n二",1\n乙,有,逗号,\n\n,无题,3\n丙,,4\n丁,短\n戊,"断在\n这里'
    assert texts(read(table)) == [("甲", "一\n二"), ("丁", "短")]
    assert read.set_aside == [
        ("row 4", "ragged_row"),
        ("row 6", "no_question"),
        ("row 7", "no_answer"),
        ("row 9", "cut_off"),
    ]


def test_a_row_cut_in_mid_character_is_set_aside(read):
    assert texts(read("问题,回答\n如何煮饭,加水\n如何养花,浇水".encode()[:-1])) == [("如何煮饭", "加水")]
    assert read.set_aside == [("row 3", "not_text")]


@pytest.mark.parametrize("mark", ",\t")
def test_typed_quotation_marks_are_text_and_swallow_no_rows(read, mark):
    rows = [('"双十一"怎么省钱', "别买"), ('"没有闭合', "答"), ("下一行", '5"屏幕'), ("末行", "答")]
    assert texts(read("".join(mark.join(row) + "\n" for row in [("q", "a"), *rows]))) == rows


@pytest.mark.parametrize("mark", ",\t")
def test_two_stray_marks_do_not_make_one_cell_of_the_rows_between(read, mark):
    rows = [("a?", '"Start small', "5"), ("b?", "fine", "6"), ("c?", 'Get the 27"', "7"), ("d?", "ok", "8")]
    assert texts(read("".join(mark.join(row) + "\n" for row in [HEADER, *rows]))) == [row[:2] for row in rows]
    assert "line 2" in read.warnings[0]


def test_a_quoted_cell_that_may_be_rows_is_kept_and_named(read):
    assert texts(read('q,a\nPrice?,"At least\n1,000"\nWhy?,"One\ntwo, three"\n'))[0] == ("Price?", "At least\n1,000")
    [warning] = read.warnings
    assert "line 2 holds lines that look like rows (1 in all)" in warning


def test_a_quoted_cell_may_hold_very_many_lines(read):
    [thread] = read('q,a,likes\nWhat?,"' + "Entry, fine\n" * 12_000 + '",5\n')
    assert thread.answers[0].text.count("\n") == 11_999


@pytest.mark.parametrize("stray", [None, "XFD100000"])
def test_a_workbook_saved_as_strict_open_xml_is_read(read, stray):
    book = openpyxl.load_workbook(io.BytesIO(as_xlsx(表=TABLE)))
    if stray:
        book["表"][stray] = " "
    book.save(data := io.BytesIO())
    with zipfile.ZipFile(data) as usual, zipfile.ZipFile(saved := io.BytesIO(), "w") as strict:
        for name in usual.namelist():
            namespace = rb"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006"
            strict.writestr(name, re.sub(namespace, rb"purl.oclc.org/ooxml/\1", usual.read(name)))
    assert read(saved.getvalue(), "book.xlsx") == THREADS


def test_a_stray_mark_leaves_the_next_cell_quoted(read):
    table = 'q,a\n"双十一"怎么省钱,"一\n二"\n甲,\0"乙\n丙,丁\n'
    assert texts(read(table)) == [('"双十一"怎么省钱', "一\n二"), ("甲", '"乙'), ("丙", "丁")]


@pytest.mark.parametrize("cell", ["Z1048576", "XFD2"])
@pytest.mark.slow
def test_a_stray_cell_far_from_the_table_is_passed_over(read, cell):
    book = openpyxl.load_workbook(io.BytesIO(as_xlsx(表=TABLE)))
    book["表"][cell] = "x"
    book.save(data := io.BytesIO())
    assert read(data.getvalue(), "book.xlsx") == THREADS


def test_a_table_that_starts_away_from_the_corner_keeps_its_row_and_column_numbers(read):
    book = as_xlsx(表=[[], [], [None, "甲", "一"], [None, "乙"]])
    assert texts(read(book, "book.xlsx", question="2", answer="3")) == [("甲", "一")]
    assert read.set_aside == [("sheet '表', row 4", "no_answer")]


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("<p>Boil\nit</p><ul><li>a &amp; b</li></ul><script>x</script>", "Boil it\na & b"),
        ('一\n二<img src="1">', "一\n二"),
        ("&gt; Quoted &copy=1", "> Quoted &copy=1"),
        ("若ALT<AST，复查。<br>a<b and c>d, List<int>", "若ALT<AST，复查。\na<b and c>d, List<int>"),
        ("Two:\n\n&amp;#x200B;\n\na &amp; b", "Two:\na & b"),
        ("&lt;div&gt;a &amp;amp; b&lt;/div&gt;", "a & b"),
        ("So:\n```\nif a:\n    b\n```\n  Done", "So:\n```\nif a:\n    b\n```\nDone"),
        ("def f():\n\treturn 1\nSteps:\n  one", "def f():\n\treturn 1\nSteps:\none"),
        ("x<y, z=3 and w>2<br>caf&eacute;", "x<y, z=3 and w>2\ncafé"),
        ("&frac12; cup at 20&deg;C, f(&map;", "½ cup at 20°C, f(&map;"),
        ("Run:\n    for x in y:\n        f(x)\n    g()", "Run:\nfor x in y:\n    f(x)\ng()"),
        ("a < b and List<int>", "a < b and List<int>"),
        ("End it with `</div>`", "End it with `</div>`"),
    ],
)
def test_html_becomes_text_and_other_signs_stay(read, written, text):
    table = as_csv([["title", "body", "answer"], ["<b>Why</b>", "<p>So</p>", written]])
    assert read(table) == [Thread("Why", (Answer(text),), description="So")]
    assert "--keep-html" in read.warnings[0]
    assert texts(read(table, keep_html=True)) == [("<b>Why</b>", clean_text(written))]


def test_authors_and_licences_are_read_and_the_asker_is_no_author(read):
    credited = [Thread("问", (Answer("答", author="Ann", author_url="http://a/1", licence="CC0"),))]
    assert read("q,a,author,author_url,license\n问,答,Ann,http://a/1,CC0\n") == credited
    answers = [{"text": "答", "owner": {"display_name": "Ann", "link": "http://a/1"}}]
    [thread] = read(as_lines({"q": "问", "author": "Bo", "license": "CC0", "answers": answers}), "a.jsonl")
    assert thread.answers == (replace(credited[0].answers[0], meta={"author": "Bo"}),)
    assert (read.layout.fields["author"], read.layout.meta) == ("answers.owner", ["author"])


def test_one_title_over_two_descriptions_is_two_threads(read):
    first, second, again = read("title,desc,answer\n求助,猫病了,甲\n,,乙\n求助,车坏了,丙\n求助,猫病了,丁\n")
    assert (len(first.answers), second.description) == (2, "车坏了")
    assert first.id == again.id != second.id


@pytest.mark.parametrize(
    ("record", "mapping"),
    [
        (
            {"q": "问", "docs": [{"parts": ["一", "二"], "meta": {"n": 5}}]},
            {"answer": "docs.parts", "likes": "docs.meta.n"},
        ),
        ({"q": "问", "docs": {"parts": [["一", "二"]], "score": [5]}}, {"answer": "docs.parts"}),
        ({"q": "问", "answers": [{"text": "一\n二", "meta": {"n": 5}}]}, {"likes": "answers[].meta.n"}),
        ({"post": {"ask": "问"}, "top": {"x": "一\n二"}, "likes": 5}, {"question": "post.ask", "answer": "top.x"}),
        ({"post.ask": "问", "answer": "一\n二", "likes": 5}, {"question": "post.ask"}),
        (
            {"items": [{"ask": "问", "posts": [{"x": "一\n二", "score": 5}]}]},
            {"question": "items.ask", "answer": "items.posts.x"},
        ),
        (
            {"pages": [{"x": "一\n二", "n": 5, "qs": [{"ask": "问"}]}]},
            {"question": "pages.qs.ask", "answer": "pages.x", "likes": "pages.n"},
        ),
    ],
)
def test_a_path_reaches_into_any_nesting(read, record, mapping):
    for content in (as_lines(record), as_parquet([record])):
        assert read(content, "data", **mapping) == [Thread("问", (Answer("一\n二", 5),))]
        assert mapping.items() <= read.layout.fields.items()


def test_merged_question_cells_cover_their_rows_on_every_sheet(read):
    rows = [HEADER, ["甲", "一", 1], [None, 42, 2.0], ["乙", "三", 3], ["丙", None, 4]]
    threads = read(as_xlsx("A2:A3", 一月=rows, 说明=[["随便写写"]], 二月=rows[:3]), "book.xlsx")
    assert texts(threads) == [("甲", "一", "42"), ("乙", "三"), ("甲", "一", "42")]
    assert read.set_aside == [("sheet '一月', row 5", "no_answer")]
    assert "question above it (2 in all)" in read.warnings[0]
    assert "'说明'" in read.warnings[1]


def test_an_empty_question_is_missing_where_the_table_repeats_its_questions(read):
    assert texts(read("q,a\n甲,1\n甲,2\n,3\n")) == [("甲", "1", "2")]
    assert read.set_aside == [("row 4", "no_question")]


def test_doubtful_values_get_one_warning_for_each_kind(read):
    (thread,) = read("q,a,likes,accepted\n甲,1,很多,也许\n甲,2,3.5,\n甲,3,N/A,no\n")
    assert [(answer.likes, answer.accepted) for answer in thread.answers] == [(None, False)] * 3
    likes, accepted = read.warnings
    assert "2 of its answers, such as '很多'" in likes
    assert "'也许'" in accepted


def test_a_text_with_spans_is_stored_unaltered(read):
    answer = {"text": " 😀先  淘米", "spans": [[5, 7], {"start": 2, "end": 3, "text": "先"}]}
    (thread,) = read(as_lines({"question": "问", "answers": [answer]}), "a.jsonl")
    assert thread.answers == (Answer(" 😀先  淘米", spans=(Span(2, 3, "先"), Span(5, 7, "淘米"))),)


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ([1], "not_a_record"),
        ({"question": "问"}, "missing_field"),
        ({"question": {"a": 1}, "answer": "答"}, "wrong_type"),
        ({"question": None, "answer": "答"}, "no_question"),
        ({"question": "问", "answer": " "}, "no_answer"),
        ({"question": "问", "answers": {"text": ["答"], "score": [1, 2]}}, "uneven_lists"),
        ({"question": "问", "answers": [["答"]]}, "wrong_type"),
        ({"question": "问", "answers": [{"likes": 1}]}, "missing_field"),
        ({"question": "问", "answers": [{"text": "答", "spans": [[0, 9]]}]}, "wrong_offset"),
        ({"question": "问", "answers": [{"text": "答案", "spans": [[0, 2], [1, 2]]}]}, "wrong_offset"),
        ({"question": "问", "answers": [{"text": "答", "spans": ["答"]}]}, "wrong_type"),
        ({"question": "问", "answers": [{"text": "答\ud83d", "spans": [[0, 1]]}]}, "broken_character"),
    ],
)
def test_a_bad_object_is_set_aside_and_the_rest_is_read(read, record, reason):
    good = {"question": "好", "answer": "答", "likes": 10**30}
    assert read(as_lines(record, good), "a.jsonl") == [Thread("好", (Answer("答"),))]
    assert read.set_aside == [("line 1", reason)]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("Notes, and more\n", "README.txt"),
        ("<a>1,2</a>\n<a>3,4</a>\n", "other.xml"),
        (b"\x89PNG\r\n" + bytes(99), "a.png"),
    ],
)
def test_other_files_are_not_taken_for_tables(read, content, name):
    assert not tables.recognises(FileImport(read.save(content, name), HTML))
