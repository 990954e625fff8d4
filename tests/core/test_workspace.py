import sqlite3
import threading
from contextlib import closing

import pytest

from spanmill.core import schema
from spanmill.core.errors import SpanmillError
from spanmill.core.output import writing
from spanmill.core.workspace import Workspace


def test_a_second_writer_is_told_so_but_a_reader_gets_in(workspace):
    workspace.set_fact("colour", "青")
    with pytest.raises(SpanmillError, match="Another command is writing"):
        Workspace(workspace.root, write=True, wait=0)
    with Workspace(workspace.root) as reader:
        assert reader.fact("colour") == "青"


def test_a_second_writer_waits_for_the_first(workspace):
    seen = []

    def write_second():
        with Workspace(workspace.root, write=True, wait=60) as second:
            seen.append(second.fact("first"))

    waiting = threading.Thread(target=write_second)
    waiting.start()
    workspace.set_fact("first", "done")
    workspace.close()
    waiting.join()
    assert seen == ["done"]


def test_a_failed_transaction_leaves_nothing(workspace):
    with pytest.raises(KeyError), workspace.transaction():
        workspace.set_fact("half", 1)
        raise KeyError
    assert workspace.fact("half") is None


def test_a_workspace_from_a_newer_release_is_refused(workspace):
    workspace.db.execute("PRAGMA user_version = 99")
    workspace.close()
    with pytest.raises(SpanmillError, match=r"format 99.*Upgrade"):
        Workspace(workspace.root)


def add_migration(folder, version, sql):
    (folder / f"v{version}").mkdir(exist_ok=True)
    (folder / f"v{version}/step.sql").write_text(sql)


def test_migrations_keep_data_and_a_failed_one_changes_nothing(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db", isolation_level=None)) as db:
        add_migration(tmp_path, 1, "CREATE TABLE notes (text); INSERT INTO notes VALUES ('kept');")
        schema.migrate(db, tmp_path)
        add_migration(tmp_path, 2, "DELETE FROM notes; NOT SQL;")
        with pytest.raises(sqlite3.OperationalError):
            schema.migrate(db, tmp_path)
        assert schema.stored_version(db) == 1
        add_migration(tmp_path, 2, "ALTER TABLE notes ADD likes DEFAULT 4;")
        schema.migrate(db, tmp_path)
        assert schema.stored_version(db) == 2
        assert db.execute("SELECT * FROM notes").fetchall() == [("kept", 4)]


def test_a_file_is_written_whole_or_not_at_all(tmp_path):
    path = tmp_path / "out.json"
    path.write_text("old")
    with pytest.raises(KeyError), writing(path) as file:
        file.write("half")
        raise KeyError
    assert [(found.name, found.read_text()) for found in tmp_path.iterdir()] == [("out.json", "old")]
