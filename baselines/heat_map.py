"""ListReader's Figure 5: how likely each sentence is to be an answer, after each layer."""

from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from rich.cells import cell_len, set_cell_size

from ..core.charts import save_chart
from ..core.errors import SpanmillError
from ..core.records import Example
from ..core.text import clean_text
from .hardware import explaining_memory
from .models import ListReader
from .predictor import Predictor

MAX_SENTENCES = 1000
_SUFFIXES = (".png", ".svg", ".pdf")


def sentence_probabilities(predictor: Predictor, example: Example) -> dict[str, np.ndarray]:
    """Each sentence's probability of holding an answer, after each stage of the reader (E, A1, G1, A2, ...)."""
    reader = predictor.reader.eval()
    if not isinstance(reader, ListReader) or reader.settings.without == "sentences":
        raise SpanmillError("Only ListReader, with its sentence head, has a heat map. Train with --model listreader.")
    with explaining_memory(), torch.no_grad(), predictor.hardware.autocast():
        stages = reader.stages(predictor.collate([predictor.features(example)]).to(reader.encoder.device))
        logits = {stage: reader.sentence_classifier(passage.sentences)[0] for stage, passage in stages}
        return {stage: own.float().softmax(-1)[:, 1].cpu().numpy() for stage, own in logits.items()}


def draw_heat_map(predictor: Predictor, example: Example, path: Path) -> None:
    """A row for each sentence and a column for each stage. Sentences that the example's spans touch are starred."""
    if path.suffix.lower() not in _SUFFIXES:
        raise SpanmillError(f"{path}: a heat map cannot be saved so. End its name in {', '.join(_SUFFIXES)}.")
    sentences = predictor.features(example).context.sentence_offsets.tolist()
    if len(sentences) > MAX_SENTENCES:
        raise SpanmillError(f"A heat map shows up to {MAX_SENTENCES:,} sentences. Give a shorter context.")
    labels = []
    for number, (start, end) in enumerate(sentences, 1):
        star = "★ " * any(span.start < end and start < span.end for span in example.spans)
        labels.append(f"{star}{number}. {_shortened(example.context[start:end])}")
    save_chart(lambda: _figure(sentence_probabilities(predictor, example), labels, _shortened(example.question)), path)


def _figure(stages: dict[str, np.ndarray], labels: list[str], title: str) -> Figure:
    values = np.stack(list(stages.values()), axis=1)
    figure = Figure(figsize=(0.6 * len(stages), 0.3 * len(labels)), dpi=120)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(values, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        axes.text(column, row, f"{value:.2f}", ha="center", va="center", size=8, color="w" if value > 0.6 else "k")
    axes.set_xticks(range(len(stages)), list(stages))
    axes.set_yticks(range(len(labels)), labels)
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelleft=False, labelright=True)
    axes.set_title(title, loc="left")
    axes.set_xlabel("Probability of holding an answer, after the encoder (E), alignment (A) and graph (G)", loc="left")
    return figure


def _shortened(text: str, width: int = 64) -> str:
    line = " ".join(clean_text(text).split())
    return line if cell_len(line) <= width else set_cell_size(line, width - 1) + "…"
