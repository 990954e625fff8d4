"""Writing a planned release's files and its manifest."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ... import __version__
from ...core.funnel import Step
from ...core.output import to_json, writing
from ...core.privacy import mask
from ...core.progress import Progress
from ...core.recipe.crawl import Source, host_of, source_of
from ...core.records import Example
from ...core.store.examples import example_of, released_rows
from ...core.workspace import Workspace
from ..formats import FORMATS, write_examples
from .manifest import MANIFEST_FILE, MANIFEST_FORMAT, SPLITS, checksum
from .masking import publishable
from .planning.plan import ReleasePlan

_OWN_FORMAT = "spanmill"
_KINDS = ("unanswerable", "single_span", "multi_span")


class Contents:
    """Writes the split files, and counts what passes for the manifest."""

    def __init__(self, workspace: Workspace, plan: ReleasePlan, folder: Path, version: str) -> None:
        self._workspace, self._plan, self._folder, self._version = workspace, plan, folder, version
        sizes = Counter(plan.splits.values())
        # Loaders choke on an empty split, so it gets no file.
        self._splits = {
            split: {"examples": sizes[split]} | dict.fromkeys(_KINDS, 0) for split in SPLITS if sizes[split]
        }
        self._files: dict[str, dict[str, Any]] = {}
        self._losses = defaultdict[str, Counter[str]](Counter)
        self._origins = Counter[str]()
        self._places = Counter[tuple[str | None, str | None]]()
        self._masked = 0
        self._spans_hit: list[dict[str, Any]] = []

    def write_splits(self, progress: Progress) -> None:
        for format in dict.fromkeys([_OWN_FORMAT, *map(str.lower, self._workspace.recipe.release.formats)]):
            for split, counts in self._splits.items():
                name = ("" if format == _OWN_FORMAT else f"{format}/") + split + FORMATS[format].suffix
                path = self._folder / name
                examples = self._examples(split, count=format == _OWN_FORMAT)
                tracked = progress.track(f"Writing {name}", examples, counts["examples"])
                self._losses[format].update(write_examples(tracked, path, format, self._version))
                size = path.stat().st_size
                self._files[name] = {"split": split, "format": format, "bytes": size, "sha256": checksum(path)}

    def _examples(self, split: str, count: bool) -> Iterator[Example]:
        privacy = self._workspace.recipe.privacy
        for stored in map(example_of, released_rows(self._workspace, split)):
            example = publishable(stored, privacy) if stored.id in self._plan.need_masking else stored
            if count:
                self._count(split, stored, example)
            yield example

    def _count(self, split: str, stored: Example, example: Example) -> None:
        self._splits[split][_KINDS[min(len(example.spans), 2)]] += 1
        self._origins[example.origin] += 1
        self._places[example.url and "/".join(example.url.split("/", 3)[:3]), example.site] += 1
        if (example.question, example.context) != (stored.question, stored.context):
            self._masked += 1
            hit = [span for span, was in zip(example.spans, stored.spans, strict=True) if span != was]
            self._spans_hit += [{"id": example.id, "start": span.start, "end": span.end} for span in hit]

    def write_manifest(self, previous: str | None, funnel: list[Step]) -> dict[str, Any]:
        recipe, agreement = self._workspace.recipe, self._workspace.fact("agreement.summary")
        manifest = {
            "format": MANIFEST_FORMAT,
            "version": self._version,
            "previous": previous,
            "spanmill": __version__,
            "created": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "examples": len(self._plan.splits),
            "splits": self._splits,
            "origins": dict(sorted(self._origins.items())),
            "files": self._files,
            "format_losses": {format: dict(lost) for format, lost in self._losses.items() if lost},
            "sources": self._sources(),
            "agreement": agreement if agreement and agreement["items"] else None,
            "funnel": [step.as_json() for step in funnel],
            "privacy": {"masked": recipe.privacy.mask, "examples_masked": self._masked, "spans_hit": self._spans_hit},
            "withheld": [{"id": id, "splits": splits} for id, splits in sorted(self._plan.withheld.items())],
            "settings": self._settings(),
            "card": recipe.card.model_dump(mode="json"),
        }
        with writing(self._folder / MANIFEST_FILE) as file:
            file.write(to_json(manifest, 2) + "\n")
        return manifest

    def _settings(self) -> dict[str, Any]:
        """What decided the data, without the settings that name people or what was taken down."""
        recipe = self._workspace.recipe
        protocol = {"spans_from", "annotators_per_item", "review_pages", "choose_contexts"}
        return {
            "recipe": recipe.recipe,
            "select": recipe.select.model_dump(mode="json"),
            "annotate": recipe.annotate.model_dump(mode="json", include=protocol),
            "agreement": recipe.agreement.model_dump(mode="json", exclude={"exclude"}),
            "privacy": recipe.privacy.model_dump(mode="json"),
            "release": recipe.release.model_dump(mode="json", exclude={"takedown", "takedown_file"}),
        }

    def _sources(self) -> list[dict[str, Any]]:
        """The examples by source. A licence or permission is claimed only for the hosts that it was given for."""
        known = self._workspace.recipe.sources
        counts, hosts = Counter[tuple[str, str | None]](), defaultdict[tuple[str, str | None], set[str]](set)
        for (root, site), count in self._places.items():
            host, covered_by = host_of(root or ""), source_of(known, root, site)
            source = covered_by or host or site or "imported", covered_by
            counts[source] += count
            hosts[source].update([host] if host else [])
        sources = []
        for (name, covered_by), count in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0][0])):
            terms = known[covered_by] if covered_by else Source()
            sources.append(
                {"name": name, "hosts": sorted(hosts[name, covered_by]), "examples": count}
                | {"licence": terms.licence, "permission": mask(terms.permission)}
            )
        return sources
