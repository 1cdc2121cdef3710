"""Validate neat-python's genes, and add them to a builder."""

from collections.abc import Mapping
from typing import Any

from genomekit.formats.builder import GenomeBuilder, NodePair, PendingConnection
from genomekit.formats.fields import Fields, join_field_path, parse_integer, truncate_repr
from genomekit.formats.readers.neat_python.functions import ACTIVATIONS, resolve_function
from genomekit.formats.readers.neat_python.objects import get_function_name
from genomekit.formats.readers.neat_python.records import GeneRecord, GenomeRecord
from genomekit.model import AGGREGATIONS, Activation
from genomekit.model.activation import UnknownActivation


class NeatPythonBuilder(GenomeBuilder):
    """Collects the genes of a genome, or the nodes of a saved network.

    `functions` is `ImportContext.functions`. `registered` is `ConfigRecord.functions` of the
    genome's `Config`, if there is one.
    """

    def __init__(
        self, functions: Mapping[str, Activation], registered: Mapping[str, Fields] | None = None
    ) -> None:
        super().__init__("neat-python", functions)
        self.time_constants: dict[int, tuple[float, str]] = {}
        """The time constant and the path of each node that has one."""
        self.is_spiking = False
        self.registered = registered or {}
        self._activation_by_name: dict[str | None, Activation] = {}

    def add_genes(self, record: GenomeRecord) -> None:
        """Validate and add all node genes and connection genes of `record`."""
        for gene in record.nodes:
            node_id = self.read_integer(gene.fields, "key", gene.path)
            if node_id is not None and parse_integer(gene.dict_key) != node_id:
                self._add_key_mismatch(gene)
            self.add_neuron(parse_integer(gene.dict_key), gene.fields, gene.path)
        for gene in record.connections:
            self._add_connection_gene(gene)

    def add_neuron(self, node_id: int | None, fields: Fields, path: str) -> None:
        """Validate the attributes `fields` of a node gene, and add the node unless it has no id."""
        bias = self.read_number(fields, "bias", path)
        if "activation" not in fields and all(name in fields for name in "abcd"):
            self.is_spiking = True
            hint = "They cannot be converted or run; `info` and `draw` show the structure."
            self.add_unsupported(path, "this network has spiking (Izhikevich) neurons", hint)
            placeholder = UnknownActivation("identity", name="spiking")
            self.add_node(node_id, path, bias=bias, activation=placeholder)
            return
        activation = self.read_activation(fields, path)
        aggregation = self.read_aggregation_name(fields, path) or "sum"
        if aggregation not in AGGREGATIONS:
            field_path = join_field_path(path, "aggregation")
            self.add_unknown_aggregation(aggregation, AGGREGATIONS, field_path)
            aggregation = "sum"
        response = self.read_number(fields, "response", path)
        functions = {"activation": activation, "aggregation": aggregation}
        self.add_node(node_id, path, bias=bias, response=response, **functions)
        if node_id is not None and "time_constant" in fields:
            self.time_constants[node_id] = self.read_number(fields, "time_constant", path), path

    # A script may have registered a custom function under a built-in name.

    def read_activation(self, fields: Fields, path: str) -> Activation:
        """Return the activation that the node gene `fields` names, or a placeholder."""
        name = self.read_string(fields, "activation", path)
        if name not in self._activation_by_name:
            function = self.registered.get("activation", {}).get(name)
            path = join_field_path(path, "activation")
            self._activation_by_name[name] = (
                self.resolve_activation(name, ACTIVATIONS, path)
                if name is None or function is None
                else resolve_function(self, name, function, path)
            )
        return self._activation_by_name[name]

    def read_aggregation_name(self, fields: Fields, path: str) -> str | None:
        """Return the name of the gene's aggregation, which is in `AGGREGATIONS` if built in."""
        name = self.read_string(fields, "aggregation", path)
        function = self.registered.get("aggregation", {}).get(name)
        if function is None:
            return name
        actual_name = get_function_name(function, "aggregation")
        return actual_name if actual_name in AGGREGATIONS else f"{name} ({actual_name})"

    def _add_connection_gene(self, gene: GeneRecord) -> None:
        fields, path = gene.fields, gene.path
        edge = _parse_connection_key(fields.get("key"))
        if edge is None:
            key_path = join_field_path(path, "key")
            self.add_type_error(key_path, "a pair of node ids", fields.get("key"))
        elif edge != _parse_connection_key(gene.dict_key):
            self._add_key_mismatch(gene)
        weight = self.read_number(fields, "weight", path)
        enabled = self.read_boolean(fields, "enabled", path)
        if edge is not None:
            innovation = parse_integer(fields.get("innovation"))
            self.connections.append(PendingConnection(*edge, weight, path, enabled, innovation))

    def _add_key_mismatch(self, gene: GeneRecord) -> None:
        actual, expected = truncate_repr(gene.fields["key"]), truncate_repr(gene.dict_key)
        message = f"the gene has key={actual}, but the genome lists it under {expected}"
        self.add_error("bad-value", join_field_path(gene.path, "key"), message, "Make them equal.")


def _parse_connection_key(key: Any) -> NodePair | None:
    if not isinstance(key, tuple) or len(key) != 2:
        return None
    source, target = parse_integer(key[0]), parse_integer(key[1])
    return None if source is None or target is None else (source, target)
