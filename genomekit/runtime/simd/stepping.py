"""One call of every genome in a table, each on its own inputs and with its own state."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.experimental import structref
from numpy.typing import NDArray

from genomekit.graph import columns
from genomekit.graph.table import GenomeTable
from genomekit.model.arrays import FloatArray, IntArray
from genomekit.runtime.scalar_math import where
from genomekit.runtime.simd import layout
from genomekit.runtime.simd.compiler import compile_kernel, register_inline
from genomekit.runtime.simd.evaluation import evaluate_block, load_output, reset_values
from genomekit.runtime.simd.gathers import gather_cells
from genomekit.runtime.simd.lanes import (
    WIDTH,
    Lanes,
    allocate_aligned,
    broadcast_scalar,
    load_lanes,
    store_lanes,
)
from genomekit.runtime.simd.packing import PackedTables, pack_table

_SKIPPED = -1.0


class _Buffers(NamedTuple):
    """The state of every lane, and the working memory of the kernels."""

    members: NDArray[np.uint32]
    """By block and lane: the genome's row in the observations, the mask and the outputs."""
    input_cells: NDArray[np.uint32]
    """By block and lane: the flat index of the genome's first observation."""
    output_cells: NDArray[np.uint32]
    clocks: FloatArray
    """By block and lane: the number of steps since the reset, up to `clock_limit`."""
    clock_limit: int
    values: FloatArray
    """The value buffers of all blocks. That of a block starts at its item of `value_starts`."""
    value_starts: IntArray
    terms: FloatArray
    pending: FloatArray
    """One row: the clock of each lane that is still to be evaluated, and otherwise `_SKIPPED`."""
    block_outputs: FloatArray
    backup: FloatArray


@structref.register
class _ArgumentsType(types.StructRef):  # type: ignore[misc]
    pass


class _Arguments(structref.StructRefProxy):  # type: ignore[misc]
    """The tables and buffers behind one pointer. Passing their arrays would cost 4 µs a call."""

    packed: PackedTables
    buffers: _Buffers


structref.define_proxy(_Arguments, _ArgumentsType, ["packed", "buffers"])


class SimdStepper:
    """Runs the genomes of `table`. Genome `i` has the row `members[i]` of every argument."""

    def __init__(self, table: GenomeTable, members: IntArray) -> None:
        batch = pack_table(table)
        values, terms = zip(*map(batch.allocate_buffers, range(batch.block_count)), strict=True)
        row_counts = list(map(len, values))
        lane_members = np.zeros((batch.block_count, WIDTH), np.uint32)
        lane_members.flat[batch.result_indexes] = members
        buffers = _Buffers(
            members=lane_members,
            input_cells=lane_members * np.uint32(table.input_count),
            output_cells=lane_members * np.uint32(table.output_count),
            clocks=allocate_aligned(batch.block_count),
            clock_limit=max(int(table.nodes[:, columns.START].max()), int(table.warmup.any())),
            values=np.concatenate(values, out=allocate_aligned(sum(row_counts))),
            value_starts=np.cumsum([0, *row_counts]),
            terms=terms[0],
            pending=allocate_aligned(1),
            block_outputs=allocate_aligned(table.output_count),
            backup=allocate_aligned(max(row_counts)),
        )
        self.__setstate__((batch.tables, buffers))

    def compute_outputs(
        self, observations: FloatArray, mask: NDArray[np.bool_], outputs: FloatArray
    ) -> None:
        """Call the genomes where `mask` is true, and write their rows of `outputs`."""
        _step_blocks(self._arguments, observations, mask, outputs)

    def reset_state(self, mask: NDArray[np.bool_]) -> None:
        """Reset the genomes where `mask` is true."""
        _reset_blocks(self._arguments, mask)

    def __getstate__(self) -> tuple[PackedTables, _Buffers]:
        return self._state

    def __setstate__(self, state: tuple[PackedTables, _Buffers]) -> None:
        self._state = state
        self._arguments = _bundle_arguments(*state)


