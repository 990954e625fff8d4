"""Who labels what."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from .section import Section


class AnnotateSettings(Section):
    """Where spans come from."""

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "wikihow": {"spans_from": "structure"},
        "webqa": {"spans_from": "structure", "review_pages": True},
    }

    spans_from: Literal["annotators", "structure"] = "annotators"
    """"annotators" mark them, or they are the headlines in the page's "structure"."""
    annotators_per_item: int = Field(3, ge=2)
    """How many people annotate each item."""
    review_pages: bool = False
    """Whether spans from structure wait for a person to accept or reject the page."""
