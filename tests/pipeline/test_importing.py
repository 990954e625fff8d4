"""Dumps, second imports, previews and the advice that `import` gives."""

import gzip
import json
import re
import sys
import zipfile
from dataclasses import replace
from unittest.mock import Mock
from xml.sax.saxutils import quoteattr

import py7zr
import pytest
from loopback_site import question as question_page

from spanmill import Answer, Pipeline, Thread
from spanmill.core.progress import Progress
from spanmill.dataset.sources import stack_exchange, tables
from spanmill.pipeline import importers
from spanmill.pipeline.importing import ChoiceNeeded, NothingImported, preview_files


def xml(root, *rows):
    lines = (
        "  <row " + " ".join(f"{key}={quoteattr(str(value))}" for key, value in row.items()) + " />\r\n" for row in rows
    )
    return f'\ufeff<?xml version="1.0" encoding="utf-8"?>\r\n<{root}>\r\n{"".join(lines)}</{root}>'


ASKED = {
    "Id": 1,
    "PostTypeId": 1,
    "Title": "How do I store green tea?",
    "Body": "<p>It fades.</p>",
    "Tags": "<tea><tin>",
}
OTHER = {"Id": 2, "PostTypeId": 1, "Title": "Why?", "Body": "", "Tags": "|cups|", "AcceptedAnswerId": 5}
TIN = {"Id": 4, "PostTypeId": 2, "ParentId": 1, "Score": 7, "OwnerUserId": 9, "CreationDate": "2015-01-27T20:09:32"}
TIN |= {"Body": "<p>Use a <b>tin</b> &amp; keep it:</p>\n<ul><li>cool</li><li>dark</li></ul>"}
GUEST = {"Id": 5, "PostTypeId": 2, "ParentId": 2, "Score": -1, "Body": "<p>So.</p>", "OwnerDisplayName": "Guest"}
POSTS = xml("posts", ASKED, OTHER, {"Id": 3, "PostTypeId": 5}, GUEST | {"ContentLicense": "CC BY-SA 4.0"}, TIN)
USERS = xml("users", {"Id": 9, "DisplayName": "Ann"})
STEPS = "First rinse the rice twice, then boil it for ten minutes, and then let it stand under the lid."


class Heard(Progress):
    def __init__(self):
        self.warnings = []

    def warn(self, message):
        self.warnings.append(message)


@pytest.fixture
def save(tmp_path, pipeline):
    pipeline.session.progress = Heard()

    def save(name, *content):
        lines = (part if isinstance(part, str) else json.dumps(part) + "\n" for part in content)
        (tmp_path / name).write_bytes("".join(lines).encode())
        return tmp_path / name

    return save


def stored(pipeline, columns):
    query = f"SELECT {columns} FROM answers JOIN threads ON threads.number = thread ORDER BY answers.number"
    return list(pipeline.workspace.rows(query))


def test_a_stack_exchange_dump_is_read_from_its_archive(pipeline, tmp_path):
    with py7zr.SevenZipFile(path := tmp_path / "tea.stackexchange.com.7z", "w") as archive:
        for name, content in {"Posts.xml": POSTS, "Users.xml": USERS, "Votes.xml": xml("votes", {"Id": 1})}.items():
            archive.writestr(content, name)
    posts, others = pipeline.preview(path)
    site = "https://tea.stackexchange.com"
    credit = {"author": "Ann", "author_url": f"{site}/users/9", "licence": "cc-by-sa-3.0"}
    credit["edited_at"] = TIN["CreationDate"]
    tin = Answer("Use a tin & keep it:\ncool\ndark", 7, key="4", **credit)
    guest = Answer("So.", -1, True, key="5", author="Guest", licence="cc-by-sa-4.0")
    assert posts.records == [
        Thread(ASKED["Title"], (tin,), f"{site}/questions/1", "stackexchange", "tea", "stackexchange:1", "It fades."),
        Thread("Why?", (guest,), f"{site}/questions/2", "stackexchange", "cups", "stackexchange:2"),
    ]
    assert (others.files, others.records, stored(pipeline, "text")) == (2, [], [])
    result = pipeline.import_files(path)
    assert (result.files, result.added, result.set_aside) == (3, {"threads": 2, "answers": 2}, {})


def test_the_parts_of_a_large_dump_find_each_other(tmp_path):
    for part, content in {"Posts": POSTS, "Users": USERS}.items():
        with zipfile.ZipFile(tmp_path / f"stackoverflow.com-{part}.zip", "w") as archive:
            archive.writestr(f"{part}.xml", content)
    [answer] = preview_files(tmp_path / "stackoverflow.com-Posts.zip")[0].records[0].answers
    assert (answer.author, answer.author_url) == ("Ann", "https://stackoverflow.com/users/9")


