"""The row layout of a `GenomeTable`, and the conversion of nodes and connections to rows.

Every cell is a double. `SOURCE`, `TARGET` and `GATE` hold row indexes within their own genome.
For a formula, `PARAMETER` holds its id: a hash of its text, and so the same in every table.
"""

import hashlib
import math
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from struct import Struct
from typing import Any

from genomekit.errors import InputError
from genomekit.model import ACTIVATION_FUNCTIONS, AGGREGATIONS, Activation, Connection, Node
from genomekit.model.activation import FORMULA_SHAPE, SHAPE_NAMES

NODE_WIDTH = 13
ID, BIAS, RESPONSE, AGGREGATION, START = range(5)
SHAPE, IN_SCALE, IN_SHIFT, LOW, HIGH, OUT_SCALE, OUT_SHIFT, PARAMETER = range(5, NODE_WIDTH)

CONNECTION_WIDTH = 7
SOURCE, TARGET, WEIGHT, DELAYED, GATE, ENABLED, INNOVATION = range(CONNECTION_WIDTH)
NO_GATE = -1
NO_INNOVATION = -(2.0**53)

NODE_ROW = Struct(f"{NODE_WIDTH}d")
CONNECTION_ROW = Struct(f"{CONNECTION_WIDTH}d")

_AGGREGATION_NAMES = tuple(AGGREGATIONS)
SHAPE_CODES = {name: code for code, name in enumerate(SHAPE_NAMES)}
FORMULA_CODE = SHAPE_CODES[FORMULA_SHAPE]
AGGREGATION_CODES = {name: code for code, name in enumerate(_AGGREGATION_NAMES)}


@lru_cache(maxsize=1024)
def _compute_formula_id(formula: str) -> float:
    digest = hashlib.sha256(formula.encode()).digest()
    return float(int.from_bytes(digest[:8]) >> 11)  # A double holds 53 bits.


@lru_cache(maxsize=64)
def index_formulas(formulas: frozenset[str]) -> Mapping[float, str]:
    """Return `formulas` by id. Raises `InputError` if two have the same id."""
    formula_by_id = {_compute_formula_id(formula): formula for formula in sorted(formulas)}
    for formula in formulas.difference(formula_by_id.values()):
        raise InputError(f"the formula {formula!r} has the hash of another; rewrite either one")
    return formula_by_id


def encode_activation(activation: Activation) -> tuple[float, ...]:
    """Return the cells from `SHAPE` to `PARAMETER` for `activation`."""
    formula = activation.formula
    return (
        SHAPE_CODES[activation.shape],
        activation.in_scale,
        activation.in_shift,
        -math.inf if activation.low is None else activation.low,
        math.inf if activation.high is None else activation.high,
        activation.out_scale,
        activation.out_shift,
        _compute_formula_id(formula) if formula else activation.parameter_value,
    )


@lru_cache(maxsize=1024)
def _decode_activation(cells: tuple[float, ...], formulas: frozenset[str]) -> Activation:
    code, in_scale, in_shift, low, high, out_scale, out_shift, parameter = cells
    shape = SHAPE_NAMES[int(code)]
    formula = index_formulas(formulas)[parameter] if code == FORMULA_CODE else None
    return Activation(
        shape,
        in_scale,
        in_shift,
        None if low == -math.inf else low,
        None if high == math.inf else high,
        out_scale,
        out_shift,
        None if formula or parameter == (ACTIVATION_FUNCTIONS[shape].parameter or 0) else parameter,
        formula=formula,
    )


def encode_nodes(nodes: Sequence[Node]) -> bytes:
    """Return the packed rows for `nodes`, which omit labels, `part_of` and activation names."""
    # Nodes share few activations, and hashing one takes as long as encoding it.
    activations = {id(node.activation): node.activation for node in nodes}
    cells = {key: encode_activation(activation) for key, activation in activations.items()}
    pack_row, codes = NODE_ROW.pack, AGGREGATION_CODES
    rows = [
        pack_row(n.id, n.bias, n.response, codes[n.aggregation], n.start, *cells[id(n.activation)])
        for n in nodes
    ]
    return b"".join(rows)


def decode_node(
    row: tuple[float, ...],
    original: Node | None,
    node_ids: Collection[int],
    formulas: frozenset[str],
) -> dict[str, Any]:
    """Return the `Node` fields for `row`, with those that a row omits taken from `original`.

    `part_of` is kept only if it is in `node_ids`. `formulas` includes the row's, if it has one.
    """
    cells = row[SHAPE:]
    fields: dict[str, Any] = {"id": int(row[ID]), "bias": row[BIAS], "response": row[RESPONSE]}
    if original and encode_activation(original.activation) == cells:
        fields["activation"] = original.activation
    else:
        fields["activation"] = _decode_activation(cells, formulas)
    if row[AGGREGATION] or row[START]:
        fields.update(aggregation=_AGGREGATION_NAMES[int(row[AGGREGATION])], start=int(row[START]))
    if original:
        fields["label"] = original.label
        fields["part_of"] = original.part_of if original.part_of in node_ids else None
    return fields


def encode_connections(connections: Sequence[Connection], row_by_id: Mapping[int, float]) -> bytes:
    """Return the packed rows for `connections`. `row_by_id` maps node ids to row indexes."""
    pack_row = CONNECTION_ROW.pack
    rows = [
        pack_row(
            row_by_id[connection.source],
            row_by_id[connection.target],
            connection.weight,
            1.0 if connection.delayed else 0.0,
            NO_GATE if connection.gate is None else row_by_id[connection.gate],
            1.0 if connection.enabled else 0.0,
            NO_INNOVATION if connection.innovation is None else connection.innovation,
        )
        for connection in connections
    ]
    return b"".join(rows)


def decode_connection(row: tuple[float, ...], node_ids: Sequence[int]) -> dict[str, Any]:
    """Return the `Connection` fields for `row`. `node_ids` lists the node ids in row order."""
    source, target, weight, delayed, gate, enabled, innovation = row
    return {
        "source": node_ids[int(source)],
        "target": node_ids[int(target)],
        "weight": weight,
        "delayed": bool(delayed),
        "gate": None if gate == NO_GATE else node_ids[int(gate)],
        "enabled": bool(enabled),
        "innovation": None if innovation == NO_INNOVATION else int(innovation),
    }
