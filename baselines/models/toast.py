"""TOAST (Luo, Zhang and Luo, 2024): a tagger that also classifies the step from each word to the next."""

import numpy as np
import torch
from torch import Tensor, nn

from ..features import Batch, O
from .reader import Logits, Reader, classifier, cross_entropy, viterbi

NONE, IN, INTRA, INTER, OUT = RELATIONS = range(5)
# Table 2, as RELATION[previous tag, tag]. No relation leads from O to I.
RELATION = np.array(
    [  # O     B      I
        [NONE, IN, -1],  # after O
        [OUT, INTER, INTRA],  # after B
        [OUT, INTER, INTRA],  # after I
    ]
)


class Toast(Reader):
    def add_layers(self) -> None:
        self.relation_classifier = classifier(2 * self.width, len(RELATIONS))
        # Each W^r starts as [0 | I], so u_i = h_i: a change of predicted relation does not upset the tagger.
        passing_on = torch.cat([torch.zeros(self.width, self.width), torch.eye(self.width)], dim=1)
        self.matrices = nn.Parameter(passing_on.repeat(len(RELATIONS), 1, 1))
        self.tagger = classifier(self.width, 3)

    def read(self, batch: Batch) -> tuple[Tensor, Logits]:
        states = self.encode(batch)
        words = batch.context.stitch(states)
        separator = states[batch.first_window, batch.context_start - 1]
        pairs = torch.cat([previous(words, separator), words], dim=-1)
        relations = self.relation_classifier(pairs)  # Eq. 5
        enhanced = self.enhance(pairs, relations)
        return enhanced, {"tags": self.tagger(enhanced), "relations": relations}  # Eq. 4

    def enhance(self, pairs: Tensor, relations: Tensor) -> Tensor:
        """Eq. 3: u_i = W^r [h_{i-1}; h_i], for the predicted r. A gold r would give the tag away."""
        mixed = self.settings.relations == "mix"
        if mixed or pairs.device.type != "cpu":
            each = nn.functional.linear(pairs, self.matrices.flatten(0, 1)).unflatten(-1, (len(RELATIONS), -1))
            if mixed:
                return (relations.softmax(-1)[..., None] * each).sum(-2)
            return each.take_along_dim(relations.argmax(-1)[..., None, None], dim=-2)[..., 0, :]
        # Sorted by relation, each pair meets only its own matrix: a fifth of the work. On a GPU, reading the groups'
        # sizes would cost more than that saves.
        predicted, order = relations.argmax(-1).flatten().sort(stable=True)
        groups = pairs.flatten(0, 1).index_select(0, order).split(predicted.bincount(minlength=len(RELATIONS)).tolist())
        enhanced = torch.cat([group @ matrix.T for group, matrix in zip(groups, self.matrices, strict=True)])
        return enhanced.index_select(0, order.argsort()).unflatten(0, pairs.shape[:2])

    def span_loss(self, scores: Logits, batch: Batch) -> Tensor:
        """Eq. 7: L_tag + L_rel."""
        relation_loss = cross_entropy(scores["relations"], gold_relations(batch.tags), batch.context.mask)  # Eq. 6
        return super().span_loss(scores, batch) + relation_loss

    def best_tags(self, scores: Logits, lengths: list[int]) -> np.ndarray:
        if self.settings.decoding == "tag":  # Eq. 8
            return super().best_tags(scores, lengths)
        tags, relations = (scores[head].log_softmax(-1).numpy() for head in ("tags", "relations"))
        if self.settings.decoding == "viterbi":
            return viterbi(tags[:, :, None] + relations[:, :, RELATION], lengths)
        return decode_jointly(np.exp(tags), np.exp(relations))


def previous(values: Tensor, first: Tensor) -> Tensor:
    """For each word, the value of the word before it; `first` stands before the first."""
    return torch.cat([first[:, None], values[:, :-1]], dim=1)


def gold_relations(tags: Tensor) -> Tensor:
    """Each word's relation to the word before. The separator counts as O, so an answer at offset 0 opens with In."""
    table = torch.as_tensor(RELATION).to(tags.device, non_blocking=True)
    return table[previous(tags, torch.full_like(tags[:, 0], O)), tags]


def decode_jointly(tags: np.ndarray, relations: np.ndarray) -> np.ndarray:
    """Eqs. 9 to 11, from left to right: a tag that fits the likeliest relation gets that relation's probability too."""
    best, gain = relations.argmax(-1, keepdims=True), relations.max(-1, keepdims=True)  # Eq. 11
    decoded = np.full((len(tags), tags.shape[1] + 1), O)
    for word in range(tags.shape[1]):
        scores = tags[:, word] + (RELATION[decoded[:, word]] == best[:, word]) * gain[:, word]  # Eq. 10
        decoded[:, word + 1] = scores.argmax(-1)  # Eq. 9
    return decoded[:, 1:]
