"""The calls that make releases and correct examples, and `Release`, which reads one without a workspace."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import BadFile, SpanmillError
from ..core.files import InputFile
from ..core.progress import Progress, ProgressBars
from ..core.records import Example
from ..dataset.manifest import read_manifest
from ..dataset.release.notes import notes, split_warnings
from ..dataset.release.versions import versions
from .session import Session
from .status import workspace_funnel

if TYPE_CHECKING:
    import pandas as pd

    from ..baselines.benchmark.report import Benchmark
    from ..dataset.release.corrections import Corrected
    from ..dataset.release.diff import DatasetDiff
    from ..dataset.release.hub import Publication
    from ..dataset.release.tables import PaperTable
    from ..dataset.release.verify import VerifyReport


class Release:
    """One version of a dataset. `Pipeline.release` makes one, and `Release(folder)` opens anybody's."""

    def __init__(
        self, folder: Path | str, progress: Progress | None = None, manifest: dict[str, Any] | None = None
    ) -> None:
        self._folder = Path(folder)
        self.manifest = manifest or read_manifest(self._folder)
        self._progress = progress or ProgressBars()

    @property
    def folder(self) -> Path:
        return self._folder

    @property
    def version(self) -> str:
        return self.manifest["version"]

    @property
    def sizes(self) -> dict[str, int]:
        """The number of examples in each split."""
        return {split: counts["examples"] for split, counts in self.manifest["splits"].items()}

    @property
    def notes(self) -> list[str]:
        """What was left out, rescued, changed and masked, in sentences."""
        return list(notes(self.manifest))

    @cached_property
    def warnings(self) -> list[str]:
        """Warnings about the splits, the licence, and a layout that gives the answers away."""
        from ..dataset.release.card import card_warnings

        return [*split_warnings(self.manifest), *card_warnings(self._folder, self.manifest)]

    def examples(self, split: str | None = None) -> Iterator[Example]:
        """The examples of `train`, `valid` or `test`, or of all three."""
        from ..dataset.formats import read_examples

        if split and split not in self.sizes:
            raise SpanmillError(f"{self.folder} has no split {split!r}. Choose one of: {', '.join(self.sizes)}.")
        for name in [split] if split else self.sizes:
            for entry in read_examples(InputFile(self.folder / f"{name}.json")):
                if not isinstance(entry, Example):
                    raise BadFile(f"{entry}. The release is damaged: copy it again.")
                yield entry

    def table(self) -> "pd.DataFrame":
        """A row for each example, with its `split` and the fields of the split files."""
        import pandas as pd

        from ..dataset.formats.own import encode

        rows = ((split, row) for split in self.sizes for row in self.examples(split))
        return pd.DataFrame({"split": split} | encode(row) | {"split": split} for split, row in rows)

    def paper_tables(self, out: Path | str | None = None) -> "dict[str, PaperTable]":
        """The tables that a paper needs, by name. With `out`, a folder, each is written there as LaTeX and as CSV."""
        from ..dataset.release.tables import paper_tables, write_tables

        tables = paper_tables(self.folder, self.manifest)
        if out is not None:
            write_tables(tables, Path(out))
        return tables

    def verify(self) -> "VerifyReport":
        """Check the files against the manifest and the card. See `.ok`, `.faults` and `.warnings`."""
        return verify([self.folder], progress=self._progress)

    def benchmark(self, models: Sequence[str] | None = None, **options: Any) -> "Benchmark":
        """Compare readers on it, and write the table and the findings into its card. See `modelling.benchmark`."""
        from .modelling import DEFAULT_MODELS, benchmark

        defaults = {"progress": self._progress, "workspace": self.folder.resolve().parent.parent}
        return benchmark(self.folder, DEFAULT_MODELS if models is None else models, **defaults | options)

    def diff(self, older: "Release | Path | str") -> "DatasetDiff":
        """What was added, removed and relabelled since another release, given as itself, its folder or its version."""
        old = older.folder if isinstance(older, Release) else older
        return diff(old, self.folder, workspace=self.folder.parent.parent, progress=self._progress)

    def publish(self, repository: str, *, private: bool = True, dry_run: bool = False) -> "Publication":
        """Verify it, then upload it to OWNER/NAME on the Hugging Face Hub, as one commit tagged with its version."""
        from ..dataset.release.hub import publish

        return publish(self.folder, repository, private=private, dry_run=dry_run, progress=self._progress)

    def __len__(self) -> int:
        return self.manifest["examples"]

    def __repr__(self) -> str:
        sizes = ", ".join(f"{size:,} {split}" for split, size in self.sizes.items())
        return f"{type(self).__name__}({str(self._folder)!r}: {sizes})"


class DryRun(Release):
    """What a release would be: its manifest, sizes, notes and warnings."""

    @property
    def folder(self) -> Path:
        raise SpanmillError("A dry run leaves no files. Release without `dry_run` to get them.")


