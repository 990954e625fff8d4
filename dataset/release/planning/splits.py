"""Dealing groups of examples to the splits, so that each gets its quota and its part of every kind of example."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from ....core.errors import SpanmillError
from ....core.progress import SILENT, Progress
from ....core.recipe.release import ReleaseSettings
from ....core.records import stable_id
from ...manifest import SPLITS

_ALL = "all"
_RULES = "An example keeps the split of its first release, and those that share a question or context stay together."
_REMEDY = "Add more, ask for less with --valid and --test, or put them all in train with `--valid 0 --test 0`."


@dataclass(slots=True)
class Group:
    """Examples that must share a split."""

    name: str
    """The lowest id in it."""
    traits: list[tuple[Hashable, ...]]
    """For each example, what the splits should hold in proportion: its subject and its count of spans."""
    split: str | None = None

    def tally(self) -> Counter[Hashable]:
        tally = Counter[Hashable](trait for traits in self.traits for trait in traits)
        tally[_ALL] = len(self.traits)
        return tally


def _quotas(total: int, settings: ReleaseSettings, train_has_more: bool) -> dict[str, int]:
    """How many of `total` examples each split should hold. A split that should hold none is left out."""
    valid, test = (
        size if isinstance(size, int) else max(round(size * total), int(size > 0))
        for size in (settings.valid, settings.test)
    )
    if valid + test > total or (valid + test == total > 0 and not train_has_more):
        raise SpanmillError(
            f"Too few examples for the splits: valid and test would take {valid + test:,} of {total:,}, "
            f"and leave none for train. {_REMEDY}"
        )
    return {split: size for split, size in zip(SPLITS, (total - valid - test, valid, test), strict=True) if size}


def deal(
    groups: Sequence[Group], settings: ReleaseSettings, progress: Progress = SILENT, train_has_more: bool = False
) -> None:
    """Give a split to each group that has none. If train has more examples than these, it needs none of them.

    Groups are taken in a seeded hash order. Each goes to the split, of those with room, that is furthest behind in
    the group's subjects and span counts. Groups too large for that go first, and single examples last: they make
    the totals exact.
    """
    dealer = _Dealer(_quotas(sum(len(group.traits) for group in groups), settings, train_has_more))
    free = [group for group in groups if group.split is None]
    for group in groups:
        if group.split is not None:
            dealer.count(group.tally(), group.split)
    large = max(min(dealer.quotas.values(), default=0) // 2, 1)

    def turn(group: Group) -> tuple[int, bool, str]:
        size = len(group.traits)
        return -size if size > large else 0, size == 1, stable_id(str(settings.seed), group.name)

    free.sort(key=turn)
    for group in progress.track("Dealing splits", free, len(free)):
        group.split = dealer.place(group.tally())
    _leave_none_empty(groups, free[::-1], [split for split in dealer.quotas if split != "train" or not train_has_more])
    _warn_of_missed_quotas(groups, dealer.quotas, progress)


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


def _leave_none_empty(groups: Sequence[Group], movable: list[Group], splits: list[str]) -> None:
    """A split whose quota is smaller than every group gets the smallest one."""
    held = Counter(group.split for group in groups if group.traits)
    for split in splits:
        if held[split]:
            continue
        spare = [group for group in movable if held[group.split] > 1]
        if not spare:
            raise SpanmillError(
                f"Too few examples for the splits: none is left for {split}. {_RULES} Groups here: {held.total():,}. "
                f'{_REMEDY} If they all ask one question, set group_by = ["context"] under [release].'
            )
        smallest = min(spare, key=lambda group: len(group.traits))
        held[smallest.split] -= 1
        held[split] += 1
        smallest.split = split


def _warn_of_missed_quotas(groups: Sequence[Group], quotas: dict[str, int], progress: Progress) -> None:
    for split in SPLITS[1:]:
        held, quota = sum(len(group.traits) for group in groups if group.split == split), quotas.get(split, 0)
        if abs(held - quota) > max(quota // 10, 2):
            progress.warn(
                f"{split} has {held:,} examples where {quota:,} were asked for. {_RULES} "
                f"The largest such group has {max(len(group.traits) for group in groups):,}."
            )
