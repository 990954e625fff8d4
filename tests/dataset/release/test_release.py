import errno
import hashlib
import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from made_up_text import configure, example, hanzi, release, released, take, thread

from spanmill.core.errors import SpanmillError
from spanmill.core.privacy import public_id
from spanmill.core.recipe import Recipe
from spanmill.core.records import AnnotatedItem, Annotation, Answer, Item, Span, item_id
from spanmill.core.store.items import add_label, add_review
from spanmill.core.workspace import Workspace
from spanmill.dataset.formats import FORMATS
from spanmill.dataset.release import build as releasing
from spanmill.dataset.release.build import obstacles
from spanmill.dataset.release.notes import release_story
from spanmill.dataset.release.takedown import Takedown

ALL_IN_TRAIN = {"valid": 0, "test": 0}


def marked(name, *marks, flag=None, people=("ann", "bo", "cy")):
    """An item with one annotator's list of (start, end) for each of `marks`."""
    item = Item(name, hanzi(f"q{name}", 10), hanzi(name))
    spans = [tuple(Span.cut(item.context, *pair) for pair in pairs) for pairs in marks]
    return AnnotatedItem(item, tuple(Annotation(who, cut, flag) for who, cut in zip(people, spans, strict=False)))


def article(name, text=None, url=None):
    text = text or hanzi(name)
    return thread(name, Answer(text, spans=(Span.cut(text, 0, 3), Span.cut(text, 9, 12))), url=url)


def left_out(manifest):
    assert all(s["in"] == s["kept"] + sum((s["dropped"] | s["waiting"]).values()) for s in manifest["funnel"])
    assert manifest["funnel"][-1]["kept"] == manifest["examples"]
    return manifest["funnel"][-1]["dropped"]


def test_each_item_becomes_an_example_or_has_a_reason(workspace):
    agreed, disputed = [[(0, 3), (9, 12)]] * 3, [[(0, 3)], [(10, 13)], [(20, 23)]]
    take(workspace, [marked(name, *agreed) for name in ("pass", "unchosen")])
    take(workspace, [marked(name, *disputed) for name in ("fail", "settled", "refused")])
    take(workspace, [marked("none", [], [], []), marked("bad", [], [], [], flag="bad_context")])
    take(workspace, [marked("alone", [(0, 3)]), example("imported")])
    take(workspace, [example("gold")], gold=True)
    for name in ("settled", "refused"):
        add_label(workspace, replace(example(0, context=hanzi(name), origin="adjudicator"), id=name), "adjudicated")
        add_review(workspace, name, "adjudication", name == "settled", "dee")
    add_review(workspace, "unchosen", "context", False, "dee")
    configure(workspace, release=ALL_IN_TRAIN)

    manifest = release(workspace, "1")

    examples = released(workspace, "1")
    origins = {id: row.get("origin", "dataset") for id, row in examples.items()}
    assert origins == {"pass": "annotators", "settled": "adjudicator", "eimported": "dataset"}
    assert examples["pass"]["kappa"] == 1
    reasons = "context_not_chosen low_kappa rejected_by_adjudicator unanswerable bad_context awaits_annotators"
    assert obstacles(workspace) == dict.fromkeys(reasons.split(), 1)
    assert manifest["agreement"]["passed"] == 2
    assert "failed the gate" in release_story(workspace, "fail")[0]
    assert release_story(workspace, "pass") == ["Release: its split is train, since version 1.", "Release: it is in 1."]


@pytest.mark.parametrize(
    ("variant", "ids", "dropped"),
    [
        ("multi", {"e2"}, {"unanswerable": 1, "single_span": 1}),
        ("answerable", {"e1", "e2"}, {"unanswerable": 1}),
        ("expand", {"e0", "e1", "e2", "none"}, {}),
    ],
)
def test_the_variant_says_how_many_spans_an_example_needs(workspace, variant, ids, dropped):
    take(workspace, [*(example(n, spans=n) for n in range(3)), marked("none", [], [], [])])
    configure(workspace, release=ALL_IN_TRAIN | {"variant": variant})
    assert left_out(release(workspace, "1")) == dropped
    assert set(released(workspace, "1")) == ids


def test_a_passing_item_whose_merge_is_empty_is_not_called_unanswerable(workspace):
    take(workspace, [marked("split", [(0, 9)], [(0, 9)], []), example(1)])
    release_settings = ALL_IN_TRAIN | {"variant": "expand"}
    configure(workspace, release=release_settings, agreement={"merge": "intersection", "threshold": 0})
    assert left_out(release(workspace, "1")) == {"no_merged_span": 1}


