"""Find the networks in a JSON document, and flatten their nodes and connections into tables."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from genomekit.formats.containers.source import Source
from genomekit.formats.fields import Fields, find_objects
from genomekit.model.field_problems import format_json_path

KEY_FIELD = "@key"
"""Stands for an item's key in an object of items, or for an item that is a bare value."""

_NODES = re.compile(r"(?i)_*(?:all_?)?(?:node|neuron|unit|vertex|vertice)s?_?(?:genes|list|map)?")
_CONNECTIONS = re.compile(
    r"(?i)_*(?:all_?)?(?:conn(?:ection)?|link|edge|synapse|gene)s?_?(?:genes|list|map)?"
)
_ID_PAIR = re.compile(r"[(\[]?\s*(-?\w{1,50}?)\s*(?:,|->|_|:|-)\s*(-?\w{1,50})\s*[)\]]?")
_MAX_FIELD_DEPTH = 2


class NetworkObject(NamedTuple):
    """A JSON object at `path`, and the names of its two lists."""

    fields: Fields
    path: str
    nodes_field: str
    connections_field: str


class ItemRow(NamedTuple):
    """A node or a connection. A nested value has a dotted name, such as `from.id` or `key.0`."""

    fields: dict[str, Any]
    path: str


def has_node_list(source: Source) -> bool:
    """Return whether `source` is JSON with fields that are named like nodes and connections."""
    return source.json is not None and any(find_networks(source.json, {}))


def find_networks(document: Any, options: Mapping[str, Any]) -> Iterator[NetworkObject]:
    """Yield each outermost object with both lists, by their names in `options` or by usual ones."""

    def find_list_names(fields: Fields) -> list[str]:
        names = [name for name, value in fields.items() if isinstance(value, list | dict)]
        nodes_field = _find_name(names, options.get("nodes_field"), _NODES)
        connections_field = _find_name(names, options.get("connections_field"), _CONNECTIONS)
        is_network = nodes_field and connections_field and fields[nodes_field]
        return [str(nodes_field), str(connections_field)] if is_network else []

    for fields, location in find_objects(document, lambda fields: bool(find_list_names(fields))):
        yield NetworkObject(fields, format_json_path(location), *find_list_names(fields))


def list_rows(network: NetworkObject, name: str) -> list[ItemRow]:
    """Return the items of the list or the object in the field `name` of `network`."""
    items, rows = network.fields[name], []
    for key, item in items.items() if isinstance(items, dict) else enumerate(items):
        fields: dict[str, Any] = {}
        if isinstance(key, str):
            pair = _ID_PAIR.fullmatch(key) if name == network.connections_field else None
            fields |= _flatten_value(list(pair.groups()) if pair else key, KEY_FIELD)
        if isinstance(item, list | dict):
            fields |= _flatten_value(item, "")
        else:
            fields["@value" if fields else KEY_FIELD] = item
        rows.append(ItemRow(fields, network.path + format_json_path((name, key))[1:]))
    return rows


def _find_name(names: list[str], option: str | None, pattern: re.Pattern[str]) -> str | None:
    return next(filter(pattern.fullmatch if option is None else option.__eq__, names), None)


def _flatten_value(value: Any, name: str, depth: int = 0) -> dict[str, Any]:
    is_nested_pair = isinstance(value, list) and (len(value) == 2 or not name)
    if depth == _MAX_FIELD_DEPTH or not (isinstance(value, dict) or is_nested_pair):
        return {name: value}
    fields: dict[str, Any] = {}
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        fields |= _flatten_value(child, f"{name}.{key}" if name else str(key), depth + 1)
    return fields
