"""A card's machine-readable parts: the README's YAML for the Hugging Face Hub, and Croissant 1.0."""

import re
from collections.abc import Mapping
from typing import Any

from ...manifest import OWN_FORMAT
from ..licences import HUB_LICENCES, terms
from ..markdown import one_line
from .facts import OPTIONAL_FIELDS, SPAN_TYPES, CardFacts

_SIZES = ("n<1K", "1K<n<10K", "10K<n<100K", "100K<n<1M", "1M<n<10M", "10M<n<100M")
_HUB_SPLITS = {"valid": "validation"}

_CROISSANT = "http://mlcommons.org/croissant/"
_TERMS = """citeAs column equivalentProperty extract field fileObject fileProperty fileSet format includes isLiveDataset
    jsonPath key md5 parentField path recordSet references regex repeated replace samplingRate separator source
    subField transform"""
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": _CROISSANT,
    "rai": f"{_CROISSANT}RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _TERMS.split()},
}
_SECTIONS = {
    "description": ("summary", "statistics", "scores"),
    "rai:dataCollection": ("sources",),
    "rai:dataPreprocessingProtocol": ("funnel",),
    "rai:dataAnnotationProtocol": ("labels", "protocol", "corrections", "changes"),
    "rai:dataAnnotationAnalysis": ("agreement",),
    "rai:dataLimitations": ("limitations",),
    "rai:personalSensitiveInformation": ("privacy",),
}
_MEDIA_TYPES = {"json": "application/json", "jsonl": "application/jsonlines", "parquet": "application/x-parquet"}
_TYPES = {"string": "sc:Text", "int64": "sc:Integer", "float64": "sc:Float"}


def front_matter(facts: CardFacts, earlier: dict[str, Any]) -> dict[str, Any]:
    """The README's YAML. The user's `earlier` keys stay, except those that the recipe or the files decide."""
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
    """The YAML keys that tell a loader where the splits are and what they hold. Parquet files are preferred."""
    parquet = facts.files("parquet")
    files = parquet or facts.files(OWN_FORMAT)
    data_files = [{"split": _HUB_SPLITS.get(split, split), "path": path} for split, path in files.items()]
    sizes = [{"name": _HUB_SPLITS.get(split, split), "num_examples": facts.splits[split].examples} for split in files]
    info: dict[str, Any] = {"features": facts.features(), "splits": sizes}
    if with_bytes:
        # The loader uses these only to check for disk space, so the size as JSON is close enough.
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
    """The Hub's `annotations_creators`. Only the user knows if people were a crowd or experts, so those values stay."""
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


def croissant(facts: CardFacts, sections: Mapping[str, str]) -> dict[str, Any]:
    """The Croissant metadata. The card's sections go under the keys of Croissant's responsible-AI extension."""
    card, manifest = facts.card, facts.manifest
    plain = (field for field in facts.features() if "dtype" in field and field["name"] not in OPTIONAL_FIELDS)
    fields = {field["name"]: _TYPES[field["dtype"]] for field in plain}
    metadata = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": f"{_CROISSANT}1.0",
        "name": one_line(card.title),
        "version": _three_numbers(manifest["version"]),
        "datePublished": manifest["created"][:10],
        "license": card.licence,
        "url": card.homepage,
        "creator": [{"@type": "sc:Organization", "name": name} for name in card.creators],
        "citeAs": card.citation,
        "inLanguage": facts.languages,
        "keywords": ["question answering", "multi-span"],
        **prose(sections),
        "distribution": distribution(facts),
        "recordSet": [_record_set(split, path, fields) for split, path in facts.files(OWN_FORMAT).items()],
    }
    return {key: value for key, value in metadata.items() if value}


def prose(sections: Mapping[str, str]) -> dict[str, str]:
    return {key: "\n\n".join(filter(None, map(sections.get, names))) for key, names in _SECTIONS.items()}


def distribution(facts: CardFacts) -> list[dict[str, str]]:
    return [
        {
            "@type": "cr:FileObject",
            "@id": path,
            "name": path,
            "contentUrl": path,
            "contentSize": f"{file['bytes']} B",
            "encodingFormat": _MEDIA_TYPES.get(path.rpartition(".")[2], "text/plain"),
            "sha256": file["sha256"],
        }
        for path, file in facts.manifest["files"].items()
    ]


def _three_numbers(version: str) -> str:
    """Pad a version such as 1.0 to MAJOR.MINOR.PATCH, as Croissant asks."""
    return version + ".0" * (2 - version.count(".")) if re.fullmatch(r"\d+(\.\d+)?", version) else version


def _record_set(split: str, path: str, fields: Mapping[str, str]) -> dict[str, Any]:
    def field(name: str, **properties: Any) -> dict[str, Any]:
        key, _, inner = name.partition("/")
        source = {"fileObject": {"@id": path}, "extract": {"jsonPath": f"$.data[*].{key}"}}
        source |= {"transform": {"jsonPath": inner}} if inner else {}
        return {"@type": "cr:Field", "@id": f"{split}/{name}", "source": source, **properties}

    span_fields = [field(f"spans/{name}", dataType=_TYPES[kind], repeated=True) for name, kind in SPAN_TYPES.items()]
    return {
        "@type": "cr:RecordSet",
        "@id": split,
        "name": split,
        "key": {"@id": f"{split}/id"},
        "field": [
            *(field(name, dataType=kind) for name, kind in fields.items()),
            field("spans", repeated=True, subField=span_fields),
        ],
    }
