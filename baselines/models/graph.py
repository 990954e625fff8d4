"""ListReader's word-sentence graph, and the network that runs over it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..data.batches import Text
from ..data.features import PUNCTUATION


def tf_idf(passage: Text) -> Tensor:
    """Edge weights, [example, sentence, word]: each word is linked to every sentence that holds its term.

    The passage's sentences are the documents. A sentence's terms weigh tf · (1 + ln((1 + l) / (1 + df))),
    scaled to unit length, and the words of one term share its weight. Punctuation has no edges.
    """
    membership = passage.membership
    terms = passage.term.clamp(min=0)[:, None].expand_as(membership)
    counted = (membership & (passage.term != PUNCTUATION)[:, None]).float()
    tf = torch.zeros_like(counted).scatter_add(2, terms, counted)  # [example, sentence, term]
    documents = membership.any(2).sum(1)[:, None, None]
    idf = 1 + torch.log((1 + documents) / (1 + (tf > 0).sum(1, keepdim=True)))
    shares = nn.functional.normalize(tf * idf, dim=2) / tf.sum(1, keepdim=True).clamp(min=1)
    return shares.gather(2, terms) * counted.sum(1, keepdim=True)


class Graph(NamedTuple):
    """Ã = D^-1/2 (A + I) D^-1/2. Edges only join sentences to words, so its square is never built."""

    edges: Tensor
    sentence_loops: Tensor
    word_loops: Tensor

    @classmethod
    def normalised(cls, weights: Tensor) -> "Graph":
        sentence_degree, word_degree = 1 + weights.sum(2, keepdim=True), 1 + weights.sum(1, keepdim=True)
        edges = weights * sentence_degree.rsqrt() * word_degree.rsqrt()
        return cls(edges, 1 / sentence_degree, 1 / word_degree.transpose(1, 2))

    def spread(self, nodes: Tensor) -> Tensor:
        """Ã · G, where G holds the sentences and then the words."""
        sentences, words = nodes.split(list(self.edges.shape[1:]), dim=1)
        to_sentences = self.sentence_loops * sentences + self.edges @ words
        to_words = self.word_loops * words + self.edges.transpose(1, 2) @ sentences
        return torch.cat([to_sentences, to_words], dim=1)


class GraphEncoder(nn.Module):
    """A two-layer GCN with a residual connection."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.w4, self.w5 = nn.Linear(width, width), nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)
        # Small, so that the layer starts by passing the encoder's states on; at zero the ReLU would never wake.
        nn.init.normal_(self.w5.weight, std=0.1 / width**0.5)
        nn.init.zeros_(self.w5.bias)

    def forward(self, nodes: Tensor, graph: Graph) -> Tensor:
        update = self.w5(graph.spread(self.w4(graph.spread(nodes)).relu())).relu()  # Eq. 6
        return self.norm(nodes + update)  # Eq. 7
