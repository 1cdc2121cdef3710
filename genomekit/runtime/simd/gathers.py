"""Intrinsics that load lanes from indexed cells of a table."""

from itertools import batched
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from genomekit.runtime.simd.lanes import (
    GROUP_COUNT,
    GROUP_SIZE,
    LANES_TYPE,
    WIDTH,
    make_shuffle_mask,
)


def _emit_concatenation(builder: Any, vectors: list[Any]) -> Any:
    """Return the LLVM vector with the lanes of all `vectors`, whose count is a power of two."""
    while len(vectors) > 1:
        mask = make_shuffle_mask(range(2 * vectors[0].type.count))
        vectors = [builder.shuffle_vector(a, b, mask) for a, b in batched(vectors, 2, strict=True)]
    return vectors[0]


def _disable_unrolling(module: Any, back_edge: Any) -> None:
    """Keep LLVM from unrolling the short loop of `back_edge`, which would only add branches."""
    option = module.add_metadata(["llvm.loop.unroll.disable"])
    loop_id = module.add_metadata([f"loop {len(module.metadata)}"])
    loop_id.operands = loop_id, option  # LLVM requires a loop id to refer to itself.
    back_edge.set_metadata("llvm.loop", loop_id)


def _emit_index_loads(builder: Any, pointer: Any, count: int) -> list[Any]:
    """Load `count` 32-bit indexes, each pair as one little-endian word, to halve the loads."""
    int64, indexes = ir.IntType(64), list[Any]()
    words = builder.bitcast(pointer, int64.as_pointer())
    for offset in range(count // 2):
        word = builder.load(builder.gep(words, [int64(offset)]), align=4)
        indexes += builder.and_(word, int64(2**32 - 1)), builder.lshr(word, int64(32))
    return indexes


def _emit_cell_gather(builder: Any, values: Any, cells: Any, count: int) -> Any:
    """Return the vector of `values[cells[:count]]`, for pointers to doubles and to 32-bit indexes.

    These scalar loads take less than half the time of AMD's gather instruction.
    """
    vector = ir.VectorType(ir.DoubleType(), count)(ir.Undefined)
    for lane, cell in enumerate(_emit_index_loads(builder, cells, count)):
        value = builder.load(builder.gep(values, [cell]))
        vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
    return vector


@intrinsic  # type: ignore[untyped-decorator]
def gather_lanes(_: Any, table: Any, starts: Any, index: Any) -> Any:
    """Return each lane group from `table.flat`, at `starts[index, group]`; one group if 1-D."""
    int64, is_broadcast = ir.IntType(64), starts.ndim == 1
    pointer_type = ir.VectorType(
        ir.DoubleType(), WIDTH if is_broadcast else GROUP_SIZE
    ).as_pointer()

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(table)(context, builder, values[0]).data
        cell_data = context.make_array(starts)(context, builder, values[1]).data
        if is_broadcast:
            cells = [builder.zext(builder.load(builder.gep(cell_data, [values[2]])), int64)]
        else:
            cell_data = builder.gep(cell_data, [builder.mul(values[2], int64(GROUP_COUNT))])
            cells = _emit_index_loads(builder, cell_data, GROUP_COUNT)
        pointers = [builder.bitcast(builder.gep(data, [cell]), pointer_type) for cell in cells]
        return _emit_concatenation(builder, [builder.load(p, align=8) for p in pointers])

    return LANES_TYPE(table, starts, types.int64), generate_code


@intrinsic  # type: ignore[untyped-decorator]
def gather_cells(_: Any, table: Any, cells: Any) -> Any:
    """Return `table.flat[cells]`, where `cells` is a contiguous uint32 array of `WIDTH` items."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        pointers = [context.make_array(kind)(context, builder, array).data for kind, array in pairs]
        return _emit_cell_gather(builder, pointers[0], pointers[1], WIDTH)

    return LANES_TYPE(table, cells), generate_code


@intrinsic  # type: ignore[untyped-decorator]
def sum_sparse_terms(_: Any, table: Any, cells: Any, weights: Any, starts: Any, index: Any) -> Any:
    """Return for each lane group the sum of `weights[row] * table.flat[cells[row]]` over its rows.

    These have `GROUP_SIZE` items, from the flat offset `starts[index + group]` up to the next.
    """
    group_type, int64 = ir.VectorType(ir.DoubleType(), GROUP_SIZE), ir.IntType(64)

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        table_data, cell_data, weight_data, start_data = (
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip(signature.args[:4], values[:4], strict=True)
        )
        start_data, totals = builder.gep(start_data, [values[4]]), []
        # One cursor runs through all groups, which leaves the loops nothing to set up.
        cursor = cgutils.alloca_once_value(builder, builder.load(start_data))
        for group in range(GROUP_COUNT):
            stop = builder.load(builder.gep(start_data, [int64(group + 1)]))
            total = cgutils.alloca_once_value(builder, group_type(0.0))
            with builder.if_then(builder.icmp_signed("!=", builder.load(cursor), stop)):
                loop, end = builder.append_basic_block(), builder.append_basic_block()
                builder.branch(loop)
                builder.position_at_end(loop)
                term = builder.load(cursor)
                row = builder.gep(cell_data, [term])
                sources = _emit_cell_gather(builder, table_data, row, GROUP_SIZE)
                row = builder.bitcast(builder.gep(weight_data, [term]), group_type.as_pointer())
                products = builder.fmul(builder.load(row, align=8), sources)
                builder.store(builder.fadd(builder.load(total), products), total)
                builder.store(term := builder.add(term, int64(GROUP_SIZE)), cursor)
                back_edge = builder.cbranch(builder.icmp_signed("!=", term, stop), loop, end)
                _disable_unrolling(builder.module, back_edge)
                builder.position_at_end(end)
            totals.append(builder.load(total))
        return _emit_concatenation(builder, totals)

    return LANES_TYPE(table, cells, weights, starts, types.int64), generate_code
