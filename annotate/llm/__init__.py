"""Asking a language model for spans."""
