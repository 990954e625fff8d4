"""Dataset files, in and out."""

from .reading import read_examples, read_version, recognises
from .writing import FORMATS, write_examples

__all__ = ["FORMATS", "read_examples", "read_version", "recognises", "write_examples"]
