"""Evaluation of one genome on many input rows."""

import numpy as np

from genomekit.codegen.plan import ExecutionPlan
from genomekit.graph.columns import ID
from genomekit.graph.table import GenomeTable
from genomekit.model.arrays import FloatArray
from genomekit.runtime.simd.compiler import compile_kernel, run_in_threads
from genomekit.runtime.simd.evaluation import evaluate_block
from genomekit.runtime.simd.lanes import WIDTH
from genomekit.runtime.simd.layout import STEPS, WARMUP
from genomekit.runtime.simd.packing import PackedTables, pack_table

_OPERATIONS_PER_JOB = 4_000_000  # Rows times connections: about one millisecond.


class SimdRowEvaluator:
    """The compiled evaluator for the genome of `plan`."""

    def __init__(self, plan: ExecutionPlan) -> None:
        table = GenomeTable.from_genome(plan.genome)
        self._plan = plan
        self._batch = pack_table(table, broadcast=True)
        if not plan.has_state:
            self._batch.tables.blocks[0, [STEPS, WARMUP]] = 1, 0
        row_by_id = dict(zip(table.nodes[:, ID].tolist(), self._batch.value_rows, strict=True))
        current_rows = np.array([row_by_id[node_id] for node_id in plan.state_node_ids], np.int64)
        self._state_rows = current_rows + self._batch.count_rows(0)

    def __call__(self, rows: FloatArray, state: list[float]) -> FloatArray:
        """Return the outputs of consecutive calls on `rows`, shaped (row_count, output_count).

        `state` is the state list of the generated Python function, and is updated in place.
        """
        rows = np.ascontiguousarray(rows).view()
        rows.flags.writeable = False  # numba would compile a second version for writable arrays.
        outputs = np.empty((len(rows), self._plan.genome.output_count))
        if self._plan.has_state:
            self._run_sequentially(rows, outputs, state)
        else:
            self._run_in_parallel(rows, outputs)
        return outputs

    def _run_in_parallel(self, rows: FloatArray, outputs: FloatArray) -> None:
        chunk_size = WIDTH * (1 + _OPERATIONS_PER_JOB // (WIDTH * self._plan.operation_count))

        def run_chunk(start: int) -> None:
            chunk, buffers = slice(start, start + chunk_size), self._batch.allocate_buffers(0)
            _evaluate_rows(self._batch.tables, WIDTH, rows[chunk], outputs[chunk], *buffers, 0)

        run_in_threads(run_chunk, range(0, len(rows), chunk_size), None)

    def _run_sequentially(self, rows: FloatArray, outputs: FloatArray, state: list[float]) -> None:
        values, terms = self._batch.allocate_buffers(0)
        values[self._state_rows, 0] = state[: len(self._state_rows)]
        clock_limit = self._plan.clock_limit
        clock = int(state[-1]) if clock_limit else 0
        clock = _evaluate_rows(self._batch.tables, 1, rows, outputs, values, terms, clock)
        state[:] = values[self._state_rows, 0].tolist()
        if clock_limit:
            state.append(min(clock, clock_limit))


@compile_kernel
def _evaluate_rows(
    packed: PackedTables,
    rows_per_call: int,
    rows: FloatArray,
    outputs: FloatArray,
    values: FloatArray,
    terms: FloatArray,
    clock: int,
) -> int:
    for start in range(0, len(rows), rows_per_call):
        lane_count = min(rows_per_call, len(rows) - start)
        for column in range(rows.shape[1]):
            for lane in range(lane_count):
                values[column, lane] = rows[start + lane, column]
        clock = evaluate_block(packed, 0, lane_count, values, terms, clock)
        for column in range(outputs.shape[1]):
            row = packed.shared_output_rows[0, column]
            for lane in range(lane_count):
                outputs[start + lane, column] = values[row, lane]
    return clock
