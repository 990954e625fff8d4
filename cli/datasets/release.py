"""`build-dataset release`."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer

from ..console import open_pipeline, plural, say, show, show_json, show_table
from ..option_groups import OptionGroup, taking, with_option_groups
from ..options import HERE, ClusterOption, JsonOption, WorkspaceOption

_SIZE = "A share, such as 0.1 or 10%, or a count."
_SIZES = ("examples", "multi_span", "single_span", "unanswerable")


@dataclass
class ReleaseOptions(OptionGroup):
    """`run --release` takes them too."""

    valid: Annotated[str | None, taking("SIZE", f"The size of the valid split. {_SIZE}")] = None
    test: Annotated[str | None, taking("SIZE", f"The size of the test split. {_SIZE}")] = None
    variant: Annotated[
        str | None, taking("NAME", "multi (two or more spans), answerable (one or more) or expand (any).")
    ] = None
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", metavar="NAME", help="Write this format too, such as parquet or chat. Repeatable."),
    ] = None
    rescue: Annotated[bool | None, typer.Option(help="Add trusted items that failed the gate, to train only.")] = None
    model_labels: Annotated[
        str | None, taking("MODEL", "Add this model's marks on items that nobody has annotated, to train.")
    ] = None
    votes: Annotated[bool | None, typer.Option(help="Add each annotator's own spans, under pseudonyms.")] = None
    join_lines: Annotated[
        bool | None, typer.Option(help="Put each context on one line, so that layout gives no answer away.")
    ] = None
    relabel: Annotated[
        bool, typer.Option("--relabel", help="Give released examples the spans that today's merge gives.")
    ] = False
    mend_splits: Annotated[
        bool | None, typer.Option(help="Withhold the leaks and repeats of the splits that a publisher gave.")
    ] = None
    redeal: Annotated[
        bool, typer.Option("--redeal", help="Deal all examples to the splits afresh, wherever they were published.")
    ] = False
    without_pull: Annotated[
        bool, typer.Option("--without-pull", help="Go on without the work that waits on the campaign's server.")
    ] = False

    def given(self) -> dict[str, Any]:
        formats = [name.strip() for given in self.formats or () for name in given.split(",")]
        return super().given() | ({"formats": formats} if formats else {})


@with_option_groups
def command(
    version: Annotated[str, typer.Argument(metavar="VERSION", help="A new name, such as 1.0.")],
    options: ReleaseOptions,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would be written. It leaves no file, and fixes no split.")
    ] = False,
    folder: WorkspaceOption = HERE,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Pull the campaign's work, bring selection and the gate up to date, then write releases/VERSION/.

    Options take the place of the settings under [release] in the recipe, for this release only.
    """
    with open_pipeline(folder, cluster) as pipeline:
        release = pipeline.release(version, dry_run=dry_run, **options.given())
    for note in release.notes:
        say(note)
    if as_json:
        show_json(release.manifest)
    else:
        rows = [(split, *(counts[size] for size in _SIZES)) for split, counts in release.manifest["splits"].items()]
        show_table(("split", "examples", "multi-span", "single-span", "unanswerable"), rows)
        if dry_run:
            show()
            show_table(("file", "bytes"), [(name, file["bytes"]) for name, file in release.manifest["files"].items()])
    examples = plural(len(release), "example")
    if dry_run:
        say(f"Would release {examples}. Nothing was written: leave out --dry-run to do it.")
    else:
        say(f"Released {examples} in {release.folder}. Next: `build-dataset verify {release.folder}`.")
