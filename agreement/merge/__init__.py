"""Making one answer of several annotators' spans."""

from ..metrics.marks import Marks
from .learned import can_learn, learned_merge
from .votes import Merged, vote

__all__ = ["Merged", "merge", "method_used"]


def method_used(marks: Marks, method: str) -> str:
    """With too little to learn from, the learned merge is a majority vote."""
    return "majority" if method == "learned" and not can_learn(marks) else method


def merge(marks: Marks, method: str = "learned") -> Merged:
    method = method_used(marks, method)
    return learned_merge(marks) if method == "learned" else vote(marks, method)
