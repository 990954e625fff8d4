"""Measuring agreement, gating on it and merging annotators' spans.

A source packs annotations into batches of arrays. An `Analysis` measures and merges them, and gives a `Gate`.
`verdicts` sums that up and stores it, and `result.Agreement` is what callers get.
"""
