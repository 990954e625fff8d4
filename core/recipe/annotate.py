"""Who labels what, how they are tested, and what they are paid."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from .section import Section


class AnnotateSettings(Section):
    """Where spans come from, how the work is shared out, who may do it, and what it pays."""

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "wikihow": {"spans_from": "structure"},
        "webqa": {"spans_from": "structure", "review_pages": True},
    }

    spans_from: Literal["annotators", "structure", "model"] = "annotators"
    """"annotators" mark them; or they are the headlines in the page's "structure"; or a "model" marks them and one
    person checks each item."""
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
    """Hidden gold items mixed in for each ordinary one, while those from `annotate gold` or `import --gold` last."""
    pass_mark: float = Field(default=0.0, ge=0, le=1)
    """The least score on gold that is given work, such as 0.4. Someone who is surely below it later is paused."""
    pass_share: float = Field(default=1.0, gt=0, le=1)
    """The largest share of those tested that may pass, best first. With this or pass_mark set, newcomers practise
    and take a test."""
    practice_items: int = Field(default=3, ge=0, le=100)
    """Gold items that a newcomer does first, and sees the right spans and the note after each."""
    test_items: int = Field(default=10, ge=3, le=1000)
    """Gold items in a newcomer's test."""
    hourly_rate: float = Field(default=0.0, ge=0)
    """The pay for an hour of active time."""
    item_rate: float = Field(default=0.0, ge=0)
    """The pay for each item or decision, on top of any hourly pay."""
    currency: str = Field(default="", max_length=8)
    """Written after amounts, such as "CNY"."""
    budget: float = Field(default=0.0, ge=0)
    """A push gives out no more work than this pays for, counting all that was done. 0 is no limit."""
    stall_days: float = Field(default=7, gt=0, le=3650)
    """Someone who has work waiting and submits nothing for this many days loses it to others at the next push."""
    prefill: bool = False
    """Whether tasks open with the spans that `rank` or `annotate model --suggest` gave. It saves time and
    inflates kappa, so prefilled work is reported apart."""
    blind_share: float = Field(default=0.2, ge=0, le=1)
    """The share of items on which nobody sees a model's spans, as a control."""

    @model_validator(mode="after")
    def _budget_has_a_rate(self) -> Self:
        if self.budget and not self.is_paid:
            raise ValueError("a budget needs a rate of pay: set hourly_rate or item_rate under [annotate]")
        return self

    @property
    def has_test(self) -> bool:
        return self.pass_mark > 0 or self.pass_share < 1

    @property
    def is_paid(self) -> bool:
        return bool(self.hourly_rate or self.item_rate)
