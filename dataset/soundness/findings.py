"""One thing that may be wrong with a benchmark."""

from pydantic import BaseModel


class Finding(BaseModel, frozen=True):
    """`model_dump()` gives its JSON, and `model_validate()` reads that."""

    name: str
    """layout, question, test_size or more_annotation."""
    found: bool | None
    """Whether the data has this limitation. None if the evidence is too weak to say."""
    headline: str
    evidence: str
    remedy: str = ""
    figures: dict[str, float] = {}
    """The evidence for a program to read. Scores are in per cent."""

    def __str__(self) -> str:
        return " ".join(filter(None, [self.headline, self.evidence, self.remedy]))
