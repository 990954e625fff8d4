"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import SpanmillError

HERE = Path()


def _known_encoding(name: str | None) -> str | None:
    from ..core.files import known_encoding

    return known_encoding(name)


WorkspaceOption = Annotated[Path, typer.Option("--workspace", "-w", metavar="DIR", help="The workspace.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ClusterOption = Annotated[
    str | None, typer.Option("--cluster", metavar="ADDRESS", help="Spread the work over this Dask scheduler's workers.")
]
EncodingOption = Annotated[
    str | None,
    typer.Option("--encoding", metavar="NAME", callback=_known_encoding, help="The encoding of files not in UTF-8."),
]
MapOption = Annotated[
    list[str] | None,
    typer.Option("--map", metavar="FIELD=NAME", help="A file's own name for a field, e.g. context=text. Repeatable."),
]


def field_mapping(pairs: list[str] | None) -> dict[str, str]:
    """`--map` as a dictionary from our name for a field to the file's."""
    mapping = {}
    for pair in pairs or ():
        field, _, name = pair.partition("=")
        if not field or not name:
            raise SpanmillError(f"--map {pair}: write it as FIELD=NAME, such as --map context=text.")
        mapping[field.strip().lower()] = name.strip()
    return mapping