@compile_kernel
def _bundle_arguments(packed: PackedTables, buffers: _Buffers) -> Any:
    return _Arguments(packed, buffers)


@compile_kernel
def _step_blocks(
    arguments: _Arguments, observations: FloatArray, mask: NDArray[np.bool_], outputs: FloatArray
) -> None:
    packed, buffers = arguments.packed, arguments.buffers
    flat_observations, flat_outputs = observations.ravel(), outputs.ravel()
    for block in range(len(buffers.members)):
        _step_block(packed, buffers, block, flat_observations, mask, flat_outputs)


@register_inline
def _step_block(
    packed: PackedTables,
    buffers: _Buffers,
    block: int,
    observations: FloatArray,
    mask: NDArray[np.bool_],
    outputs: FloatArray,
) -> None:
    """Evaluate `block` once for each distinct clock of its unmasked lanes: usually once in all."""
    members, pending, block_outputs = buffers.members[block], buffers.pending, buffers.block_outputs
    values = buffers.values[buffers.value_starts[block] : buffers.value_starts[block + 1]]
    lane_count, active_count = packed.blocks[block, layout.LANE_COUNT], 0
    for member in members[:lane_count]:
        active_count += mask[member]
    if active_count == 0:
        return
    store_lanes(pending, 0, load_lanes(buffers.clocks, block))
    if active_count < lane_count:
        for lane in range(lane_count):
            pending[0, lane] = pending[0, lane] if mask[members[lane]] else _SKIPPED
    is_uniform = active_count == lane_count and buffers.clock_limit == 0
    needs_backup = packed.blocks[block, layout.HAS_DELAY] and not is_uniform
    for column in range(len(block_outputs)):
        store_lanes(block_outputs, column, broadcast_scalar(0.0))

    for lane in range(1 if is_uniform else lane_count):
        clock = pending[0, lane]
        if clock == _SKIPPED:
            continue
        if needs_backup:
            for row in range(len(values)):
                store_lanes(buffers.backup, row, load_lanes(values, row))
        for column in range(packed.input_count):
            inputs = gather_cells(observations[column:], buffers.input_cells[block])
            store_lanes(values, column, inputs)
        new_clock = evaluate_block(packed, block, lane_count, values, buffers.terms, int(clock))
        for column in range(len(block_outputs)):
            result = load_output(packed, block, values, column)
            _store_selected(block_outputs, column, result, pending, clock)
        if needs_backup:
            for row in range(len(values)):
                _store_selected(buffers.backup, row, load_lanes(values, row), pending, clock)
                store_lanes(values, row, load_lanes(buffers.backup, row))
        if not is_uniform:
            new_clock = min(new_clock, buffers.clock_limit)
            _store_selected(buffers.clocks, block, new_clock, pending, clock)
            _store_selected(pending, 0, _SKIPPED, pending, clock)

    for column in range(len(block_outputs)):
        targets, cells = outputs[column:], buffers.output_cells[block]
        for lane in range(lane_count):
            targets[cells[lane]] = block_outputs[column, lane]


@compile_kernel
def _reset_blocks(arguments: _Arguments, mask: NDArray[np.bool_]) -> None:
    buffers = arguments.buffers
    for block in range(len(buffers.members)):
        values = buffers.values[buffers.value_starts[block] : buffers.value_starts[block + 1]]
        for lane in range(WIDTH):
            buffers.pending[0, lane] = 0.0 if mask[buffers.members[block, lane]] else _SKIPPED
        reset_values(buffers.backup[: len(values)])
        for row in range(len(values)):
            _store_selected(values, row, load_lanes(buffers.backup, row), buffers.pending, 0.0)
        _store_selected(buffers.clocks, block, 0.0, buffers.pending, 0.0)


@register_inline
def _store_selected(
    table: FloatArray, row: int, lanes: Lanes, pending: FloatArray, clock: float
) -> None:
    """Set `table[row]` to `lanes` in the lanes where `pending` is `clock`."""
    store_lanes(table, row, where(load_lanes(pending, 0) == clock, lanes, load_lanes(table, row)))
