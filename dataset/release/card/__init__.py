"""A release's data card: a README for the Hugging Face Hub, and Croissant metadata."""

from .files import add_scores, write_card

__all__ = ["add_scores", "write_card"]
