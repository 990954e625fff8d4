"""LIQUID's four pretrained models, from the Hugging Face hub or from folders."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import torch
import transformers

from ...core.records import Span
from ...core.text import clean_text
from ...core.words import segmenter
from ..hardware import Hardware
from ..models.encoder import loading, longest_window, quietly
from .method import JIEBA, NO_SUMMARY, Entity, LiquidSettings, Models, is_word_edge

GUESSES = 30
LONGEST_ANSWER = 15  # In tokens, as are the next four.
_LONGEST_INPUT, _SUMMARY_LENGTH, _QUESTION_LENGTH, _WINDOW_OVERLAP = 512, 128, 48, 64

_JIEBA_KINDS = {"nr": "person", "nrfg": "person", "nrt": "person", "ns": "place", "nt": "organisation", "nz": "other"}
_SPACE_IN_CHINESE = re.compile(r"(?<=[\u3000-\u9fff\uff00-\uffef]) +(?=[\u3000-\u9fff\uff00-\uffef?])")


def load_models(settings: LiquidSettings, hardware: Hardware) -> Models:
    """Load the small models first, so that a wrong name shows before the long downloads."""

    def load(kind: type, role: str) -> Any:
        name = getattr(settings, f"{role}_model")
        with loading(name, f"--{role}-model"):
            return kind(name, hardware)

    find_entities = jieba_entities if settings.entity_model.lower() == JIEBA else load(EntityTagger, "entity")
    qa_model, writer, summarise = load(QaModel, "answer"), load(TextGenerator, "question"), None
    if settings.summary_model.lower() != NO_SUMMARY:
        is_shared = settings.summary_model == settings.question_model
        summarise = (writer if is_shared else load(TextGenerator, "summary")).summarise
    return Models(summarise, find_entities, writer.ask, qa_model)


class TextGenerator:
    """An encoder-decoder, or a chat model. It never samples, so a passage always gives the same text."""

    def __init__(self, name: str, hardware: Hardware) -> None:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        self.chats = not config.is_encoder_decoder
        kind = transformers.AutoModelForCausalLM if self.chats else transformers.AutoModelForSeq2SeqLM
        self.model, self.tokenizer = _load(kind, name, hardware)
        if self.chats:
            if not self.tokenizer.chat_template:
                raise ValueError("it is neither an encoder-decoder nor a chat model")
            self.tokenizer.padding_side = "left"
            self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        tasks = getattr(config, "task_specific_params", None) or {}
        self.summary_prefix = tasks.get("summarization", {}).get("prefix", "")  # T5 has one.

    def summarise(self, prompts: list[str]) -> list[str]:
        prompts = [self.summary_prefix + prompt.removeprefix(self.summary_prefix) for prompt in prompts]
        return self._write(prompts, _SUMMARY_LENGTH)

    def ask(self, prompts: list[str]) -> list[str]:
        lines = (text.partition("\n")[0] for text in self._write(prompts, _QUESTION_LENGTH))
        return [re.sub(r"(?i)^(question|问题)\s*[:：]\s*", "", line) for line in lines]

    def _write(self, prompts: list[str], length: int) -> list[str]:
        if self.chats:
            chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
            inputs = self.tokenizer.apply_chat_template(
                chats, add_generation_prompt=True, padding=True, return_dict=True, return_tensors="pt"
            )
        else:
            inputs = self.tokenizer(
                prompts, padding=True, truncation=True, max_length=_LONGEST_INPUT, return_tensors="pt"
            )
        inputs = {name: inputs[name].to(self.model.device) for name in ("input_ids", "attention_mask")}
        with quietly():
            written = self.model.generate(
                **inputs, do_sample=False, min_length=0, max_new_tokens=length, pad_token_id=self.tokenizer.pad_token_id
            )
        new = written[:, inputs["input_ids"].shape[1] :] if self.chats else written
        texts = self.tokenizer.batch_decode(new, skip_special_tokens=True)
        return [_SPACE_IN_CHINESE.sub("", clean_text(text)) for text in texts]


class EntityTagger:
    def __init__(self, name: str, hardware: Hardware) -> None:
        model, tokenizer = _load(transformers.AutoModelForTokenClassification, name, hardware)
        tokenizer.model_max_length = longest_window(model.base_model, tokenizer)
        self.tag = transformers.TokenClassificationPipeline(
            model=model, tokenizer=tokenizer, device=model.device, aggregation_strategy="first", stride=16
        )

    def __call__(self, texts: list[str]) -> list[list[Entity]]:
        found: Any = self.tag(texts, batch_size=len(texts))
        return [
            [Entity(text[entity["start"] : entity["end"]], entity["entity_group"]) for entity in entities]
            for text, entities in zip(texts, found, strict=True)
        ]


def jieba_entities(texts: list[str]) -> list[list[Entity]]:
    """The proper nouns, by jieba's part-of-speech tags. Single characters are hardly ever names, and are skipped."""
    cuts = ([word for word in _jieba_tagger().cut(text) if len(word.word) > 1] for text in texts)
    return [[Entity(word, _JIEBA_KINDS[tag]) for word, tag in cut if tag in _JIEBA_KINDS] for cut in cuts]


