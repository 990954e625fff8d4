"""The YAML at the top of the README, which the Hugging Face Hub and `datasets.load_dataset` read."""

import re
from typing import Any

import yaml

from ....core.errors import BadFile
from ...manifest import OWN_FORMAT
from ..licences import HUB_LICENCES, terms
from .facts import CardFacts
from .markdown import one_line

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_SIZES = ("n<1K", "1K<n<10K", "10K<n<100K", "100K<n<1M", "1M<n<10M", "10M<n<100M")
_HUB_SPLITS = {"valid": "validation"}


def split_front_matter(text: str, source: str) -> tuple[dict[str, Any], str]:
    """The README's YAML, and the text below it."""
    match = _FRONT_MATTER.match(text)
    try:
        values = (yaml.safe_load(match[1]) if match else None) or {}
    except (yaml.YAMLError, RecursionError, ValueError):
        values = None
    if not isinstance(values, dict):
        raise BadFile(f"{source}: the YAML between the first two lines of --- is not valid. Mend it and try again.")
    return values, text[match.end() :] if match else text


def join_front_matter(values: dict[str, Any], text: str) -> str:
    return f"---\n{yaml.safe_dump(values, allow_unicode=True, sort_keys=False, width=10_000)}---\n\n{text}"


def front_matter(facts: CardFacts, earlier: dict[str, Any]) -> dict[str, Any]:
    """The user's earlier keys stay, but for those that the recipe or the files decide."""
    suggested = {
        "language": facts.languages,
        "task_categories": ["question-answering"],
        "task_ids": ["extractive-qa"],
        "tags": ["multi-span", "spanmill"],
    }
    licence = _licence(facts.card.licence)
    kept = {key: value for key, value in earlier.items() if not (licence and str(key).startswith("license"))}
    values = {"pretty_name": ""} | suggested | kept | licence | file_keys(facts)
    values["pretty_name"] = one_line(facts.card.title)
    if isinstance(values["language"], list):  # "en" stands for all Latin letters, so a user may have replaced it.
        values["language"] += [name for name in facts.languages if name not in (*values["language"], "en")]
    values["annotations_creators"] = _label_makers(facts, earlier.get("annotations_creators"))
    if facts.whole.question_makers:
        values["language_creators"] = sorted({*values.get("language_creators", ["found"]), "machine-generated"})
    values["size_categories"] = [_SIZES[min(max(len(str(facts.whole.examples)) - 3, 0), len(_SIZES) - 1)]]
    return {key: value for key, value in values.items() if value != []}


def file_keys(facts: CardFacts, with_bytes: bool = True) -> dict[str, Any]:
    """The keys that tell a loader where the splits are and what they hold. It gets Parquet where there is some."""
    parquet = facts.files("parquet")
    files = parquet or facts.files(OWN_FORMAT)
    data_files = [{"split": _HUB_SPLITS.get(split, split), "path": path} for split, path in files.items()]
    sizes = [{"name": _HUB_SPLITS.get(split, split), "num_examples": facts.splits[split].examples} for split in files]
    info: dict[str, Any] = {"features": facts.features(), "splits": sizes}
    if with_bytes:
        # The loader only sets room aside by these, so a split's size as JSON stands for its size once loaded.
        listed = facts.manifest["files"]
        loaded = [listed[path]["bytes"] for path in facts.files(OWN_FORMAT).values()]
        info["splits"] = [size | {"num_bytes": count} for size, count in zip(sizes, loaded, strict=False)]
        info |= {"download_size": sum(listed[path]["bytes"] for path in files.values()), "dataset_size": sum(loaded)}
    return {
        "configs": [{"config_name": "default", "data_files": data_files, **({} if parquet else {"field": "data"})}],
        "dataset_info": info,
    }


def _licence(given: str) -> dict[str, str]:
    given = one_line(given)
    if (name := terms(given).id) in HUB_LICENCES:
        return {"license": name}
    if given.lower().startswith(("http://", "https://")):
        return {"license": "other", "license_name": "custom", "license_link": given}
    return {"license": "other"} if given else {}


def _label_makers(facts: CardFacts, earlier: Any) -> list[str]:
    """Whether people were a crowd or experts is for the user to say, so those two are carried on."""
    origins = facts.whole.origins
    by_people = not facts.card.model_labelled and any(
        map(origins.get, ("annotators", "rescued", "adjudicator", "reviewer", "checked"))
    )
    said = [kind for kind in ("crowdsourced", "expert-generated") if kind in str(earlier)]
    return [
        *(said or (["other"] if by_people else [])),
        *(["found"] if origins["structure"] or origins["dataset"] else []),
        *(["machine-generated"] if origins["model"] or origins["checked"] or facts.card.model_labelled else []),
    ]
