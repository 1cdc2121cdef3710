"""`Lanes`: a numba type for a vector of 32 doubles or a part of one, with elementwise operators.

It is an LLVM vector, so it uses the processor's SIMD instructions without relying on loop
auto-vectorization. Scalar operands are broadcast.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from itertools import batched
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from genomekit.model.arrays import FloatArray
from genomekit.runtime.scalar_math import clamp, where
from genomekit.runtime.simd.compiler import get_inline_options, register_inline

WIDTH = 32
GROUP_COUNT = 4
"""`gathers.gather_lanes` reads a separate row for each of this many groups of consecutive lanes."""
GROUP_SIZE = WIDTH // GROUP_COUNT
PART_WIDTH = 16
"""The width of `load_part`. Long formulas on all lanes at once would spill registers, and overflow
the instruction cache."""

Lanes = Any
"""For annotations: a value of this type exists only inside a kernel."""

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, width: int, *, is_mask: bool = False) -> None:
        self.width, self.is_mask = width, is_mask
        super().__init__(f"{'LaneMask' if is_mask else 'Lanes'}{width}")


LANES_TYPE, MASK_TYPE = _VectorType(WIDTH), _VectorType(WIDTH, is_mask=True)


def _is_lanes_type(numba_type: Any) -> bool:
    return isinstance(numba_type, _VectorType) and not numba_type.is_mask


def is_mask_type(numba_type: Any) -> bool:
    return isinstance(numba_type, _VectorType) and numba_type.is_mask


@register_model(_VectorType)
def _make_data_model(manager: Any, numba_type: Any) -> Any:
    element = ir.IntType(1) if numba_type.is_mask else ir.DoubleType()
    return models.PrimitiveModel(manager, numba_type, ir.VectorType(element, numba_type.width))


def allocate_aligned(row_count: int, width: int = WIDTH, value: float = 0.0) -> FloatArray:
    """Return `value` shaped (row_count, width), aligned to a cache line to halve the load time."""
    memory = np.full(row_count * width + 8, value)
    start = -memory.ctypes.data % 64 // 8
    return memory[start : start + row_count * width].reshape(row_count, width)


def _emit_broadcast(
    context: Any, builder: Any, value: Any, numba_type: Any, width: int = WIDTH
) -> Any:
    if isinstance(numba_type, _VectorType):
        return value
    scalar = context.cast(builder, value, numba_type, types.float64)
    vector = ir.VectorType(scalar.type, width)(ir.Undefined)
    vector = builder.insert_element(vector, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), width)(None))


def define_operation(result_type: Any, emit: Callable[..., Any], *operand_types: Any) -> Any:
    """Return the signature and code generator of an intrinsic that broadcasts scalar operands.

    A vector `result_type` takes the width of the vector operands, which must all have the same.
    """
    (width,) = {t.width for t in operand_types if isinstance(t, _VectorType)} or {WIDTH}
    if isinstance(result_type, _VectorType):
        result_type = _VectorType(width, is_mask=result_type.is_mask)

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_emit_broadcast(context, builder, *pair, width) for pair in pairs))

    return result_type(*map(types.unliteral, operand_types)), generate_code


def _emit_llvm_call(name: str, builder: Any, *vectors: Any) -> Any:
    vector_type = vectors[0].type
    signature = ir.FunctionType(vector_type, [vector_type] * len(vectors))
    name = f"llvm.{name}.v{vector_type.count}f64"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), vectors)


def emit_comparison(symbol: str, builder: Any, a: Any, b: Any) -> Any:
    return builder.fcmp_ordered(symbol, a, b)


def _emit_division(builder: Any, a: Any, b: Any) -> Any:
    return builder.fdiv(a, b, flags=["arcp"])  # Division by a constant becomes a multiplication.


def _emit_bits(builder: Any, vector: Any) -> Any:
    return builder.bitcast(vector, ir.VectorType(ir.IntType(64), vector.type.count))


def _emit_power_of_two(builder: Any, exponent: Any) -> Any:
    bits = _emit_bits(builder, builder.fadd(exponent, exponent.type(2.0**52 + 1023)))
    return builder.bitcast(builder.shl(bits, bits.type(52)), exponent.type)


def _emit_any(builder: Any, mask: Any) -> Any:
    bits = builder.bitcast(mask, ir.IntType(mask.type.count))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def _emit_nan_test(builder: Any, vector: Any) -> Any:
    groups = [
        builder.shuffle_vector(vector, vector, make_shuffle_mask(range(start, start + GROUP_SIZE)))
        for start in range(0, vector.type.count, GROUP_SIZE)
    ]
    masks = [builder.fcmp_unordered("uno", a, b) for a, b in batched(groups, 2, strict=True)]
    return _emit_any(builder, reduce(builder.or_, masks))


def _emit_negative_zero_test(builder: Any, vector: Any) -> Any:
    bits = _emit_bits(builder, vector)
    return builder.icmp_signed("==", bits, bits.type(-(2**63)))


def make_shuffle_mask(indexes: range) -> Any:
    return ir.VectorType(ir.IntType(32), len(indexes))(list(indexes))


def make_unary_intrinsic(emit: Callable[..., Any]) -> Callable[[Lanes], Lanes]:
    operation: Callable[[Lanes], Lanes] = intrinsic(
        lambda _, x: define_operation(LANES_TYPE, emit, x)
    )
    return operation


def _make_ternary_intrinsic(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, a, b, c: define_operation(LANES_TYPE, emit, a, b, c))


def register_overload(
    function: Callable[..., Any], implementation: Callable[[Lanes], Lanes]
) -> None:
    """Make kernels call `implementation` when the unary `function` is applied to lanes."""
    overload(function, jit_options=get_inline_options())(
        lambda x: (lambda x: implementation(x)) if _is_lanes_type(x) else None
    )


def register_operator(functions: list[Any], result_type: Any, emit: Callable[..., Any]) -> None:
    operation = intrinsic(lambda _, a, b: define_operation(result_type, emit, a, b))
    for function in functions:
        overload(function, jit_options=get_inline_options())(
            lambda a, b: (
                (lambda a, b: operation(a, b)) if _is_lanes_type(a) or _is_lanes_type(b) else None
            )
        )


register_operator([operator.add, operator.iadd], LANES_TYPE, ir.IRBuilder.fadd)
register_operator([operator.sub, operator.isub], LANES_TYPE, ir.IRBuilder.fsub)
register_operator([operator.mul, operator.imul], LANES_TYPE, ir.IRBuilder.fmul)
register_operator([operator.truediv, operator.itruediv], LANES_TYPE, _emit_division)
register_operator([operator.lt], MASK_TYPE, partial(emit_comparison, "<"))
register_operator([operator.gt], MASK_TYPE, partial(emit_comparison, ">"))
register_operator([operator.eq], MASK_TYPE, partial(emit_comparison, "=="))
register_overload(operator.neg, make_unary_intrinsic(ir.IRBuilder.fneg))
register_overload(abs, make_unary_intrinsic(partial(_emit_llvm_call, "fabs")))
register_inline(clamp)

broadcast_scalar = make_unary_intrinsic(lambda _, vector: vector)
"""Return a scalar in every lane."""
round_to_integer = make_unary_intrinsic(partial(_emit_llvm_call, "rint"))
compute_power_of_two = make_unary_intrinsic(_emit_power_of_two)
"""Return `2 ** x`, for integer values from -1022 to 1023."""
has_nan = intrinsic(lambda _, x: define_operation(types.boolean, _emit_nan_test, x))
is_any_true = intrinsic(lambda _, mask: define_operation(types.boolean, _emit_any, mask))
is_negative_zero = intrinsic(lambda _, x: define_operation(MASK_TYPE, _emit_negative_zero_test, x))
multiply_add = _make_ternary_intrinsic(partial(_emit_llvm_call, "fmuladd"))
_select_lanes = _make_ternary_intrinsic(ir.IRBuilder.select)


@overload(where, jit_options=get_inline_options(), strict=False)
def _overload_where(condition: Any, then: Any, otherwise: Any) -> Any:
    if is_mask_type(condition):
        return lambda condition, then, otherwise: _select_lanes(condition, then, otherwise)
    return where


def _emit_row_pointer(context: Any, builder: Any, table_type: Any, table: Any, row: Any) -> Any:
    data = context.make_array(table_type)(context, builder, table).data
    if table_type.ndim == 1:
        return builder.gep(data, [row])
    return builder.bitcast(
        builder.gep(data, [builder.mul(row, row.type(WIDTH))]), _DOUBLES.as_pointer()
    )


@intrinsic
def load_lanes(_: Any, table: Any, row: Any) -> Any:
    """Return `table[row]`. `table` is shaped (rows, WIDTH), or is 1-D and its item is broadcast."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = builder.load(_emit_row_pointer(context, builder, table, *values), align=8)
        value_type = LANES_TYPE if table.ndim == 2 else types.float64
        return _emit_broadcast(context, builder, value, value_type)

    return LANES_TYPE(table, types.int64), generate_code


