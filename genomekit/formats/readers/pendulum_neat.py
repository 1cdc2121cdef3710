"""Read the `.bin` genomes of Pendulum-NEAT and Walker: raw structs with no signature.

A file has three counts (inputs, outputs, hidden nodes), the nodes (bias, activation code, depth),
a connection count and the connections (source, target, weight). Reals are float64 or float32.
"""

import struct
from functools import partial
from typing import NamedTuple

from genomekit.errors import InvalidError
from genomekit.formats.builder import GenomeBuilder
from genomekit.formats.containers.source import Source
from genomekit.formats.plugin import MAX_IO_COUNT, Contents, Entry, Format, ImportContext
from genomekit.model import Activation, Genome

_ACTIVATIONS = (
    Activation("identity"),
    Activation("sigmoid", in_scale=4.9),
    Activation("relu"),
    Activation("tanh"),
)
_HEADER = struct.Struct("<III")
_CONNECTION_COUNT = struct.Struct("<Q")


class _RecordLayout(NamedTuple):
    node: struct.Struct
    connection: struct.Struct


_LAYOUTS = [
    _RecordLayout(struct.Struct(f"<{real}B3xI"), struct.Struct(f"<II{real}")) for real in "df"
]


def _read_node_count(data: bytes) -> int:
    """Return the header's total number of nodes, or 0 if the header is invalid."""
    input_count, output_count, hidden_count = _HEADER.unpack_from(data.ljust(_HEADER.size, b"\0"))
    is_valid = 0 < input_count <= MAX_IO_COUNT and 0 < output_count <= MAX_IO_COUNT
    return int(input_count + output_count + hidden_count) if is_valid else 0


def _find_layouts(data: bytes) -> list[_RecordLayout]:
    """Return the layouts under which the counts in `data` give exactly its size."""
    node_count, layouts = _read_node_count(data), []
    for layout in _LAYOUTS:
        count_offset = _HEADER.size + node_count * layout.node.size
        remaining_size = len(data) - count_offset - _CONNECTION_COUNT.size
        if node_count and remaining_size >= 0:
            (connection_count,) = _CONNECTION_COUNT.unpack_from(data, count_offset)
            if remaining_size == connection_count * layout.connection.size:
                layouts.append(layout)
    return layouts


def _has_plausible_nodes(source: Source) -> bool:
    node_count = _read_node_count(source.data)
    for layout in _LAYOUTS if 0 < node_count <= MAX_IO_COUNT else ():
        record_count = min(node_count, (len(source.data) - _HEADER.size) // layout.node.size)
        node_bytes = source.data[_HEADER.size :][: record_count * layout.node.size]
        if record_count > 1 and all(
            abs(bias) < 1e6 and code < len(_ACTIVATIONS) and depth < node_count
            for bias, code, depth in layout.node.iter_unpack(node_bytes)
        ):
            return True
    return False


def _read_file(source: Source, context: ImportContext) -> Contents:
    layouts, size = _find_layouts(source.data), len(source.data)
    if not layouts:
        message = f"this Pendulum-NEAT genome is truncated or corrupt: {size} bytes"
        message += " do not match its counts"
        hint = "Copy the file again."
        raise InvalidError.from_problem("count-mismatch", f"byte {size}", message, hint)
    return Contents([Entry(0, partial(_build_genome, source.data, layouts))])


def _build_genome(data: bytes, layouts: list[_RecordLayout], context: ImportContext) -> Genome:
    builders = (_parse_records(data, layout) for layout in layouts)
    builder = min(builders, key=lambda candidate: len(candidate.problems))
    builder.check_acyclic("Pendulum-NEAT never creates a cycle, so the file is corrupt.")
    return builder.finish_import(context)


def _parse_records(data: bytes, layout: _RecordLayout) -> GenomeBuilder:
    builder = GenomeBuilder("Pendulum-NEAT")
    input_count, output_count, _ = _HEADER.unpack_from(data)
    builder.inputs = list(range(input_count))
    builder.outputs = list(range(input_count, input_count + output_count))
    count_offset = _HEADER.size + _read_node_count(data) * layout.node.size
    for node_id, offset in enumerate(range(_HEADER.size, count_offset, layout.node.size)):
        bias, code, _ = layout.node.unpack_from(data, offset)
        path = f"byte {offset}"
        if code >= len(_ACTIVATIONS):
            message = f"node {node_id} has the unknown activation code {code}"
            builder.add_error("unknown-function", f"{path}, activation", message, "Use 0 to 3.")
            code = 0
        bias = builder.read_number({"bias": bias}, "bias", path)
        builder.add_node(node_id, path, bias=bias, activation=_ACTIVATIONS[code])
    for offset in range(count_offset + _CONNECTION_COUNT.size, len(data), layout.connection.size):
        source, target, weight = layout.connection.unpack_from(data, offset)
        path = f"byte {offset}"
        weight = builder.read_number({"weight": weight}, "weight", path)
        builder.add_connection(source, target, weight, path)
    builder.check_connections(allow_duplicates=True)
    return builder


FORMATS = [
    Format(
        name="pendulum-neat",
        summary="a Pendulum-NEAT or Walker .bin genome",
        detect=lambda source: bool(_find_layouts(source.data)),
        resembles=_has_plausible_nodes,
        read=_read_file,
    )
]
