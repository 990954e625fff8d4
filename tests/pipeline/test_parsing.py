import zipfile

import pytest
from small_pages import html, zhidao_answer, zhidao_question

from spanmill import SpanmillError
from spanmill.crawl.page import Reparsed
from spanmill.pipeline.parsing import parse_files

QUESTION = html(zhidao_question(zhidao_answer(1, "用醋泡一晚", likes=4), zhidao_answer(2, "用柠檬煮")))
OWN = html("<h1>怎么泡茶</h1><p class='reply'>先温杯。<i>来自手机</i></p>")


def test_saved_pages_come_one_by_one_or_as_a_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "pages.zip", "w") as archive:
        archive.writestr("a.html", QUESTION)
        archive.writestr("b.html", "")
    parsed = parse_files(tmp_path / "pages.zip")
    assert [(file.page.kind, file.refused) for file in parsed] == [("qa", False), ("other", True)]
    assert parsed.table()[["text", "likes"]].values.tolist() == [["用醋泡一晚", 4], ["用柠檬煮", 0]]


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(SpanmillError, match="holds no files"):
        list(parse_files(tmp_path))


def test_a_pipeline_parses_and_reparses_with_its_own_sites(pipeline, tmp_path):
    (page := tmp_path / "a.html").write_text(OWN, "utf-8")
    pipeline.import_files(page)
    with (pipeline.workspace.root / "spanmill.toml").open("a", encoding="utf-8") as recipe:
        recipe.write("\n[sites.tea]\nquestion = 'h1'\nanswer = '.reply'\nremove = 'i'\n")
    assert list(pipeline.parse(page).table()["text"]) == ["先温杯。"]
    assert pipeline.reparse() == Reparsed(pages=1, threads=1, answers=1, superseded=0, unreadable=0)
    assert (pipeline.reparse().pages, pipeline.reparse(everything=True).pages) == (0, 1)
