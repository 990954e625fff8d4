"""What `verify` found."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

CheckName = Literal[
    "checksums", "schema", "offsets", "duplicates", "leakage", "settings", "formats", "manifest", "card"
]


class Fault(NamedTuple):
    check: CheckName
    kind: str
    """A short name to count it under, such as `same_question`."""
    place: str
    message: str


@dataclass
class VerifyReport:
    checks: tuple[CheckName, ...]
    """The checks that were run."""
    examples: dict[str, int] = field(default_factory=dict)
    """How many examples could be read from each split."""
    faults: list[Fault] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Matters to settle before publishing that are not faults of the files, such as a licence."""
    notes: list[str] = field(default_factory=list)
    unmasked_warning: str | None = None
    """The warning that an older spanmill left details unmasked, if it did."""

    @property
    def ok(self) -> bool:
        return not self.faults

    def table(self) -> "pd.DataFrame":
        """A row for each fault."""
        import pandas as pd

        return pd.DataFrame(self.faults, columns=list(Fault._fields))

    def add(self, check: CheckName, kind: str, place: str, message: str) -> None:
        self.faults.append(Fault(check, kind, place, message))
