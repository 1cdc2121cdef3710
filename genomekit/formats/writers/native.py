"""The writer of genomekit's own JSON: deterministic, one node, connection or row per line."""

import json
from dataclasses import replace
from typing import Any

from genomekit.formats.plugin import Export
from genomekit.formats.readers.native import NATIVE
from genomekit.model import Model, Population

_encode_inline = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode

_TRAILING_FIELDS = ("examples", "metadata", "run")


def serialize_document(document: Model | Population) -> str:
    """Return the JSON text of `document`, without the fields that have their default value."""
    header = {"format": document.format, "version": document.version}
    return _format_object(header | _dump_fields(document), "") + "\n"


def _dump_fields(document: Model | Population) -> dict[str, Any]:
    fields: dict[str, Any] = {"kind": document.kind}
    fields |= document.model_dump(exclude_defaults=True, exclude={"members", "version"})
    if isinstance(document, Population):
        fields["members"] = [_dump_fields(member) for member in document.members]
    return dict(sorted(fields.items(), key=lambda item: item[0] in _TRAILING_FIELDS))


def _format_object(fields: dict[str, Any], indent: str) -> str:
    items = [
        f"{_encode_inline(name)}: {_format_value(name, value, indent + '  ')}"
        for name, value in fields.items()
    ]
    return _format_block("{", items, "}", indent)


def _format_value(name: str, value: Any, indent: str) -> str:
    if name in ("members", "layers"):
        items = [_format_object(item, indent + "  ") for item in value]
        return _format_block("[", items, "]", indent)
    if name in ("nodes", "connections", "weights", "assumptions"):
        return _format_block("[", list(map(_encode_inline, value)), "]", indent)
    if name in ("provenance", "examples"):
        return _format_object(value, indent)
    return _encode_inline(value)


def _format_block(opening: str, items: list[str], closing: str, indent: str) -> str:
    lines = f",\n{indent}  ".join(items)
    return f"{opening}\n{indent}  {lines}\n{indent}{closing}"


def _export_document(document: Model | Population, *_: object) -> Export:
    return Export(serialize_document(document).encode(errors="backslashreplace"))


WRITABLE_NATIVE = replace(
    NATIVE, write=_export_document, write_population=_export_document, extensions=(".json",)
)
FORMATS = [WRITABLE_NATIVE]
