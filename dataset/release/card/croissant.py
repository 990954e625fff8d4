"""Croissant 1.0 metadata, with the card's sections under the keys of its responsible-AI extension."""

import re
from collections.abc import Mapping
from typing import Any

from ...manifest import OWN_FORMAT
from .facts import OPTIONAL_FIELDS, SPAN_TYPES, CardFacts
from .markdown import one_line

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


def croissant(facts: CardFacts, sections: Mapping[str, str]) -> dict[str, Any]:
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
    """Croissant asks for MAJOR.MINOR.PATCH."""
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