def test_later_imports_bring_the_names_and_links_and_never_take_them_away(pipeline, save):
    posts = save("Posts.xml", POSTS)
    pipeline.import_files(posts)
    assert stored(pipeline, "author, url")[0] == ("user9", None)
    [url] = re.findall(r"--url (\S+)\.$", pipeline.progress.warnings[0])
    users = save("Users.xml.gz")
    users.write_bytes(gzip.compress(USERS.encode()))
    assert pipeline.import_files(posts, url=url).added == {}
    users.unlink()
    pipeline.import_files(posts)
    assert stored(pipeline, "author, url, author_url")[0] == ("Ann", f"{url}/questions/1", f"{url}/users/9")


@pytest.mark.parametrize(("slug", "is_own"), [("how-do-i-store-green-tea", True), ("how-do-i-sort-a-list", False)])
def test_a_link_to_one_of_its_own_questions_names_the_site(save, slug, is_own):
    body = f'<a href="http://tea.stackexchange.com/questions/1/{slug}">See</a>'
    [preview] = preview_files(save("Posts.xml", xml("posts", ASKED, TIN | {"Body": body})))
    assert preview.records[0].url == ("https://tea.stackexchange.com/questions/1" if is_own else None)


def test_bad_posts_and_a_cut_cost_no_other_post(pipeline, save):
    rows = (TIN | {"Id": 6, "Body": "BAD"}, TIN | {"Id": 7, "Body": "<div>" * 3000}, TIN | {"Id": 8, "Body": "aESCb"})
    content = xml("posts", ASKED, GUEST, {"PostTypeId": 1}, *rows, TIN, TIN | {"Id": 9})
    result = pipeline.import_files(save("Posts.xml", content.replace("BAD", "&").replace("ESC", "&#x1B;")[:-30]))
    assert result.added == {"threads": 1, "answers": 2}
    assert result.set_aside == dict.fromkeys(
        ("no_question", "missing_field", "not_xml", "too_deep", "unreadable_file"), 1
    )


def test_an_edited_post_supersedes_its_older_text(pipeline, save):
    for body, expected in (("old", [0]), ("new", [1, 0]), ("old", [0, 1])):
        pipeline.import_files(save("Posts.xml", xml("posts", ASKED, TIN | {"Body": body})))
        assert [row.superseded for row in stored(pipeline, "superseded")] == expected


@pytest.mark.parametrize(
    ("kind", "record", "thread"),
    [
        (
            "DuReader",
            {
                "question": "如何煮饭",
                "question_type": "DESCRIPTION",
                "answers": ["参考答案"],
                "documents": [{"title": "煮饭", "paragraphs": ["淘米", "<p>加水</p>"]}, {"paragraphs": ["焖"]}],
            },
            Thread("如何煮饭", (Answer("淘米\n加水"), Answer("焖")), site="DuReader"),
        ),
        (
            "webtext2019zh",
            {"qid": 1, "title": "如何煮饭", "desc": "总夹生", "topic": "美食", "star": 4, "content": "多加水"},
            Thread("如何煮饭", (Answer("多加水", 4),), None, "webtext2019zh", "美食", description="总夹生"),
        ),
        (
            "baike2018qa",
            {"qid": "qid_1", "category": "生活", "title": "求助", "desc": "如何煮饭？", "answer": "加水"},
            Thread("求助", (Answer("加水"),), None, "baike2018qa", "生活", description="如何煮饭？"),
        ),
        (
            "baike2018qa",
            {
                "qid": 1,
                "category": "",
                "title": "求助！用铁锅煮饭有 ",
                "desc": "用铁锅煮饭有哪些步骤？",
                "answer": "加水",
            },
            Thread("求助！用铁锅煮饭有哪些步骤？", (Answer("加水"),), site="baike2018qa"),
        ),
        (
            "ELI5",
            {"q_id": "a", "title": "Why?", "selftext": "Tell me", "document": "x" * 99, "subreddit": "askscience"}
            | {"answers": {"a_id": ["b", "c"], "text": ["So", "Thus"], "score": [9, 5]}},
            Thread("Why?", (Answer("So", 9), Answer("Thus", 5)), None, "ELI5", "askscience", description="Tell me"),
        ),
    ],
)
def test_well_known_dumps_need_no_mapping(save, kind, record, thread):
    [preview] = preview_files(save("train.json", record, record | {"question": "另", "title": "另"}))
    answers = tuple(replace(answer, meta=None) for answer in preview.records[0].answers)
    assert (preview.layout.kind, replace(preview.records[0], answers=answers)) == (kind, thread)
    assert len(str(preview.records[0].answers[0].meta)) < 40


