"""Evaluation of one packed block of genomes, for use inside kernels."""

import math
from collections.abc import Callable
from typing import cast

import numpy as np

from genomekit.codegen.python import PythonBackend, compile_function
from genomekit.codegen.source import Expression
from genomekit.graph import columns
from genomekit.graph.columns import AGGREGATION_CODES, NODE_WIDTH, SHAPE_CODES
from genomekit.model import ACTIVATION_FUNCTIONS
from genomekit.model.arrays import FloatArray
from genomekit.runtime.scalar_math import clamp, where
from genomekit.runtime.simd import lane_math, layout, ordering, packing
from genomekit.runtime.simd.compiler import register_inline, register_subroutine
from genomekit.runtime.simd.formula_interpreter import apply_formulas
from genomekit.runtime.simd.gathers import gather_cells, gather_lanes, sum_sparse_terms
from genomekit.runtime.simd.lanes import (
    GROUP_COUNT,
    WIDTH,
    Lanes,
    broadcast_scalar,
    has_nan,
    is_negative_zero,
    load_lanes,
    load_scalar,
    store_lanes,
)
from genomekit.runtime.simd.packing import FIRST_AGGREGATE, FIRST_EDGE, PackedTables

_RELU, _SIGMOID, _TANH = (SHAPE_CODES[name] for name in ("relu", "sigmoid", "tanh"))
_PRODUCT, _MAX, _MIN, _MEAN, _MEDIAN = (
    AGGREGATION_CODES[name] for name in ("product", "max", "min", "mean", "median")
)

# Masks of `FEATURES`. Shapes without a vector implementation are evaluated one lane at a time.
_VECTOR_SHAPES = sum(1 << SHAPE_CODES[name] for name in ("identity", "relu", "sigmoid", "tanh"))
_FORMULA_SHAPE = 1 << columns.FORMULA_CODE
_SCALAR_SHAPES = ordering.ALL_SHAPES & ~_VECTOR_SHAPES & ~_FORMULA_SHAPE

# numba checks signed indexes for negative values.
_to_unsigned = cast(Callable[[int], int], np.uint64)


def _generate_scalar_shape_function() -> Callable[[int, float, float], float]:
    lines = []
    for name, code in SHAPE_CODES.items():
        if 1 << code & _SCALAR_SHAPES:
            backend = PythonBackend()
            value = ACTIVATION_FUNCTIONS[name].translate_formula(
                backend, Expression("x"), lambda: Expression("p")
            )
            lines.append(f"if code == {code}:")
            lines += [f"    {line}" for line in [*backend.lines, f"return {value.text}"]]
    function: Callable[[int, float, float], float] = compile_function(
        "apply_scalar_shape(code, x, p)", [*lines, "return x"], compute_power=math.pow
    )
    return register_subroutine(function)


_apply_scalar_shape = _generate_scalar_shape_function()


@register_inline
def reset_values(values: FloatArray) -> None:
    """Set a block's `values` to the reset state. The caller resets the clock."""
    for row in range(len(values)):
        store_lanes(values, row, broadcast_scalar(1.0 if row == len(values) - 1 else 0.0))


@register_inline
def evaluate_block(
    packed: PackedTables,
    block: int,
    lane_count: int,
    values: FloatArray,
    terms: FloatArray,
    clock: int,
) -> int:
    """Run one call of `block` on the inputs in the first rows of `values`; return the new clock.

    `clock` is the number of steps since the reset, and `lane_count` the number of lanes in use.
    `values` and `terms` are the buffers that `PackedBatch` allocates.
    """
    first_slot = packed.blocks[block, layout.FIRST_SLOT]
    row_count = packed.input_count + packed.blocks[block + 1, layout.FIRST_SLOT] - first_slot
    step_count = packed.blocks[block, layout.STEPS]
    if clock == 0:
        step_count += packed.blocks[block, layout.WARMUP]
    for step in range(clock, clock + step_count):
        for index in range(row_count - packed.input_count):
            slot, row = _to_unsigned(first_slot + index), _to_unsigned(packed.input_count + index)
            features = packed.slots[slot, packing.FEATURES]
            if packed.weights.ndim == 2 and features & ordering.IS_SPARSE:
                cells, weights = packed.sparse_cells, packed.sparse_weights
                first_group, node_count = (first_slot + index) * GROUP_COUNT, WIDTH
                total = sum_sparse_terms(values, cells, weights, packed.sparse_starts, first_group)
            else:
                total, node_count = _sum_edges(packed, slot, values), lane_count
                if features & ordering.IS_AGGREGATE:
                    store_lanes(values, row, total)
                    _compute_aggregates(packed, first_slot + index, lane_count, values, row, terms)
                    total = load_lanes(values, row)
            offset = (first_slot + index) * NODE_WIDTH
            if features & ~ordering.IS_SPARSE == 1 << _RELU:  # The most common slot.
                total += load_lanes(packed.nodes, offset + columns.BIAS)
                store_lanes(values, row, where(total < 0.0, 0.0, total))
                continue
            value = _apply_activation(
                packed, offset, features, node_count, values, row, total, step, terms
            )
            store_lanes(values, row, value)
        if packed.blocks[block, layout.HAS_DELAY]:
            for row in range(row_count):
                store_lanes(values, row_count + row, load_lanes(values, row))
    return int(clock + step_count)


@register_inline
def load_output(packed: PackedTables, block: int, values: FloatArray, index: int) -> Lanes:
    """Return the output at `index` from the last `evaluate_block` on `values`."""
    row = packed.shared_output_rows[block, index]
    if row < 0:
        return gather_cells(values, packed.output_cells[block, index])
    return load_lanes(values, row)


