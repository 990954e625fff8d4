"""TASE, the plain BIO tagger (Segal et al., 2020), as in Eqs. 1 and 2 of the TOAST paper."""

from torch import Tensor

from ..features import Batch
from .reader import Logits, Reader, classifier


class Tase(Reader):
    def add_layers(self) -> None:
        self.tagger = classifier(self.width, 3)

    def read(self, batch: Batch) -> tuple[Tensor, Logits]:
        words = batch.context.stitch(self.encode(batch))
        return words, {"tags": self.tagger(words)}


class BertBase(Tase):
    """The ListReader paper's "BERT-base" row: its span and sentence heads, straight on the encoder."""

    sentence_head = True
