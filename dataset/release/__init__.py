"""Releases: the splits, their files and card, and the checks on them."""
