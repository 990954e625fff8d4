"""Workspaces that earlier releases wrote."""

import json
import os
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from spanmill import Pipeline, SpanmillError
from spanmill.core import schema
from spanmill.core.store.item_state import next_work_counts

STORED = Path(__file__).parents[1] / "stored"
COUNTS = ("threads", "answers", "items", "annotations", "set_aside", "releases")
both = pytest.mark.parametrize("name", ["released", "mid-campaign"])


@pytest.fixture
def stored(tmp_path):
    for path in STORED.glob("*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(tmp_path, filter="data")
    return tmp_path


def contents(root, like=None):
    """The database's version, and each table's rows: under the columns of `like`, if that is given."""
    with closing(sqlite3.connect(root / "spanmill.db")) as db:
        tables = {}
        for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            if like is None or table in like:
                rows = db.execute(f"SELECT {', '.join(like[table][0]) if like else '*'} FROM {table}")
                tables[table] = [column[0] for column in rows.description], rows.fetchall()
        return schema.stored_version(db), {table: found for table, found in tables.items() if found[1]}


def assert_reads_as_before(cli, root, out):
    before, now = json.loads((root / "status.json").read_text()), cli("status", "-w", root, "--json").json()
    assert {name: now[name] for name in COUNTS} == {name: before[name] for name in COUNTS}
    cli("annotate", "export", out, "-w", root)
    assert out.read_text("utf-8") == (root / "marks.jsonl").read_text("utf-8")
    first = json.loads(out.read_text("utf-8").splitlines()[0])
    assert "Annotation by " in cli("explain", "-w", root, first["id"]).out


@pytest.mark.parametrize("name", ["released", "mid-campaign", "with-models", "with-audit", "with-documents"])
def test_reading_changes_nothing(cli, stored, name):
    before = (stored / name / "spanmill.db").read_bytes()
    assert_reads_as_before(cli, stored / name, stored / "out.jsonl")
    assert (stored / name / "spanmill.db").read_bytes() == before


@pytest.mark.parametrize("upgraded", [False, True])
def test_a_read_only_workspace_is_read_and_refuses_a_write(cli, stored, monkeypatch, upgraded):
    root = stored / "mid-campaign"
    if upgraded:
        cli("select", "-w", root)
    files = {path: path.stat().st_mtime_ns for path in (root, *root.rglob("*"))}
    root.chmod(0o555)
    allowed = os.access  # Permissions do not bind the superuser, whom CI may run as.
    monkeypatch.setattr(os, "access", lambda path, mode: (Path(path), mode) != (root, os.W_OK) and allowed(path, mode))
    assert_reads_as_before(cli, root, stored / "out.jsonl")
    assert "read-only" in cli("select", "-w", root, fails=True).err
    assert {path: path.stat().st_mtime_ns for path in (root, *root.rglob("*"))} == files
    root.chmod(0o755)


@both
def test_the_first_write_upgrades_it_and_keeps_every_row(stored, name):
    _, before = contents(stored / name)
    for worked_out_again in ("facts", "measures"):
        before.pop(worked_out_again, None)
    if "studio_projects" in before:
        columns = before["studio_projects"][0]
        columns[columns.index("guidelines")] = "settings"  # Its name in version 3.
    with Pipeline.open(stored / name) as pipeline:
        pipeline.status()
        with pipeline.workspace.writing():
            assert pipeline.status().items == len(before["items"][1])
    assert contents(stored / name, like=before) == (schema.latest_version(), before)


def test_a_kill_halfway_through_the_upgrade_loses_nothing(cli, stored):
    root = stored / "mid-campaign"
    before = contents(root)
    script = """if True:
        import os, sqlite3, sys
        from spanmill.core import schema
        db = sqlite3.connect(sys.argv[1], isolation_level=None)
        db.execute("PRAGMA cache_size = 1")
        db.set_trace_callback(lambda statement: "people_annotations" in statement and os._exit(9))
        schema.migrate(db)"""
    assert subprocess.run([sys.executable, "-c", script, root / "spanmill.db"]).returncode == 9
    assert contents(root) == before
    cli("select", "-w", root)
    assert_reads_as_before(cli, root, stored / "out.jsonl")


def test_a_campaign_goes_on_from_where_it_stood(stored):
    with Pipeline.open(stored / "mid-campaign") as pipeline:
        assert pipeline.campaign.started and pipeline.agreement().passed == 2
        assert pipeline.items().state.value_counts().to_dict() == {"awaits_annotators": 3, "passed": 2}
        stories = [" ".join(pipeline.explain(item)) for item in pipeline.items().query("state != 'passed'").index]
        assert all("it is with A0" in story for story in stories)
        assert sum("skipped it" in story for story in stories) == 1


def test_a_new_release_keeps_the_old_ones_splits_and_spans(stored):
    with Pipeline.open(stored / "released") as pipeline:
        old, new = pipeline.releases()["1.0"], pipeline.release("1.1")
    assert old.verify().ok and new.verify().ok
    for split in ("train", "valid", "test"):
        assert [(one.id, one.spans) for one in new.examples(split)] == [
            (one.id, one.spans) for one in old.examples(split)
        ]


def test_an_old_sqlite_is_named_before_any_work(stored, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(SpanmillError, match=r"needs 3\.35"):
        Pipeline.open(stored / "released")


def test_all_that_models_made_of_items_moves_into_one_table(stored):
    with Pipeline.open(stored / "with-models") as pipeline, pipeline.workspace.writing():
        query = "SELECT purpose, annotator, score FROM suggestions ORDER BY 1, 3"
        assert pipeline.workspace.db.execute(query).fetchall() == [
            *[("doubt", "cross-validation", 0.5), ("doubt", "cross-validation", 0.75)],
            *[("marks", "m1", None)] * 2,
            ("queue", "tagger", 0.75),
        ]
        assert pipeline.status().annotations == 6 and next_work_counts(pipeline.workspace)["adjudication"] == 1
        assert sorted(pipeline.items().state) == ["awaits_annotators", "model_labelled", "passed", "passed"]


@pytest.mark.parametrize("name", ["with-models", "with-parts"])
def test_a_release_after_the_upgrade_has_the_same_spans_with_their_parts_and_confidences(stored, name):
    with Pipeline.open(stored / name) as pipeline:
        old, new = pipeline.releases()["1.0"], pipeline.release("1.1")
    before, after = ([[span.as_json() for span in one.spans] for one in made.examples("train")] for made in (old, new))
    assert after == before and any(len(span) > 3 for spans in after for span in spans)
    assert old.verify().ok and new.verify().ok and not new.manifest["changes"]["relabelled"]


@pytest.mark.parametrize(("name", "latest"), [("with-audit", "1.1"), ("with-documents", "1.0")])
def test_a_workspace_of_version_3_gives_the_same_funnel_and_split_files_again(stored, name, latest):
    before = json.loads((stored / name / "status.json").read_text())
    with Pipeline.open(stored / name) as pipeline:
        old, new = pipeline.releases()[latest], pipeline.release("2.0")
        assert [step.as_json() for step in pipeline.status().funnel if step.name != "gold"] == before["funnel"]
    assert old.verify().ok and new.verify().ok
    for file in ("train.json", "valid.json", "test.json"):
        assert (new.folder / file).read_bytes().replace(b"2.0", latest.encode(), 1) == (old.folder / file).read_bytes()


def test_gold_an_audit_and_a_correction_of_version_3_are_still_there(stored):
    with Pipeline.open(stored / "with-audit") as pipeline:
        assert pipeline.campaign.gold.status().marked == 3
        [gold] = (step for step in pipeline.status().funnel if step.name == "gold")
        assert (gold.entered, gold.kept, gold.dropped) == (24, 21, {"drawn_as_gold": 3})
        assert pipeline.campaign.audit.status().reviewed == 6
        assert list(pipeline.corrections().reason) == ["A typo"]


def test_the_upgrade_credits_each_decided_label_to_the_person_who_made_it(stored):
    review = "INSERT INTO reviews (item, step, accepted, reviewer) VALUES (?, ?, 1, ?)"
    label = "INSERT INTO labels (item, kind, origin, spans) VALUES (?, 'adjudicated', ?, '[]')"
    with closing(sqlite3.connect(stored / "with-audit" / "spanmill.db", isolation_level=None)) as db:
        [(item, auditor)] = db.execute("SELECT item, reviewer FROM audit_items WHERE position = 0")
        db.executemany(review, [(item, "page", "A07"), (item, "adjudication", "A08")])
        db.executemany(label, [(item, "reviewer"), (item, "adjudicator"), (item, "reviewer")])
        db.execute("UPDATE audit_items SET label = (SELECT max(number) FROM labels) WHERE position = 0")
        schema.migrate(db)
        credited = db.execute("SELECT reviewer FROM labels WHERE item = ? ORDER BY number", (item,)).fetchall()
    assert auditor and credited == [("A07",), ("A08",), (auditor,)]


def test_a_pdf_of_version_3_opens_and_its_annotated_passages_find_their_new_pages(stored):
    def places():
        annotated = pipeline.items().query("state != 'awaits_annotators'")
        return sorted(annotated[["document_start", "document_page"]].values.tolist())

    with Pipeline.open(stored / "with-pdf") as pipeline:
        pages = "SELECT page_starts FROM documents"
        assert pipeline.workspace.row(pages).page_starts == "[0, 42, 137, 230, 230]"  # The fourth page is empty.
        assert [passage.document_page for passage in pipeline.documents.passages()] == [1, 2]
        pipeline.select()
        assert places() == [[47, 2], [137, 3], [230, 5]]

        assert pipeline.import_files(stored / "with-pdf/manual").added == {"changed_documents": 1}
        assert json.loads(pipeline.workspace.row(pages).page_starts) == [[0, 1], [42, 2], [137, 3], [230, 5]]
        pipeline.select()
        assert places() == [[47, 2], [137, 3], [230, 5]]


def test_an_open_pipeline_sees_what_a_command_beside_it_upgrades_and_adds(cli, stored):
    (stored / "new.jsonl").write_text(json.dumps({"question": "卖什么？", "context": "卖苹果。", "annotations": []}))
    with Pipeline.open(stored / "released") as pipeline:
        before = len(pipeline.items())
        cli("import", "-w", stored / "released", stored / "new.jsonl")
        assert len(pipeline.items()) == before + 1
