"""Expected failures, classed by what to do about them."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any


class SpanmillError(Exception):
    """An error that stops the command. Its message is one line: the cause, then what to do."""


class WorkspaceBusy(SpanmillError):
    """Another command is writing to the workspace."""


class BadFile(SpanmillError):
    """One input file cannot be read. A run over many files goes on with the next."""


class Uncertain(BadFile):
    """A file can be read in more than one way, and the user has to choose."""

    def __init__(
        self, file: str, cause: str, advice: str, readings: Mapping[str, Mapping[str, Any]], *, is_guess: bool = False
    ) -> None:
        """`readings` maps a short description of each reading to the import options that choose it.

        `is_guess` means that all of them may be wrong. `advice` is what to do when the readings cannot be shown.
        """
        super().__init__(f"{file}: {cause}. {advice}.")
        self.cause, self.readings, self.is_guess = cause, readings, is_guess


class BadRecord(SpanmillError):
    """One record is invalid. It is set aside under `reason`, and the run goes on."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason

    def __str__(self) -> str:
        return self.args[1]


def require_extra(extra: str, *modules: str) -> None:
    """Stop before any work starts if an optional dependency is absent."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise SpanmillError(
            f"This needs the extra '{extra}' ({', '.join(missing)} not installed). "
            f"In spanmill's checkout, run: pip install -c constraints.txt '.[{extra}]'"
        )
