"""Input files as people save them: compressed, in folders or archives, in any encoding, as JSON or JSON Lines."""

from .archives import input_files
from .encodings import decode
from .input_file import InputFile, expand
from .lines import MAX_LINE_BYTES

__all__ = ["MAX_LINE_BYTES", "InputFile", "decode", "expand", "input_files"]
