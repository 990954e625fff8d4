"""Importing saved pages and WARC files, and parsing stored pages again."""

import bz2
import gzip
import lzma
import quopri
import shutil
import subprocess
import zlib
from io import BytesIO
from pathlib import Path

import brotli
import pyarrow
import pytest
from loopback_site import CAPTCHA, Reply, Site, archived, make_workspace, question, rows, tree
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import BufferWARCWriter

from spanmill.core.errors import SpanmillError
from spanmill.core.files import InputFile
from spanmill.core.output import to_json
from spanmill.core.store.intake import Intake
from spanmill.core.workspace import Workspace
from spanmill.crawl import account, archive, saved

FORUM = '<html><body><h2 class="q">{}</h2><div class="a"><p>{}</p><i>{}</i></div>{}</body></html>'
SELECTORS = '\n[sites.forum]\nquestion = ".q"\nanswer = ".a"\n'


def take(workspace, folder, files, encoding=None, **options):
    for name, content in files.items():
        (folder / name).write_bytes(content)
    intake = Intake(workspace)
    saved.import_pages(intake, [InputFile(folder / name, encoding) for name in files], **options)
    return intake


def warc(*responses, packed=True, **fields):
    writer = BufferWARCWriter(gzip=packed)
    writer.write_record(writer.create_warcinfo_record("sample.warc", {"software": "test"}))
    for number, (status, headers, body) in enumerate(responses, 1):
        http = StatusAndHeaders(status, list({"Content-Type": "text/html", **headers}.items()), "HTTP/1.1")
        url = f"http://ask.example/question/{number}.html"
        writer.write_record(
            writer.create_warc_record(
                url, "response", BytesIO(body), len(body), http_headers=http, warc_headers_dict=fields
            )
        )
    return writer.get_contents()


def test_saved_pages_are_archived_and_a_second_import_adds_nothing(workspace, tmp_path):
    mhtml = (
        b'MIME-Version: 1.0\r\nContent-Type: multipart/related; boundary="B"\r\n\r\n--B\r\nContent-Type: text/html\r\n'
        b"Content-Transfer-Encoding: quoted-printable\r\nContent-Location: http://ask.example/question/4.html\r\n\r\n"
    )
    files = {
        "a.HTM": question(1),
        "b.html.gz": gzip.compress(question(2)),
        "no-suffix": question(3, encoding="utf-16"),
        "d.mhtml": mhtml + quopri.encodestring(question(4)) + b"\r\n--B--\r\n",
        "copy.html": question(1),
    }
    first = take(workspace, tmp_path, files)
    assert (first.added, first.repeats) == ({"pages": 4, "threads": 4, "answers": 4}, 1)
    assert all(saved.kind_of(InputFile(tmp_path / name)) for name in files)
    before = archived(workspace.root)
    assert question(2) in dict(before).values() and "http://ask.example/question/4.html" in dict(before)
    second = take(workspace, tmp_path, files)
    assert (second.added, second.repeats) == ({}, 5)
    assert archived(workspace.root) == before


@pytest.mark.parametrize("content", [b'question,answer\nq,"<html><p>a"', b'{"context": "<html>"}', b"<svg></svg>"])
def test_other_files_are_not_taken_for_pages(tmp_path, content):
    (tmp_path / "data").write_bytes(content)
    assert not saved.kind_of(InputFile(tmp_path / "data"))


def test_a_bad_page_is_set_aside_with_its_reason_and_the_rest_go_in(workspace, tmp_path):
    files = {
        "captcha.html": CAPTCHA,
        "empty.html": b"",
        "not_html.html": bytes(range(256)) * 9,
        "too_large.html.gz": gzip.compress(b"<html>" + b" " * (17 << 20), 1),
        "unreadable_file.html.gz": gzip.compress(question(1))[:-40],
        "good.html": question(2),
    }
    imported = take(workspace, tmp_path, files)
    assert [record.reason for record in sorted(imported.first_set_aside, key=str)] == [n.split(".")[0] for n in files][
        :-1
    ]
    assert (account.page_count(workspace), workspace.count("SELECT count(*) FROM set_aside")) == (1, 5)


