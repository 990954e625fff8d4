"""Moved to `core/files/delimited.py`."""

from .files.delimited import csv_records, find_header

__all__ = ["csv_records", "find_header"]
