"""Writing a release's data files, and counting what they hold."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.privacy import mask, public
from ...core.progress import Progress
from ...core.recipe.crawl import host_of, source_of
from ...core.records import Example, Item, Span
from ...core.store.imports import original_files
from ..formats import FORMATS, write_examples
from ..formats.writing import write_lines
from ..manifest import CORRECTIONS_FILE, ORIGINAL_FOLDER, OWN_FORMAT, VOTES_FOLDER, checksum
from .corrections import published_corrections
from .examples import PackedExample
from .history import LabelHistory
from .plan import ReleasePlan
from .public_form import UNNAMED_SOURCE, as_released, site_root
from .signatures import TYPES
from .statistics import Statistics

SUPPLEMENT_FORMATS = ("beir",)
"""The formats that are written for all splits at once, by `Supplements`."""


class FileWriter:
    """Writes the data files of a plan that has been stored, and counts what they hold."""

    def __init__(self, plan: ReleasePlan, folder: Path, version: str) -> None:
        self.workspace, self.folder, self.sizes = plan.workspace, folder, plan.sizes()
        self.statistics = {split: Statistics() for split in self.sizes}
        self.files: dict[str, dict[str, Any]] = {}
        self._recipe, self._labels, self._version = plan.workspace.recipe, plan.labels, version
        self._altered = set(plan.ids_of(plan.traits["is_altered"]))
        self._types = dict(zip(plan.ids, map(TYPES.__getitem__, plan.traits["answer_type"].tolist()), strict=True))
        self._imported = Counter[str]()
        self._places = Counter[tuple[str | None, str | None, str | None]]()
        self._privacy: dict[str, Any] = {"masked": self._recipe.privacy.mask, "examples_masked": 0, "spans_hit": []}

    def write(self, history: LabelHistory, progress: Progress) -> dict[str, Any]:
        """Write the files, and return the manifest's keys that describe them."""
        losses = defaultdict[str, Counter[str]](Counter)
        for format in self._formats():
            for split, size in self.sizes.items():
                name = ("" if format == OWN_FORMAT else f"{format}/") + split + FORMATS[format].suffix
                examples = self._counted(split, history) if format == OWN_FORMAT else self.examples(split)
                tracked = progress.track(f"Writing {name}", examples, size)
                losses[format].update(write_examples(tracked, self.folder / name, format, self._version))
                self.add_file(name, split, format)
            # A type is worked out again from the spans, and a file's name tells its split.
            del losses[format]["answer_type"], losses[format]["split"]
        self._write_original_layout()
        for split in self.sizes if self._recipe.release.votes else ():
            if next(self._votes(split), None):
                name = f"{VOTES_FOLDER}/{split}.jsonl"
                self.add_lines(name, progress.track(f"Writing {name}", self._votes(split)), split, VOTES_FOLDER)
        if corrections := list(published_corrections(self.workspace)):
            self.add_lines(CORRECTIONS_FILE, corrections, None, "corrections")
        corrected = {(line["id"], part) for line in corrections for part in line["changed"]}
        origins = sum((split.origins for split in self.statistics.values()), Counter[str]())
        return {
            "examples": origins.total(),
            "splits": {split: statistics.sizes() for split, statistics in self.statistics.items()},
            "origins": dict(sorted(origins.items())),
            "imported": dict(sorted(self._imported.items())),
            "corrections": dict(sorted(Counter(part for _, part in corrected).items())),
            "files": self.files,
            "format_losses": {format: dict(lost) for format, lost in losses.items() if lost},
            "sources": public(self._sources()),
            "privacy": self._privacy,
        }

    def add_file(self, name: str, split: str | None = None, format: str = "documents") -> None:
        path = self.folder / name
        self.files[name] = {"split": split, "format": format, "bytes": path.stat().st_size, "sha256": checksum(path)}

    def add_lines(self, name: str, records: Iterable[Any], split: str | None = None, format: str = "documents") -> None:
        write_lines(records, self.folder / name)
        self.add_file(name, split, format)

    def examples(self, split: str) -> Iterator[Example]:
        """A split's examples, in their published form."""
        stored = (packed.unpack(self._types[packed.id]) for packed in self._labels.released(split))
        return (self._published(example, split) for example in stored)

    def _published(self, stored: Example, split: str) -> Example:
        example = as_released(stored, self._recipe) if stored.id in self._altered else stored
        return example if example.split in (None, split) else replace(example, split=None)

    def _formats(self) -> Iterator[str]:
        """The formats to write. `meta` adds Parquet: the Hub's JSON loader fails on a key with values of two types."""
        yield OWN_FORMAT
        has_meta = any(split.with_field["meta"] for split in self.statistics.values())
        further = dict.fromkeys([*map(str.lower, self._recipe.release.formats), *["parquet"] * has_meta])
        yield from (format for format in further if format not in (OWN_FORMAT, *SUPPLEMENT_FORMATS))

    def _counted(self, split: str, history: LabelHistory) -> Iterator[Example]:
        for packed in history.record_split(split):
            stored = packed.unpack(self._types[packed.id])
            example = self._published(stored, split)
            self.statistics[split].add(example)
            self._places[site_root(example.url), stored.site, example.licence] += 1
            if packed.is_imported:
                self._imported[example.origin] += 1
            if example is not stored and _star_count(example) != _star_count(stored):
                visible = ([span for span in each.spans if not span.text.isspace()] for each in (example, stored))
                hit = [span for span, was in zip(*visible, strict=True) if span.text.count("*") != was.text.count("*")]
                self._privacy["spans_hit"] += [{"id": example.id, "start": span.start, "end": span.end} for span in hit]
                self._privacy["examples_masked"] += 1
            yield example

    def _write_original_layout(self) -> None:
        """If examples keep their publisher's splits, also write them in the publisher's format, under `original/`."""
        if not any(split.with_field["split"] for split in self.statistics.values()):
            return
        files = original_files(self.workspace)
        for split in self.sizes if files else ():
            format, source = files.get(split) or (next(iter(files.values()))[0], split)
            stem = Path(source).name.partition(".")[0]
            is_plain = mask(stem) == stem and not any(stem in name for name in self.files if ORIGINAL_FOLDER in name)
            name = f"{ORIGINAL_FOLDER}/{stem if is_plain else split}{FORMATS[format].suffix}"
            stored = map(PackedExample.unpack, self._labels.released(split, as_imported=True))
            write_examples((self._published(one, split) for one in stored), self.folder / name, format, self._version)
            self.add_file(name, split, format)

    def _votes(self, split: str) -> Iterator[dict[str, Any]]:
        """Each annotator's own spans, as in marks files. Times are left out, as they could identify a person."""
        for packed in self._labels.released(split):
            item, record = Item(*packed.fields), {}
            for annotator, offsets, flag in () if packed.is_rewritten else json.loads(self._labels.votes(item.id)):
                spans = tuple(Span.cut(item.context, *span) for span in offsets)
                shown = as_released(Example(item.id, item.question, item.context, spans), self._recipe)
                record = record or {"id": shown.id, "question": shown.question, "context": shown.context}
                vote = {"annotator": annotator, "spans": [[span.start, span.end] for span in shown.spans]}
                record.setdefault("annotations", []).append(vote | ({"flag": flag} if flag else {}))
            if record:
                yield record

    def _sources(self) -> list[dict[str, Any]]:
        """Count the examples by source and licence. A permission is claimed only for the hosts that it names."""
        known = self._recipe.sources
        counts, hosts = Counter[tuple[str, str, str]](), defaultdict[tuple[str, str, str], set[str]](set)
        for (root, site, licence), count in self._places.items():
            host, covered_by = host_of(root or ""), source_of(known, root, site or UNNAMED_SOURCE)
            permission = known[covered_by].permission if covered_by else ""
            source = covered_by or host or site or UNNAMED_SOURCE, licence or "", permission
            counts[source] += count
            hosts[source].update([host] if host else [])
        return [
            {"name": name, "hosts": sorted(hosts[name, licence, permission]), "examples": count}
            | {"licence": licence, "permission": permission}
            for (name, licence, permission), count in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
        ]


def _star_count(example: Example) -> int:
    texts = example.question, example.context, example.description, example.headings, example.meta
    return sum(str(text).count("*") for text in texts)