@register_inline
def _sum_edges(packed: PackedTables, slot: int, values: FloatArray) -> Lanes:
    start, stop = packed.slots[slot, FIRST_EDGE], packed.slots[slot + _to_unsigned(1), FIRST_EDGE]
    total = broadcast_scalar(0.0)
    if not packed.slots[slot, packing.FEATURES] & ordering.HAS_GATE:
        for edge in range(_to_unsigned(start), _to_unsigned(stop)):
            total += load_lanes(packed.weights, edge) * gather_lanes(values, packed.sources, edge)
        # A NaN may come from an infinity times `PADDING_WEIGHT`, so sum again without padding.
        if not has_nan(total):
            return total
        total = broadcast_scalar(0.0)
    for edge in range(start, stop):
        weight = load_lanes(packed.weights, edge)
        term = weight * gather_lanes(values, packed.sources, edge)
        term *= gather_lanes(values, packed.gates, edge)
        total = where(is_negative_zero(weight), total, total + term)
    return total


@register_inline
def _apply_activation(
    packed: PackedTables,
    offset: int,
    features: int,
    lane_count: int,
    values: FloatArray,
    row: int,
    x: Lanes,
    step: int,
    scratch: FloatArray,
) -> Lanes:
    nodes = packed.nodes
    if features & ordering.HAS_RESPONSE:
        x *= load_lanes(nodes, offset + columns.RESPONSE)
    x += load_lanes(nodes, offset + columns.BIAS)
    if features & ordering.HAS_INPUT_SCALING:
        x *= load_lanes(nodes, offset + columns.IN_SCALE)
        x += load_lanes(nodes, offset + columns.IN_SHIFT)
    if features & ordering.HAS_CLAMP:
        low = load_lanes(nodes, offset + columns.LOW)
        x = clamp(x, low, load_lanes(nodes, offset + columns.HIGH))

    if features & 1 << _RELU:
        x = _select_by_shape(_RELU, features, nodes, offset, where(x < 0.0, 0.0, x), x)
    if features & 1 << _SIGMOID:
        x = _select_by_shape(_SIGMOID, features, nodes, offset, lane_math.compute_sigmoid(x), x)
    if features & 1 << _TANH:
        x = _select_by_shape(_TANH, features, nodes, offset, lane_math.compute_tanh(x), x)
    if features & _SCALAR_SHAPES:
        store_lanes(values, row, x)
        for lane in range(lane_count):
            code = int(load_scalar(nodes, offset + columns.SHAPE, lane))
            parameter = load_scalar(nodes, offset + columns.PARAMETER, lane)
            values[row, lane] = _apply_scalar_shape(code, values[row, lane], parameter)
        x = load_lanes(values, row)
    if features & _FORMULA_SHAPE:
        store_lanes(values, row, x)
        apply_formulas(packed.instructions, nodes, offset, lane_count, values, row, scratch)
        x = load_lanes(values, row)

    if features & ordering.HAS_OUTPUT_SCALING:
        x *= load_lanes(nodes, offset + columns.OUT_SCALE)
        x += load_lanes(nodes, offset + columns.OUT_SHIFT)
    if features & ordering.HAS_START:
        x = where(load_lanes(nodes, offset + columns.START) > step, 0.0, x)
    return x


@register_inline
def _select_by_shape(
    shape: int, features: int, nodes: FloatArray, offset: int, then: Lanes, otherwise: Lanes
) -> Lanes:
    if features & ordering.ALL_SHAPES == 1 << shape:
        return then
    return where(load_lanes(nodes, offset + columns.SHAPE) == shape, then, otherwise)


@register_subroutine
def _compute_aggregates(
    packed: PackedTables,
    slot: int,
    lane_count: int,
    values: FloatArray,
    row: int,
    terms: FloatArray,
) -> None:
    aggregates = packed.aggregates
    for node in range(packed.slots[slot, FIRST_AGGREGATE], packed.slots[slot + 1, FIRST_AGGREGATE]):
        first_term = aggregates[node, packing.FIRST_TERM]
        term_count = aggregates[node + 1, packing.FIRST_TERM] - first_term
        node_lane = aggregates[node, packing.LANE]
        for lane in range(max(node_lane, 0), lane_count if node_lane < 0 else node_lane + 1):
            for index in range(term_count):
                term = first_term + index
                source, gate = packed.terms[term, 0], packed.terms[term, 1]
                terms[index] = packed.term_weights[term] * values[source, lane] * values[gate, lane]
            aggregation = aggregates[node, packing.AGGREGATION]
            values[row, lane] = _reduce_terms(aggregation, terms, term_count)


@register_inline
def _reduce_terms(aggregation: int, terms: FloatArray, count: int) -> float:
    result: float = terms[0]
    for index in range(1, count):
        term: float = terms[index]
        if term != term or result != result:
            return np.nan
        if aggregation == _PRODUCT:
            result *= term
        elif aggregation == _MAX:
            result = term if term > result else result
        elif aggregation == _MIN:
            result = term if term < result else result
        elif aggregation == _MEAN:
            result += term
        elif aggregation == _MEDIAN:  # An insertion sort, in place.
            insert_index = index
            while insert_index and terms[insert_index - 1] > term:
                terms[insert_index] = terms[insert_index - 1]
                insert_index -= 1
            terms[insert_index] = term
        else:
            result = term if abs(term) > abs(result) else result
    if aggregation == _MEDIAN:
        result = terms[count // 2]
        result = result if count % 2 else (terms[count // 2 - 1] + result) / 2
    return result / count if aggregation == _MEAN else result
