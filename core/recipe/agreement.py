"""The gate and the merge."""

from typing import Literal

from pydantic import Field

from .section import Section


class AgreementSettings(Section):
    """The gate and the merge."""

    gate: Literal["kappa", "trust"] = "kappa"
    """What the threshold applies to: Fleiss' "kappa", or "trust", the expected F1 of the merged spans."""
    threshold: float = Field(default=0.5, ge=-1, le=1)
    """An item passes if its Fleiss' kappa is strictly above this. `build-dataset agreement --cost` shows what
    each threshold keeps."""
    unit: Literal["character", "word"] = "character"
    """What kappa rates: each "character" or each "word" of the context, white space aside."""
    tags: Literal["bio", "io"] = "bio"
    """"bio" rates a unit as beginning, inside or outside a span; "io" only as inside or outside."""
    merge: Literal["learned", "majority", "union", "intersection"] = "learned"
    """How annotators' spans become one answer: "learned" weighs each person by their record; "majority", "union"
    and "intersection" count heads."""
    exclude: tuple[str, ...] = Field(default=(), examples=['exclude = ["name@example.org", "A03-9f2c"]'])
    """Annotators whose work does not count, by name or pseudonym. Nothing is deleted."""

    def excludes(self, *names: str) -> bool:
        """Whether the person with this name or pseudonym is left out, in whatever letter case."""
        return not {name.strip().casefold() for name in self.exclude}.isdisjoint(name.casefold() for name in names)
