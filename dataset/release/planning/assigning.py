"""Giving each example a split, so that nothing leaks from one split to another."""

import hashlib
from collections import Counter
from functools import cache
from itertools import chain, pairwise

import numpy as np

from ....core.errors import SpanmillError
from ....core.progress import Progress
from ....core.workspace import Workspace
from ...copies.leak_groups import LIKENESS, NO_PAIRS, NO_SPLIT, Flags, Linked, Precedence, SharedText, Tie, group, link
from ...copies.near_copies import Indices
from ...copies.quotations import find_quotations
from ...manifest import SPLITS
from .candidates import SPLIT_NUMBERS, TRAIN, Candidates, split_name
from .splits import Group, check_sizes, deal, held_out_quotas, quotas


class Assignment:
    """It sets the candidates' `homes`, and leaves out those that would leak."""

    def __init__(self, workspace: Workspace, examples: Candidates, progress: Progress) -> None:
        self._workspace, self._examples, self._progress = workspace, examples, progress
        self._settings = workspace.recipe.release
        self.withheld: dict[str, list[str]] = {}
        self.published_faults: list[tuple[str, str, str]] = []
        self.known_apart: str | None = None
        self._ties: dict[str, Tie] = {}
        self._shared: SharedText | None = None
        self._for_train = examples.remains & examples.is_new & examples.is_train_only
        """The new examples that give way to all others."""

    def run(self) -> None:
        """Where nothing has changed since a release that found no leak, no texts are compared."""
        examples = self._examples
        left_out = len(examples.left_out)
        if examples.remains.any() and self._state() != self._workspace.fact("release.known_apart"):
            self._assign()
        if len(examples.left_out) == left_out and not self.published_faults:
            self.known_apart = self._state()

    def _state(self) -> str:
        examples = self._examples
        rule = self._settings.group_by, self._settings.by_document, self._workspace.fact("release.signatures")
        arrays = examples.remains, examples.homes.astype(np.int8), examples.is_published, examples.signatures.digest()
        return hashlib.blake2b(repr(rule).encode() + b"".join(map(bytes, arrays)), digest_size=16).hexdigest()

    def _assign(self) -> None:
        """New examples that may enter only train come last, so that valid and test are the same without them."""
        examples, latecomers = self._examples, self._for_train.copy()
        self._tie()
        ties = [*self._ties.values(), *([self._shared.tie] if self._shared else [])]
        if "document" in self._ties:  # One answer in boilerplate must not bind its whole document to train.
            latecomers |= self._for_train
        examples.homes[self._for_train & ~latecomers] = TRAIN
        dealt = examples.remains & ~latecomers
        looser = self._looser_ties(ties, dealt)
        groups = self._link(looser or ties, dealt).groups
        asked = self._deal(groups, examples.remains & ~latecomers)
        examples.homes[latecomers] = TRAIN
        if looser or latecomers.any():
            self._for_train |= examples.is_new & (examples.homes == TRAIN) & bool(looser)
            self._link(ties, examples.remains)
        if looser and examples.is_first_deal and len(self.withheld) > examples.remains.sum():
            raise SpanmillError(
                f"The examples share so many questions or passages that {len(self.withheld):,} of them would "
                'be withheld to keep the splits apart. Under [release], set group_by = ["context"] to let splits '
                "share a question, or by_document = false. Or put them all in train with `--valid 0 --test 0`."
            )
        self._check_sizes(asked, groups)
        self._note_published_faults()

    def _looser_ties(self, ties: list[Tie], dealt: Flags) -> list[Tie] | None:
        """Shared questions can join the examples into a group so large that valid and test cannot be filled.

        They are then dealt by document, or else by passage, and what leaks is withheld from train.
        """
        if not (dealt & self._examples.is_new).any():
            return None
        groups, total = group(ties, dealt), int(dealt.sum())
        others, wanted = total - np.bincount(groups[dealt]).max(), sum(held_out_quotas(total, self._settings))
        if "document" in self._ties and others < wanted:
            has_none = self._examples.traits["document"] == 0
            return [Tie(np.where(has_none, groups, self._ties["document"].texts), NO_PAIRS)]
        if 2 * others < wanted and {"question", "context"} <= self._ties.keys():
            return [tie for tie in ties if tie is not self._ties["question"]]
        return None

    def _tie(self) -> None:
        """An example that has left the dataset takes part too: it was published, so its copies belong in its split."""
        examples = self._examples
        rows, settings = np.flatnonzero(examples.remains | ~examples.is_new), self._settings
        for text in settings.group_by:
            sketches = examples.signatures.sketches(text)
            self._ties[text] = Tie.of_copies(sketches, LIKENESS[text].threshold, rows)
            del sketches
        if settings.by_document and examples.traits["document"].any():
            self._ties["document"] = Tie.of_keys(examples.traits["document"])
        if "context" not in self._ties:
            return
        passages = self._ties["context"].texts
        distinct = examples.flags(passages[rows])
        contexts = self._progress.track(
            "Comparing passages", examples.signatures.contexts(distinct), int(distinct.sum())
        )
        found = find_quotations(*examples.signatures.quotations(examples.flags(rows)), contexts)
        self._shared = SharedText(found, passages, examples.is_held_out)
        rests = self._shared.rests_on_boilerplate & examples.remains
        examples.leave_out_all(
            rests & examples.is_held_out & (~examples.is_published | settings.mend_splits), "boilerplate_answer"
        )
        self._for_train |= rests & examples.is_new

    def _link(self, ties: list[Tie], chosen: Flags) -> Linked:
        """Withhold those of these that would link splits, and bind the others to their group's split, if it has one."""
        examples = self._examples
        precedence = np.select(
            [
                examples.is_published & examples.remains & (not self._settings.mend_splits),
                ~examples.remains,
                self._for_train,
                examples.is_new,
            ],
            [Precedence.PUBLISHED, Precedence.GONE, Precedence.NEW_FOR_TRAIN, Precedence.NEW],
            Precedence.TRAIN - examples.homes,
        ).astype(np.uint8)
        chosen = chosen | ~examples.is_new
        linked = link(ties, chosen, np.where(chosen, examples.homes, NO_SPLIT).astype(np.int8), precedence)
        for row, splits in linked.withheld.items():
            self.withheld[examples.ids[row]] = names = sorted(SPLITS[split] for split in splits)
            examples.leave_out(row, "links_splits", " and ".join(names))
        examples.homes = np.where(chosen & examples.remains, linked.homes, examples.homes)
        return linked

    def _deal(self, groups: Indices, dealt: Flags) -> dict[str, int]:
        """Gives the sizes that were asked for; none if every example came with its split."""
        examples, settings = self._examples, self._settings
        counted = dealt & ~examples.is_train_only  # The others fill no quota: they come on top of train.
        train_has_more = bool((examples.remains & ~counted).any())
        if not (dealt & (examples.homes == NO_SPLIT)).any():
            is_given = (dealt & examples.is_published).any() or not examples.is_first_deal
            return {} if is_given else quotas(int(counted.sum()), settings, train_has_more)
        rows = np.flatnonzero(dealt)
        keys = groups[rows] * (NO_SPLIT + 1) + examples.homes[rows]
        rows, edges = rows[np.argsort(keys, kind="stable")], np.unique(np.sort(keys), return_index=True)[1]
        traits = list(map(_traits, examples.traits["subject"][rows], examples.traits["spans"][rows], counted[rows]))
        made = [
            Group(examples.ids[row], tuple(filter(None, traits[start:end])), split_name(int(examples.homes[row])))
            for row, (start, end) in zip(rows[edges], pairwise(chain(edges, [len(rows)])), strict=True)
        ]
        asked = deal(made, settings, self._progress, train_has_more)
        splits = [SPLIT_NUMBERS[str(one.split)] for one in made]
        examples.homes[rows] = np.repeat(splits, np.diff(edges, append=len(rows)))
        return asked

    def _check_sizes(self, asked: dict[str, int], groups: Indices) -> None:
        examples = self._examples
        if asked:
            sizes = Counter[str](
                dict(zip(SPLITS, np.bincount(examples.homes[examples.remains]).tolist(), strict=False))
            )
            largest = int(np.bincount(groups[examples.remains], minlength=1).max())
            is_first = examples.is_first_deal and not examples.is_published.any()
            check_sizes(sizes, asked, largest, is_first, self._progress)

    def _note_published_faults(self) -> None:
        examples = self._examples
        published = examples.is_published & examples.remains
        if not published.any():
            return
        splits = np.where(examples.remains, examples.homes, NO_SPLIT).astype(np.int8)
        faults = {name: tie.earliest(splits) < splits for name, tie in self._ties.items()}
        faults |= (self._shared.leaks(splits) if self._shared else {}) | {"repeat": examples.is_kept_repeat}
        self.published_faults = [
            (examples.ids[row], SPLITS[splits[row]], name)
            for name, found in faults.items()
            for row in np.flatnonzero(found & published).tolist()
        ]


@cache
def _traits(subject: int, spans: int, is_counted: bool) -> tuple[str, int] | None:
    """One tuple for all examples of a kind."""
    return (f"subject {subject}", int(spans)) if is_counted else None
