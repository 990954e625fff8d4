"""Comparing readers on a dataset."""
