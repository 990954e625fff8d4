"""A release's folder, and what can be done with one. None of this needs a workspace."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import BadFile, SpanmillError
from ..core.progress import Progress, ProgressBars
from ..core.records import Example

if TYPE_CHECKING:
    import pandas as pd

    from ..baselines.benchmark.report import Benchmark
    from ..dataset.release.diff import Difference
    from ..dataset.release.hub import Publication
    from ..dataset.release.tables import PaperTable
    from ..dataset.release.verify import Report


class Release:
    """One version of a dataset. `Pipeline.release` makes one, and `Release(folder)` opens anybody's."""

    def __init__(
        self, folder: Path | str, progress: Progress | None = None, manifest: dict[str, Any] | None = None
    ) -> None:
        from ..dataset.manifest import read_manifest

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
        from ..dataset.release.notes import notes

        return list(notes(self.manifest))

    @cached_property
    def warnings(self) -> list[str]:
        """What is doubtful about its splits and its licence, and whether its layout gives the answers away."""
        from ..dataset.release.card.files import card_warnings
        from ..dataset.release.notes import split_warnings

        return [*split_warnings(self.manifest), *card_warnings(self._folder, self.manifest)]

    def examples(self, split: str | None = None) -> Iterator[Example]:
        """The examples of `train`, `valid` or `test`, or of all three."""
        from ..core.files import InputFile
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

    def verify(self) -> "Report":
        """Check the files against the manifest and the card. See `.ok`, `.faults` and `.warnings`."""
        return verify([self.folder], progress=self._progress)

    def benchmark(self, models: Sequence[str] | None = None, **options: Any) -> "Benchmark":
        """Compare readers on it, and write the table and the findings into its card. See `modelling.benchmark`."""
        from .modelling import DEFAULT_MODELS, benchmark

        defaults = {"progress": self._progress, "workspace": self.folder.resolve().parent.parent}
        return benchmark(self.folder, DEFAULT_MODELS if models is None else models, **defaults | options)

    def diff(self, older: "Release | Path | str") -> "Difference":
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


def open_release(name: Path | str, *, workspace: Path | str = ".", progress: Progress | None = None) -> Release:
    """The release in this folder, or else the workspace's release of this version."""
    return Release(_locate(name, workspace), progress)


def verify(
    paths: Sequence[Path | str],
    *,
    workspace: Path | str = ".",
    encoding: str | None = None,
    progress: Progress | None = None,
) -> "Report":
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
) -> "Difference":
    """Compare two releases, folders of splits or dataset files, example by example."""
    from ..dataset.release.diff import diff

    return diff(_locate(old, workspace), _locate(new, workspace), progress or ProgressBars(), encoding=encoding)


def _locate(name: Path | str, workspace: Path | str) -> Path:
    from ..dataset.formats.folders import locate

    return locate(Path(name), Path(workspace))
