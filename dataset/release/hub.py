"""Uploading a release to the Hugging Face Hub, as one commit under a tag."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from ...core.errors import SpanmillError
from ...core.progress import SILENT, Progress
from ..manifest import MANIFEST_FILE, SPLITS, read_manifest
from .card import CROISSANT_FILE, README_FILE, shown_licence
from .card.facts import SCORES_FILE
from .licences import conflicts
from .verify import verify

_BESIDE_THE_DATA = (MANIFEST_FILE, README_FILE, CROISSANT_FILE, SCORES_FILE, "LICENSE")
_FROM_A_RELEASE = re.compile(
    rf"(\w+/)?({'|'.join(SPLITS)})\.(jsonl?|parquet)|{re.escape(SCORES_FILE)}|(original|documents|hard-negatives|beir)/.+|corrections\.jsonl"
)
_REPOSITORY = re.compile(r"\w[\w.-]*/\w([\w.-]{0,94}\w)?", re.ASCII)


@dataclass(frozen=True)
class Publication:
    """What was uploaded or, in a dry run, would be."""

    repository: str
    tag: str
    private: bool
    files: dict[str, int]
    """Each file's size in bytes."""
    warnings: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    """An earlier version's files that this one lacks. They stay under that version's tag."""
    url: str | None = None
    """The commit's page. None in a dry run."""


def publish(
    folder: Path, repository: str, *, private: bool = True, dry_run: bool = False, progress: Progress = SILENT
) -> Publication:
    """Verify the release, then upload it. A dry run contacts nobody.

    The token and the Hub's address are those that huggingface_hub is set up with.
    """
    if not _REPOSITORY.fullmatch(repository):
        raise SpanmillError(f"{repository[:80]!r} cannot name a dataset on the Hub. Write it as OWNER/NAME.")
    manifest, report = read_manifest(folder), verify([folder], progress)
    if report.faults:
        raise SpanmillError(
            f"{folder} does not verify, so nothing was uploaded. `build-dataset verify {folder}` lists its faults."
        )
    obstacle = report.unmasked_warning or next(conflicts(shown_licence(folder, manifest), manifest["sources"]), None)
    if obstacle and not private:
        raise SpanmillError(f"Nothing was uploaded. {obstacle} Without --public, it is uploaded for you alone.")
    names = [name for name in (*manifest["files"], *_BESIDE_THE_DATA) if (folder / name).is_file()]
    present = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    if others := sorted(set(present).difference(names)):
        report.warnings.append(f"Files that are no part of the release stay here: {', '.join(others):.200}.")
    sizes = {name: (folder / name).stat().st_size for name in names}
    planned = Publication(repository, manifest["version"], private, sizes, tuple(report.warnings))
    return planned if dry_run else _upload(folder, planned)


def _upload(folder: Path, planned: Publication) -> Publication:
    from huggingface_hub import get_token
    from huggingface_hub.errors import HfHubHTTPError
    from huggingface_hub.utils import httpx  # pyright: ignore[reportPrivateImportUsage]  # Since 1.31.

    log_in = "Run `hf auth login`, or set HF_TOKEN, with a token that may write"
    if not get_token():
        raise SpanmillError(f"There is no token for the Hub. {log_in}.")
    try:
        return _commit_and_tag(folder, planned)
    except (httpx.HTTPError, ValueError, RuntimeError) as error:
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403):
            raise SpanmillError(f"The Hub refused the token. {log_in} to {planned.repository}.") from error
        cause = " ".join(str(error).split()).rstrip(".")
        raise SpanmillError(f"The upload failed: {cause:.300}. Nothing was tagged, so run this again.") from error


def _commit_and_tag(folder: Path, planned: Publication) -> Publication:
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

    hub, name, tag = HfApi(library_name="spanmill"), planned.repository, planned.tag
    hub.create_repo(name, repo_type="dataset", private=planned.private, exist_ok=True)
    found = hub.dataset_info(name)
    if planned.private and not found.private:
        raise SpanmillError(f"{name} exists and is public. Give --public to publish there, or choose another name.")
    if found.private and not planned.private:
        raise SpanmillError(f"{name} exists and is private. Make it public on the Hub first, or leave out --public.")
    if any(ref.name == tag for ref in hub.list_repo_refs(name, repo_type="dataset").tags):
        raise SpanmillError(f"{name} has version {tag} already, and it is never replaced. Release another version.")
    there = hub.list_repo_files(name, repo_type="dataset")
    removed = tuple(path for path in there if _FROM_A_RELEASE.fullmatch(path) and path not in planned.files)
    operations = [CommitOperationAdd(path, folder / path) for path in planned.files]
    commit = hub.create_commit(
        name,
        [*operations, *map(CommitOperationDelete, removed)],
        commit_message=f"Release {tag}",
        repo_type="dataset",
        parent_commit=found.sha,
    )
    hub.create_tag(name, tag=tag, revision=commit.oid, repo_type="dataset")
    return replace(planned, removed=removed, url=commit.commit_url)
