"""ListReader's alignment: question and passage attend to each other, as words or as sentences."""

from typing import Any

import torch
from torch import Tensor, nn

from .layers import attend

OPENING = 0.3
"""Where the gate starts. A weight moves by about 0.03 in a short run, so one that started shut would stay so."""


class Alignment(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.w3 = nn.Parameter(torch.zeros(4, width))
        self.b3 = nn.Parameter(torch.zeros(1))
        nn.init.constant_(self.w3[3], width**-0.5)  # Start as scaled dot-product attention.
        # The paper does not say how aligned states join the old ones. They are added, through a learnt gate.
        self.gate = nn.Parameter(torch.full([width], OPENING))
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

    Left to autograd, it holds m·n·d numbers and costs more than four layers of BERT.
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
