"""Which nodes are inputs, outputs and bias nodes: from the options, their roles or the topology."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from genomekit.formats.fields import parse_integer, parse_token
from genomekit.formats.plugin import MAX_IO_COUNT
from genomekit.formats.readers.node_list.documents import NetworkObject
from genomekit.formats.readers.node_list.mapping import NO_FIELD

type NodeKey = int | str

_ROLE_WORDS = {
    "input": "input|in|i|sensor",
    "output": "output|out|o",
    "bias": "bias",
    "hidden": "hidden|hid|h",
}
_OPTION_BY_ROLE = {"input": "inputs", "output": "outputs", "bias": "bias_nodes"}


def parse_node_key(value: object) -> NodeKey | None:
    """Return the id that `value` denotes, where 3 and "3" are equal, or None if it is no id."""
    integer = parse_integer(parse_token(value) if isinstance(value, str) else value)
    return value if integer is None and isinstance(value, str) else integer


class RoleResolver:
    """Lists the nodes of each role, and adds to `proposals` each option that it has to guess.

    `roles` has the value of each node's role field in lower case, or None, in list order.
    """

    def __init__(
        self,
        network: NetworkObject,
        roles: Mapping[NodeKey, str | None],
        edges: list[tuple[NodeKey, NodeKey]],
        options: Mapping[str, Any],
        proposals: dict[str, object],
    ) -> None:
        self._network, self._roles, self._options = network, roles, options
        self._proposals = proposals
        sources = dict.fromkeys(source for source, _ in edges)
        targets = {target for _, target in edges}
        inner_sources = {source for source, target in edges if source != target}
        self._unlisted_keys = [key for key in sources if key not in roles and key not in targets]
        self._root_keys = [key for key in roles if key not in targets]
        self._sink_keys = [key for key in roles if key in targets and key not in inner_sources]
        self._source_keys = sources.keys()
        self._has_role_words = all(
            role is None or any(_is_role_word(role, name) for name in _ROLE_WORDS)
            for role in set(roles.values())
        )

    def resolve_nodes(self) -> tuple[list[NodeKey], list[NodeKey], list[NodeKey]]:
        """Return the inputs, the outputs and the bias nodes. The first two are in order."""
        inputs = self._find_nodes("input") or self._guess_nodes("input", self._root_keys)
        outputs = self._find_nodes("output") or self._guess_nodes("output", self._sink_keys)
        bias_keys = self._find_nodes("bias")
        if not (bias_keys or self._options.keys() & {"bias_role", "bias_nodes"}):
            bias_keys = self._guess_bias_nodes({*inputs, *outputs})
        excluded_keys = set(bias_keys)
        return [key for key in inputs if key not in excluded_keys], outputs, bias_keys

    def _find_nodes(self, role: str) -> list[NodeKey]:
        """Return the nodes that an option or a role word determines, if there are any."""
        option = _OPTION_BY_ROLE[role]
        if names := self._options.get(option):
            listed = self._network.fields.get(names[0]) if len(names) == 1 else None
            return (
                []
                if names == [NO_FIELD]
                else _parse_keys(listed if type(listed) is list else names)
            )
        if (value := self._options.get(f"{role}_role")) is not None:
            keys = self._list_nodes(value.lower())
        else:
            keys = [key for key, word in self._roles.items() if word and _is_role_word(word, role)]
        return self._check_order(keys, role)

    def _guess_nodes(self, role: str, candidates: list[NodeKey]) -> list[NodeKey]:
        """Return the likeliest inputs or outputs. `candidates` have the topology of that role."""
        option = _OPTION_BY_ROLE[role]
        if self._options.keys() & {option, f"{role}_role"}:
            return []
        for name, value in self._network.fields.items():
            is_id_list = isinstance(value, list) and 0 < len(_parse_keys(value)) == len(value)
            if is_id_list and re.fullmatch(rf"(?i)_?{role}_?(?:node|neuron)?_?(?:id|key)?s?", name):
                self._proposals[option] = name
                return _parse_keys(value)
        counts = Counter(value for key in candidates if (value := self._roles[key]) is not None)
        if counts and not self._has_role_words:
            self._proposals[f"{role}_role"] = value = counts.most_common(1)[0][0]
            return self._check_order(self._list_nodes(value), role)
        keys = self._guess_inputs() if role == "input" else self._guess_outputs()
        if keys:
            self._proposals[option] = ",".join(map(str, keys))
        return keys

    def _guess_inputs(self) -> list[NodeKey]:
        count = self._find_count("input")
        if not self._unlisted_keys:
            return list(self._roles)[:count] if count else self._root_keys
        numbers = sorted(key for key in self._unlisted_keys if isinstance(key, int))
        if numbers and numbers[0] >= -MAX_IO_COUNT and numbers[-1] < 0:  # As in neat-python.
            return list(range(-1, min(numbers[0], -count) - 1, -1))
        return sorted(self._unlisted_keys, key=lambda key: (len(str(key)), str(key)))

    def _guess_outputs(self) -> list[NodeKey]:
        """Return the sinks. With a stored count, return the nodes after the inputs or the last."""
        if not (count := self._find_count("output")):
            return self._sink_keys
        keys = list(self._roles)[0 if self._unlisted_keys else len(self._guess_inputs()) :]
        return max(keys[:count], keys[-count:], key=lambda keys: len({*keys} & {*self._sink_keys}))

    def _find_count(self, role: str) -> int:
        """Return the network's field such as `num_inputs` or `outputSize`, or 0 without one."""
        pattern = rf"(?i)(?:n|num)?_?{role}s?_?(?:count|size)?"
        names = (name for name in self._network.fields if re.fullmatch(pattern, name))
        counts = (parse_integer(self._network.fields[name]) or 0 for name in names)
        return next((count for count in counts if 0 < count <= MAX_IO_COUNT), 0)

    def _guess_bias_nodes(self, io_keys: set[NodeKey]) -> list[NodeKey]:
        """Return the nodes of a role whose members are all read, and have no incoming edge."""
        candidates = (self._source_keys & self._root_keys) - io_keys
        other_roles = {role for key, role in self._roles.items() if key not in candidates}
        for key in self._root_keys:
            role = self._roles[key]
            if role is not None and role not in other_roles and not _is_role_word(role, "hidden"):
                self._proposals["bias_role"] = role
                return self._list_nodes(role)
        return []

    def _list_nodes(self, role_value: str) -> list[NodeKey]:
        return [key for key, value in self._roles.items() if value == role_value]

    def _check_order(self, keys: list[NodeKey], role: str) -> list[NodeKey]:
        """Return `keys`, and ask for their order if the list's order differs from that of ids."""
        numbers = [key for key in keys if isinstance(key, int)]
        if role != "bias" and numbers != sorted(numbers, key=abs):
            self._proposals[_OPTION_BY_ROLE[role]] = ",".join(map(str, keys))
        return keys


def _is_role_word(value: str, role: str) -> bool:
    """Return whether `value` names `role`, as `input`, `input_node` and `nodetype.input` do."""
    pattern = rf"(?:\w{{1,30}}\.)?(?:{_ROLE_WORDS[role]})[_ ]?(?:node|neuron)?"
    return re.fullmatch(pattern, value) is not None


def _parse_keys(values: Iterable[object]) -> list[NodeKey]:
    return [key for key in map(parse_node_key, values) if key is not None]
