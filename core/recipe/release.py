"""The settings of a release, of its masking, and of its data card."""

from typing import Any, Literal

from pydantic import Field, field_validator

from .section import Section

LEAST_SPANS = {"multi": 2, "answerable": 1, "expand": 0}
"""The fewest spans that an example must have in each variant."""


class ReleaseSettings(Section):
    """What a release holds. An example keeps the split of its first release, whatever is changed here."""

    valid: int | float = 0.1
    """The size of the valid split: a share such as 0.1, or a count such as 500. Train takes the rest."""
    test: int | float = 0.1
    """The size of the test split, likewise."""
    seed: int = 0
    """Another seed deals new examples to the splits in another way."""
    group_by: tuple[Literal["question", "context"], ...] = Field(default=("question", "context"), min_length=1)
    """Examples that share one of these, or a near-copy of it, go to the same split. "context" also covers a passage
    inside another, and a sentence that holds an answer."""
    by_document: bool = True
    """Whether the examples from one document go to the same split."""
    mend_splits: bool = False
    """Examples keep the split that their publisher gave them, even where those splits leak or repeat. Set this to
    withhold the leaks, from train first, and the repeats."""
    variant: Literal["multi", "answerable", "expand"] = "answerable"
    """"multi" holds examples with two or more spans; "answerable" adds those with one; "expand" adds those with
    none."""
    rescue: bool = False
    """Whether trusted items that failed the gate are added, to train only."""
    model_labels: str = ""
    """The name of a model whose spans are added, to train only, for items that nobody has annotated."""
    formats: tuple[str, ...] = Field(default=(), examples=['formats = ["parquet", "multispanqa"]'])
    """Further formats to write, each in a folder of its own. `build-dataset convert --help` lists them."""
    votes: bool = False
    """Whether each annotator's own spans are added, under pseudonyms, so that others can merge them their own way."""
    join_lines: bool | Literal["auto"] = "auto"
    """Whether each context is put on one line, so that line breaks do not show where its answers are. "auto" does as
    the last release did; in a first release, it joins them if the spans come from the pages' structure."""
    credit_all: bool = False
    """Authors are named where their text's licence asks for credit, as CC BY does. Set this to name them all."""
    takedown: tuple[str, ...] = Field(
        default=(), examples=['takedown = ["https://example.org/q/12", "https://example.net/*", "9c1f0e7ab3d25864"]']
    )
    """URLs and example ids to keep out of every later release. A * at the end of a URL stands for anything. A ? before
    an entry says that it need not match anything yet."""
    takedown_file: str = ""
    """A text file in the workspace with more of them, one on each line."""

    @field_validator("valid", "test", mode="before")
    @classmethod
    def _share_or_count(cls, given: Any) -> int | float:
        text = str(given).strip()
        try:
            size = float(text.removesuffix("%"))
        except ValueError:
            size = -1.0
        if text.endswith("%"):
            size /= 100
        elif size >= 0 and size.is_integer() and text != "1.0":
            return int(size)
        if not 0 <= size < 1:
            raise ValueError("give a share below 1, such as 0.1 or 10%, or a whole number of examples")
        return size


class PrivacySettings(Section):
    """Personal details."""

    mask: bool = True
    """Mask phone numbers, e-mail addresses, QQ and WeChat ids, ID and card numbers in tasks, reports and releases."""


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
