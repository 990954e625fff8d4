"""The span part of MTMSN (Hu et al., 2019): count the spans, then take that many which do not overlap."""

import torch
from torch import Tensor, nn

from ..features import Batch
from .reader import Logits, Reader, SentenceEncoder, WordRange, classifier, masked

BASE_LAYER, START_LAYER, END_LAYER = -2, -4, -3
MAX_SPANS = 32
BEAM = 20
LENGTH_PENALTY = 0.05


class Mtmsn(Reader):
    def add_layers(self) -> None:
        self.question_poolers = nn.ModuleList(SentenceEncoder(self.width) for _ in range(3))
        self.passage_pooler = SentenceEncoder(self.width)
        self.start, self.end = classifier(4 * self.width, 1), classifier(4 * self.width, 1)
        self.counter = classifier(3 * self.width, MAX_SPANS + 1)

    def read(self, batch: Batch) -> tuple[Tensor, Logits]:
        layers = list(self.run_encoder(batch, output_hidden_states=True).hidden_states or ())[1:]
        passages, questions = [], []
        for depth, pooler in zip((BASE_LAYER, START_LAYER, END_LAYER), self.question_poolers, strict=True):
            states = layers[max(depth, -len(layers))]  # A shallow encoder gives its first in place of those it lacks.
            passages.append(batch.context.stitch(states))
            questions.append(pooler(batch.question.stitch(states), batch.question.mask[:, None]))
        base, start, end = (torch.cat([p, p * q], dim=-1) for p, q in zip(passages, questions, strict=True))
        mask = batch.context.mask
        whole = [self.passage_pooler(passages[0], mask[:, None]), questions[0], layers[-1][batch.first_window, :1]]
        return passages[0], {
            "starts": masked(self.start(torch.cat([base, start], dim=-1))[..., 0], mask),
            "ends": masked(self.end(torch.cat([base, end], dim=-1))[..., 0], mask),
            "count": self.counter(torch.cat(whole, dim=-1))[:, 0],
        }

    def span_loss(self, scores: Logits, batch: Batch) -> Tensor:
        def of_boundaries(logits: Tensor, gold: Tensor) -> Tensor:
            # A mean over spans. The paper's summed probability is already high when just one span is found.
            return -torch.where(gold, logits.log_softmax(1), 0).sum(1) / gold.sum(1).clamp(min=1)

        count = batch.starts.sum(1).clamp(max=MAX_SPANS)
        count_loss = nn.functional.cross_entropy(scores["count"].float(), count, reduction="none")
        return of_boundaries(scores["starts"], batch.starts) + of_boundaries(scores["ends"], batch.ends) + count_loss

    def decode(self, scores: Logits, lengths: list[int]) -> list[list[WordRange]]:
        counts = scores["count"].argmax(-1).tolist()
        return list(map(self._best_spans, scores["starts"], scores["ends"], counts, lengths))

    def _best_spans(self, start_logits: Tensor, end_logits: Tensor, count: int, length: int) -> list[WordRange]:
        """Non-maximum suppression over the pairs of the best starts and ends."""
        beam = min(length, max(BEAM, count))
        starts, ends = (logits[:length].softmax(0).topk(beam) for logits in (start_logits, end_logits))
        first, last = starts.indices[:, None], ends.indices[None]
        score = starts.values.log()[:, None] + ends.values.log()[None] - LENGTH_PENALTY * (last - first + 1)
        # The spans share one softmax, so each probability is multiplied by their count.
        confidence = (count * torch.minimum(starts.values[:, None], ends.values[None])).clamp(max=1)
        free, found = first <= last, []
        while len(found) < count and free.any():
            row, column = divmod(int(masked(score.clamp(min=-1e9), free).argmax()), beam)
            run = WordRange(int(first[row, 0]), int(last[0, column]) + 1, float(confidence[row, column]))
            free &= (last < run.start) | (first >= run.end)
            found.append(run)
        return sorted(found)