@cache
def _jieba_tagger() -> Any:
    from jieba.posseg import POSTokenizer

    return POSTokenizer(segmenter())


class QaModel:
    """A single-span model, such as one trained on SQuAD. It reads a long passage in overlapping windows."""

    def __init__(self, name: str, hardware: Hardware) -> None:
        self.model, self.tokenizer = _load(transformers.AutoModelForQuestionAnswering, name, hardware)
        self.window = min(longest_window(self.model.base_model, self.tokenizer), _LONGEST_INPUT)

    def __call__(self, question: str, passage: str) -> list[Span]:
        scores: dict[tuple[int, int], float] = {}
        for first, last in self._windows(passage):
            for start, end, score in self._read(question, passage[first:last]):
                place = first + start, first + end
                scores[place] = max(score, scores.get(place, 0))
        best = sorted(scores, key=lambda place: -scores[place])[:GUESSES]
        return [Span(start, end, passage[start:end], scores[start, end]) for start, end in best]

    def _windows(self, passage: str) -> Iterator[tuple[int, int]]:
        """Ranges of characters, each short enough to leave a quarter of the window to the question."""
        offsets = self.tokenizer(passage, add_special_tokens=False, verbose=False).encodings[0].offsets
        size = self.window * 3 // 4
        overlap = min(_WINDOW_OVERLAP, size // 2)
        for first in range(0, max(len(offsets) - overlap, bool(offsets)), size - overlap):
            yield offsets[first][0], offsets[first : first + size][-1][1]

    def _read(self, question: str, text: str) -> Iterator[tuple[int, int, float]]:
        """The best spans of whole words, each scored P(start) × P(end)."""
        inputs = self.tokenizer(question, text, truncation=True, max_length=self.window, return_tensors="pt")
        with torch.no_grad():
            output = self.model(**inputs.to(self.model.device))
        tokens = inputs.encodings[0]
        in_text = torch.tensor([part == 1 for part in tokens.sequence_ids])
        opens, closes = in_text.clone(), in_text.clone()
        for index in in_text.nonzero().flatten().tolist():
            start, end = tokens.offsets[index]
            opens[index], closes[index] = is_word_edge(text, start), is_word_edge(text, end)
        in_text[0] = True  # Where a model of SQuAD 2 points if the text has no answer.
        starts, ends = (
            logits[0].float().cpu().masked_fill(~in_text, -torch.inf).softmax(0)
            for logits in (output.start_logits, output.end_logits)
        )
        scores = torch.outer(starts * opens, ends * closes).triu().tril(LONGEST_ANSWER - 1)
        best = scores.flatten().topk(min(GUESSES, scores.numel()))
        for score, place in zip(best.values.tolist(), best.indices.tolist(), strict=True):
            first, last = divmod(place, len(scores))
            start, end = tokens.offsets[first][0], tokens.offsets[last][1]
            if score > 0 and (length := len(text[start:end].lstrip())):
                yield end - length, end, score


def _load(kind: Any, name: str, hardware: Hardware) -> tuple[Any, Any]:
    """The model and its tokenizer. T5 overflows in fp16, so that becomes fp32."""
    dtype = torch.bfloat16 if hardware.number_format == "bf16" else torch.float32
    model, report = kind.from_pretrained(name, dtype=dtype, trust_remote_code=False, output_loading_info=True)
    if report["missing_keys"]:  # Those weights would be random, and so would its output.
        raise ValueError("it was not trained for this task")
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if not tokenizer.is_fast:
        raise ValueError("it has no fast tokenizer")
    return model.to(hardware.kind).eval(), tokenizer
