"""ListReader (Cui, Hu and Hu): question-passage alignment and reasoning between answers, in turn."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ..features import PUNCTUATION, Batch, PaddedWords
from .reader import Logits, Reader, WordRange, attend, classifier

GATE_START = 0.3
"""The first value of an alignment's gate. A short run moves a weight by about 0.03, so a gate at 0 would stay shut."""


class TextStates(NamedTuple):
    """The word states (H in the paper) and sentence states (S) of the questions, or of the passages."""

    words: Tensor
    sentences: Tensor


class ListReader(Reader):
    def add_layers(self) -> None:
        def stack(layer: type[nn.Module], part: str) -> nn.ModuleList:
            depth = 0 if self.settings.without == part else self.settings.interaction_layers
            return nn.ModuleList(layer(self.width) for _ in range(depth))

        self.word_alignments = stack(Alignment, "alignment")
        self.sentence_alignments = stack(Alignment, "alignment")
        self.graph_encoders = stack(GraphEncoder, "graph")
        self.tagger = classifier(self.width, 3)

    def stages(self, batch: Batch) -> Iterator[tuple[str, TextStates]]:
        """The passage after the encoder (E), and after each layer's alignment (A) and graph encoder (G)."""
        tokens = self.encode(batch)  # Eq. 1
        question, passage = self._states(batch.question, tokens), self._states(batch.context, tokens)
        yield "E", passage
        word_masks = batch.question.mask, batch.context.mask
        sentence_masks = batch.question.membership.any(2), batch.context.membership.any(2)
        graph = Graph.normalised(tf_idf(batch.context))
        for layer in range(self.settings.interaction_layers):
            if self.word_alignments:
                words = self.word_alignments[layer](question.words, passage.words, word_masks)
                sentences = self.sentence_alignments[layer](question.sentences, passage.sentences, sentence_masks)
                question, passage = map(TextStates, words, sentences)
                yield f"A{layer + 1}", passage
            if self.graph_encoders:
                nodes = self.graph_encoders[layer](torch.cat([passage.sentences, passage.words], dim=1), graph)
                count = batch.context.sentence_count
                passage = TextStates(words=nodes[:, count:], sentences=nodes[:, :count])
                yield f"G{layer + 1}", passage

    def _states(self, text: PaddedWords, tokens: Tensor) -> TextStates:
        words = text.stitch(tokens)
        return TextStates(words, self.sentence_encoder(words, text.membership).to(words.dtype))

    def read(self, batch: Batch) -> tuple[Tensor, Logits]:
        *_, (_, passage) = self.stages(batch)
        scores = {}
        if self.settings.without != "spans":
            scores["tags"] = self.tagger(passage.words)  # Eq. 8
        if self.settings.without != "sentences":
            scores["sentences"] = self.sentence_classifier(passage.sentences)
        return passage.words, scores

    def span_loss(self, scores: Logits, batch: Batch) -> Tensor:
        return super().span_loss(scores, batch) if "tags" in scores else torch.zeros((), device=batch.tags.device)

    def decode(self, scores: Logits, lengths: list[int]) -> list[list[WordRange]]:
        return super().decode(scores, lengths) if "tags" in scores else [[] for _ in lengths]


class Alignment(nn.Module):
    """Question and passage attend to each other, as words or as sentences."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.w3 = nn.Parameter(torch.zeros(4, width))
        self.b3 = nn.Parameter(torch.zeros(1))
        nn.init.constant_(self.w3[3], width**-0.5)  # Start as scaled dot-product attention.
        # The paper does not say how aligned states join the old ones. They are added, through a learnt gate.
        self.gate = nn.Parameter(torch.full([width], GATE_START))
        self.norm = nn.LayerNorm(width)

    def similarity(self, question: Tensor, passage: Tensor) -> Tensor:
        """Eq. 5, [example, m, n]: u = W3 · [q; p; |q - p|; q ⊙ p] + b3, one quarter of W3 at a time."""
        of_question, of_passage, of_distance, of_product = self.w3
        return (
            (question @ of_question)[:, :, None]
            + (passage @ of_passage)[:, None]
            + WeightedDistance.apply(question.float(), passage.float(), of_distance)
            + (question * of_product) @ passage.transpose(1, 2)
            + self.b3
        )

    def forward(self, question: Tensor, passage: Tensor, masks: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        question_mask, passage_mask = masks
        similarity = self.similarity(question, passage)
        from_passage = attend(similarity, passage_mask[:, None], passage)
        from_question = attend(similarity.transpose(1, 2), question_mask[:, None], question)
        return self.norm(question + self.gate * from_passage), self.norm(passage + self.gate * from_question)


class WeightedDistance(torch.autograd.Function):
    """w · |q - p| for every pair, a question word at a time.

    With plain autograd it would hold m·n·d numbers and cost more than four layers of BERT.
    """

    @staticmethod
    def forward(ctx: Any, question: Tensor, passage: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(question, passage, weight)
        gap = passage.new_empty(passage.shape)
        with torch.autocast(passage.device.type, enabled=False):
            return torch.stack([torch.sub(passage, q, out=gap).abs_() @ weight for q in question.split(1, 1)], dim=1)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        # |p - q| = s ⊙ p - s ⊙ q, where s = sign(p - q) is locally constant.
        question, passage, weight = ctx.saved_tensors
        sign, by_passage, rows = passage.new_empty(passage.shape), passage.new_zeros(passage.shape), []
        for q, gradient in zip(question.split(1, 1), gradients[0].split(1, 1), strict=True):
            torch.sub(passage, q, out=sign).sign_()
            by_passage.addcmul_(sign, gradient.transpose(1, 2))
            rows.append(-gradient @ sign)
        by_question = torch.cat(rows, dim=1)
        by_weight = (by_question * question).sum((0, 1)) + (by_passage * passage).sum((0, 1))
        return by_question * weight, by_passage * weight, by_weight


def tf_idf(passage: PaddedWords) -> Tensor:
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
    """The adjacency matrix Ã = D^-1/2 (A + I) D^-1/2, in blocks, since edges only join sentences to words."""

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
        # Small, so that at first the layer passes the states on unchanged. At zero, the ReLU would get no gradient.
        nn.init.normal_(self.w5.weight, std=0.1 / width**0.5)
        nn.init.zeros_(self.w5.bias)

    def forward(self, nodes: Tensor, graph: Graph) -> Tensor:
        update = self.w5(graph.spread(self.w4(graph.spread(nodes)).relu())).relu()  # Eq. 6
        return self.norm(nodes + update)  # Eq. 7
