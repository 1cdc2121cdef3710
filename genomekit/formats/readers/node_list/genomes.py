"""Build a genome from mapped nodes and connections, and propose every option that is missing."""

from itertools import count
from typing import Any

from genomekit.errors import UsageError
from genomekit.formats.activations import ACTIVATION_NAMES, find_activation
from genomekit.formats.builder import GenomeBuilder
from genomekit.formats.custom_functions import find_function, sanitize_name
from genomekit.formats.fields import join_field_path, truncate_repr
from genomekit.formats.plugin import ImportContext
from genomekit.formats.readers.node_list.documents import ItemRow, NetworkObject, list_rows
from genomekit.formats.readers.node_list.mapping import FieldMapping
from genomekit.formats.readers.node_list.roles import NodeKey, RoleResolver, parse_node_key
from genomekit.model import AGGREGATIONS, Activation, Genome

_HINT = (
    "Check each value against the program that wrote the file. Activations have their textbook "
    "formulas; pass another as in --function 'sigmoid=1 / (1 + exp(-4.9 * x))'."
)


def build_genome(network: NetworkObject, fitness: float | None, context: ImportContext) -> Genome:
    """Convert `network`. Every guess is recorded in `context` as one proposed mapping."""
    builder = _NodeListBuilder(network, context)
    builder.add_genes()
    builder.raise_problems()
    builder.apply_update()
    if builder.proposals:
        assignments = ", ".join(f"{name}={value}" for name, value in builder.proposals.items())
        message = f"this JSON is in no known format, so it needs a mapping (guessed {assignments})"
        context.record_guess(message, _HINT, network.path, **builder.proposals)
    return builder.finish_import(context, fitness=fitness)


