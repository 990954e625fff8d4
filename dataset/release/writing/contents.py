"""Writing the data files of the release that the database has as its latest, and counting what they hold."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ....core.privacy import mask
from ....core.progress import Progress
from ....core.recipe.crawl import host_of
from ....core.records import Example
from ....core.workspace import Workspace
from ...formats import FORMATS, write_examples
from ...formats.json_files import write_lines
from ...manifest import OWN_FORMAT, SPLITS, checksum
from ...soundness import layout_finding
from ..examples import example_of, released_rows
from ..masking import UNNAMED_SOURCE, as_released, masked_values, site_root, source_name
from .votes import VOTES, vote_records

_KINDS = ("unanswerable", "single_span", "multi_span")
_SAMPLE = 1000  # Of each split, for the finding on layout.


class Contents:
    def __init__(
        self, workspace: Workspace, sizes: Mapping[str, int], altered: set[str], folder: Path, version: str
    ) -> None:
        self._workspace, self._altered, self._folder, self._version = workspace, altered, folder, version
        # Loaders choke on an empty split, so it gets no file.
        self._splits = {
            split: {"examples": sizes[split]} | dict.fromkeys(_KINDS, 0) for split in SPLITS if split in sizes
        }
        self._files: dict[str, dict[str, Any]] = {}
        self._losses = defaultdict[str, Counter[str]](Counter)
        self._origins = Counter[str]()
        self._places = Counter[tuple[str | None, str | None, str | None]]()
        self._masked = 0
        self._spans_hit: list[dict[str, Any]] = []
        self._samples = defaultdict[str, list[Example]](list)

    def write(self, progress: Progress) -> dict[str, Any]:
        """Gives the manifest's keys that describe the files."""
        recipe = self._workspace.recipe
        for format in dict.fromkeys([OWN_FORMAT, *map(str.lower, recipe.release.formats)]):
            for split, counts in self._splits.items():
                name = ("" if format == OWN_FORMAT else f"{format}/") + split + FORMATS[format].suffix
                examples = self._examples(split, count=format == OWN_FORMAT)
                tracked = progress.track(f"Writing {name}", examples, counts["examples"])
                self._losses[format].update(write_examples(tracked, self._folder / name, format, self._version))
                self._list(name, split, format)
        for split in self._splits if recipe.release.votes else ():
            name = f"{VOTES}/{split}.jsonl"
            if next(vote_records(self._workspace, split), None):
                votes = progress.track(f"Writing {name}", vote_records(self._workspace, split))
                write_lines(votes, self._folder / name)
                self._list(name, split, VOTES)
        return {
            "examples": self._origins.total(),
            "splits": self._splits,
            "origins": dict(sorted(self._origins.items())),
            "files": self._files,
            "format_losses": {format: dict(lost) for format, lost in self._losses.items() if lost},
            "sources": masked_values(self._sources(), recipe.privacy),
            "privacy": {"masked": recipe.privacy.mask, "examples_masked": self._masked, "spans_hit": self._spans_hit},
            "layout": self._layout(),
        }

    def _layout(self) -> dict[str, Any] | None:
        train, held_out = self._samples["train"], self._samples["valid"] + self._samples["test"]
        if not held_out:
            train, held_out = train[::2], train[1::2]
        finding = layout_finding(train, held_out)
        return finding.model_dump(mode="json") if finding else None

    def _list(self, name: str, split: str, format: str) -> None:
        path = self._folder / name
        self._files[name] = {"split": split, "format": format, "bytes": path.stat().st_size, "sha256": checksum(path)}

    def _examples(self, split: str, count: bool) -> Iterator[Example]:
        stride = self._splits[split]["examples"] // _SAMPLE + 1
        for place, stored in enumerate(map(example_of, released_rows(self._workspace, split))):
            example = as_released(stored, self._workspace.recipe) if stored.id in self._altered else stored
            if count:
                self._count(split, stored, example)
                self._samples[split] += [] if place % stride else [example]
            yield example

    def _count(self, split: str, stored: Example, example: Example) -> None:
        self._splits[split][_KINDS[min(len(example.spans), 2)]] += 1
        self._origins[example.origin] += 1
        self._places[site_root(example.url), stored.site, example.licence] += 1
        if example is not stored and _stars(example) != _stars(stored):
            self._masked += 1
            inked = ([span for span in each.spans if not span.text.isspace()] for each in (example, stored))
            hit = [span for span, was in zip(*inked, strict=True) if span.text.count("*") != was.text.count("*")]
            self._spans_hit += [{"id": example.id, "start": span.start, "end": span.end} for span in hit]

    def _sources(self) -> list[dict[str, Any]]:
        """The examples by source and licence. A permission is claimed only for the hosts that it was given for."""
        known = self._workspace.recipe.sources
        counts, hosts = Counter[tuple[str, str, str]](), defaultdict[tuple[str, str, str], set[str]](set)
        for (root, site, licence), count in self._places.items():
            host, covered_by = host_of(root or ""), source_name(self._workspace.recipe, root, site)
            permission = mask(known[covered_by].permission) if covered_by else ""
            source = covered_by or host or site or UNNAMED_SOURCE, licence or "", permission
            counts[source] += count
            hosts[source].update([host] if host else [])
        return [
            {"name": name, "hosts": sorted(hosts[name, licence, permission]), "examples": count}
            | {"licence": licence, "permission": permission}
            for (name, licence, permission), count in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
        ]


def _stars(example: Example) -> int:
    return sum(text.count("*") for text in (example.question, example.context, example.description or ""))