def test_a_second_import_that_knows_less_erases_nothing(pipeline, save):
    answer = {"text": STEPS, "spans": [[6, 11]], "accepted": True, "author": "Ann", "licence": "cc0-1.0"}
    pipeline.import_files(save("a.jsonl", {"question": "How?", "desc": "Rice", "topic": "food", "answers": [answer]}))
    result = pipeline.import_files(save("b.csv", f'question,answer,likes,site\nHow?,"{STEPS}",12,forum\n'))
    assert (result.added, result.repeats) == ({}, 1)
    known = stored(pipeline, "spans, accepted, author, licence, description, subject, likes, site")
    assert known == [("[[6,11]]", 1, "Ann", "cc0-1.0", "Rice", "food", 12, "forum")]


@pytest.mark.parametrize("typos", [("rize", "rice"), ("rice", "rize"), ("rize", "rice", "rize")])
def test_the_text_that_came_last_beats_its_older_copy(pipeline, save, typos):
    for word in typos:
        text = STEPS.replace("rice", word)
        pipeline.import_files(save("a.jsonl", {"question": "How do I cook it?", "answer": text, "likes": 9}))
        pipeline.select()
        assert list(pipeline.workspace.rows("SELECT context FROM items WHERE state = 'selected'")) == [(text,)]


@pytest.mark.slow
def test_workers_store_what_one_process_does(pipeline, save, tmp_path, monkeypatch):
    records = [
        {"qid": 1, "title": "求助", "desc": f"{n % 3 or ''}", "star": n, "content": f"<p>{n}</p>"} for n in range(9)
    ]
    paths = save("a.jsonl", *records, "{\n"), save("b.csv", "q,a\n甲,一\n,二\n乙,\n丙,三\n"), save("Posts.xml", POSTS)
    alone = pipeline.import_files(*paths)
    monkeypatch.setattr(tables, "BYTES_FOR_WORKERS", 0)
    monkeypatch.setattr(tables, "CHUNK_CHARACTERS", 1)
    monkeypatch.setattr(stack_exchange, "_CHARACTERS_PER_JOB", 1)
    with Pipeline.create(tmp_path / "other", progress=Heard()) as other:
        assert other.import_files(*paths) == alone
        assert other.progress.warnings == pipeline.progress.warnings
        columns = "answers.id, text, likes, site, description"
        assert stored(other, columns) == stored(pipeline, columns)


def test_the_rows_before_a_cut_in_a_compressed_table_go_in(pipeline, save):
    rows = "".join(f"question {n},{'answer ' * 300}{n}\n" for n in range(1500))
    (path := save("a.csv.gz")).write_bytes(gzip.compress(f"q,a\n{rows}".encode(), 1)[:-300])
    result = pipeline.import_files(path)
    assert result.added["answers"] > 1400 and result.set_aside == {"unreadable_file": 1}


PASSAGE = "The tea of the hills is picked in spring, and dried in the sun."


@pytest.mark.parametrize(
    ("name", "content", "sign"),
    [
        ("a.csv", f'question,passage,answer\nWhen?,"{PASSAGE}",spring\n', "holds passages"),
        ("a.csv", "question,answer,start_char\nWhen?,spring,34\n", "holds offsets"),
        ("a.csv", "question,A,B,C,answer\nWhen?,now,then,never,then\n", "holds choices"),
        ("a.tsv", "question\tanswer\nIs it?\tyes\nWas it?\tNo\n", "only labels"),
        ("a.csv", "PostTypeId,Title,Body\n1,When?,Tell me\n2,,Now\n", "either a question or an answer"),
        ("a.txt", "Frage\tAntwort\nWann?\tMorgen\n", "'Frage', 'Antwort'"),
        ("a.jsonl", {"question": "When?", "choices": ["now", "then"], "answer": 1}, "holds choices"),
        ("a.jsonl", {"query": "When?", "answers": ["spring"], "passages": [{"passage_text": PASSAGE}]}, "passages"),
        ("a.jsonl", {"question": "When?", "answers": [{"text": "spring", "answer_start": 34}]}, "holds offsets"),
        ("a.jsonl", {"post": {"ask": "When?"}, "replies": [{"said": PASSAGE}]}, "'replies.said', 'post.ask'"),
        ("a.jsonl", {"question": {"title": "When?"}, "answer": PASSAGE}, "'question.title'"),
    ],
)
def test_a_file_that_is_no_q_and_a_table_is_refused_with_advice_that_works(pipeline, save, name, content, sign):
    with pytest.raises(ChoiceNeeded, match=sign) as refusal:
        pipeline.import_files(path := save(name, content))
    assert refusal.value.readings
    for reading in refusal.value.readings:
        assert pipeline.preview(path, **reading.options)[0].records[0] == reading.record


@pytest.mark.parametrize(
    ("content", "advice"),
    [("<faq><q>When?</q></faq>", "XML"), ("Rar!\x1a\x07\0", "Unpack it"), (USERS, "Import its Posts.xml")],
)
def test_a_file_with_no_fields_is_not_told_to_map_them(pipeline, save, content, advice):
    with pytest.raises(NothingImported, match=advice) as refusal:
        pipeline.import_files(save("data", content))
    assert "--map" not in str(refusal.value)


