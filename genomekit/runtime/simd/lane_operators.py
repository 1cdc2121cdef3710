"""Operators on lanes that only physics needs: `>=`, `&` and `|` on masks, and rounding."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba.extending import intrinsic, overload

from genomekit.runtime.scalar_math import round_to_float32
from genomekit.runtime.simd import lanes
from genomekit.runtime.simd.compiler import get_inline_options


def _register_mask_operator(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    operation = intrinsic(lambda _, a, b: lanes.define_operation(lanes.MASK_TYPE, emit, a, b))
    overload(function, jit_options=get_inline_options())(
        lambda a, b: (lambda a, b: operation(a, b)) if a == b and lanes.is_mask_type(a) else None
    )


def _emit_float32_rounding(builder: Any, vector: Any) -> Any:
    singles = builder.fptrunc(vector, ir.VectorType(ir.FloatType(), vector.type.count))
    return builder.fpext(singles, vector.type)


lanes.register_operator([operator.ge], lanes.MASK_TYPE, partial(lanes.emit_comparison, ">="))
_register_mask_operator(operator.and_, ir.IRBuilder.and_)
_register_mask_operator(operator.or_, ir.IRBuilder.or_)
lanes.register_overload(round, lanes.round_to_integer)
lanes.register_overload(round_to_float32, lanes.make_unary_intrinsic(_emit_float32_rounding))
