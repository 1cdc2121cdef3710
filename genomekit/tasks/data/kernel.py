"""Evaluating a block of genomes on the same rows, in SIMD lanes."""

from genomekit.model.arrays import FloatArray
from genomekit.runtime.simd.compiler import compile_kernel
from genomekit.runtime.simd.evaluation import evaluate_block, load_output
from genomekit.runtime.simd.lanes import broadcast_scalar, store_lanes
from genomekit.runtime.simd.layout import LANE_COUNT
from genomekit.runtime.simd.packing import PackedTables


@compile_kernel
def evaluate_rows(
    packed: PackedTables,
    block: int,
    values: FloatArray,
    terms: FloatArray,
    outputs: FloatArray,
    rows: FloatArray,
) -> None:
    """Fill `outputs`, shaped (output count * row count, lane count), for the inputs `rows`."""
    lane_count, clock = packed.blocks[block, LANE_COUNT], 0
    for row in range(len(rows)):
        for index in range(packed.input_count):
            store_lanes(values, index, broadcast_scalar(rows[row, index]))
        clock = evaluate_block(packed, block, lane_count, values, terms, clock)
        for index in range(len(outputs) // len(rows)):
            store_lanes(outputs, index * len(rows) + row, load_output(packed, block, values, index))
