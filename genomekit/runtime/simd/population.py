"""Execution of a task's kernel on every genome of a table."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from genomekit.graph.table import GenomeTable
from genomekit.model.arrays import FloatArray
from genomekit.runtime.simd.compiler import run_in_threads
from genomekit.runtime.simd.lanes import WIDTH
from genomekit.runtime.simd.packing import pack_table

# In the worst case each connection occupies a row of lanes, so this bounds the packed size.
_MAX_CHUNK_CONNECTIONS = 500_000


def run_population_kernel(
    kernel: Callable[..., None], table: GenomeTable, *arguments: Any, threads: int | None = None
) -> FloatArray:
    """Return one result per genome of `table`, independent of `threads` and of the other genomes.

    `kernel(packed, block, values, terms, results, *arguments)` must store row `block` of `results`.
    """

    def run_chunk(chunk: GenomeTable) -> FloatArray:
        batch = pack_table(chunk)
        results = np.empty((batch.block_count, WIDTH))

        def run_block(block: int) -> None:
            kernel(batch.tables, block, *batch.allocate_buffers(block), results, *arguments)

        run_in_threads(run_block, range(batch.block_count), threads)
        return results.reshape(-1)[batch.result_indexes]

    return np.concatenate([run_chunk(chunk) for chunk in _split_into_chunks(table)])


def _split_into_chunks(table: GenomeTable) -> Iterator[GenomeTable]:
    if table.connection_count <= _MAX_CHUNK_CONNECTIONS:
        yield table
        return
    start, offsets = 0, table.connection_starts
    while start < len(table):
        limit = offsets[start] + _MAX_CHUNK_CONNECTIONS
        stop = max(start + 1, int(np.searchsorted(offsets, limit, "right")) - 1)
        yield table.slice_genomes(start, stop)
        start = stop