def test_a_url_is_for_one_page(workspace, tmp_path):
    url = "http://ask.example/question/1.html"
    with pytest.raises(SpanmillError, match="one saved page"):
        take(workspace, tmp_path, {"a.html": question(1), "b.html": question(2)}, url=url)
    take(workspace, tmp_path, {"a.html": question(1)}, url=url)
    assert "a.html" in account.story(workspace, url)[0]


def test_a_wrong_encoding_is_shown_and_can_be_corrected(workspace, tmp_path):
    page = '<meta charset="latin-1"><span class="ask-title">Чай?</span><div accuse="aContent">Зелёный</div>'
    files = {"a.html": page.encode("koi8-r")}
    take(workspace, tmp_path, files, "cp1251")
    assert "1251" in account.story(workspace, str(tmp_path / "a.html"))[1]
    take(workspace, tmp_path, files, "koi8-r")
    assert "koi8-r" in account.story(workspace, str(tmp_path / "a.html"))[1]
    assert workspace.db.execute("SELECT text FROM answers WHERE NOT superseded").fetchall() == [("Зелёный",)]


FRENCH = '<meta charset="latin-1"><span class="ask-title">Où?</span><div accuse="aContent">À côté du café</div>'


def test_an_encoding_that_no_browser_knows_holds_if_the_user_names_it(workspace, tmp_path):
    files = {"dos.html": FRENCH.encode("cp850"), "marked.html": FRENCH.replace("Où", "Là").encode("utf-16")}
    take(workspace, tmp_path, files, "cp850")
    archive.reparse(workspace, everything=True)
    assert "cp850" in account.story(workspace, str(tmp_path / "dos.html"))[1]
    assert workspace.db.execute("SELECT text FROM answers").fetchall() == [("À côté du café",)] * 2


def test_an_encoding_that_no_browser_knows_is_ignored_if_the_server_names_it(workspace, tmp_path):
    response = ("200 OK", {"Content-Type": "text/html; charset=cp850"}, FRENCH.encode("cp1252"))
    take(workspace, tmp_path, {"a.warc.gz": warc(response)})
    assert workspace.db.execute("SELECT text FROM answers").fetchall() == [("À côté du café",)]


@pytest.mark.parametrize("pack", ["each record", "none", "whole file"])
def test_warc_files_give_their_pages_however_they_are_packed(workspace, tmp_path, pack):
    zipped = gzip.compress(question(2))
    chunked = b"%x\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n" % (9, zipped[:9], len(zipped) - 9, zipped[9:])
    content = warc(
        ("200 OK", {"X-Crawler-Content-Encoding": "gzip"}, question(1)),  # As Common Crawl has it.
        ("200 OK", {"Content-Encoding": "gzip", "Transfer-Encoding": "chunked"}, chunked),
        ("200 OK", {"Content-Encoding": "br"}, brotli.compress(question(3))),
        ("200 OK", {"Content-Encoding": "gzip"}, question(4)),
        ("404 Not Found", {}, question(5)),
        ("200 OK", {"Content-Type": "image/png"}, b"\x89PNG"),
        ("200 OK", {"Content-Encoding": "br"}, brotli.compress(bytes(20 << 20), quality=1)),
        packed=pack == "each record",
    )
    imported = take(workspace, tmp_path, {"crawl": gzip.compress(content) if pack == "whole file" else content})
    assert archived(workspace.root) == [(f"http://ask.example/question/{n}.html", question(n)) for n in range(1, 5)]
    assert [(record.record[:8], record.reason) for record in imported.first_set_aside] == [
        ("record 8", "compression_bomb")
    ]


@pytest.mark.parametrize(
    ("coding", "pack"),
    [
        ("zstd", lambda data: pyarrow.compress(data, "zstd", asbytes=True)),
        ("bzip2", bz2.compress),
        ("xz", lzma.compress),
    ],
)
def test_a_record_may_be_packed_as_a_file_is(workspace, tmp_path, coding, pack):
    bodies = (pack(question(1)), pack(question(2))[:-9], pack(bytes(17 << 20)))
    content = warc(*(("200 OK", {"Content-Encoding": coding}, body) for body in bodies), packed=False)
    imported = take(workspace, tmp_path, {"a.warc": pack(content)})
    assert archived(workspace.root) == [("http://ask.example/question/1.html", question(1))]
    assert [record.reason for record in imported.first_set_aside] == ["damaged", "compression_bomb"]


