"""spanmill turns Q&A and how-to pages into multi-span question-answering datasets."""

from .core.errors import SpanmillError
from .core.records import AnnotatedItem, Annotation, Answer, Example, Item, SetAside, Span, Thread

__version__ = "0.1.0"

__all__ = [
    "AnnotatedItem",
    "Annotation",
    "Answer",
    "Example",
    "Item",
    "SetAside",
    "Span",
    "SpanmillError",
    "Thread",
]
