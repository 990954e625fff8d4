"""TASE, the plain BIO tagger (Segal et al., 2020), as in Eqs. 1 and 2 of the TOAST paper."""

from torch import Tensor
from transformers import PreTrainedModel

from ..data.batches import Batch
from ..settings import Settings
from .layers import classifier
from .reader import Reader, Scores


class Tase(Reader):
    def __init__(self, encoder: PreTrainedModel, settings: Settings) -> None:
        super().__init__(encoder, settings)
        self.tagger = classifier(self.width, 3)

    def read(self, batch: Batch) -> tuple[Tensor, Scores]:
        words = batch.context.stitch(self.encode(batch))
        return words, {"tags": self.tagger(words)}


class BertBase(Tase):
    """The ListReader paper's "BERT-base" row: its span and sentence heads, straight on the encoder."""

    def __init__(self, encoder: PreTrainedModel, settings: Settings) -> None:
        super().__init__(encoder, settings.changed(sentence_head=True))
