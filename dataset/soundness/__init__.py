"""Whether a dataset is a sound benchmark, as far as that can be told without a trained reader."""

from .findings import Finding
from .joining import join_lines
from .layout import layout_finding

__all__ = ["Finding", "join_lines", "layout_finding"]
