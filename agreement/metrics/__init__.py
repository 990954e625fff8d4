"""Annotations as arrays, and the statistics of agreement over them."""