def test_pages_wait_for_their_review_unless_the_recipe_waives_it(workspace):
    take(workspace, map(article, "abc"))
    configure(workspace, "webqa", release=ALL_IN_TRAIN)
    with pytest.raises(SpanmillError, match=r"3 awaits_review.*review_pages"):
        release(workspace, "1")
    for name, accepted in (("a", True), ("b", False)):
        add_review(workspace, item_id(thread(name).question, hanzi(name)), "page", accepted, "dee")
    assert release(workspace, "1")["origins"] == {"structure": 1}
    configure(workspace, "webqa", release=ALL_IN_TRAIN, annotate={"review_pages": False})
    assert release(workspace, "2")["origins"] == {"structure": 2}


def test_overlapping_spans_cost_one_example_and_not_the_release(workspace):
    context = example(1).context
    take(workspace, [replace(example(1), spans=(Span.cut(context, 0, 5), Span.cut(context, 4, 9))), example(2)])
    configure(workspace, release=ALL_IN_TRAIN)
    assert left_out(release(workspace, "1")) == {"overlapping_spans": 1}


def test_of_repeats_the_one_released_before_is_kept(workspace):
    configure(workspace, release=ALL_IN_TRAIN)
    take(workspace, [example("b")])
    release(workspace, "1")
    take(workspace, [replace(example("b"), id="ea", question=example("b").question + " ")])
    assert left_out(release(workspace, "2")) == {"repeat": 1}
    assert list(released(workspace, "2")) == ["eb"]


