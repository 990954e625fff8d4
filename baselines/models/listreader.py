"""ListReader (Cui, Hu and Hu): question-passage alignment and reasoning between answers, in turn."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from ..data.batches import Batch, Text
from ..data.tags import WordRange
from ..settings import Settings
from .alignment import Alignment
from .graph import Graph, GraphEncoder, tf_idf
from .layers import classifier
from .reader import Reader, Scores


class States(NamedTuple):
    """H and S of the questions or of the passages."""

    words: Tensor
    sentences: Tensor


class ListReader(Reader):
    def __init__(self, encoder: PreTrainedModel, settings: Settings) -> None:
        super().__init__(encoder, settings)

        def stack(layer: type[nn.Module], part: str) -> nn.ModuleList:
            depth = 0 if settings.without == part else settings.interaction_layers
            return nn.ModuleList(layer(self.width) for _ in range(depth))

        self.word_alignments = stack(Alignment, "alignment")
        self.sentence_alignments = stack(Alignment, "alignment")
        self.graph_encoders = stack(GraphEncoder, "graph")
        self.tagger = classifier(self.width, 3)

    def stages(self, batch: Batch) -> Iterator[tuple[str, States]]:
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
                question, passage = map(States, words, sentences)
                yield f"A{layer + 1}", passage
            if self.graph_encoders:
                nodes = self.graph_encoders[layer](torch.cat([passage.sentences, passage.words], dim=1), graph)
                count = batch.context.sentence_count
                passage = States(words=nodes[:, count:], sentences=nodes[:, :count])
                yield f"G{layer + 1}", passage

    def _states(self, text: Text, tokens: Tensor) -> States:
        words = text.stitch(tokens)
        return States(words, self.sentence_encoder(words, text.membership).to(words.dtype))

    def read(self, batch: Batch) -> tuple[Tensor, Scores]:
        *_, (_, passage) = self.stages(batch)
        scores = {}
        if self.settings.without != "spans":
            scores["tags"] = self.tagger(passage.words)  # Eq. 8
        if self.settings.without != "sentences":
            scores["sentences"] = self.sentence_classifier(passage.sentences)
        return passage.words, scores

    def span_loss(self, scores: Scores, batch: Batch) -> Tensor:
        return super().span_loss(scores, batch) if "tags" in scores else torch.zeros((), device=batch.tags.device)

    def decode(self, scores: Scores, lengths: Sequence[int]) -> list[list[WordRange]]:
        return super().decode(scores, lengths) if "tags" in scores else [[] for _ in lengths]
