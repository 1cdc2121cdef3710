"""Read hand-written JSON with a list of nodes and a list of connections.

`documents` finds the two lists, `mapping` takes their field names from the options or proposes
them, `roles` finds the inputs and outputs, and `genomes` builds the network.
"""

from functools import partial
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from genomekit.errors import InvalidError
from genomekit.formats.containers.source import Source
from genomekit.formats.fields import parse_fitness
from genomekit.formats.plugin import Contents, Entry, Format, ImportContext, Names, StepCount
from genomekit.formats.readers.node_list.documents import find_networks, has_node_list
from genomekit.options import CaseInsensitive, Number, Options


class NodeListOptions(Options):
    """The file's field names, and how its program evaluates a network."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    nodes_field: str | None = Field(None, description="The field with the nodes.")
    connections_field: str | None = Field(None, description="The field with the connections.")
    source_field: str | None = Field(None, description="A connection's source node.")
    target_field: str | None = Field(None, description="A connection's target node.")
    weight_field: str | None = Field(None, description="A connection's weight.")
    enabled_field: str | None = Field(None, description="True if a connection is enabled.")
    disabled_field: str | None = Field(None, description="True if a connection is disabled.")
    delayed_field: str | None = Field(
        None, description="True if a connection reads the previous step."
    )
    id_field: str | None = Field(None, description="A node's id; none for its index in the list.")
    role_field: str | None = Field(None, description="A node's role: input, output, bias, hidden.")
    bias_field: str | None = Field(None, description="A node's bias.")
    response_field: str | None = Field(None, description="The factor on a node's summed input.")
    activation_field: str | None = Field(None, description="The name of a node's activation.")
    aggregation_field: str | None = Field(None, description="The name of a node's aggregation.")
    ignore: Names | None = Field(None, description="Fields that do not affect the outputs.")
    input_role: str | None = Field(None, description="The role of an input, such as 0.")
    output_role: str | None = Field(None, description="The role of an output.")
    bias_role: str | None = Field(None, description="The role of a constant bias node, or none.")
    inputs: Names | None = Field(
        None, min_length=1, description="The input ids in order, or the field that lists them."
    )
    outputs: Names | None = Field(
        None, min_length=1, description="The output ids in order, or the field that lists them."
    )
    bias_nodes: Names | None = Field(None, description="The ids of constant bias nodes, or none.")
    bias_value: Number | None = Field(None, description="The value of a bias node.")
    activation: str | None = Field(None, description="The activation of nodes that name none.")
    output_activation: str | None = Field(None, description="The same for the outputs only.")
    update: (
        Annotated[Literal["feed-forward", "synchronous", "sequential"], CaseInsensitive] | None
    ) = Field(None, description="feed-forward, synchronous (all at once) or sequential (by list).")
    steps: StepCount | None = Field(None, description="Updates per call; 1 by default.")


def _read_file(source: Source, context: ImportContext) -> Contents:
    from genomekit.formats.readers.node_list.genomes import build_genome

    networks = list(find_networks(source.parse_json(), context.options))
    if not networks:
        message = "no object in the file has both the nodes and the connections"
        hint = "Name their fields with --option nodes_field=NAME --option connections_field=NAME."
        raise InvalidError.from_problem("no-network", "$", message, hint)
    entries = []
    for index, network in enumerate(networks):
        fitness = parse_fitness(network.fields.get("fitness"))
        entries.append(Entry(index, partial(build_genome, network, fitness), fitness))
    return Contents(entries)


FORMATS = [
    Format(
        name="node-list",
        summary="hand-written JSON with a list of nodes and a list of connections",
        resembles=has_node_list,
        read=_read_file,
        read_options=NodeListOptions,
        selecting_option="connections_field",
    )
]