@intrinsic
def store_lanes(_: Any, table: Any, row: Any, lanes: Any) -> Any:
    """Set `table[row]` to `lanes`. `table` is shaped (rows, WIDTH)."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _emit_row_pointer(context, builder, table, *values[:2]), align=8)
        return context.get_dummy_value()

    return types.none(table, types.int64, LANES_TYPE), generate_code


def _emit_part_pointer(context: Any, builder: Any, table_type: Any, *values: Any) -> Any:
    table, row, first_lane = values
    data = context.make_array(table_type)(context, builder, table).data
    pointer = builder.gep(data, [builder.add(builder.mul(row, row.type(WIDTH)), first_lane)])
    return builder.bitcast(pointer, ir.VectorType(ir.DoubleType(), PART_WIDTH).as_pointer())


@intrinsic
def load_part(_: Any, table: Any, row: Any, first_lane: Any) -> Any:
    """Return `PART_WIDTH` lanes of `table[row]`, from `first_lane` on."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_emit_part_pointer(context, builder, table, *values), align=8)

    return _VectorType(PART_WIDTH)(table, types.int64, types.int64), generate_code


@intrinsic
def store_part(_: Any, table: Any, row: Any, first_lane: Any, part: Any) -> Any:
    """Set the lanes that `load_part` returns to `part`, which may be a scalar."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _emit_broadcast(context, builder, values[3], signature.args[3], PART_WIDTH)
        builder.store(vector, _emit_part_pointer(context, builder, table, *values[:3]), align=8)
        return context.get_dummy_value()

    return types.none(table, types.int64, types.int64, types.unliteral(part)), generate_code


def load_scalar(table: FloatArray, row: int, lane: int) -> float:
    """Return one `lane` of `load_lanes(table, row)`."""
    return float(table[row] if table.ndim == 1 else table[row, lane])


overload(load_scalar, jit_options=get_inline_options(), strict=False)(
    lambda table, row, lane: load_scalar
)
