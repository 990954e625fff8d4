"""spanmill turns Q&A and how-to pages into multi-span question-answering datasets."""

from typing import TYPE_CHECKING, Any

from .core.errors import SpanmillError
from .core.records import AnnotatedItem, Annotation, Answer, Example, Item, SetAside, Span, Thread

if TYPE_CHECKING:
    from .pipeline import Pipeline

__version__ = "0.1.0"

__all__ = [
    "AnnotatedItem",
    "Annotation",
    "Answer",
    "Example",
    "Item",
    "Pipeline",
    "SetAside",
    "Span",
    "SpanmillError",
    "Thread",
]


def __getattr__(name: str) -> Any:
    """`Pipeline` is loaded on first use, so that `--help` and worker processes start without it."""
    if name != "Pipeline":
        raise AttributeError(f"module 'spanmill' has no attribute {name!r}")
    from .pipeline import Pipeline

    return Pipeline
