"""Parsing: from a page's bytes to its threads and links."""
