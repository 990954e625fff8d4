"""Chance-corrected agreement: of each item, of any set of items, and of each pair of annotators.

Every unit of a context is a subject, rated B (begins a span), I (inside) or O. Nothing here depends on the threshold.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from .arrays import Array, figure, ratio, sums
from .batches import Batches, ItemBatch

MEASURE = np.dtype(
    [
        ("raters", "<i4"),
        ("rejected", "?"),
        ("prefilled", "?"),  # for any of its annotators
        ("characters", "<i4"),
        ("spans", "<i4"),  # drawn by all annotators together
        ("kappa", "<f8"),
        ("next_kappa", "<f8"),  # expected with one more annotator
        ("agreeing", "<f8"),  # the sum, over subjects, of the share of annotator pairs who agree
        ("tags", "<f8", 3),  # ratings of B, I and O
        ("exact", "<f8"),  # over ordered pairs of annotators, as in `AnnotationPairs`
        ("overlap", "<f8"),
        # The merge fills in the rest, which `merge.Merged` describes.
        ("trust", "<f8"),
        ("character_trust", "<f4"),
        ("merged_spans", "<i4"),
    ]
)
STATISTICS = {
    "mean_kappa": "Fleiss' kappa, mean of items",
    "pooled_kappa": "Fleiss' kappa, pooled",
    "alpha": "Krippendorff's alpha",
    "pairwise_exact_f1": "Pairwise exact span F1",
    "pairwise_overlap_f1": "Pairwise overlap span F1",
    "mean_trust": "Trust, mean of answers",
}


def fleiss(alike: Array, pairs: Array, counts: Array) -> Array:
    """Fleiss' kappa from totals: `alike` out of `pairs` pairs of ratings agree, and `counts` has each tag's uses.

    kappa = (P - Pe) / (1 - Pe), where P is the share of pairs of annotators who give a subject the same tag and Pe is
    the sum of the tags' squared shares (Fleiss 1971). If two mark `ab` in `abcd` and a third marks `abc`, then
    P = 5/6, Pe = (3² + 4² + 5²) / 12² and kappa = 35/47. It equals statsmodels' `fleiss_kappa` of the whole table.

    With whole numbers there is one rounding, in the last division, so a kappa of 1/2 comes out as 0.5.
    """
    total, chance = counts.sum(-1) ** 2, (counts**2).sum(-1)
    return ratio(alike * total - pairs * chance, pairs * (total - chance))


def krippendorff(coinciding: Array, counts: Array) -> Array:
    """Krippendorff's nominal alpha = 1 - (n - 1)(n - Σ o_cc) / (n² - Σ n_c²) (Krippendorff 2011).

    `coinciding` is Σ o_cc, the trace of the coincidence matrix, and `counts` are its margins n_c.
    For the example under `fleiss`, n = 12 and Σ o_cc = 10, so alpha = 36/47.
    """
    total = counts.sum(-1)
    return 1 - ratio((total - 1) * (total - coinciding), total**2 - (counts**2).sum(-1))


def cohen(alike: Array, counts: Array, other_counts: Array) -> Array:
    """Cohen's kappa = (P - Pe) / (1 - Pe) of two people, with Pe = Σ p_c q_c from each one's own shares (Cohen 1960).

    For `ab` against `abc` in `abcd`, P = 3/4 and Pe = 5/16, so kappa = 7/11.
    """
    subjects, chance = counts.sum(-1), (counts * other_counts).sum(-1)
    return ratio(alike * subjects - chance, subjects**2 - chance)


def measure(batch: ItemBatch, tags: str) -> Array:
    """One `MEASURE` for each item. Kappa is NaN with one annotator, no span or a rejected context."""
    pairs, raters, subjects = batch.pairs, batch.raters, batch.subjects.size
    own_tags = _tag_counts(batch, tags)
    item_tags = np.stack([batch.per_item(column) for column in own_tags.T], axis=1)
    item = batch.item[pairs.one]
    alike, exact, overlap = (
        sums(item, values * pairs.distinct, len(raters)) for values in (pairs.alike[tags], pairs.exact, pairs.overlap)
    )
    # 0/0: everyone gave every subject the same tag, and it was not O. That is full agreement.
    kappas = np.nan_to_num(fleiss(alike, subjects * raters * (raters - 1.0), item_tags), nan=1.0)
    # The next annotator is imagined as each of the present ones in turn.
    with_one_more = fleiss(
        alike[batch.item] + 2 * sums(pairs.one, pairs.alike[tags], len(batch.item)),
        (subjects * raters * (raters + 1.0))[batch.item],
        item_tags[batch.item] + own_tags,
    )

    measures = np.zeros(len(raters), MEASURE)
    measures["raters"] = raters
    measures["rejected"] = batch.rejected
    measures["prefilled"] = batch.per_item(batch.prefilled) > 0
    measures["characters"] = batch.characters.size
    measures["spans"] = batch.per_item(batch.span_counts)
    measures["kappa"] = np.where(batch.comparable, kappas.round(12), np.nan) + 0.0  # never -0.0
    measures["next_kappa"] = ratio(batch.per_item(with_one_more), raters).round(9)
    measures["agreeing"] = ratio(alike, raters * (raters - 1))
    measures["tags"] = item_tags
    measures["exact"] = exact
    measures["overlap"] = overlap
    return measures


def _tag_counts(batch: ItemBatch, tags: str) -> Array:
    """For each annotation, how many subjects it rates B, I and O."""
    line, count = batch.subjects, len(batch.item)
    inside = sums(line.owner, line.length, count)
    begun = np.bincount(line.owner, minlength=count) * (tags == "bio")
    return np.stack([begun, inside - begun, line.size[batch.item] - inside], axis=1)


def statistic_terms(measures: Array) -> Array:
    """A row for each item, whose sum over any set of items gives that set's `statistics`."""
    raters, kappa, trust, agreeing = (measures[name] for name in ("raters", "kappa", "trust", "agreeing"))
    columns = [
        *(np.nan_to_num(kappa), ~np.isnan(kappa)),
        *(measures["exact"], measures["overlap"], measures["spans"] * (raters - 1.0)),
        *(agreeing, agreeing * raters),
        *(trust, trust > 0),
        *(measures["tags"].T / raters, measures["tags"].T),
    ]
    return np.vstack(columns).T


