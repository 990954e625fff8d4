"""The share of spans that the feature path gives back when it is handed the gold tags: the ceiling of any reader.

python benchmarks/training_features.py FILE... [--encoder NAME]
"""

import argparse
from pathlib import Path

import numpy as np
from transformers import AutoTokenizer

from spanmill.baselines.features import featurise
from spanmill.baselines.models.reader import tagged_spans
from spanmill.baselines.predictions import Prediction
from spanmill.baselines.scoring import evaluate
from spanmill.baselines.settings import Settings, default_encoder
from spanmill.core.files import InputFile
from spanmill.core.records import Example, Span
from spanmill.dataset.formats import read_examples


def given_back(examples: list[Example], encoder: str) -> float:
    tokenizer, predictions = AutoTokenizer.from_pretrained(encoder), {}
    for example in examples:
        features = featurise(example, tokenizer, Settings())
        words = features.context.offsets.tolist()
        found = tagged_spans(features.tags.tolist(), np.ones((len(words), 3)))
        offsets = ((words[run.start][0], words[run.end - 1][1]) for run in found)
        predictions[example.id] = Prediction(tuple(Span(s, e, example.context[s:e]) for s, e in offsets))
    return evaluate(examples, predictions, resamples=0)["span_recall"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+", help="labelled dataset files")
    parser.add_argument("--encoder", help="by default, by each file's language")
    arguments = parser.parse_args()
    for path in arguments.files:
        examples = [entry for entry in read_examples(InputFile(path)) if isinstance(entry, Example)]
        encoder = arguments.encoder or default_encoder(examples)
        share = given_back(examples, encoder)
        print(f"{path.name}, {encoder}: {share:.2f}% (target: at least 99; {'met' if share >= 99 else 'MISSED'})")


if __name__ == "__main__":
    main()