def test_the_advice_for_a_table_without_likes_works(pipeline, save):
    pipeline.import_files(save("a.jsonl", {"question": "How do I cook rice?", "answer": STEPS}))
    [advice] = pipeline.progress.warnings
    assert "selection will drop them all" in advice and "keep_unknown_likes = true" in advice
    recipe = pipeline.workspace.root / "spanmill.toml"
    recipe.write_text(recipe.read_text("utf-8").replace("unknown_likes = false", "unknown_likes = true"), "utf-8")
    pipeline.select()
    assert pipeline.workspace.count("SELECT count(*) FROM items") == 1


def test_pages_and_tables_in_one_archive_are_previewed_by_kind_and_imported(pipeline, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "all.zip", "w") as archive:
        for number in (1, 2):
            archive.writestr(f"{number}.html", question_page(number))
            archive.writestr(f"{number}.csv", f"id,问题,回答,赞\n1,如何泡茶{number},先烧水,5\n".encode("gbk"))
    table, page = pipeline.preview(path)
    assert str(table).endswith(
        "1.csv and 1 more as a table in gb18030: question from 问题, answer from 回答, likes from 赞; kept id as meta"
    )
    assert list(table.fields_table()["name"]) == ["问题", "回答", "赞", "id"]
    assert (page.layout.kind, page.files, len(page.records)) == ("a saved page", 2, 1)
    result = pipeline.import_files(path)
    assert result.added == {"pages": 2, "threads": 4, "answers": 4}
    assert sorted(map(str, result.groups)) == sorted(map(str, (table, page)))


def test_an_installed_package_adds_a_format_in_one_file(pipeline, save, tmp_path, monkeypatch):
    save(
        "faq_importer.py",
        "from spanmill import Answer, Pipeline, Thread\n",
        "recognises = lambda job: job.file.suffix == '.faq'\n",
        "read = lambda job: [Thread(q, (Answer(a, 1),)) for q, a in (line.split() for line in job.file.lines())]\n",
    )
    (tmp_path / "faq-1.dist-info").mkdir()
    save("faq-1.dist-info/METADATA", "Name: faq\n")
    save("faq-1.dist-info/entry_points.txt", "[spanmill.importers]\nfaq = faq_importer\n")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setattr(importers, "plug_ins", importers.plug_ins.__wrapped__)
    result = pipeline.import_files(save("a.faq", "When? Now\n"))
    assert (result.added["answers"], result.groups[0].layout.kind) == (1, "faq")


def live(pipeline):
    return [(row.text, row.url) for row in stored(pipeline, "text, url, superseded, defect") if not any(row[2:])]


def test_two_sites_never_merge_and_a_wrong_address_can_be_corrected(pipeline, save):
    tea, rum = (save(f"{name}.xml", xml("posts", ASKED, TIN | {"Body": name})) for name in ("tea", "rum"))
    pipeline.import_files(tea, url="https://tee.example")
    with pytest.raises(NothingImported, match="--url"):
        pipeline.import_files(rum)
    for path in (rum, tea, rum):
        pipeline.import_files(path, url=f"https://{path.stem}.example")
    assert live(pipeline) == [(name, f"https://{name}.example/questions/1") for name in ("tea", "rum")]


def test_deleted_and_edited_posts_do_not_come_back_with_an_older_dump(pipeline, save):
    edited, deleted = {"LastEditDate": "2020-01-01"}, {"Id": 6, "Body": "spam", "DeletionDate": "2020-01-01"}
    watermark = {"Id": 1000000001, "PostTypeId": 1, "Title": "Made up"}, {"Id": 1000000010, "PostTypeId": 2}
    new = xml("posts", ASKED | {"Title": "Edited?"}, TIN | edited | {"Body": "new"}, TIN | deleted, *watermark)
    old = xml("posts", ASKED, TIN | {"Body": "old"}, TIN | {"Id": 6, "Body": "spam"})
    for name, content in (("new.xml", new), ("old.xml", old)):
        assert not pipeline.import_files(save(name, content), url="tea.example").set_aside
    assert live(pipeline) == [("new", "https://tea.example/questions/1")]


def test_a_broken_import_that_is_run_again_keeps_its_edition(pipeline, save, monkeypatch):
    paths = [save(f"{name}.csv", f"q,a\n{name}?,So\n") for name in "ab"]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("spanmill.core.store.imports.finish_file", Mock(side_effect=KeyboardInterrupt))
        pipeline.import_files(*paths)
    pipeline.import_files(*paths)
    pipeline.import_files(save("c.csv", "q,a\nc?,So\n"))
    first, second, later = stored(pipeline, "edition")
    assert first == second < later
