"""Options that several commands share, singly or as a group that is declared once."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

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


def taking(metavar: str, help: str, **limits: Any) -> Any:
    """An option that takes a value."""
    return typer.Option(metavar=metavar, help=help, **limits)


@dataclass
class OptionGroup:
    """Each field is an option. A command takes a group by `with_option_groups`."""

    def given(self) -> dict[str, Any]:
        """Those that differ from their defaults."""
        return {one.name: value for one in fields(self) if (value := getattr(self, one.name)) != one.default}


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each `OptionGroup` among the command's parameters, in that parameter's place."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: one.annotation for name, one in own.items() if is_dataclass(one.annotation)}
    shown = [
        part.replace(kind=part.KEYWORD_ONLY)
        for name, one in own.items()
        for part in (inspect.signature(groups[name]).parameters.values() if name in groups else [one])
    ]

    @wraps(command)
    def grouped(**arguments: Any) -> None:
        for name, group in groups.items():
            arguments[name] = group(**{one.name: arguments.pop(one.name) for one in fields(group)})
        command(**arguments)

    grouped.__signature__ = inspect.Signature(shown)  # pyright: ignore[reportAttributeAccessIssue]
    grouped.__annotations__ = {one.name: one.annotation for one in shown}
    return grouped
