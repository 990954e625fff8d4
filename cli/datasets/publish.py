"""`build-dataset publish`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ..console import plural, progress_bars, say, show_json, show_table
from ..options import HERE, JsonOption, WorkspaceOption


def command(
    release: Annotated[Path, typer.Argument(metavar="RELEASE", help="A release's folder or version.")],
    repository: Annotated[str, typer.Argument(metavar="OWNER/NAME", help="The dataset on the Hub, made if need be.")],
    public: Annotated[bool, typer.Option("--public", help="Let everybody see it. It is private otherwise.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Verify and list the files, but send nothing.")] = False,
    workspace: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Verify a release, then upload it to the Hugging Face Hub as one tagged commit."""
    from ...pipeline.release import open_release

    with progress_bars() as progress:
        opened = open_release(release, workspace=workspace, progress=progress)
        done = opened.publish(repository, private=not public, dry_run=dry_run)
    if as_json:
        show_json(asdict(done))
    else:
        show_table(("file", "bytes"), [*done.files.items(), *((name, "removed") for name in done.removed)])
    for warning in done.warnings:
        say(f"Warning: {warning}")
    where = f"the {'private' if done.private else 'public'} dataset {done.repository}, under the tag {done.tag}"
    if dry_run:
        say(f"Would upload {plural(len(done.files), 'file')} to {where}. Leave out --dry-run to do it.")
    else:
        say(f"Uploaded {plural(len(done.files), 'file')} to {where}: {done.url}")
