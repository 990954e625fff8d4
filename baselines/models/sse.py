"""SSE, BERT's single-span extractor (Devlin et al., 2019), trained on each example's first span."""

import torch
from torch import Tensor, nn

from ..features import Batch
from .reader import Logits, Reader, WordRange, classifier, masked


class Sse(Reader):
    """Position 0 is the first special token, and stands for "no answer". Word i is at position i + 1."""

    def add_layers(self) -> None:
        self.boundaries = classifier(self.width, 2)

    def read(self, batch: Batch) -> tuple[Tensor, Logits]:
        states = self.encode(batch)
        words = batch.context.stitch(states)
        places = torch.cat([states[batch.first_window, :1], words], dim=1)
        allowed = nn.functional.pad(batch.context.mask, (1, 0), value=True)
        starts, ends = masked(self.boundaries(places), allowed[..., None]).unbind(-1)
        return words, {"starts": starts, "ends": ends}

    def span_loss(self, scores: Logits, batch: Batch) -> Tensor:
        def of_first(logits: Tensor, gold: Tensor) -> Tensor:
            return nn.functional.cross_entropy(logits, (gold.int().argmax(1) + 1) * gold.any(1), reduction="none")

        return (of_first(scores["starts"], batch.starts) + of_first(scores["ends"], batch.ends)) / 2

    def decode(self, scores: Logits, lengths: list[int]) -> list[list[WordRange]]:
        return list(map(self._best_span, scores["starts"], scores["ends"], lengths))

    def _best_span(self, starts: Tensor, ends: Tensor, length: int) -> list[WordRange]:
        """The likeliest start and end in the right order, unless "no answer" is likelier."""
        starts, ends = starts[: length + 1].softmax(0), ends[: length + 1].softmax(0)
        best_so_far, start_for = starts[1:].cummax(0)
        chance, end = (best_so_far * ends[1:]).max(0)
        return [WordRange(int(start_for[end]), int(end) + 1, float(chance))] if chance > starts[0] * ends[0] else []
