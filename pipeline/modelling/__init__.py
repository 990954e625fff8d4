"""Training, running and comparing readers, and generating examples for them. None of this needs a workspace.

Each function takes files or examples. It draws bars in a terminal or a notebook, unless `progress` is given.
"""

from ...baselines.hardware import Hardware
from .benchmarking import Benchmark, benchmark
from .datasets import read_dataset, read_splits
from .generating import Generated, generate
from .predicting import Evaluation, Predicted, answer, draw_heat_map, evaluate, predict
from .training import Trained, train

__all__ = [
    "Benchmark",
    "Evaluation",
    "Generated",
    "Hardware",
    "Predicted",
    "Trained",
    "answer",
    "benchmark",
    "draw_heat_map",
    "evaluate",
    "generate",
    "predict",
    "read_dataset",
    "read_splits",
    "train",
]
