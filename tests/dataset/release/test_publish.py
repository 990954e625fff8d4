import json

import pytest
from loopback_hub import TOKEN, Hub, Repository
from made_up_text import configure, example, take

from spanmill.core.errors import SpanmillError
from spanmill.dataset.release.card import write_card

pytestmark = pytest.mark.slow

NAME = "lab/steps"


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """huggingface_hub knows only the stand-in, and only this test's token."""
    from huggingface_hub import constants

    with Hub() as server:
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "token"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        for name in ("HUGGING_FACE_HUB_TOKEN", "HF_OIDC_RESOURCE"):
            monkeypatch.delenv(name, raising=False)
        yield server
        server.shutdown()


@pytest.fixture
def first(hub, workspace, pipeline):
    take(workspace, map(example, range(10)))
    return pipeline.release("1.0", formats=["parquet"])


def files_of(release):
    paths = (path for path in release.folder.rglob("*.*"))
    return {path.relative_to(release.folder).as_posix(): path.read_bytes() for path in paths} | {".gitattributes": b""}


def test_each_version_is_one_private_commit_under_its_tag(hub, first, pipeline, cli):
    assert "private dataset lab/steps, under the tag 1.0" in cli("publish", first.folder, NAME).err
    second = pipeline.release("1.1")
    done = second.publish(NAME)
    repository = hub.repositories[NAME]
    assert repository.private and len(repository.commits) == 1 + 2
    assert (repository.tagged("1.0"), repository.tagged("1.1")) == (files_of(first), files_of(second))
    assert len(done.removed) == 3 and done.url == f"{hub.url}/datasets/{NAME}/commit/{repository.head}"
    with pytest.raises(SpanmillError, match=r"has version 1\.0 already"):
        first.publish(NAME)
    assert len(repository.commits) == 3


def test_a_dry_run_lists_the_files_and_the_warnings_and_contacts_nobody(hub, first, cli):
    (first.folder / "annotators.txt").write_text("Ann")
    said = cli("publish", "1.0", NAME, "-w", first.folder.parent.parent, "--dry-run", "--json").json()
    assert said["files"].keys() == files_of(first).keys() - {".gitattributes", "annotators.txt"}
    assert "no licence" in said["warnings"][0] and "annotators.txt" in said["warnings"][-1]
    assert said["url"] is None and hub.requests == []


def test_nothing_is_sent_of_a_release_that_does_not_verify(hub, first):
    (first.folder / "test.json").write_text('{"version": "1.0", "data": []}')
    with pytest.raises(SpanmillError, match="does not verify"):
        first.publish(NAME)
    assert hub.requests == []


def test_a_public_dataset_is_written_to_only_when_that_is_asked_for(hub, first):
    hub.repositories |= {NAME: Repository(private=False), "lab/closed": Repository(private=True)}
    with pytest.raises(SpanmillError, match=r"is public\. Give --public"):
        first.publish(NAME)
    assert len(hub.repositories[NAME].commits) == 1
    assert not first.publish(NAME, private=False).private
    with pytest.raises(SpanmillError, match="exists and is private"):
        first.publish("lab/closed", private=False)


def test_after_a_failure_between_commit_and_tag_the_same_command_finishes(hub, first):
    hub.failing = "tag"
    with pytest.raises(SpanmillError, match="run this again"):
        first.publish(NAME)
    hub.failing = None
    first.publish(NAME)
    assert len(hub.repositories[NAME].commits) == 2 and hub.repositories[NAME].tagged("1.0") == files_of(first)


@pytest.mark.parametrize(
    ("name", "token", "cause"), [("steps", TOKEN, "OWNER/NAME"), (NAME, "", "no token"), (NAME, "old", "refused")]
)
def test_a_wrong_name_or_token_is_told_in_a_line(hub, first, cli, monkeypatch, name, token, cause):
    monkeypatch.setenv("HF_TOKEN", token)
    error = cli("publish", first.folder, name, fails=True).err
    assert cause in error and error.count("\n") == 1 and not hub.repositories


def test_a_licence_that_conflicts_with_a_sources_stops_a_public_upload(workspace, pipeline):
    take(workspace, [example(n, licence="cc-by-nc-4.0") for n in range(10)])
    configure(workspace, card={"licence": "mit"})
    made = pipeline.release("1")
    with pytest.raises(SpanmillError, match="forbids commercial use"):
        made.publish(NAME, private=False, dry_run=True)
    assert made.publish(NAME, dry_run=True).private


def test_details_that_an_older_spanmill_left_unmasked_stop_a_public_upload(workspace, pipeline):
    take(workspace, [example(n, subject="Ring (202) 555-0143") for n in range(10)])
    configure(workspace, privacy={"mask": False})
    made = pipeline.release("1")
    made.manifest["spanmill"], made.manifest["settings"]["privacy"]["mask"] = "0.1.0", True
    (made.folder / "manifest.json").write_text(json.dumps(made.manifest))
    write_card(made.folder)
    with pytest.raises(SpanmillError, match="would mask more"):
        made.publish(NAME, private=False, dry_run=True)
    assert made.publish(NAME, dry_run=True).private
