"""What `verify` found."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Check = Literal["checksums", "schema", "offsets", "duplicates", "leakage", "manifest", "card"]


class Fault(NamedTuple):
    check: Check
    kind: str
    """A short name to count it under, such as `same_question`."""
    place: str
    message: str


@dataclass
class Report:
    checks: tuple[Check, ...]
    """Those that were run."""
    examples: dict[str, int] = field(default_factory=dict)
    """How many could be read from each split."""
    faults: list[Fault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, check: Check, kind: str, place: str, message: str) -> None:
        self.faults.append(Fault(check, kind, place, message))