class _NodeListBuilder(GenomeBuilder):
    """Reads the rows of one network. `proposals` has the guessed value of each missing option."""

    def __init__(self, network: NetworkObject, context: ImportContext) -> None:
        super().__init__("JSON", context.functions)
        self._network, self._options = network, context.options
        self._node_rows = list_rows(network, network.nodes_field)
        self._connection_rows = list_rows(network, network.connections_field)
        mapping = FieldMapping(self._node_rows, self._connection_rows, self._options)
        self._names = mapping.names
        self._sensor_ids: set[int] = set()
        self.proposals: dict[str, object] = {}
        self._get_option("nodes_field", network.nodes_field)
        self._get_option("connections_field", network.connections_field)
        self.proposals |= mapping.proposals

    def add_genes(self) -> None:
        """Add the nodes and the connections, and record their errors."""
        rows = self._index_nodes()
        edges = [
            (self._read_key(row, "source"), self._read_key(row, "target"))
            for row in self._connection_rows
        ]
        self.raise_problems()
        roles = {key: self._get_text(row, "role") for key, row in rows.items()}
        roles = {key: role and role.lower() for key, role in roles.items()}
        resolver = RoleResolver(self._network, roles, edges, self._options, self.proposals)
        inputs, outputs, bias_keys = resolver.resolve_nodes()
        node_ids = _assign_ids([*inputs, *bias_keys, *rows])
        for key, node_id in node_ids.items():
            self.nodes[node_id] = {} if key == node_id else {"label": sanitize_name(str(key))}
        self.inputs = [node_ids[key] for key in inputs]
        self.outputs = [self._get_id(node_ids, key, self._network.path) for key in outputs]
        self._sensor_ids = {node_ids[key] for key in (*inputs, *bias_keys)}
        for key in bias_keys:
            self.nodes[node_ids[key]] = {"label": "bias", "bias": self._get_option("bias_value", 1)}
        output_keys = set(outputs)
        for key, row in rows.items():
            label = row.fields.get("label", row.fields.get("name"))
            if label and isinstance(label, str):
                self.nodes[node_ids[key]]["label"] = sanitize_name(label)
            if node_ids[key] not in self._sensor_ids:
                self.nodes[node_ids[key]] |= self._read_neuron(row, key in output_keys)
        for row, edge in zip(self._connection_rows, edges, strict=True):
            self._add_row(row, *(self._get_id(node_ids, key, row.path) for key in edge))
        self.raise_problems()
        self.check_io_nodes(self._network.path)
        self.check_connections(self._sensor_ids, allow_duplicates=True)

    def apply_update(self) -> None:
        """Delay the connections that the option `update` makes read the previous step."""
        immediate = self.copy()
        immediate.connections = [item for item in immediate.connections if not item.delayed]
        update = self._options.get("update", "feed-forward")
        if immediate.has_non_sensor_source(self._sensor_ids):
            update = self._get_option("update", "synchronous" if immediate.find_cycle() else update)
        flagged_connections = [item for item in self.connections if item.delayed]
        if update == "synchronous":
            self.make_synchronous(self._sensor_ids)
        elif update == "sequential":
            self.make_sequential(self.nodes)
        else:
            immediate.check_acyclic("Pass --option update=synchronous or update=sequential.")
        for connection in flagged_connections:
            connection.delayed = True
        self.steps = self._options.get("steps", 1)

    def _index_nodes(self) -> dict[NodeKey, ItemRow]:
        rows: dict[NodeKey, ItemRow] = {}
        for index, row in enumerate(self._node_rows):
            key = self._read_key(row, "id") if "id" in self._names else index
            if key in rows:
                message = f"the node id {truncate_repr(key)} is used twice"
                self.add_error("duplicate-id", row.path, message, "Give each node a unique id.")
            rows[key] = row
        return rows

    def _read_neuron(self, row: ItemRow, is_output: bool) -> dict[str, Any]:
        aggregation = (self._get_text(row, "aggregation") or "sum").lower()
        if aggregation not in AGGREGATIONS:
            self.add_unknown_aggregation(aggregation, AGGREGATIONS, row.path)
        return {
            "activation": self._read_activation(row, is_output),
            "aggregation": aggregation if aggregation in AGGREGATIONS else "sum",
            "bias": self._read_optional_number(row, "bias", 0.0),
            "response": self._read_optional_number(row, "response", 1.0),
        }

    def _read_activation(self, row: ItemRow, is_output: bool) -> Activation:
        name = stored_name = self._get_text(row, "activation")
        if name is None and is_output:
            name = self._options.get("output_activation")
        name = name or self._get_option("activation", "sigmoid")
        if activation := find_function(self.functions, name) or find_activation(name):
            return activation
        if stored_name is None:
            raise UsageError(
                f"there is no activation {name!r}. Use one of {', '.join(ACTIVATION_NAMES)}, or "
                f"pass --function {name}=FORMULA."
            )
        path = join_field_path(row.path, self._names["activation"])
        return self.add_missing_function(name, "is not built in", path, ACTIVATION_NAMES)

    def _add_row(self, row: ItemRow, source: int, target: int) -> None:
        weight = self.read_number(row.fields, self._names["weight"], row.path)
        is_enabled = self._read_flag(row, "enabled", default=True)
        is_disabled = self._read_flag(row, "disabled", default=False)
        flags = {
            "enabled": is_enabled and not is_disabled,
            "delayed": self._read_flag(row, "delayed", default=False),
        }
        self.add_connection(source, target, weight, row.path, **flags)

    def _get_option(self, name: str, guess: Any) -> Any:
        """Return the option `name`, or else propose and return `guess`."""
        if name in self._options:
            return self._options[name]
        return self.proposals.setdefault(name, guess)

    def _get_id(self, node_ids: dict[NodeKey, int], key: NodeKey, path: str) -> int:
        if key not in node_ids:
            hint = "Add it, or correct the option id_field, inputs or outputs."
            self.add_error("unknown-node", path, f"there is no node {truncate_repr(key)}", hint)
        return node_ids.get(key, 0)

    def _get_value(self, row: ItemRow, attribute: str) -> Any:
        return row.fields.get(self._names[attribute]) if attribute in self._names else None

    def _get_text(self, row: ItemRow, attribute: str) -> str | None:
        value = self._get_value(row, attribute)
        return None if value in (None, "") else sanitize_name(str(value).strip())

    def _read_key(self, row: ItemRow, attribute: str) -> NodeKey:
        name = self._names[attribute]
        key = parse_node_key(row.fields.get(name))
        if key is None:
            self._reject_field(row.fields, name, row.path, "an integer or a string")
        return row.path if key is None else key

    def _read_optional_number(self, row: ItemRow, attribute: str, default: float) -> float:
        if attribute not in self._names:
            return default
        return self.read_number(row.fields, self._names[attribute], row.path, default)

    def _read_flag(self, row: ItemRow, attribute: str, *, default: bool) -> bool:
        if self._get_value(row, attribute) is None:
            return default
        return self.read_boolean(row.fields, self._names[attribute], row.path)


def _assign_ids(keys: list[NodeKey]) -> dict[NodeKey, int]:
    """Keep each integer key as its id, and number the others with the lowest free ids."""
    used_keys = dict.fromkeys(keys)
    free_ids = (number for number in count() if number not in used_keys)
    return {key: key if isinstance(key, int) else next(free_ids) for key in used_keys}
