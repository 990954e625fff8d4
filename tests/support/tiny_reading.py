"""Small examples and a small encoder, for tests of the readers."""

import random
import re
import string

import torch
from transformers import BertConfig, BertModel, BertTokenizer

from spanmill.baselines.hardware import Hardware
from spanmill.baselines.settings import Settings
from spanmill.baselines.training import untrained
from spanmill.core.records import Example, Span

CPU = Hardware("cpu", "fp32")
KINDS = {
    "fruits": ["apples", "pears", "red plums", "figs", "ripe melons", "limes"],
    "animals": ["cats", "dogs", "wild goats", "hens", "brown bears", "owls"],
}


def marked(text, question="which?", id="e"):
    """An example from a context with [brackets] round its spans."""
    context = text.replace("[", "").replace("]", "")
    found = re.finditer(r"\[(.*?)\]", text, re.DOTALL)
    spans = (Span.cut(context, match.start() - 2 * n, match.end() - 2 * n - 2) for n, match in enumerate(found))
    return Example(id, question, context, tuple(spans))


def lists(count, seed=0):
    """Each context names two fruits and two animals, and the question asks for one kind."""
    chance, examples = random.Random(seed), []
    for number in range(count):
        asked = list(KINDS)[number % 2]
        names = [f"[{name}]" if kind == asked else name for kind in KINDS for name in chance.sample(KINDS[kind], 2)]
        chance.shuffle(names)
        examples.append(marked("{} and {}. we saw {}. also {}.".format(*names), f"which {asked}?", f"{seed}-{number}"))
    return examples


def save_tiny_encoder(folder):
    """A random two-layer BERT. Words that it does not know fall into letters."""
    words = " ".join([*KINDS, *KINDS["fruits"], *KINDS["animals"], "which and we saw also"]).split()
    characters = string.ascii_lowercase + string.digits
    pieces = [*characters, *(f"##{character}" for character in characters), *string.punctuation]
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *pieces]
    BertTokenizer(vocab={token: id for id, token in enumerate(vocabulary)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2}
    BertModel(BertConfig(vocab_size=len(vocabulary), max_position_embeddings=64, **sizes)).save_pretrained(folder)


def new_predictor(encoder, model, hardware=CPU, **changes):
    predictor = untrained(Settings.preset("quick", model, encoder=str(encoder), **changes), hardware)
    predictor.reader.eval()
    return predictor


def batch_of(predictor, *examples):
    return predictor.collate([predictor.features(example) for example in examples])


def prediction(predictor, scores, example):
    """From one example's own scores."""
    [output] = predictor.decode({head: logits[None] for head, logits in scores.items()}, [predictor.features(example)])
    return output.prediction
