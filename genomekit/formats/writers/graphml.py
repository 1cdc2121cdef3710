"""GraphML, for Gephi, yEd, Cytoscape and networkx.

The text is formatted directly. networkx's writer holds a graph and an XML tree, which take about
ten times the memory of the file.
"""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import batched
from typing import Any
from xml.sax.saxutils import escape

from genomekit.formats.plugin import Export, Format
from genomekit.graph.conversion import to_genome
from genomekit.model import Genome, Model

_INVALID_XML_CHARACTER = "[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]"
_TYPE_NAMES = {bool: "boolean", int: "long", float: "double", str: "string"}
_BATCH_SIZE = 1000
_HEADER = """\
<?xml version='1.0' encoding='utf-8'?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns" \
xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" \
xsi:schemaLocation="http://graphml.graphdrawing.org/xmlns \
http://graphml.graphdrawing.org/xmlns/1.0/graphml.xsd">
"""

type _Attributes = Mapping[str, Any]


def _write_graphml(model: Model, _: Mapping[str, Any]) -> Export:
    file = io.BytesIO()
    for lines in batched(_iterate_lines(to_genome(model)), _BATCH_SIZE, strict=False):
        file.write("".join(lines).encode())
    return Export(file.getvalue())


def _iterate_lines(genome: Genome) -> Iterator[str]:
    from genomekit.graph import attributes

    graph, nodes = attributes.get_graph_attributes(genome), attributes.get_node_attributes(genome)
    connections = genome.connections
    # Only `gate` and `innovation` can be absent, so one connection of each kind has all the keys.
    kinds = {(c.gate is None, c.innovation is None): c for c in connections}.values()
    yield _HEADER
    yield from _declare_keys("graph", [graph])
    yield from _declare_keys("node", nodes.values())
    yield from _declare_keys("edge", (attributes.get_edge_attributes(c, 0) for c in kinds))
    yield f'  <graph edgedefault="directed">\n    {_format_data(graph)}\n'
    for node_id, values in nodes.items():
        yield f'    <node id="{node_id}">{_format_data(values)}</node>\n'
    for index, connection in enumerate(connections):
        endpoints = f'source="{connection.source}" target="{connection.target}"'
        data = _format_data(attributes.get_edge_attributes(connection, index))
        yield f'    <edge {endpoints} id="{index}">{data}</edge>\n'
    yield "  </graph>\n</graphml>\n"


def _declare_keys(scope: str, records: Iterable[_Attributes]) -> Iterator[str]:
    types = {name: type(value) for record in records for name, value in record.items()}
    for name, value_type in types.items():
        type_name = _TYPE_NAMES[value_type]
        yield f'  <key id="{name}" for="{scope}" attr.name="{name}" attr.type="{type_name}" />\n'


def _format_data(values: _Attributes) -> str:
    return "".join(
        [
            f'<data key="{name}">{_escape_text(value) if type(value) is str else value}</data>'
            for name, value in values.items()
        ]
    )


def _escape_text(text: str) -> str:
    return escape(re.sub(_INVALID_XML_CHARACTER, lambda match: ascii(match[0])[1:-1], text))


FORMATS = [
    Format(
        name="graphml",
        summary="GraphML with every attribute, for graph tools",
        write=_write_graphml,
        extensions=(".graphml",),
    )
]
