"""Fit the weights of selection's score, and measure each set with weights that were fitted without it.

The model is a logistic regression with a set of weights for each language. A ridge penalty holds the weights near
zero, the two languages near each other, and the cues of a family near each other, since most sets show only some.

Several sets hold only good pairs. So the model also learns from made pairs, all bad: a good question with another's
passage (swapped), a good passage with all but one of its spans cut out (cut), and one with an advertisement.
"""

import argparse
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit
from selection_sets import Pair, read_sets, swapped

from spanmill.core.store.answers import StoredAnswer
from spanmill.dataset.selection.score import CUES, DATA, KINDS, LANGUAGES
from spanmill.dataset.selection.score.corpus import Corpus
from spanmill.dataset.selection.score.cues import find_cues

WEIGHTS_FILE = DATA / "weights.json"
ADVERTS = ("加微信免费领取优惠券。", "欢迎咨询。", "Click here to order now.", "Visit our shop.")
RIDGE, KIND_RIDGE, TIE_LANGUAGES, TIE_FAMILY = 0.1, 0.4, 1, 4
FAMILIES = (
    ("numbered", "series", "short_lines", "examples", "instructions", "near_series", "near_names"),
    ("name", "meaning", "yes_no", "either"),
)
# The good pairs of a set, and its bad ones, each count as this many at most, so that no set decides alone.
GROUP_SIZE, MOST_FOR_A_PAIR = 300, 3
# The bad pairs of medical-qa were drawn from those that an earlier fit let through. Annotators are paid for such
# mistakes, so they count more (hard negative mining).
NEAR_MISSES = 2.4
MADE = {"swapped": 0.42, "cut": 0.05, "adverts": 0.02}  # What made pairs count for, beside the good ones of their set.


class Group(NamedTuple):
    """The pairs of one set that are `good`, `bad`, `swapped` or `cut`, or have `adverts`."""

    set: str
    sort: str
    rows: np.ndarray
    """The strengths of the cues, in the columns of the pair's language."""


def measure(sets: dict[str, list[Pair]]) -> list[Group]:
    groups = []
    for name, pairs in sets.items():
        corpus = Corpus.of([pair.question for pair in pairs], [pair.text for pair in pairs])
        good = [pair for pair in pairs if pair.good]
        sorts = {
            "good": good,
            "bad": [pair for pair in pairs if pair.good is False],
            "swapped": swapped(pairs),
            "cut": [pair._replace(text=pair.one_part) for pair in good if pair.one_part],
            "adverts": [pair._replace(text=f"{pair.text}\n{ADVERTS[n % 4]}") for n, pair in enumerate(good[:100])],
        }
        groups += [Group(name, sort, columns(chosen, corpus)) for sort, chosen in sorts.items() if chosen]
    return groups


def columns(pairs: list[Pair], corpus: Corpus) -> np.ndarray:
    cues = find_cues([StoredAnswer(0, "", pair.question, pair.text, pair.description) for pair in pairs], corpus)
    return np.hstack([cues.strengths * (cues.languages == number)[:, None] for number in range(len(LANGUAGES))])


def importance(groups: list[Group]) -> list[float]:
    """What one pair of each group counts for."""
    mass = {(group.set, group.sort): min(MOST_FOR_A_PAIR * len(group.rows), GROUP_SIZE) for group in groups}
    mass["medical-qa", "bad"] = mass.get(("medical-qa", "bad"), 0) * NEAR_MISSES
    return [
        (MADE[g.sort] * mass[g.set, "good"] if g.sort in MADE else mass[g.set, g.sort]) / len(g.rows) for g in groups
    ]


def penalty() -> np.ndarray:
    """The matrix P of the penalty w P w / 2."""

    def spread(members: np.ndarray) -> np.ndarray:
        return np.diag(members) - np.outer(members, members) / members.sum()

    within = np.diag([KIND_RIDGE if name in KINDS else RIDGE for name in CUES])
    for family in FAMILIES:
        within += TIE_FAMILY * spread(np.array([name in family for name in CUES], float))
    between = TIE_LANGUAGES * spread(np.ones(len(LANGUAGES)))
    return np.kron(np.eye(len(LANGUAGES)), within) + np.kron(between, np.eye(len(CUES)))


def fit(groups: list[Group]) -> np.ndarray:
    rows, sizes = csr_array(np.vstack([group.rows for group in groups])), [len(group.rows) for group in groups]
    good, counts = np.repeat([group.sort == "good" for group in groups], sizes), np.repeat(importance(groups), sizes)

    prior = penalty()

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, pull = rows @ weights, prior @ weights
        value = counts @ (np.logaddexp(0, odds) - good * odds) + weights @ pull / 2
        return value, rows.T @ (counts * (expit(odds) - good)) + pull

    bounds = [(0 if cue.sign > 0 else None, 0 if cue.sign < 0 else None) for cue in CUES.values()] * len(LANGUAGES)
    return minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x.round(2) + 0.0


def report(groups: list[Group], weights: np.ndarray) -> None:
    print("Kept by a score of 0.5: when the set is left out of the fitting (and with the weights of all sets)")
    held_out = []
    for name in dict.fromkeys(group.set for group in groups):
        without = fit([group for group in groups if group.set != name])
        own = [group for group in groups if group.set == name and group.sort != "adverts"]
        shares = (
            f"{len(g.rows):,} {g.sort} {np.mean(g.rows @ without >= 0):.0%} ({np.mean(g.rows @ weights >= 0):.0%})"
            for g in own
        )
        print(f"  {name}: {'; '.join(shares)}")
        held_out += [expit(group.rows @ without) for group in groups if group.set == name]
    sizes = [len(group.rows) for group in groups]
    scores, good = np.concatenate(held_out), np.repeat([group.sort == "good" for group in groups], sizes)
    counts, bins = np.repeat(importance(groups), sizes), np.minimum(scores * 5, 4).astype(int)
    print("Calibration of the left-out scores, with pairs weighted as in the fitting: mean score, share of good pairs")
    for number in range(5):
        said, found = (np.average(values[bins == number], weights=counts[bins == number]) for values in (scores, good))
        print(f"  {number / 5:.1f} to {(number + 1) / 5:.1f}: {said:.2f}, {found:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="holds the folders qa, dumps and crowd")
    parser.add_argument("--write", action="store_true", help="replace the built-in weights")
    options = parser.parse_args()
    groups = measure(read_sets(options.data))
    weights = fit(groups)
    report(groups, weights)
    names = [f"{language}.{cue}" for language in LANGUAGES for cue in CUES]
    text = json.dumps(dict(zip(names, weights.tolist(), strict=True)), indent=1) + "\n"
    if options.write:
        WEIGHTS_FILE.write_text(text, "utf-8")
    else:
        built_in = np.array([json.loads(WEIGHTS_FILE.read_text("utf-8")).get(name, 0) for name in names])
        print(f"The built-in weights differ from this fit by at most {abs(built_in - weights).max():.2f}.")


if __name__ == "__main__":
    main()
