"""Writing the data files of the release that the database has as its latest, and counting what they hold."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.privacy import mask, public, public_id
from ...core.progress import Progress
from ...core.recipe.crawl import host_of
from ...core.records import Example
from ...core.store.imports import original_files
from ...core.workspace import Workspace
from ..formats import FORMATS, write_examples
from ..formats.writing import write_lines
from ..manifest import CORRECTIONS_FILE, ORIGINAL_FOLDER, OWN_FORMAT, VOTES_FOLDER, checksum
from .changes import Changes
from .corrections import published_corrections
from .examples import Ready, example_of, released_votes
from .masking import UNNAMED_SOURCE, as_released, site_root, source_name
from .planning.plan import ReleasePlan
from .statistics import Statistics
from .supplements import SUPPLEMENT_FORMATS


class Contents:
    def __init__(self, workspace: Workspace, changes: Changes, plan: ReleasePlan, folder: Path, version: str) -> None:
        self._workspace, self._recipe, self._folder, self._version = workspace, workspace.recipe, folder, version
        self._changes, self._labels = changes, changes.labels
        self._altered, self._answer_types, self.sizes = plan.altered, plan.answer_types, plan.sizes()
        self.statistics = {split: Statistics() for split in self.sizes}
        self.files: dict[str, dict[str, Any]] = {}
        self._losses = defaultdict[str, Counter[str]](Counter)
        self._imported = Counter[str]()
        self._places = Counter[tuple[str | None, str | None, str | None]]()
        self._masked = 0
        self._spans_hit: list[dict[str, Any]] = []

    def write(self, progress: Progress) -> dict[str, Any]:
        """Gives the manifest's keys that describe the files."""
        for format in self._formats():
            for split, size in self.sizes.items():
                name = ("" if format == OWN_FORMAT else f"{format}/") + split + FORMATS[format].suffix
                examples = self._counted(split) if format == OWN_FORMAT else self.examples(split)
                tracked = progress.track(f"Writing {name}", examples, size)
                self._losses[format].update(write_examples(tracked, self._folder / name, format, self._version))
                self.add_file(name, split, format)
        self._write_original_layout()
        for split in self.sizes if self._recipe.release.votes else ():
            if next(self._votes(split), None):
                name = f"{VOTES_FOLDER}/{split}.jsonl"
                write_lines(progress.track(f"Writing {name}", self._votes(split)), self._folder / name)
                self.add_file(name, split, VOTES_FOLDER)
        if corrections := list(published_corrections(self._workspace)):
            write_lines(corrections, self._folder / CORRECTIONS_FILE)
            self.add_file(CORRECTIONS_FILE, None, "corrections")
        corrected = {(line["id"], part) for line in corrections for part in line["changed"]}
        origins = sum((split.origins for split in self.statistics.values()), Counter[str]())
        return {
            "examples": origins.total(),
            "splits": {split: _kinds(statistics) for split, statistics in self.statistics.items()},
            "origins": dict(sorted(origins.items())),
            "imported": dict(sorted(self._imported.items())),
            "corrections": dict(sorted(Counter(part for _, part in corrected).items())),
            "files": self.files,
            "format_losses": self._worth_telling(),
            "sources": public(self._sources()),
            "privacy": {"masked": self._recipe.privacy.mask, "examples_masked": self._masked}
            | {"spans_hit": self._spans_hit},
        }

    def _formats(self) -> Iterator[str]:
        """The Hub's JSON loader fails where a key of `meta` has values of two types, so it gets Parquet."""
        yield OWN_FORMAT
        has_meta = any(split.with_field["meta"] for split in self.statistics.values())
        further = dict.fromkeys([*map(str.lower, self._recipe.release.formats), *["parquet"] * has_meta])
        yield from (format for format in further if format not in (OWN_FORMAT, *SUPPLEMENT_FORMATS))

    def add_file(self, name: str, split: str | None, format: str) -> None:
        path = self._folder / name
        self.files[name] = {"split": split, "format": format, "bytes": path.stat().st_size, "sha256": checksum(path)}

    def examples(self, split: str) -> Iterator[Example]:
        """As they are published."""
        return (self._published(ready, split)[1] for ready in self._labels.released(split))

    def _published(self, ready: Ready, split: str, with_type: bool = True) -> tuple[Example, Example]:
        """The example as it is stored, and as it is published."""
        example = stored = example_of(ready, self._answer_types[ready.id] if with_type else None)
        if stored.id in self._altered:
            example = as_released(stored, self._recipe)
        return stored, example if example.split in (None, split) else replace(example, split=None)

    def _counted(self, split: str) -> Iterator[Example]:
        for ready in self._changes.remembered(split):
            stored, example = self._published(ready, split)
            self.statistics[split].add(example)
            self._places[site_root(example.url), stored.site, example.licence] += 1
            if ready.is_imported:
                self._imported[example.origin] += 1
            if example is not stored and _stars(example) != _stars(stored):
                self._note_masking(stored, example)
            yield example

    def _note_masking(self, stored: Example, example: Example) -> None:
        self._masked += 1
        inked = ([span for span in each.spans if not span.text.isspace()] for each in (example, stored))
        hit = [span for span, was in zip(*inked, strict=True) if span.text.count("*") != was.text.count("*")]
        self._spans_hit += [{"id": example.id, "start": span.start, "end": span.end} for span in hit]

    def _write_original_layout(self) -> None:
        """Where examples keep their publisher's splits, they also come out as the publisher wrote them."""
        if not any(split.with_field["split"] for split in self.statistics.values()):
            return
        files = original_files(self._workspace)
        for split in self.sizes if files else ():
            format, source = files.get(split) or (next(iter(files.values()))[0], split)
            stem = Path(source).name.partition(".")[0]
            is_plain = mask(stem) == stem and not any(stem in name for name in self.files if ORIGINAL_FOLDER in name)
            name = f"{ORIGINAL_FOLDER}/{stem if is_plain else split}{FORMATS[format].suffix}"
            found = self._labels.released(split, as_imported=True)
            examples = (self._published(ready, split, with_type=False)[1] for ready in found)
            write_examples(examples, self._folder / name, format, self._version)
            self.add_file(name, split, format)

    def _votes(self, split: str) -> Iterator[dict[str, Any]]:
        """Each annotator's own spans, in the layout of marks files. Times could tell who is behind a pseudonym."""
        for annotated in released_votes(self._workspace, split):
            item, annotations = annotated.item, []
            example = Example(item.id, item.question, item.context, ())
            for vote in annotated.annotations:
                example = as_released(Example(item.id, item.question, item.context, vote.spans), self._recipe)
                entry = {"annotator": vote.annotator, "spans": [[span.start, span.end] for span in example.spans]}
                annotations.append(entry | ({"flag": vote.flag} if vote.flag else {}))
            texts = {"id": public_id(item.id, self._recipe.privacy.mask), "question": example.question}
            yield texts | {"context": example.context, "annotations": annotations}

    def _worth_telling(self) -> dict[str, dict[str, int]]:
        """A type is worked out again from the spans, and a file's name tells its split."""
        for lost in self._losses.values():
            del lost["answer_type"], lost["split"]
        return {format: dict(lost) for format, lost in self._losses.items() if lost}

    def _sources(self) -> list[dict[str, Any]]:
        """The examples by source and licence. A permission is claimed only for the hosts that it was given for."""
        known = self._recipe.sources
        counts, hosts = Counter[tuple[str, str, str]](), defaultdict[tuple[str, str, str], set[str]](set)
        for (root, site, licence), count in self._places.items():
            host, covered_by = host_of(root or ""), source_name(self._recipe, root, site)
            permission = known[covered_by].permission if covered_by else ""
            source = covered_by or host or site or UNNAMED_SOURCE, licence or "", permission
            counts[source] += count
            hosts[source].update([host] if host else [])
        return [
            {"name": name, "hosts": sorted(hosts[name, licence, permission]), "examples": count}
            | {"licence": licence, "permission": permission}
            for (name, licence, permission), count in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
        ]


def _kinds(split: Statistics) -> dict[str, int]:
    spans = split.span_counts
    return {
        "examples": spans.total(),
        "unanswerable": spans[0],
        "single_span": spans[1],
        "multi_span": spans.at_least(2),
    }


def _stars(example: Example) -> int:
    return sum(text.count("*") for text in (example.question, example.context, example.description or ""))
