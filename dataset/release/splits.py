"""Giving each example a split, so that nothing leaks from one to another, and each split gets its share."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import chain, pairwise

import numpy as np

from ...core.errors import SpanmillError
from ...core.progress import SILENT, Progress
from ...core.recipe.release import ReleaseSettings
from ...core.records import stable_id
from ..arrays import Flags, Indices
from ..copies.leak_groups import LINK_RULES, NO_PAIRS, NO_SPLIT, Precedence, Relation, SharedText, group, link
from ..copies.quotations import find_quotations
from ..manifest import SPLITS
from .plan import SPLIT_NUMBERS, TRAIN, ReleasePlan, split_name

_ALL = "all"
_RULES = "Examples that share a question, a passage, an answer's sentence or a document stay together."
_REGROUP = (
    'If they all ask one question, set group_by = ["context"] under [release]; '
    "if they come from a few long documents, set by_document = false."
)
_REMEDY = "Add more, ask for less with --valid and --test, or put them all in train with `--valid 0 --test 0`."


def assign_splits(plan: ReleasePlan, progress: Progress) -> None:
    """Set the plan's splits, and leave out the examples that would leak.

    Where nothing has changed since a release that found no leak, no texts are compared.
    """
    workspace, left_out = plan.workspace, len(plan.left_out)

    def digest() -> str:
        settings = workspace.recipe.release
        rule = settings.group_by, settings.by_document, workspace.fact("release.signatures")
        arrays = plan.remains, plan.splits.astype(np.int8), plan.is_published, plan.signatures.digest()
        return hashlib.blake2b(repr(rule).encode() + b"".join(map(bytes, arrays)), digest_size=16).hexdigest()

    if plan.remains.any() and digest() != workspace.fact("release.known_apart"):
        _Assignment(plan, progress).run()
    if len(plan.left_out) == left_out and not plan.published_faults:
        plan.leak_free_digest = digest()


class _Assignment:
    def __init__(self, plan: ReleasePlan, progress: Progress) -> None:
        self._plan, self._progress, self._settings = plan, progress, plan.workspace.recipe.release
        self._relations: dict[str, Relation] = {}
        self._shared: SharedText | None = None
        self._for_train = plan.remains & plan.is_new & plan.is_train_only
        """The new examples that go to train, and are the first to be withheld."""

    def run(self) -> None:
        """Assign the splits. Train-only examples come last, so that valid and test are the same without them."""
        plan, come_last = self._plan, self._for_train.copy()
        self._find_relations()
        relations = [*self._relations.values(), *([self._shared.relation] if self._shared else [])]
        if "document" in self._relations:  # One answer in boilerplate must not bind its whole document to train.
            come_last |= self._for_train
        plan.splits[self._for_train & ~come_last] = TRAIN
        dealt = plan.remains & ~come_last
        looser = self._looser_relations(relations, dealt)
        groups = self._link(looser or relations, dealt)
        asked = self._deal(groups, plan.remains & ~come_last)
        plan.splits[come_last] = TRAIN
        if looser or come_last.any():
            self._for_train |= plan.is_new & (plan.splits == TRAIN) & bool(looser)
            self._link(relations, plan.remains)
        if looser and plan.is_first_deal and len(plan.withheld) > plan.remains.sum():
            raise SpanmillError(
                f"The examples share so many questions or passages that {len(plan.withheld):,} of them would "
                'be withheld to keep the splits apart. Under [release], set group_by = ["context"] to let splits '
                "share a question, or by_document = false. Or put them all in train with `--valid 0 --test 0`."
            )
        if asked:
            largest = int(np.bincount(groups[plan.remains], minlength=1).max())
            is_first = plan.is_first_deal and not plan.is_published.any()
            check_sizes(Counter(plan.sizes()), asked, largest, is_first, self._progress)
        if (published := plan.is_published & plan.remains).any():
            splits = np.where(plan.remains, plan.splits, NO_SPLIT).astype(np.int8)
            faults = {name: relation.earliest(splits) < splits for name, relation in self._relations.items()}
            faults |= (self._shared.leaks(splits) if self._shared else {}) | {"repeat": plan.repeats()}
            plan.published_faults = {kind: own for kind, found in faults.items() if (own := found & published).any()}

    def _find_relations(self) -> None:
        """Find what links the examples. Those of earlier releases count too, as their copies belong in their splits."""
        plan, settings = self._plan, self._settings
        rows, signatures = np.flatnonzero(plan.remains | ~plan.is_new), plan.signatures
        for text in settings.group_by:
            self._relations[text] = Relation.of_copies(signatures.sketches(text), LINK_RULES[text].threshold, rows)
        if settings.by_document and plan.traits["document"].any():
            self._relations["document"] = Relation.of_keys(plan.traits["document"])
        if "context" not in self._relations:
            return
        passages = self._relations["context"].texts
        distinct = plan.flags(passages[rows])
        contexts = self._progress.track("Comparing passages", signatures.contexts(distinct), int(distinct.sum()))
        found = find_quotations(*signatures.quotations(plan.flags(rows)), contexts)
        self._shared = SharedText(found, passages, plan.is_held_out)
        in_boilerplate = self._shared.in_boilerplate & plan.remains
        may_withhold = plan.is_held_out & (~plan.is_published | settings.mend_splits)
        plan.leave_out_all(in_boilerplate & may_withhold, "boilerplate_answer")
        self._for_train |= in_boilerplate & plan.is_new

    def _looser_relations(self, relations: list[Relation], dealt: Flags) -> list[Relation] | None:
        """Fewer relations, if all of them would make one group so large that valid and test cannot be filled.

        They are then dealt by document, or else by passage, and what leaks is withheld from train.
        """
        if not (dealt & self._plan.is_new).any():
            return None
        groups, total = group(relations, dealt), int(dealt.sum())
        others, wanted = total - np.bincount(groups[dealt]).max(), sum(_held_out_quotas(total, self._settings))
        if "document" in self._relations and others < wanted:
            has_none = self._plan.traits["document"] == 0
            return [Relation(np.where(has_none, groups, self._relations["document"].texts), NO_PAIRS)]
        if 2 * others < wanted and {"question", "context"} <= self._relations.keys():
            return [relation for relation in relations if relation is not self._relations["question"]]
        return None

    def _link(self, relations: list[Relation], chosen: Flags) -> Indices:
        """Group the chosen examples, withhold any that would link splits, and give the others their group's split."""
        plan = self._plan
        stays = plan.is_published & plan.remains & (not self._settings.mend_splits)
        precedence = np.select(
            [stays, ~plan.remains, self._for_train, plan.is_new],
            [Precedence.PUBLISHED, Precedence.GONE, Precedence.NEW_FOR_TRAIN, Precedence.NEW],
            Precedence.TRAIN - plan.splits,
        ).astype(np.uint8)
        chosen = chosen | ~plan.is_new
        linked = link(relations, chosen, np.where(chosen, plan.splits, NO_SPLIT).astype(np.int8), precedence)
        for row, splits in linked.withheld.items():
            plan.withheld[plan.ids[row]] = names = sorted(SPLITS[split] for split in splits)
            plan.leave_out(row, "links_splits", " and ".join(names))
        plan.splits = np.where(chosen & plan.remains, linked.fixed, plan.splits)
        return linked.groups

    def _deal(self, groups: Indices, dealt: Flags) -> dict[str, int]:
        """Deal the groups to the splits. Returns the sizes that were asked for, or none if all came with a split."""
        plan = self._plan
        counted = dealt & ~plan.is_train_only  # Train-only examples count towards no quota.
        train_has_more = bool((plan.remains & ~counted).any())
        if not (dealt & (plan.splits == NO_SPLIT)).any():
            is_given = (dealt & plan.is_published).any() or not plan.is_first_deal
            return {} if is_given else _quotas(int(counted.sum()), self._settings, train_has_more)
        rows = np.flatnonzero(dealt)
        keys = groups[rows] * (NO_SPLIT + 1) + plan.splits[rows]
        rows, edges = rows[np.argsort(keys, kind="stable")], np.unique(np.sort(keys), return_index=True)[1]
        traits = list(map(_traits, plan.traits["subject"][rows], plan.traits["spans"][rows], counted[rows]))
        made = [
            Group(plan.ids[row], tuple(filter(None, traits[start:end])), split_name(int(plan.splits[row])))
            for row, (start, end) in zip(rows[edges], pairwise(chain(edges, [len(rows)])), strict=True)
        ]
        asked = deal(made, self._settings, self._progress, train_has_more)
        plan.splits[rows] = np.repeat([SPLIT_NUMBERS[str(one.split)] for one in made], np.diff(edges, append=len(rows)))
        return asked