def release(
    session: Session,
    version: str,
    *,
    valid: float | str | None = None,
    test: float | str | None = None,
    variant: str | None = None,
    formats: Sequence[str] | None = None,
    rescue: bool | None = None,
    model_labels: str | None = None,
    votes: bool | None = None,
    join_lines: bool | None = None,
    mend_splits: bool | None = None,
    relabel: bool = False,
    redeal: bool = False,
    without_pull: bool = False,
    dry_run: bool = False,
) -> Release:
    """Pull the campaign's work, bring selection and the gate up to date, then write `releases/VERSION/`.

    An example keeps the split that it was published in, unless `redeal` is set. It keeps the spans that it was
    released with, unless its own annotations, its label or the merge setting have changed, or `relabel` is set.
    If the campaign's server cannot be reached, it stops, unless `without_pull` is set. A `dry_run` leaves no file
    and fixes no split, so its result has only a manifest, sizes and notes. The other options take the place of the
    settings under `[release]` in the recipe, for this release only.
    """
    from ..crawl.account import page_ids
    from ..dataset.release import build
    from .campaign.audit import audit_of
    from .campaign.work import pull_first

    options = {"valid": valid, "test": test, "variant": variant and variant.lower(), "rescue": rescue}
    options |= {"formats": [formats] if isinstance(formats, str) else formats, "mend_splits": mend_splits}
    options |= {"model_labels": model_labels, "votes": votes, "join_lines": join_lines}
    with session.writing(through=None, release=options) as workspace, session.executor() as executor:
        if finished := build.check_release(workspace, version):
            return Release(workspace.releases / version, session.progress, finished)
        if not without_pull:
            pull_first(session)
        session.refresh(workspace)
        manifest = build.release(
            workspace,
            version,
            relabel=relabel,
            redeal=redeal,
            dry_run=dry_run,
            funnel=workspace_funnel,
            pages_at=partial(page_ids, workspace),
            audit=lambda examples: (result := audit_of(workspace, examples)) and result.as_json(),
            executor=executor,
            progress=session.progress,
        )
    folder = session.workspace.releases / version
    return DryRun(folder, session.progress, manifest) if dry_run else Release(folder, session.progress)


def releases(session: Session) -> dict[str, Release]:
    """The workspace's releases by version, the oldest first."""
    with session.reading(through=None) as workspace:
        return {version: Release(workspace.releases / version, session.progress) for version in versions(workspace)}


def correct(
    session: Session,
    id: str,
    *,
    reason: str,
    spans: Iterable[Any] | None = None,
    question: str | None = None,
    context: str | None = None,
    drop: bool = False,
    by_model: bool = False,
) -> bool:
    """Correct one example for every later release, or drop it. True unless it was so already.

    A span is a text, a `Span`, or a start and an end in the stored context. The reason and the original are kept.
    With `by_model`, the spans are a model's, and so stay out of valid and test.
    """
    from ..dataset.release.corrections import Corrector

    edit = {"id": id, "reason": reason, "question": question, "context": context, "drop": drop}
    edit |= {"spans": spans if spans is None or isinstance(spans, str) else list(spans), "by_model": by_model}
    with session.writing() as workspace, workspace.transaction():
        return Corrector(workspace).apply_or_stop(edit)


def correct_from(
    session: Session, edits: "Path | str | Iterable[Mapping[str, Any]] | pd.DataFrame", *, encoding: str | None = None
) -> "Corrected":
    """Apply a file, a table or a list of edits, each with the arguments of `correct`. A bad one is set aside."""
    from ..dataset.release.corrections import Corrector, read_edits

    with session.writing() as workspace, workspace.transaction():
        return Corrector(workspace).apply_all(*read_edits(edits, encoding))


def undo_correction(session: Session, id: str) -> str:
    """Take back an example's newest correction, and give that correction's reason."""
    from ..dataset.release.corrections import Corrector

    with session.writing(through=None) as workspace, workspace.transaction():
        return Corrector(workspace).undo(id)


def corrections(session: Session) -> "pd.DataFrame":
    """A row for each edit: `id`, `made_at`, `reason`, `changed`, the `original` of each such part, and `undone`."""
    import pandas as pd

    from ..dataset.release.corrections import Correction, stored_corrections

    with session.reading(through=None) as workspace:
        return pd.DataFrame(stored_corrections(workspace), columns=list(Correction._fields))


def open_release(name: Path | str, *, workspace: Path | str = ".", progress: Progress | None = None) -> Release:
    """The release in this folder, or else the workspace's release of this version."""
    return Release(_locate(name, workspace), progress)


def verify(
    paths: Sequence[Path | str],
    *,
    workspace: Path | str = ".",
    encoding: str | None = None,
    progress: Progress | None = None,
) -> "VerifyReport":
    """Check one release in full, or check anybody's splits for wrong offsets, duplicates and leaks."""
    from ..dataset.release.verify import verify

    return verify([_locate(path, workspace) for path in paths], progress or ProgressBars(), encoding=encoding)


def diff(
    old: Path | str,
    new: Path | str,
    *,
    workspace: Path | str = ".",
    encoding: str | None = None,
    progress: Progress | None = None,
) -> "DatasetDiff":
    """Compare two releases, folders of splits or dataset files, example by example."""
    from ..dataset.release.diff import diff

    return diff(_locate(old, workspace), _locate(new, workspace), progress or ProgressBars(), encoding=encoding)


def _locate(name: Path | str, workspace: Path | str) -> Path:
    from ..dataset.formats.folders import locate

    return locate(Path(name), Path(workspace))