def test_deflate_may_come_with_or_without_its_header(workspace, tmp_path):
    bodies = (zlib.compress(question(1)), zlib.compress(question(2), wbits=-15))
    take(workspace, tmp_path, {"a.warc": warc(*(("200 OK", {"Content-Encoding": "deflate"}, body) for body in bodies))})
    assert [body for _, body in archived(workspace.root)] == [question(1), question(2)]


@pytest.mark.parametrize("packed", [True, False])
def test_a_torn_warc_file_gives_its_whole_records_and_says_so(workspace, tmp_path, packed):
    content = warc(*[("200 OK", {}, question(n)) for n in (1, 2, 3)], packed=packed)
    imported = take(workspace, tmp_path, {"torn": content[:-150]})
    assert (imported.added["pages"], [record.reason for record in imported.first_set_aside]) == (2, ["torn_archive"])
    assert take(workspace, tmp_path, {"whole": content}).added["pages"] == 1


@pytest.mark.parametrize(
    ("content", "words"),
    [(warc(), "holds no HTML page"), (gzip.compress(b"WARC/1.0\r\n" + b"A: b\r\n" * 10**6, 1), "damaged")],
    ids=["no pages", "endless headers"],
)
def test_a_useless_warc_file_is_named(workspace, tmp_path, content, words):
    [record] = take(workspace, tmp_path, {"a.warc.gz": content}).first_set_aside
    assert words in record.message


def test_a_record_that_the_archiver_cut_short_is_set_aside(workspace, tmp_path):
    imported = take(
        workspace, tmp_path, {"a.warc.gz": warc(("200 OK", {}, question(1)), **{"WARC-Truncated": "length"})}
    )
    assert (imported.added["pages"], imported.first_set_aside[0].reason) == (0, "truncated")


@pytest.mark.skipif(not shutil.which("wget"), reason="wget is not installed")
@pytest.mark.slow
def test_what_wget_archives_is_imported(workspace, tmp_path):
    with Site(tree(3) | {"/robots.txt": Reply(b"User-agent: *", headers={"Content-Type": "text/plain"})}) as site:
        urls = [site.root + path for path in site.pages]
        subprocess.run(["wget", "-q", "--no-proxy", "--warc-file=site", *urls], cwd=tmp_path, check=True)
    imported = take(workspace, tmp_path, {"site.warc.gz": (tmp_path / "site.warc.gz").read_bytes()})
    assert (imported.added["threads"], imported.first_set_aside) == (3, [])
    assert archived(workspace.root) == sorted((site.root + path, body) for path, body in tree(3).items())


def test_a_workspaces_own_archive_rebuilds_it_elsewhere(cli, workspace, tmp_path):
    take(workspace, tmp_path, {"a.html": question(9), "b.warc": warc(("200 OK", {}, question(1)))})
    folder = make_workspace(tmp_path / "other")
    cli("import", "-w", folder, workspace.pages)
    for query in ("SELECT id, url, captured_at FROM pages", "SELECT id FROM answers"):
        assert rows(folder, query) == rows(workspace.root, query)


@pytest.mark.parametrize(("recipe", "dropped"), [("clean", {"no_parser_articles_off": 1}), ("webqa", {})])
def test_a_list_article_is_a_thread_only_where_spans_come_from_structure(tmp_path, recipe, dropped):
    items = "".join(
        f"<h2>{n}、{head}</h2><p>{head}是很多人都会用的办法，做起来并不难，每天坚持就能见效。</p>"
        for n, head in enumerate(["早睡早起", "多喝温水", "坚持散步"], 1)
    )
    page = f"<html><body><article><h1>保持精神有哪些方法？</h1>{items}</article></body></html>"
    with Workspace(make_workspace(tmp_path / "w", recipe), write=True) as workspace:
        take(workspace, tmp_path, {"a.html": page.encode()})
        [step] = account.funnel(workspace)
    assert (step.dropped, step.unaccounted) == (dropped, 0)


