"""Input files as people save them: compressed, in folders or archives, in any encoding, as JSON, CSV or Parquet."""

from ..fields import Entry
from .archives import input_files
from .encodings import decode, known_encoding, to_utf8
from .input_file import InputFile, expand
from .spooled_records import SpooledRecords

__all__ = ["Entry", "InputFile", "SpooledRecords", "decode", "expand", "input_files", "known_encoding", "to_utf8"]
