"""Input files as people save them: compressed, in folders or archives, in any encoding, as JSON, CSV or Parquet."""

from .archives import input_files
from .encodings import decode, known_encoding, to_utf8
from .input_file import InputFile, expand
from .json_records import Entry
from .lines import MAX_LINE_BYTES

__all__ = ["MAX_LINE_BYTES", "Entry", "InputFile", "decode", "expand", "input_files", "known_encoding", "to_utf8"]
