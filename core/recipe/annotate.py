"""Who labels what."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from .section import Section


class AnnotateSettings(Section):
    """Where spans come from, and how the work is shared out."""

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "wikihow": {"spans_from": "structure"},
        "webqa": {"spans_from": "structure", "review_pages": True},
    }

    spans_from: Literal["annotators", "structure"] = "annotators"
    """"annotators" mark them, or they are the headlines in the page's "structure"."""
    annotators_per_item: int = Field(default=3, ge=2, le=100)
    """How many people annotate each item."""
    choose_contexts: bool = False
    """Whether a person first chooses the best contexts among each question's answers. Only those are annotated."""
    review_pages: bool = False
    """Whether spans from structure wait for a person to accept, correct or reject them."""
    review_imported: bool = False
    """Whether imported examples wait for a person to accept, correct or reject them."""
    projects: Literal["personal", "shared"] = "personal"
    """A "personal" Label Studio project for each annotator, or one "shared" project where the first to arrive get
    each task."""
    gold_share: float = Field(default=0.05, ge=0, le=1)
    """Hidden gold items mixed in for each ordinary one, while those from `build-dataset import --gold` last."""
    stall_days: float = Field(default=7, gt=0, le=3650)
    """Someone who has work waiting and submits nothing for this many days loses it to others at the next push."""
    prefill: bool = False
    """Whether tasks open with the spans that `rank` or `annotate model --suggest` gave. It saves time and
    inflates kappa, so prefilled work is reported apart."""
    blind_share: float = Field(default=0.2, ge=0, le=1)
    """The share of items that are never prefilled, as a control."""
