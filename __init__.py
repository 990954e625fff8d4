"""spanmill turns Q&A and how-to pages into multi-span question-answering datasets."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .core.errors import SpanmillError
from .core.records import AnnotatedItem, Annotation, Answer, Example, Item, SetAside, Span, Thread

if TYPE_CHECKING:
    from .pipeline import Pipeline, Release
    from .pipeline.converting import convert

__version__ = "0.4.0"

__all__ = [
    "AnnotatedItem",
    "Annotation",
    "Answer",
    "Example",
    "Item",
    "Pipeline",
    "Release",
    "SetAside",
    "Span",
    "SpanmillError",
    "Thread",
    "convert",
]

_HOMES = {"Pipeline": ".pipeline", "Release": ".pipeline", "convert": ".pipeline.converting"}


def __getattr__(name: str) -> Any:
    """The pipeline is loaded on first use, so that `--help` and worker processes start without it."""
    if name not in _HOMES:
        raise AttributeError(f"module 'spanmill' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