def test_the_same_input_in_any_order_gives_the_same_bytes(tmp_path):
    examples = [example(n, question=hanzi(n // 2, 10), subject=str(n % 3)) for n in range(40)]
    files = []
    for name, records in (("a", examples), ("b", examples[::-1])):
        with Workspace.create(tmp_path / name, Recipe.preset(release={"formats": ["jsonl"]})) as workspace:
            take(workspace, records)
            files.append(release(workspace, "1")["files"])
    assert files[0] == files[1]
    assert len(files[0]) == 6
    for name, file in files[0].items():
        assert hashlib.sha256((tmp_path / "a/releases/1" / name).read_bytes()).hexdigest() == file["sha256"]


def test_an_empty_split_has_no_file(workspace):
    take(workspace, map(example, range(10)))
    configure(workspace, release={"valid": 0})
    assert list(release(workspace, "1")["files"]) == ["train.json", "test.json"]
    assert not (workspace.releases / "1/valid.json").exists()


@pytest.mark.parametrize(
    "listed",
    [
        "https://example.org/q/a",
        "HTTP://www.Example.org/q/a/?from=share#top",
        "example.org/q/a*",
        "https://example.org/q/copy",
        item_id(thread("a").question, hanzi("a")),
        thread("copy").id,
    ],
)
def test_a_takedown_reaches_the_content_however_it_is_named(workspace, listed):
    copy = replace(article("copy", hanzi("a") + "望采纳"), answers=(Answer(hanzi("a") + "望采纳"),))
    take(workspace, [article("a"), article("b"), copy])
    (workspace.root / "list.txt").write_text(f"# asked by the author\r\n\r\n {listed}  # by mail\r\n", "utf-16")
    configure(workspace, "wikihow", release=ALL_IN_TRAIN | {"takedown_file": "list.txt"})
    manifest = release(workspace, "1")
    assert left_out(manifest) == {"takedown": 1}
    assert [row["context"] for row in released(workspace, "1").values()] == [hanzi("b")]
    assert "list.txt" not in json.dumps(manifest)


@pytest.mark.parametrize(
    ("listed", "stored", "other"),
    [
        ("example.org/view?id=1", "https://example.org/view?id=1", "https://example.org/view?id=2"),
        (
            "https://a.org/viewtopic.php?f=2&t=5&sid=9",
            "http://a.org/viewtopic.php?t=5",
            "http://a.org/viewtopic.php?t=6",
        ),
        ("https://a.org/questions/1/its-title/7#7", "https://a.org/questions/1", "https://a.org/questions/12"),
        ("https://m.a.org/q/1/345", "https://www.a.org/questions/1/title", "https://b.org/questions/1"),
        ("https://a.org/t/its-title/12/3", "https://a.org/t/12", "https://a.org/t/its-title/3"),
        ("https://a.org/threads/title.12/page-2", "https://a.org/threads/12/", "https://a.org/threads/title.13/"),
        ("https://a.org/how/index.html", "https://bob:se#cret@a.org:443/how/", "https://a.org/how/else"),
        ("https://a.org/u?to=************", "https://a.org/u?to=li@mail.a.cn", "https://a.org/u?to=nobody"),
        ("https://a.org/怎么做", "https://a.org/%E6%80%8E%E4%B9%88%E5%81%9A", "https://a.org/怎么"),
        ("https://en.m.a.org/wiki/A", "https://en.a.org/wiki/A", "https://de.a.org/wiki/A"),
        ("https://xn--fsqu00a.example/x", "https://例子.example/x", "https://例.example/x"),
        ("https://a.org/x", "https://web.archive.org/web/2020id_/https://a.org/x", "https://a.org/y"),
        ("https://redd.it/abc12", "https://new.reddit.com/r/tea/comments/abc12/why/", "https://redd.it/abc13"),
    ],
)
def test_a_takedown_knows_a_page_by_any_url_that_the_asker_can_see(workspace, listed, stored, other):
    take(workspace, [example(1, url=stored), example(2, url=other)])
    configure(workspace, release={"takedown": [listed]})
    assert Takedown(workspace).texts == [(listed, example(1).context)]


@pytest.mark.parametrize(
    "entry", ["mistyped", "https://example.org/q/9", "https://example.org/other/*", "https://*.example.org/*"]
)
def test_an_entry_that_matches_nothing_stops_the_release_unless_it_is_meant_for_later(workspace, entry):
    take(workspace, [example(1, url="https://example.org/q/1"), replace(example(2), id="li@example.org#2")])
    configure(workspace, release=ALL_IN_TRAIN | {"takedown": [entry]})
    with pytest.raises(SpanmillError, match="matches nothing"):
        release(workspace, "1")
    later = [f"? {entry}", "https://elsewhere.example/*", public_id("li@example.org#2")]
    configure(workspace, release=ALL_IN_TRAIN | {"takedown": later})
    assert left_out(release(workspace, "1")) == {"takedown": 1}


def test_a_takedown_knows_a_second_url_of_the_same_item(workspace):
    take(workspace, [example(1, url="https://example.org/1")])
    take(workspace, [example(1, url="https://example.net/1")])
    configure(workspace, release={"takedown": ["https://example.net/1"]})
    assert [text for _, text in Takedown(workspace).texts] == [example(1).context]


def test_what_was_taken_down_by_id_does_not_return_under_another(workspace):
    take(workspace, [example(1), example(2), example("again", context=example(1).context + "望采纳")])
    configure(workspace, release=ALL_IN_TRAIN | {"takedown": ["e1"]})
    assert left_out(release(workspace, "1")) == {"takedown": 2}
    assert "e1 on the takedown list" in release_story(workspace, "eagain")[0]


def test_a_takedown_reaches_a_passage_that_quotes_the_text_but_not_those_with_its_stock_phrase(workspace):
    told, phrase = hanzi("told", 70), hanzi("phrase", 20)
    texts = {"told": told, "phrase": phrase, "quotes": f"{hanzi(1, 90)}他说：“{told}”", "polite": hanzi(2) + phrase}
    take(workspace, [example(name, context=text) for name, text in texts.items()])
    configure(workspace, release=ALL_IN_TRAIN | {"takedown": ["etold", "ephrase"]})
    assert left_out(release(workspace, "1")) == {"takedown": 3}
    assert list(released(workspace, "1")) == ["epolite"]
    assert Takedown(workspace).covers([texts["quotes"], texts["polite"], ""]) == [True, False, False]


def test_a_missing_takedown_list_stops_the_release(workspace):
    take(workspace, map(example, range(5)))
    configure(workspace, release={"takedown_file": "list.txt"})
    with pytest.raises(SpanmillError, match="takedown list is missing"):
        release(workspace, "1")


def test_personal_details_are_masked_in_place_and_spans_that_are_hit_are_reported(workspace):
    context = "先写信给 wang@example.org 再等回音，" + hanzi(1)
    spans = (Span.cut(context, 0, 3), Span.cut(context, 5, 23))
    take(workspace, [replace(example(1), context=context, spans=spans, url="https://wang:secret@example.org/q/1")])
    take(workspace, [replace(example(2), context=context + "。", spans=(Span.cut(context, 5, 21),))])
    configure(workspace, release=ALL_IN_TRAIN)
    privacy = (manifest := release(workspace, "1"))["privacy"]
    assert left_out(manifest) == {"masked_answer": 1}
    row = released(workspace, "1")["e1"]
    assert row["context"] == context.replace("wang@example.org", "*" * 16)
    assert [span["text"] for span in row["spans"]] == ["先写信", "*" * 16 + " 再"]
    assert row["url"] == "https://example.org/q/1"
    assert privacy == {"masked": True, "examples_masked": 1, "spans_hit": [{"id": "e1", "start": 5, "end": 23}]}
    configure(workspace, release=ALL_IN_TRAIN, privacy={"mask": False})
    release(workspace, "2")
    assert released(workspace, "2")["e1"]["context"] == context


def test_an_example_that_is_masked_only_in_its_own_fields_is_counted(workspace):
    take(workspace, [replace(example(1), meta={"asked_by": "wang@example.org"}), example(2)])
    configure(workspace, release=ALL_IN_TRAIN)
    assert release(workspace, "1")["privacy"] == {"masked": True, "examples_masked": 1, "spans_hit": []}


def test_no_file_names_a_person_or_a_local_path(workspace):
    people = ("zhao@example.org", "qian@example.org", "sunli", "careless@example.org")
    take(workspace, [marked(str(n), *[[(0, 3)]] * 4, people=people) for n in range(5)])
    take(workspace, [example(1, url="https://example.org/1"), example(2, url="file:///home/sunli/page.html")])
    sources = {"forum": {"urls": ["https://example.org/"], "permission": "Granted by owner@example.org"}}
    configure(workspace, agreement={"exclude": [people[3]]}, sources=sources)
    manifest = release(workspace, "1")
    assert [(source["name"], source["examples"]) for source in manifest["sources"]] == [("imported", 6), ("forum", 1)]
    assert [source["permission"][:10] for source in manifest["sources"]] == ["", "Granted by"]
    for path in (workspace.releases / "1").iterdir():
        assert not [word for word in ("@example.org", "sunli", str(workspace.root)) if word in path.read_text("utf-8")]


def test_every_field_of_every_file_is_masked(workspace, pipeline):
    detail = "li@example.org"
    fields = dict.fromkeys(("site", "subject", "description", "author", "answer_type", "structure"), f"by {detail}")
    links = {"url": "https://li:secret@example.org/q", "author_url": f"https://li:secret@example.org/?to {detail}"}
    first = example(1, licence="cc-by-4.0", **fields, **links)
    take(workspace, [replace(first, id=detail, spans=tuple(replace(span, part=detail) for span in first.spans))])
    take(workspace, [example(2, site=detail), replace(example(3), id="a13800138000bcde")])
    votes = marked("4", *[[(0, 3)]] * 3)
    take(workspace, [replace(votes, item=replace(votes.item, id=f"4 {detail}", question=f"问 {detail}"))])
    configure(workspace, release=ALL_IN_TRAIN, select={"keywords": [detail]})
    made = pipeline.release("1", formats=[name for name in FORMATS if name != "parquet"], votes=True)
    for path in made.folder.rglob("*.*"):
        assert not [word for word in ("li@", "secret") if word in path.read_text("utf-8")], path
    assert "a13800138000bcde" in released(workspace, "1") and len(made) == 4 and made.verify().faults == []


def test_votes_are_a_marks_file_of_the_people_who_count_with_offsets_that_follow_joined_lines(cli, workspace, pipeline):
    context = "Steps:\n\n  Wash it.\r\n  Dry it.\nCall 138 0013\n8000 or 13900139000\n元旦"
    wash, dry = Span.cut(context, 10, 17), Span.cut(context, 22, 28)
    work = {"ann": (wash, dry), "bo": (wash, dry), "cy": (wash, dry), "dee": (wash,), "spammer": (dry,)}
    annotations = tuple(Annotation(name, spans, seconds=9) for name, spans in work.items())
    take(workspace, [AnnotatedItem(Item("x", "How?", context), annotations), example(1)])
    configure(workspace, release=ALL_IN_TRAIN, agreement={"exclude": ["spammer"]})
    assert "votes/train.jsonl" not in release(workspace, "1")["files"]
    made = pipeline.release("2", votes=True, join_lines=True)
    path = made.folder / "votes/train.jsonl"
    line, row = json.loads(path.read_bytes()), released(workspace, "2")["x"]
    assert line["context"] == row["context"] == "Steps: Wash it. Dry it. Call ************* or ***********元旦"
    assert [span["text"] for span in row["spans"]] == ["Wash it", "Dry it"]
    assert [vote["spans"] for vote in line["annotations"]] == [[[7, 14], [16, 22]]] * 3 + [[[7, 14]]]
    assert all(vote.keys() == {"annotator", "spans"} and vote["annotator"] not in work for vote in line["annotations"])
    assert cli("agreement", path, "--json").json()["passed"] == 1 and made.verify().faults == []


def test_a_release_gives_its_examples_in_python(workspace, pipeline):
    take(workspace, map(example, range(10)))
    first = pipeline.release("1")
    take(workspace, [example(10)])
    second = pipeline.release("2", formats="jsonl")
    assert (len(first), first.sizes) == (10, {"train": 8, "valid": 1, "test": 1})
    assert sorted(first.examples(), key=lambda one: one.id) == [example(n, answer_type="entity") for n in range(10)]
    assert first.table().groupby("split").size().to_dict() == first.sizes
    assert list(pipeline.releases()) == ["1", "2"]
    assert second.diff("1").table()[["kind", "id"]].values.tolist() == [["added", "e10"]]
    with pytest.raises(SpanmillError, match="no split 'dev'"):
        next(first.examples("dev"))


@pytest.mark.parametrize("version", ["", "../1", "a/b", ".hidden", "1.", "a b", "x" * 65, "1\n", "V1"])
def test_a_bad_or_taken_version_is_refused(workspace, version):
    (workspace.releases / "v1").mkdir(parents=True)
    with pytest.raises(SpanmillError, match=r"cannot name a version|never overwritten"):
        release(workspace, version)


def test_a_deleted_release_can_be_made_again_with_the_same_splits(workspace):
    take(workspace, map(example, range(20)))
    files = release(workspace, "1")["files"]
    shutil.rmtree(workspace.releases / "1")
    configure(workspace, release={"seed": 9})
    assert release(workspace, "1")["files"] == files


def test_a_full_disk_leaves_no_folder_and_fixes_no_split(workspace, monkeypatch):
    def fill_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    take(workspace, map(example, range(10)))
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(releasing, "write_card", fill_disk)
        release(workspace, "1")
    assert not list(workspace.releases.iterdir())
    assert workspace.count("SELECT count(*) FROM splits") == 0
    assert release(workspace, "1")["examples"] == 10


@pytest.mark.slow
@pytest.mark.parametrize(("moment", "stored"), [("build.write_card", 0), ("pathlib.Path.rename", 10)])
def test_after_a_kill_the_same_command_gives_the_whole_release(cli, workspace, moment, stored):
    take(workspace, map(example, range(10)))
    workspace.close()
    script = f"""if True:
        import os, pathlib, sys
        from spanmill import Pipeline
        from spanmill.dataset.release import build
        {moment} = lambda *_: os._exit(9)
        Pipeline.open(sys.argv[1]).release("1")"""
    assert subprocess.run([sys.executable, "-c", script, workspace.root]).returncode == 9
    with Workspace(workspace.root) as killed:
        assert (killed.count("SELECT count(*) FROM splits"), (killed.releases / "1").exists()) == (stored, False)
    cli("release", "-w", workspace.root, "1")
    assert [path.name for path in workspace.releases.iterdir()] == ["1"]
    with Workspace(workspace.root) as mended:
        homes = dict(mended.db.execute("SELECT item, split FROM splits"))
    assert homes == {id: row["split"] for id, row in released(workspace, "1").items()}


def test_options_stand_in_for_the_recipe(cli, workspace):
    take(workspace, [example(n, spans=n % 3) for n in range(20)])
    workspace.close()
    options = "--valid", "3", "--test", "25%", "--variant", "Expand", "--format", "JSONL,squad", "--json"
    manifest = cli("release", "-w", workspace.root, "1", *options).json()
    assert [counts["examples"] for counts in manifest["splits"].values()] == [12, 3, 5]
    assert {"jsonl/test.jsonl", "squad/test.json"} < set(manifest["files"])
    cli("verify", workspace.releases / "1")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "no items"),
        (("--test", "half"), "--test half"),
        (("--format", "xml"), "No format"),
        (("--variant", "x"), "multi"),
    ],
)
def test_the_command_says_what_is_wrong_in_a_line(cli, workspace, options, cause):
    workspace.close()
    error = cli("release", "-w", workspace.root, "1", *options, fails=True).err
    assert cause in error
    assert error.count("\n") == 1
    assert not workspace.releases.exists()