def statistics(totals: Array) -> Array:
    """The values of `STATISTICS`, along the last axis, from sums of `statistic_terms`."""
    kappas, with_kappa, exact, overlap, compared, agreeing, coinciding, trust, answered = totals.T[:9]
    shares, tags = totals[..., 9:12], totals[..., 12:]
    columns = [
        ratio(kappas, with_kappa),
        # Every subject weighs the same, however many people rated it; in alpha, every rating does.
        fleiss(agreeing, shares.sum(-1), shares),
        krippendorff(coinciding, tags),
        # Over both orders of each pair, precision and recall are equal, and so is F1.
        100 * ratio(exact, compared),
        100 * ratio(overlap, compared),
        ratio(trust, answered),
    ]
    return np.stack(columns, axis=-1)


@dataclass(frozen=True)
class AnnotatorPair:
    """Two annotators, over all the items that they share. F1 is in per cent."""

    one: str
    other: str
    items: int
    cohen_kappa: float | None
    exact_f1: float | None
    overlap_f1: float | None
    marked_items: int
    """The items on which either of them marked something."""
    identical: float | None
    """The share of `marked_items` on which their spans are identical."""
    identical_elsewhere: float | None
    """That share among all other pairs of people on the same items."""


def annotator_pairs(batches: Batches, tags: str = "bio", least_items: int = 1) -> list[AnnotatorPair]:
    """Every pair of annotators who share at least `least_items` items that were not rejected, in order of name."""
    names = batches.annotators

    def keys_of(batch: ItemBatch, one: Array, other: Array) -> Array:
        """A number for the two annotators of each pair of annotations; -1 for a mirrored pair or a rejected item."""
        first, second = batch.annotator[one], batch.annotator[other]
        return np.where((first < second) & ~batch.rejected[batch.item[one]], first * len(names) + second, -1)

    keys, items = np.zeros(0, int), np.zeros(0, int)
    for batch in batches:
        here = keys_of(batch, *batch.annotations_of(batch.item))
        new, times = np.unique(here[here >= 0], return_counts=True)
        keys, place = np.unique(np.r_[keys, new], return_inverse=True)
        items = np.bincount(place, np.r_[items, times]).astype(int)
    keys, items = keys[items >= least_items], items[items >= least_items]
    if not len(keys):
        return []
    totals: dict[str, Array] = defaultdict(lambda: np.zeros(len(keys)))
    for batch in batches.tracked("Comparing annotators"):
        here = keys_of(batch, batch.pairs.one, batch.pairs.other)
        place = np.searchsorted(keys, here).clip(max=len(keys) - 1)
        rows = np.flatnonzero(keys[place] == here)
        for name, terms in _pair_terms(batch, here >= 0, tags).items():
            totals[name] += sums(place[rows], terms[rows], len(keys))
    figures, found = _pair_figures(totals), []
    for row, key in enumerate(keys.tolist()):
        one, other = sorted(names[person] for person in divmod(key, len(names)))
        own = {name: figure(column[row], 10) for name, column in figures.items()}
        found.append(AnnotatorPair(one, other, int(items[row]), marked_items=int(totals["marked"][row]), **own))
    return sorted(found, key=lambda pair: (pair.one, pair.other))


def _pair_terms(batch: ItemBatch, counted: Array, tags: str) -> dict[str, Array]:
    """What each pair of annotations adds to its two annotators' totals."""
    pairs = batch.pairs
    ours, theirs, item = batch.span_counts[pairs.one], batch.span_counts[pairs.other], batch.item[pairs.one]
    marked = counted & (ours + theirs > 0)
    terms = {"alike": pairs.alike[tags], "exact": pairs.exact, "our_spans": ours, "their_spans": theirs}
    terms |= {"our_overlap": pairs.overlap, "their_overlap": pairs.overlap[pairs.mirrored]}
    for name, values in (("marked", marked), ("identical", marked & (2 * pairs.exact == ours + theirs))):
        terms |= {name: values, f"{name}_elsewhere": sums(item, values, len(batch.ids))[item] - values}
    for tag, counts in zip("BIO", _tag_counts(batch, tags).T, strict=True):
        terms |= {f"our_{tag}": counts[pairs.one], f"their_{tag}": counts[pairs.other]}
    return terms


def _pair_figures(totals: dict[str, Array]) -> dict[str, Array]:
    sides, spans = ("our", "their"), totals["our_spans"] + totals["their_spans"]
    precision, recall = (ratio(totals[f"{side}_overlap"], totals[f"{side}_spans"]) for side in sides)
    tags = (np.stack([totals[f"{side}_{tag}"] for tag in "BIO"], axis=1) for side in sides)
    return {
        "cohen_kappa": cohen(totals["alike"], *tags),
        "exact_f1": 200 * ratio(totals["exact"], spans),
        "overlap_f1": np.where(spans > 0, 200 * np.nan_to_num(ratio(precision * recall, precision + recall)), np.nan),
        "identical": ratio(totals["identical"], totals["marked"]),
        "identical_elsewhere": ratio(totals["identical_elsewhere"], totals["marked_elsewhere"]),
    }