@cache
def _traits(subject: int, spans: int, is_counted: bool) -> tuple[str, int] | None:
    """What the splits are stratified by. The cache makes all examples of a kind share one tuple."""
    return (f"subject {subject}", int(spans)) if is_counted else None


@dataclass(slots=True)
class Group:
    """Examples that must share a split."""

    name: str
    """The lowest id in the group."""
    traits: tuple[tuple[Hashable, ...], ...]
    """For each example, what the splits should hold in proportion: its subject and its count of spans."""
    split: str | None = None


@lru_cache(maxsize=1024)  # Most groups are one example, of a few kinds.
def _tally(examples: tuple[tuple[Hashable, ...], ...]) -> Counter[Hashable]:
    tally = Counter[Hashable](trait for traits in examples for trait in traits)
    tally[_ALL] = len(examples)
    return tally


def _held_out_quotas(total: int, settings: ReleaseSettings) -> list[int]:
    """The number of examples that valid and test should hold."""
    sizes = settings.valid, settings.test
    return [size if isinstance(size, int) else max(round(size * total), int(size > 0)) for size in sizes]


def _quotas(total: int, settings: ReleaseSettings, train_has_more: bool) -> dict[str, int]:
    """How many of `total` examples each split should hold. A split that should hold none is left out."""
    valid, test = _held_out_quotas(total, settings)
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
    total = sum(len(one.traits) for one in groups)
    quotas, dealt = _quotas(total, settings, train_has_more), defaultdict[Hashable, int](int)
    held = {split: defaultdict[Hashable, int](int) for split in SPLITS}

    def put(one: Group, split: str) -> None:
        one.split = split
        for trait, count in _tally(one.traits).items():
            dealt[trait] += count
            held[split][trait] += count

    def lag(tally: Counter[Hashable], split: str) -> int:
        """How far the split is behind in these traits. Picking the greatest minimises the shares' squared error."""
        quota, own = quotas[split], held[split]
        return sum([count * (quota * (dealt[trait] + count) - total * own[trait]) for trait, count in tally.items()])

    free = [one for one in groups if one.split is None]
    for one in groups:
        if one.split is not None:
            put(one, one.split)
    large = max(min(quotas.values(), default=0) // 2, 1)
    free.sort(key=lambda one: stable_id(str(settings.seed), one.name))
    free.sort(key=lambda one: -size if (size := len(one.traits)) > large else int(size == 1))
    for one in progress.track("Dealing splits", free, len(free)):
        room = {split: quota - held[split][_ALL] for split, quota in quotas.items()}
        fitting = [split for split in room if room[split] >= len(one.traits)] or [max(room, key=room.__getitem__)]
        put(one, max(fitting, key=partial(lag, _tally(one.traits))))
    _top_up(free[::-1], Counter({split: own[_ALL] for split, own in held.items()}), quotas, train_has_more)
    return quotas


def _top_up(movable: list[Group], held: Counter[str | None], quotas: dict[str, int], train_has_more: bool) -> None:
    """Fill up a split that has under half its quota, with the smallest groups that other splits can spare."""

    def can_spare(split: str | None, size: int) -> bool:
        rest = held[split] - size
        return rest >= size if split == "train" else 2 * rest >= max(quotas.get(split or "", 0), 1)

    for split, quota in quotas.items():
        if 2 * held[split] >= quota or (split == "train" and (held[split] or train_has_more)):
            continue
        for one in sorted(movable, key=lambda one: len(one.traits)):
            size = len(one.traits)
            if size and one.split != split and 2 * held[split] < quota and can_spare(one.split, size):
                held.update({one.split: -size, split: size})
                one.split = split


def check_sizes(sizes: Counter[str], quotas: dict[str, int], largest: int, is_first: bool, progress: Progress) -> None:
    """Warn where a split misses its quota. A first deal is permanent, so it stops if a split is far too small."""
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
