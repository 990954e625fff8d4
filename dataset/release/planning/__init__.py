"""Deciding what a release holds: which examples, with which spans, in which split."""
