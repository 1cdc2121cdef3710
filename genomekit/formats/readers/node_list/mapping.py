"""The field that stores each attribute: from the options, or else proposed from its name."""

import re
from collections.abc import Mapping
from typing import Any

from genomekit.errors import InvalidError, suggest_name
from genomekit.formats.fields import truncate_repr
from genomekit.formats.readers.node_list.documents import KEY_FIELD, ItemRow

NO_FIELD = "none"

_ENDPOINT = "(?:node|neuron)?(?:{})(?:node|neuron)?(?:id|index|idx|key|number)?"
# Each attribute's patterns for a field name in lower case without separators, the likeliest first.
_CONNECTION_PATTERNS = {
    "source": [_ENDPOINT.format("source|src|from|in|input|start|pre|origin"), "@?key0|0|a|i|u"],
    "target": [
        _ENDPOINT.format("target|tgt|dst|dest|destination|to|out|output|end|post"),
        "@?key1|1|b|j|o|v",
    ],
    "weight": ["weight", "w|wt|wgt|strength", "@?value|2"],
    "enabled": ["(?:is)?(?:enabled?|active|expressed|on)|en"],
    "disabled": ["(?:is)?disabled?"],
    "delayed": ["(?:is)?(?:delayed|recurrent|recur)"],
}
_NODE_PATTERNS = {
    "id": [
        "(?:node|neuron)?(?:id|key)",
        KEY_FIELD,
        "(?:node|neuron)?(?:index|idx|number|num)",
        "innovation(?:number|id)?|name",
    ],
    "role": ["(?:node|neuron)?(?:role|type|kind)", "layer(?:type)?|placement"],
    "bias": ["bias|b"],
    "response": ["response"],
    "activation": [
        "(?:activation|act|transfer)(?:function|func|fn|name|type)",
        "activation|act|squash|function|func|fn",
    ],
    "aggregation": ["(?:aggregation|agg)(?:function|func|fn|name|type)?"],
}
_DESCRIPTIVE_NAME = re.compile(
    r"@key|innov\w*|id|key|name|label|[xyz]|pos\w*|layer\w*|depth|order|colou?r|comment"
)
_SAMPLE_SIZE = 50
_MAX_FIELD_NAMES = 1000
_REQUIRED_ATTRIBUTES = "source", "target", "weight"


class FieldMapping:
    """The field of each attribute of a connection or a node.

    Attributes:
        names: The field's name by attribute. An attribute that the file lacks is absent.
        proposals: The value of each option that the caller has yet to confirm.
    """

    def __init__(
        self, nodes: list[ItemRow], connections: list[ItemRow], options: Mapping[str, Any]
    ) -> None:
        self.names: dict[str, str] = {}
        self.proposals: dict[str, object] = {}
        self._options = options
        unmapped_names = self._map_fields(connections, _CONNECTION_PATTERNS, "connection")
        # A connection may embed a copy of each of its nodes.
        embedded = tuple(
            f"{name.partition('.')[0]}."
            for name in map(self.names.get, ("source", "target"))
            if name
        )
        unmapped_names = [name for name in unmapped_names if not name.startswith(embedded)]
        unmapped_names += self._map_fields(nodes, _NODE_PATTERNS, "node")
        ignored_names = options.get("ignore", [])
        if unknown_names := [name for name in unmapped_names if name not in ignored_names]:
            self.proposals["ignore"] = ",".join(dict.fromkeys([*ignored_names, *unknown_names]))

    def _map_fields(
        self, rows: list[ItemRow], patterns: Mapping[str, list[str]], noun: str
    ) -> list[str]:
        """Map the attributes in `patterns`, and return the other fields that may affect outputs."""
        all_names = list(dict.fromkeys(name for row in rows for name in row.fields))
        if len(all_names) > _MAX_FIELD_NAMES:
            message = f"the {noun}s have over {_MAX_FIELD_NAMES:,} different fields"
            hint = f"Give each {noun} the same fields."
            raise InvalidError.from_problem("too-large", rows[0].path, message, hint)
        options = {key: self._options.get(f"{key}_field") for key in patterns}
        excluded_names = {*options.values(), *self._options.get("ignore", ())}
        free_names = [name for name in all_names if name not in excluded_names]
        for attribute, name in options.items():
            candidates = _list_candidates(attribute, free_names, rows)
            if name is None and attribute in candidates:
                name = attribute
            elif name is None and (name := _match_name(candidates, patterns[attribute])):
                self.proposals[f"{attribute}_field"] = name
            if name in all_names:
                self.names[attribute] = name
                free_names = [other for other in free_names if other != name]
            elif rows and name != NO_FIELD and name is not None:
                message = f"{attribute}_field={name!r}, but no {noun} has that field"
                hint = suggest_name(name, all_names[:50])
                raise InvalidError.from_problem("missing-field", rows[0].path, message, hint)
        missing = [key for key in _REQUIRED_ATTRIBUTES if key in patterns and key not in self.names]
        if rows and missing:
            message = f"no field of a connection is recognised as its {' or '.join(missing)}"
            flags = " ".join(f"--option {attribute}_field=NAME" for attribute in missing)
            hint = f"Pass {flags}, with names from {truncate_repr(all_names)}."
            raise InvalidError.from_problem("missing-field", rows[0].path, message, hint)
        return [
            name
            for name in free_names
            if not _DESCRIPTIVE_NAME.fullmatch(_normalize_name(name))
            and options.get(name) != NO_FIELD
        ]


def _list_candidates(attribute: str, names: list[str], rows: list[ItemRow]) -> list[str]:
    """Return the `names` whose values in the first `rows` fit `attribute`."""
    if attribute not in ("activation", "role"):
        return names
    values = {name: [row.fields.get(name) for row in rows[:_SAMPLE_SIZE]] for name in names}
    if attribute == "activation":  # A real number there is the node's last value.
        return [name for name in names if float not in map(type, values[name])]
    return [name for name in names if "input" in map(str.lower, map(str, values[name]))] or names


def _normalize_name(name: str) -> str:
    return re.sub(r"[-_. ]", "", name).lower()


def _match_name(names: list[str], patterns: list[str]) -> str | None:
    matches = (
        name
        for pattern in patterns
        for name in names
        if re.fullmatch(pattern, _normalize_name(name))
    )
    return next(matches, None)
