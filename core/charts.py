"""Saving a matplotlib figure whose labels may be Chinese, or anything that a user typed."""

import re
import warnings
from collections.abc import Callable
from pathlib import Path

from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure

from .output import replacing

_CHINESE_FONT = re.compile("Noto Sans (CJK|SC)|Source Han Sans|PingFang|Hiragino|Microsoft YaHei|WenQuanYi")


def save_chart(draw: Callable[[], Figure], path: Path) -> None:
    """Draw and save a figure, in the format of the path's suffix. `draw` runs here, as text gets its font when made."""
    fonts = ["DejaVu Sans", *sorted(filter(_CHINESE_FONT.match, font_manager.get_font_names()))]
    with rc_context({"font.family": fonts, "text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # It is drawn as a box.
        figure = draw()
        with replacing(path) as scratch:
            figure.savefig(scratch, format=path.suffix[1:].lower(), bbox_inches="tight")
