"""QANet (Yu et al., 2018) with a BIO head. Of the pretrained encoder it keeps only the embedding table."""

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from ..features import Batch
from .reader import DROPOUT, Logits, Reader, attend, classifier, masked

WIDTH, HEADS = 128, 8


class Highway(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(WIDTH, 2 * WIDTH)

    def forward(self, states: Tensor) -> Tensor:
        gate, change = self.linear(states).chunk(2, dim=-1)
        return states + gate.sigmoid() * (change.relu() - states)


class Convolution(nn.Module):
    """Depthwise, then pointwise."""

    def __init__(self, kernel: int) -> None:
        super().__init__()
        self.depthwise = nn.Conv1d(WIDTH, WIDTH, kernel, padding="same", groups=WIDTH)
        self.pointwise = nn.Linear(WIDTH, WIDTH)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        return self.pointwise(self.depthwise((states * mask[..., None]).transpose(1, 2)).transpose(1, 2)).relu()


class SelfAttention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.split, self.join = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        query, key, value = self.split(states).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        heads = nn.functional.scaled_dot_product_attention(query, key, value, mask[:, None, None])
        return self.join(heads.transpose(1, 2).flatten(2))


class FeedForward(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        return self.layers(states)


class EncoderBlock(nn.Module):
    """Position encoding, convolutions, self-attention and a feed-forward layer, each pre-norm and residual."""

    def __init__(self, convolutions: int, kernel: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            [*(Convolution(kernel) for _ in range(convolutions)), SelfAttention(), FeedForward()]
        )
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in self.layers)
        # Layer dropout, for each example: deeper layers are skipped more often.
        depth = len(self.layers)
        self.skips = nn.ModuleList(nn.Dropout(DROPOUT * layer / depth) for layer in range(1, depth + 1))
        # Summed over 21 blocks, unscaled residuals would hide the embeddings, and a short run would learn nothing.
        self.scales = nn.Parameter(torch.full((len(self.layers) + 1,), 0.1))

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        states = states + self.scales[0] * _positions(states.shape[1], states.device)
        for layer, norm, skip, scale in zip(self.layers, self.norms, self.skips, self.scales[1:], strict=True):
            states = states + skip(scale.expand(len(states), 1, 1)) * layer(norm(states), mask)
        return states


def _positions(length: int, device: torch.device) -> Tensor:
    angles = torch.arange(length, device=device)[:, None] / 1e4 ** torch.linspace(0, 1, WIDTH // 2, device=device)
    return torch.cat([angles.sin(), angles.cos()], dim=1)


class QaNet(Reader):
    rate_factor = 3.0  # Nearly all of it is new, and its authors' rate is 1e-3.
    width = WIDTH

    def add_layers(self) -> None:
        for stack in [module for module in self.encoder.modules() if isinstance(module, nn.ModuleList)]:
            del stack[:]
        size: int = self.encoder.get_input_embeddings().embedding_dim  # pyright: ignore[reportAssignmentType]
        self.embed = nn.Sequential(
            nn.LayerNorm(size), nn.Dropout(DROPOUT), nn.Linear(size, WIDTH), Highway(), Highway()
        )
        self.embedding_encoder = EncoderBlock(convolutions=4, kernel=7)
        self.similarity = nn.Parameter(torch.stack([torch.zeros(WIDTH), torch.zeros(WIDTH), torch.full([WIDTH], 0.25)]))
        self.fuse = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(4 * WIDTH, WIDTH))
        self.model_encoder = nn.ModuleList(EncoderBlock(convolutions=2, kernel=5) for _ in range(7))
        self.tagger = classifier(3 * WIDTH, 3)
        self.checkpointing = False

    def checkpoint_gradients(self) -> None:
        self.checkpointing = True

    def read(self, batch: Batch) -> tuple[Tensor, Logits]:
        embedded = self.embed(self.encoder.get_input_embeddings()(batch.inputs["input_ids"])).float()
        mask, question_mask = batch.context.mask, batch.question.mask
        context = self.embedding_encoder(batch.context.stitch(embedded), mask)
        question = self.embedding_encoder(batch.question.stitch(embedded), question_mask)
        states, passes = self.fuse(self.attend_both_ways(context, question, mask, question_mask)).float(), []
        for _ in range(3):  # M0, M1 and M2 share their weights.
            for block in self.model_encoder:
                states = (
                    checkpoint(block, states, mask, use_reentrant=False) if self.checkpointing else block(states, mask)
                )
            passes.append(states)
        return passes[-1], {"tags": self.tagger(torch.cat(passes, dim=-1))}

    def attend_both_ways(self, c: Tensor, q: Tensor, context_mask: Tensor, question_mask: Tensor) -> Tensor:
        """[c; a; c ⊙ a; c ⊙ b], where A = rowsoftmax(S) Q and B = rowsoftmax(S) colsoftmax(S)ᵀ C."""
        of_context, of_question, of_product = self.similarity
        s = (c @ of_context)[:, :, None] + (q @ of_question)[:, None] + (c * of_product) @ q.transpose(1, 2)
        rows = masked(s, question_mask[:, None]).softmax(-1)
        a, b = rows @ q, rows @ attend(s.transpose(1, 2), context_mask[:, None], c)
        return torch.cat([c, a, c * a, c * b], dim=-1)
