"""Dealing groups of examples to the splits, so that each gets its quota and its part of every kind of example."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ....core.errors import SpanmillError
from ....core.progress import SILENT, Progress
from ....core.recipe.release import ReleaseSettings
from ....core.records import stable_id
from ...manifest import SPLITS

_ALL = "all"
_RULES = "Examples that share a question, a passage, an answer's sentence or a document stay together."
_REGROUP = (
    'If they all ask one question, set group_by = ["context"] under [release]; '
    "if they come from a few long documents, set by_document = false."
)
_REMEDY = "Add more, ask for less with --valid and --test, or put them all in train with `--valid 0 --test 0`."


@dataclass(slots=True)
class Group:
    """Examples that must share a split."""

    name: str
    """The lowest id in it."""
    traits: Sequence[tuple[Hashable, ...]]
    """For each example, what the splits should hold in proportion: its subject and its count of spans."""
    split: str | None = None

    def tally(self) -> Counter[Hashable]:
        return _tally(tuple(self.traits))


@lru_cache(maxsize=1024)  # Most groups are one example, of a few kinds.
def _tally(examples: tuple[tuple[Hashable, ...], ...]) -> Counter[Hashable]:
    tally = Counter[Hashable](trait for traits in examples for trait in traits)
    tally[_ALL] = len(examples)
    return tally


def held_out_quotas(total: int, settings: ReleaseSettings) -> list[int]:
    """Of valid and of test."""
    sizes = settings.valid, settings.test
    return [size if isinstance(size, int) else max(round(size * total), int(size > 0)) for size in sizes]


def quotas(total: int, settings: ReleaseSettings, train_has_more: bool) -> dict[str, int]:
    """How many of `total` examples each split should hold. A split that should hold none is left out."""
    valid, test = held_out_quotas(total, settings)
    if valid + test > total and train_has_more:
        raise SpanmillError(
            f"Too few examples for the splits: valid and test would take {valid + test:,}, and only {total:,} may "
            f"enter them, since the others are model-labelled or rescued. Have people check more. {_REMEDY}"
        )
    if valid + test > total or (valid + test == total > 0 and not train_has_more):
        raise SpanmillError(
            f"Too few examples for the splits: valid and test would take {valid + test:,} of {total:,}, "
            f"and leave none for train. {_REMEDY}"
        )
    return {split: size for split, size in zip(SPLITS, (total - valid - test, valid, test), strict=True) if size}


def deal(
    groups: Sequence[Group], settings: ReleaseSettings, progress: Progress = SILENT, train_has_more: bool = False
) -> dict[str, int]:
    """Give a split to each group that has none, and return the quotas.

    Groups are taken in a seeded hash order. Each goes to the split, of those with room, that is furthest behind in
    the group's subjects and span counts. Groups too large for that go first, and single examples last: they make
    the totals exact. If train has more examples than these, it needs none of them.
    """
    dealer = _Dealer(quotas(sum(len(group.traits) for group in groups), settings, train_has_more))
    free = [group for group in groups if group.split is None]
    for group in groups:
        if group.split is not None:
            dealer.count(group.tally(), group.split)
    large = max(min(dealer.quotas.values(), default=0) // 2, 1)
    free.sort(key=lambda group: stable_id(str(settings.seed), group.name))
    free.sort(key=lambda group: -size if (size := len(group.traits)) > large else int(size == 1))
    for group in progress.track("Dealing splits", free, len(free)):
        group.split = dealer.place(group.tally())
    _top_up(groups, free[::-1], dealer.quotas, train_has_more)
    return dealer.quotas


class _Dealer:
    def __init__(self, quotas: dict[str, int]) -> None:
        self.quotas = quotas
        self._total = sum(quotas.values())
        self._dealt = defaultdict[Hashable, int](int)
        self._held = {split: defaultdict[Hashable, int](int) for split in SPLITS}

    def count(self, tally: Counter[Hashable], split: str) -> None:
        for trait, count in tally.items():
            self._dealt[trait] += count
            self._held[split][trait] += count

    def place(self, tally: Counter[Hashable]) -> str:
        room = {split: quota - self._held[split][_ALL] for split, quota in self.quotas.items()}
        fitting = [split for split in room if room[split] >= tally[_ALL]] or [max(room, key=room.__getitem__)]
        chosen = max(fitting, key=lambda split: self._lag(tally, split))
        self.count(tally, chosen)
        return chosen

    def _lag(self, tally: Counter[Hashable], split: str) -> int:
        """Choosing the greatest keeps the squared distance from perfect proportions least."""
        quota, held = self.quotas[split], self._held[split]
        return sum(
            count * (quota * (self._dealt[trait] + count) - self._total * held[trait]) for trait, count in tally.items()
        )


def _top_up(groups: Sequence[Group], movable: list[Group], quotas: dict[str, int], train_has_more: bool) -> None:
    """Where no group fits a split's room, one with under half its quota takes the smallest that another can spare."""
    held = Counter[str | None]()
    for group in groups:
        held[group.split] += len(group.traits)

    def can_spare(split: str | None, size: int) -> bool:
        rest = held[split] - size
        return rest >= size if split == "train" else 2 * rest >= max(quotas.get(split or "", 0), 1)

    for split, quota in quotas.items():
        if 2 * held[split] >= quota or (split == "train" and (held[split] or train_has_more)):
            continue
        for group in sorted(movable, key=lambda group: len(group.traits)):
            size = len(group.traits)
            if size and group.split != split and 2 * held[split] < quota and can_spare(group.split, size):
                held.update({group.split: -size, split: size})
                group.split = split


def check_sizes(sizes: Counter[str], quotas: dict[str, int], largest: int, is_first: bool, progress: Progress) -> None:
    """The first deal is for good, so it stops where a split would be far too small. Other misses are told."""
    for split, quota in quotas.items():
        held = sizes[split]
        if is_first and (not held or (2 * held < quota - 2 and split != "train")):
            raise SpanmillError(
                f"Too few examples for the splits: {split} would have {held:,} where {quota:,} were asked for. "
                f"{_RULES} The largest such group has {largest:,}. {_REMEDY} {_REGROUP}"
            )
    for split in SPLITS[1:]:
        held, quota = sizes[split], quotas.get(split, 0)
        if abs(held - quota) > max(quota // 10, 2):
            progress.warn(
                f"{split} has {held:,} examples where {quota:,} were asked for. An example keeps the split that it "
                f"was published in. {_RULES} The largest such group has {largest:,}."
            )
