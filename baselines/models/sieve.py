"""Sieve: every candidate span gets a score, and those above a learnt threshold are the answers.

The idea of scoring spans in place of tagging words is SpanQualifier's (Huang et al., CIKM 2023). The score, the
threshold and the loss are ours; docs/reference/readers.md gives the reasons.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn

from ..features import B, Batch, Features, I, O
from .reader import Logits, Reader, WordRange, classifier, masked

PAIR_WIDTH = 64
MAX_WORDS = 256
WIDTH_CLASSES = 17
"""Span widths up to `MAX_WORDS` are bucketed on a log scale, with two buckets for each doubling."""
TAG_WEIGHT = 10
LENIENCE = 1.0
"""How much lower the threshold is in decoding than in the loss. F1 gains from spans with a probability under 0.5."""


class Sieve(Reader):
    """`spans` is [example, first word, width - 1]: each candidate's score less the threshold."""

    rate_factor = 5.0
    widest: Tensor
    fewest: Tensor

    def add_layers(self) -> None:
        self.boundaries = classifier(self.width, 2)
        self.tagger = classifier(self.width, 3)
        self.first, self.last = classifier(self.width, PAIR_WIDTH), classifier(self.width, PAIR_WIDTH)
        self.widths = nn.Parameter(torch.zeros(WIDTH_CLASSES, PAIR_WIDTH))
        self.pair = nn.Parameter(torch.zeros(PAIR_WIDTH))
        self.threshold = classifier(self.width, 1)
        self.register_buffer("widest", torch.tensor(1))
        self.register_buffer("fewest", torch.tensor(0))

    def prepare(self, training: Sequence[Features]) -> None:
        """Record the widest training span, and the fewest spans in an example (up to 2). It never predicts fewer."""
        self.fewest.fill_(min(2, *(int((features.tags == B).sum()) for features in training)))
        numbered = (np.cumsum(features.tags == B)[features.tags != O] for features in training)
        widest = max(int(np.bincount(spans, minlength=1).max()) for spans in numbered)
        self.widest.clamp_(min=widest, max=MAX_WORDS)
        vars(self).pop("_limits", None)

    @cached_property
    def _limits(self) -> dict[str, int]:
        """The two buffers as plain numbers, since reading a buffer makes the CPU wait for the GPU."""
        return {"widest": int(self.widest), "fewest": int(self.fewest)}

    def read(self, batch: Batch) -> tuple[Tensor, Logits]:
        states = self.encode(batch)
        firsts, lasts = batch.context.stitch(states), batch.context.stitch(states, last=True)
        mask = batch.context.mask
        count = min(self._limits["widest"], mask.shape[1])
        tags = self.tagger(firsts)
        classes = (2 * torch.arange(1, count + 1, device=mask.device).log2()).round().long()

        ends = self.boundaries(firsts)[..., :1] + ahead(self.boundaries(lasts)[..., 1], count)
        pairs = self.first(firsts)[:, :, None] + ahead(self.last(lasts), count) + self.widths[classes]
        score = ends.float() + pairs.relu() @ self.pair + tagged_as_one_span(tags, mask, count)
        opening = states[batch.first_window, 0]
        threshold = self.boundaries(opening).sum(-1, keepdim=True) + self.threshold(opening)
        return firsts, {"tags": tags, "spans": masked(score - threshold[..., None] + LENIENCE, ahead(mask, count))}

    def span_loss(self, scores: Logits, batch: Batch) -> Tensor:
        """log(1 + Σ exp(wrong)) + log(1 + Σ exp(-right)), and the tagger's loss.

        Candidates that lie well on their side of the threshold add nothing, however many they are.
        """
        spans = scores["spans"] - LENIENCE
        gold = gold_candidates(batch, spans.shape[2])
        sides = masked(spans, ~gold), masked(-spans, gold)
        ranking = sum(nn.functional.softplus(side.flatten(1).logsumexp(1)) for side in sides)
        return ranking + TAG_WEIGHT * super().span_loss(scores, batch)

    def decode(self, scores: Logits, lengths: list[int]) -> list[list[WordRange]]:
        return [self._best_candidates(spans[:length]) for spans, length in zip(scores["spans"], lengths, strict=True)]

    def _best_candidates(self, spans: Tensor) -> list[WordRange]:
        """Greedy decoding: take candidates from the best down to the threshold, and skip those that overlap."""
        free, found, fewest = np.ones(len(spans), bool), [], self._limits["fewest"]
        margins, places = (values.numpy() for values in spans.flatten().sort(descending=True, stable=True))
        for margin, place in zip(margins, places, strict=True):
            start, rest = divmod(int(place), spans.shape[1])
            if margin <= 0 and len(found) >= fewest:
                break
            if start + rest < len(free) and margin > -1e20 and free[start : start + rest + 1].all():
                free[start : start + rest + 1] = False
                found.append(WordRange(start, start + rest + 1, float(expit(margin))))
        return sorted(found)


def ahead(values: Tensor, count: int) -> Tensor:
    """[example, word, ...] to [example, word, k, ...]: the value k words further on, or zero past the end."""
    padded = torch.cat([values, values.new_zeros(len(values), count - 1, *values.shape[2:])], dim=1)
    places = torch.arange(values.shape[1], device=values.device)[:, None] + torch.arange(count, device=values.device)
    return padded.index_select(1, places.flatten()).unflatten(1, places.shape)


def tagged_as_one_span(tags: Tensor, mask: Tensor, count: int) -> Tensor:
    """The log probability that a candidate's words are tagged B, I, ..., I and the next word is not I."""
    chances = tags.float().log_softmax(-1)
    inside = ahead(chances[..., I], count)
    closed = nn.functional.pad((chances[..., [O, B]].logsumexp(-1) * mask)[:, 1:], (0, 1))
    return chances[..., B, None] + inside.cumsum(-1) - inside[..., :1] + ahead(closed, count)


def gold_candidates(batch: Batch, count: int) -> Tensor:
    ends = ahead(batch.ends, count)
    return batch.starts[..., None] & ends & (ends.cumsum(-1) == 1)
