import gzip
import json
import resource
import subprocess

import pytest

MARKS = {
    "id": "fruit",
    "question": "有哪些水果",
    "context": "常见的有苹果和香蕉",
    "annotations": [{"annotator": name, "spans": [[4, 6], [7, 9]]} for name in "abc"],
}
PAGE = """<html><head><title>有哪些茶_百度知道</title></head><body>
<div id="wgt-ask"><span class="ask-title">有哪些茶</span></div>
<div id="best-content-1" accuse="aContent">绿茶和红茶</div><span id="evaluate-1" data-evaluate="4"></span>
</body></html>"""
EXAMPLE = {"id": "sea", "question": "Which seas?", "context": "Red", "spans": [{"start": 0, "end": 3, "text": "Red"}]}


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


@pytest.fixture
def root(workspace):
    workspace.close()
    return workspace.root


def test_a_folder_of_every_kind_goes_in_once(cli, root, tmp_path):
    files = {
        "marks.jsonl.gz": gzip.compress(lines(MARKS)),
        "page.HTM": PAGE.encode("gbk"),
        "examples.jsonl": lines(EXAMPLE),
        "table.csv": "问题,回答,点赞数\n如何泡茶,先烧水,5\n".encode("gb18030"),
        "photo.png": b"\x89PNG\r\n\x1a\n\0\0\0",
        ".DS_Store": b"\0",
    }
    (folder := tmp_path / "input").mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    first = cli("import", "-w", root, folder, "--json").json()
    assert first["added"] == {"pages": 1, "threads": 2, "answers": 2, "items": 1, "annotations": 3, "examples": 1}
    assert first["set_aside"] == {"unreadable_file": 1}
    assert cli("import", "-w", root, folder, "--json").json()["added"] == {}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.jsonl", b"", "empty"),
        ("cut.jsonl.gz", gzip.compress(lines(MARKS))[:40], "cut off"),
        ("cut.json", b'[{"question": "', "not valid JSON"),
        ("noise.bin", bytes(range(256)) * 8, "noise.bin"),
        ("deep.json", b"[" * 100_000, "nesting"),
        ("offset.jsonl", lines(EXAMPLE | {"spans": [{"start": 2, "end": 9, "text": "Blue"}]}), "line 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_line_and_changes_no_count(cli, root, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    [line] = cli("import", "-w", root, tmp_path / name, fails=True).err.splitlines()
    assert name in line and cause in line
    status = cli("status", "-w", root, "--json").json()
    assert (status["items"], status["threads"], sum(status["set_aside"].values())) == (0, 0, 1)


def test_a_bad_record_is_kept_with_its_reason_and_the_rest_goes_in(cli, root, tmp_path):
    (path := tmp_path / "marks.jsonl").write_bytes(b'{"id": "torn", "quest\n' + lines(MARKS))
    assert "line 1" in cli("import", "-w", root, path).err
    kept = cli("status", "-w", root, "--set-aside", "--json").json()
    assert (kept["reason"], kept["content"]) == ("not_json", '{"id": "torn", "quest')
    assert cli("status", "-w", root, "--json").json()["annotations"] == 3


def test_gold_examples_are_not_items_to_release(cli, root, tmp_path):
    (path := tmp_path / "gold.jsonl").write_bytes(lines(EXAMPLE))
    assert cli("import", "-w", root, "--gold", path, "--json").json()["added"] == {"gold_items": 1}
    assert cli("status", "-w", root, "--json").json()["items"] == 0


@pytest.mark.slow
def test_a_full_disk_gets_one_line_and_the_same_command_finishes_later(cli, command, root, tmp_path):
    path = tmp_path / "marks.jsonl"
    path.write_bytes(lines(*(MARKS | {"id": str(number)} for number in range(5000))))

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_200_000, 1_200_000))

    full = subprocess.run([command, "import", "-w", root, path], capture_output=True, text=True, preexec_fn=little_room)
    assert full.returncode == 1
    assert "space" in full.stderr.splitlines()[-1] and "Traceback" not in full.stderr
    partial = cli("status", "-w", root, "--json").json()
    assert partial["annotations"] == 3 * partial["items"] < 15000
    cli("import", "-w", root, path)
    assert cli("status", "-w", root, "--json").json()["annotations"] == 15000


def test_a_preview_needs_no_workspace_and_an_import_says_the_same_in_a_line(cli, root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("id,title,reply,votes\n1,How?,\x1b[2JSo,5\n")
    shown = cli("import", "--preview", "a.csv").out
    assert all(part in shown for part in ("a.csv: a table", "answer    reply", "Kept as meta: id", "[5 likes] [2JSo"))
    [preview] = cli("import", "-w", root, "--preview", "--json", "a.csv").json()
    assert preview["records"][0]["question"] == "How?"
    assert cli("status", "-w", root, "--json").json()["threads"] == 0
    said = cli("import", "-w", root, "a.csv").err
    assert "Read a.csv as a table: question from title, answer from reply, likes from votes; kept id as meta." in said
    assert "no column is called 'x'" in cli("import", "--preview", "a.csv", "--map", "likes=x", fails=True).err


def test_questions_are_offered_and_previewed_as_json_objects(cli, tmp_path):
    path = tmp_path / "posts.csv"
    path.write_text("title,num_comments,body\nWhich herbs grow indoors?,5,All of mine died. What else can I try?\n")
    offered = cli("import", "--preview", "--json", path, fails=True).json()["readings"][-1]["record"]
    [preview] = cli("import", "--preview", "--json", path, "--as", "questions", "--map", "question=title").json()
    assert [offered] == preview["records"] and offered["text"] == "Which herbs grow indoors?"
