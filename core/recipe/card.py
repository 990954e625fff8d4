"""What the data card cannot learn from the data."""

from pydantic import Field

from .section import Section


class CardSettings(Section):
    """What the data card cannot learn from the data. Longer prose goes in a release's README.md and is carried on."""

    title: str = "Multi-span question answering"
    """The dataset's name."""
    description: str = ""
    """A sentence or two on what it is for."""
    creators: list[str] = []
    """The people or organisations that publish it."""
    homepage: str = ""
    """Where it is published."""
    licence: str = Field("", examples=['licence = "cc-by-sa-4.0"'])
    """The dataset's licence, as the Hugging Face Hub names it, or its URL. The sources' own terms still apply."""
    citation: str = ""
    """How to cite it, such as a BibTeX entry."""
    labelled_by: str = Field("", examples=['labelled_by = "Three paid students, all native speakers."'])
    """Who or what marked the spans. Credit the people behind imported labels, and say so if a model made any."""
    model_labelled: bool = False
    """Set this if a model, and not people, made the annotations. The card then says so throughout."""
