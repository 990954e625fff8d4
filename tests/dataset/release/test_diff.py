import json

from small_release import new_workspace, record, release, save, text


def ids(changes):
    return [change["id"] for change in changes]


def test_diff_shows_what_a_later_release_added_removed_and_relabelled(cli, tmp_path):
    workspace = new_workspace(tmp_path / "workspace")
    release(workspace, "1.0", map(record, range(10)))
    recipe = workspace / "spanmill.toml"
    edited = recipe.read_text("utf-8").replace("\ntakedown = []", '\ntakedown = ["e3"]')
    recipe.write_text(edited.replace('variant = "answerable"', 'variant = "expand"'), "utf-8")
    release(workspace, "1.1", [record(10), record(5) | {"spans": [[0, 3], [7, 9]]}])
    found = cli("diff", "1.0", "1.1", "-w", workspace, "--json").json()
    assert [ids(found[kind]) for kind in ("added", "removed", "relabelled", "moved")] == [["e10"], ["e3"], ["e5"], []]
    assert found["relabelled"][0]["spans_added"] == [{"start": 7, "end": 9, "text": text(5, 60)[7:9]}]
    assert found["unchanged"] == 8
    assert found["settings"] == {"release.variant": {"old": "answerable", "new": "expand"}}
    shown = cli("diff", workspace / "releases/1.0", workspace / "releases/1.1").out
    assert f"- 5-8 '{text(5, 60)[5:8]}'" in shown and "8 examples unchanged" in shown


def test_diff_shows_moves_and_changed_text_in_anybodys_folders(cli, tmp_path):
    save(tmp_path / "old/train.jsonl", [record(0), record(1)])
    save(tmp_path / "new/train.jsonl", [record(0, context=text(0, 60) + "。")])
    save(tmp_path / "new/test.jsonl", [record(1)])
    found = cli("diff", tmp_path / "old", tmp_path / "new", "--json").json()
    assert ids(found["text_changed"]) == ["e0"] and found["relabelled"] == []
    assert [(move["old_split"], move["split"]) for move in found["moved"]] == [("train", "test")]


def test_errata_are_written_by_the_suffix_and_list_a_move_and_a_mended_record(cli, tmp_path):
    save(tmp_path / "old/train.jsonl", [record(0), record(1) | {"spans": [[0, 999]]}])
    save(tmp_path / "new/train.jsonl", [record(1, spans=1)])
    save(tmp_path / "new/test.jsonl", [record(0)])
    command = "diff", tmp_path / "old", tmp_path / "new", "--errata"
    assert cli(*command, tmp_path / "errata.jsonl", "--json").json()["set_aside"] == 1
    rows = map(json.loads, (tmp_path / "errata.jsonl").read_text("utf-8").splitlines())
    assert [(row["id"], row["change"], row["old"]) for row in rows] == [("e1", "spans", ""), ("e0", "moved", "train")]
    cli(*command, tmp_path / "errata.md")
    assert "| e0 | test | moved | train | test |  |" in (tmp_path / "errata.md").read_text("utf-8")
    assert ".csv, .md or .jsonl" in cli(*command, tmp_path / "errata.txt", fails=True).err


def test_a_file_equals_itself_in_another_format_even_with_repeated_ids(cli, tmp_path):
    source = save(tmp_path / "a.jsonl", [record(0), record(1, id="e0")])
    cli("convert", source, tmp_path / "b.json", "--to", "squad")
    found = cli("diff", source, tmp_path / "b.json", "--json").json()
    assert found["unchanged"] == 2 and found["moved"] == found["added"] == found["removed"] == []
