"""Options that go together, declared once and given to a command as one value."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from typing import Any

import typer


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
