"""Pretrained encoders, from the Hugging Face hub or a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
import transformers
from safetensors import SafetensorError
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import logging

from ...core.errors import SpanmillError
from ..settings import Settings


class ModelUnavailable(SpanmillError):
    """A pretrained model is neither a usable folder nor to be had from the hub."""


def answers_questions(name: str) -> bool:
    """Whether this encoder was trained to point at an answer, as on SQuAD."""
    with loading(name):
        return _has_answer_head(AutoConfig.from_pretrained(name, trust_remote_code=False))


def _has_answer_head(config: transformers.PreTrainedConfig) -> bool:
    return any(kind.endswith("ForQuestionAnswering") for kind in config.architectures or ())


def load_encoder(settings: Settings) -> tuple[PreTrainedModel, PreTrainedTokenizerBase, dict[str, Tensor]]:
    """The encoder cut to its first layers, its tokenizer, and any QA head's weights, named as in `Sse` and `Sieve`."""
    name, kind = settings.encoder, AutoModel
    with loading(name):
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        if config.is_encoder_decoder:
            raise SpanmillError(f"{name} is an encoder-decoder. Choose an encoder such as BERT, RoBERTa or XLM-R.")
        if settings.layers and settings.layers < config.num_hidden_layers:
            for key in ("layer_types", "attention_window"):  # ModernBERT and Longformer list these for each layer.
                if isinstance(values := getattr(config, key, None), list):
                    setattr(config, key, values[: settings.layers])
            config.num_hidden_layers = settings.layers
        elif _has_answer_head(config):
            kind = transformers.AutoModelForQuestionAnswering
        config.use_cache = False  # It serves only decoders, and gradient checkpointing warns about it.
        if not settings.attention_dropout:  # With dropout, a CPU cannot use the fused attention kernel.
            for key in ("attention_probs_dropout_prob", "attention_dropout"):
                if hasattr(config, key):
                    setattr(config, key, 0.0)
        tokenizer = _load_tokenizer(name)
        model = kind.from_pretrained(name, config=config, dtype=torch.float32, trust_remote_code=False)
    pointer = getattr(model, "qa_outputs", None)
    head = pointer.state_dict(prefix="boundaries.1.") if isinstance(pointer, nn.Linear) else {}
    return _without_pooler(model.base_model), tokenizer, head


def load_empty_encoder(folder: Path) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """The encoder that a model folder describes, with random weights. The caller loads the trained ones."""
    with loading(str(folder)):
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        return _without_pooler(AutoModel.from_config(config, trust_remote_code=False)), _load_tokenizer(str(folder))


def freeze(encoder: PreTrainedModel, settings: Settings) -> None:
    """Freeze the token embeddings, or the first layers and all below them, as the settings say."""
    encoder.get_input_embeddings().requires_grad_(not settings.freeze_embeddings)
    if not settings.frozen_layers:
        return
    depth = encoder.config.num_hidden_layers
    stack = next((part for part in encoder.modules() if isinstance(part, nn.ModuleList) and len(part) == depth), None)
    if stack is None:
        raise SpanmillError(f"The layers of {settings.encoder} share their weights. Leave out frozen_layers.")
    encoder.requires_grad_(False)
    stack[settings.frozen_layers :].requires_grad_(True)


def longest_window(encoder: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> int:
    positions = getattr(encoder.config, "max_position_embeddings", -1)
    if positions < 0:  # XLNet's positions are relative, and have no end.
        return tokenizer.model_max_length
    table = getattr(getattr(encoder, "embeddings", None), "position_embeddings", None)
    if (padding := getattr(table, "padding_idx", None)) is not None:  # RoBERTa counts positions from after this one.
        positions -= padding + 1
    return min(positions, tokenizer.model_max_length)


def _load_tokenizer(name: str) -> PreTrainedTokenizerBase:
    tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise SpanmillError(f"{name} has no fast tokenizer, so it gives no offsets. Choose one with a tokenizer.json.")
    return tokenizer


def _without_pooler(encoder: PreTrainedModel) -> PreTrainedModel:
    if hasattr(encoder, "pooler"):
        encoder.pooler = None  # pyright: ignore[reportArgumentType]
    return encoder


@contextmanager
def quietly() -> Iterator[None]:
    """Silence transformers' progress bars, and its report of every layer that is left out."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


@contextmanager
def loading(name: str, flag: str = "--encoder") -> Iterator[None]:
    """Turn every way in which a model fails to load into one message, which names the flag that chooses another."""
    try:
        with quietly():
            yield
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        raise ModelUnavailable(
            f"{name} cannot be loaded ({cause}). Check its name and the connection to the Hugging Face hub, "
            f"or give a folder or another model with {flag}."
        ) from error
