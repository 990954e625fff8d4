"""TASE, the plain BIO tagger (Segal et al., 2020), as in Eqs. 1 and 2 of the TOAST paper."""

from transformers import PreTrainedModel

from ..batches import Batch
from ..settings import Settings
from .reader import Reader, Scores, classifier


class Tase(Reader):
    def __init__(self, encoder: PreTrainedModel, settings: Settings) -> None:
        super().__init__(encoder, settings)
        self.tagger = classifier(self.width, 3)

    def forward(self, batch: Batch) -> Scores:
        return {"tags": self.tagger(batch.context.stitch(self.encode(batch)))}