def add_to_recipe(folder, text):
    with (folder / "spanmill.toml").open("a", encoding="utf-8") as recipe:
        recipe.write(text)


@pytest.mark.slow
def test_new_selectors_are_applied_to_stored_pages_with_no_fetching(cli, tmp_path):
    folder = make_workspace(tmp_path)
    with Site({"/t": FORUM.format("怎么泡茶", "先温杯。", "签名", "").encode()}) as site:
        cli("crawl", "-w", folder, site.root + "/t")
    assert cli("reparse", "-w", folder, "--json").json()["pages"] == 0
    add_to_recipe(folder, SELECTORS)
    assert cli("reparse", "-w", folder, "--json").json()["answers"] == 1
    add_to_recipe(folder, 'remove = "i"\n')
    assert cli("reparse", "-w", folder, "--json").json()["superseded"] == 1
    assert rows(folder, "SELECT text, superseded FROM answers") == [("先温杯。\n签名", 1), ("先温杯。", 0)]


@pytest.mark.slow
def test_links_that_only_the_new_parse_finds_are_queued(cli, tmp_path):
    folder = make_workspace(tmp_path)
    add_to_recipe(folder, SELECTORS + 'follow = ["/old/"]\n')
    with Site({"/t": FORUM.format("怎么泡茶", "先温杯。", "", '<a href="/new/2">下一题</a>').encode()}) as site:
        cli("crawl", "-w", folder, site.root + "/t")
    recipe = folder / "spanmill.toml"
    recipe.write_text(recipe.read_text("utf-8").replace("/old/", "/new/"), "utf-8")
    cli("reparse", "-w", folder)
    assert rows(folder, "SELECT url FROM urls WHERE state = 'queued'") == [(site.root + "/new/2",)]


def test_annotations_stay_with_the_text_that_they_were_made_on(cli, tmp_path):
    folder = make_workspace(tmp_path / "w")
    add_to_recipe(folder, SELECTORS + 'likes = "b"\n')
    text = "先用热水温杯，再放入茶叶，最后沿着杯壁慢慢注水，等上三分钟就可以喝了。"
    (tmp_path / "a.html").write_text(
        FORUM.format("如何泡绿茶", text, "来自手机", "").replace("<i>", "<b>9</b><i>"), "utf-8"
    )
    cli("import", "-w", folder, tmp_path / "a.html")
    cli("select", "-w", folder)
    [(item, context)] = rows(folder, "SELECT id, context FROM items")
    marks = {
        "id": item,
        "question": "如何泡绿茶",
        "context": context,
        "annotations": [{"annotator": "a", "spans": [[0, 6]]}],
    }
    (tmp_path / "marks.jsonl").write_text(to_json(marks), "utf-8")
    cli("import", "-w", folder, tmp_path / "marks.jsonl")
    add_to_recipe(folder, 'remove = "i"\n')
    cli("reparse", "-w", folder)
    cli("select", "-w", folder)
    assert rows(folder, "SELECT context FROM annotations JOIN items ON item = items.id") == [(context,)]
    assert "来自手机" in context and rows(folder, "SELECT text FROM answers WHERE NOT superseded") == [(text,)]


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: path.write_bytes(bytes(path.stat().st_size))])
def test_a_newer_parser_makes_pages_stale_and_a_lost_archive_costs_no_answer(cli, tmp_path, monkeypatch, spoil):
    folder = make_workspace(tmp_path / "w")
    for number in (1, 2):
        (tmp_path / "a.html").write_bytes(question(number))
        cli("import", "-w", folder, tmp_path / "a.html")
    spoil(folder / "pages/000001.warc.gz")
    monkeypatch.setattr(archive, "PARSER_VERSION", archive.PARSER_VERSION + 1)
    outcome = cli("reparse", "-w", folder, "--json")
    assert outcome.json() == {"pages": 1, "threads": 0, "answers": 0, "superseded": 0, "unreadable": 1}
    assert "000001.warc.gz is missing or damaged" in outcome.err
