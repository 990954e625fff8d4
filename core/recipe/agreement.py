"""The gate and the merge."""

from typing import Literal

from pydantic import Field

from ..records import person_key
from .section import Section


class AgreementSettings(Section):
    """The gate and the merge."""

    gate: Literal["kappa", "trust", "quality"] = "kappa"
    """What the threshold applies to: an item's Fleiss' "kappa"; its "trust", the expected F1 of the merged spans
    against a further annotator; or the "quality" of all passing items, their expected exact F1 against gold."""
    threshold: float = Field(default=0.5, ge=-1, le=1)
    """An item passes if its kappa, or its trust, is strictly above this. Under "quality", the most trusted items
    pass, as many as reach this together. `build-dataset agreement --cost` shows what each threshold keeps."""
    unit: Literal["character", "word"] = "character"
    """What kappa rates: each "character" or each "word" of the context, white space aside."""
    tags: Literal["bio", "io"] = "bio"
    """"bio" rates a unit as beginning, inside or outside a span; "io" only as inside or outside."""
    merge: Literal["learned", "majority", "union", "intersection"] = "learned"
    """How annotators' spans become one answer: "learned" weighs each person by their record; "majority", "union"
    and "intersection" count heads."""
    exclude: tuple[str, ...] = Field(default=(), examples=['exclude = ["name@example.org", "A03-9f2c"]'])
    """Annotators whose work does not count, by name or pseudonym. Nothing is deleted."""
    model_margin: float = Field(default=0.1, ge=0, le=1)
    """The allowance that a model gets for being cheaper, in the test of whether it could stand in for an annotator:
    0.1 against crowd workers, 0.15 against trained people and 0.2 against experts."""

    def excludes(self, *names: str) -> bool:
        """Whether the person with this name or pseudonym is left out, in whatever letter case."""
        return not set(map(person_key, self.exclude)).isdisjoint(map(person_key, names))
