"""The funnel: for each step, how many records entered it and what became of them."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Step:
    """One row of the funnel. Every record that entered is kept, dropped for a reason or waiting for something."""

    name: str
    unit: str
    entered: int
    kept: int
    dropped: dict[str, int] = field(default_factory=dict)
    waiting: dict[str, int] = field(default_factory=dict)
    kept_as: dict[str, int] = field(default_factory=dict)
    """Kinds of kept records that are also counted by themselves, such as rescued items."""

    @property
    def unaccounted(self) -> int:
        """The records that are in no count. It should be zero; `entered` is counted separately to check that."""
        return self.entered - self.kept - sum(self.dropped.values()) - sum(self.waiting.values())

    def as_json(self) -> dict[str, Any]:
        return {
            "step": self.name,
            "unit": self.unit,
            "in": self.entered,
            "kept": self.kept,
            "dropped": self.dropped,
            "waiting": self.waiting,
            **({"kept_as": self.kept_as} if self.kept_as else {}),
        }
