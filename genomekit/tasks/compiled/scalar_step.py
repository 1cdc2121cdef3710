"""Compilation of a user's scalar functions to a step function that loops over the lanes."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numba
from numba import types

from genomekit.codegen.python import compile_function
from genomekit.model.arrays import FloatArray
from genomekit.runtime.simd.lanes import WIDTH
from genomekit.tasks.compiled import overloads  # noqa: F401 (extends numba)
from genomekit.tasks.compiled.diagnostics import translate_compiler_errors
from genomekit.tasks.compiled.snapshot import Snapshot
from genomekit.tasks.episodes.dynamics import Dynamics, Function
from genomekit.tasks.episodes.workspace import (
    FIRST_INPUT,
    IS_RUNNING,
    RESET_STEP,
    SCORE,
    STEP_SIGNATURE,
    StepFunction,
    WorkspaceLayout,
    wrap_pointers,
)

_SCALAR_TYPES = {bool: types.boolean, int: types.int64, float: types.float64}
"""Each type holds the values of those before it."""
_MAX_EXACT_INTEGER = 2**53
_OBSERVATION_FAILED = 2.0
"""A value of `IS_RUNNING`. It fails the next step, since a final state needs no observation."""

_compile_internal: Callable[..., Function] = partial(
    numba.njit, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
)
# As in Python, a division by zero and an index out of range raise.
_compile_checked = partial(_compile_internal, error_model="python", boundscheck=True)


class TupleType(NamedTuple):
    """The type of each item of a tuple, and its class if it is a named tuple."""

    item_types: tuple[type, ...]
    named_class: type | None = None

    def promote_items(self, item_types: Sequence[type]) -> TupleType:
        """Return the type that also holds items of `item_types`."""
        order = list(_SCALAR_TYPES).index
        pairs = zip(self.item_types, item_types, strict=True)
        return self._replace(item_types=tuple(max(pair, key=order) for pair in pairs))

    def to_numba(self) -> Any:
        item_types = [_SCALAR_TYPES[item_type] for item_type in self.item_types]
        return types.BaseTuple.from_types(item_types, self.named_class)


def infer_tuple_type(samples: Sequence[Sequence[float]]) -> TupleType:
    """Return the narrowest type that holds all `samples`, which have the same length."""
    named_class = type(samples[0]) if hasattr(samples[0], "_fields") else None
    tuple_type = TupleType((bool,) * len(samples[0]), named_class)
    for item_types in {tuple(map(type, sample)) for sample in samples}:
        tuple_type = tuple_type.promote_items(
            [t if t in _SCALAR_TYPES else float for t in item_types]
        )
    return tuple_type


def compile_scalar_step(
    dynamics: Dynamics, layout: WorkspaceLayout, start_type: TupleType, parameter_type: TupleType
) -> StepFunction:
    """Return the step of `dynamics`. A lane that raises or meets a NaN ends with the score NaN.

    Raises:
        UsageError: numba cannot compile a function.
    """
    snapshot = Snapshot(_compile_checked)
    _, observe_state, advance_state = snapshot.capture_value(dynamics.bound_functions)
    input_type = TupleType((float,) * layout.input_count)
    output_type = TupleType((float,) * layout.output_count)
    with translate_compiler_errors(snapshot.code_objects):
        other_types = [t.to_numba() for t in (output_type, input_type, parameter_type)]
        state_type = _infer_state_type(advance_state, start_type, [*other_types, types.int64])
        load_state = _generate_loader(state_type, layout.first_state)
        load_inputs = _generate_loader(input_type, FIRST_INPUT)
        load_outputs = _generate_loader(output_type, layout.first_output)
        load_parameters = _generate_loader(parameter_type, 0)
        store_state = _generate_storer(state_type, layout.first_state)
        store_inputs = _generate_storer(input_type, FIRST_INPUT)

        @_compile_internal
        def advance_lane(column: FloatArray, parameters: Any, step: int) -> None:
            outputs = load_outputs(column)
            for output in outputs:
                if math.isnan(output):
                    raise FloatingPointError
            if column[IS_RUNNING] == _OBSERVATION_FAILED:
                raise FloatingPointError
            state, reward, is_terminal = advance_state(
                load_state(column), outputs, load_inputs(column), parameters, step
            )
            store_state(column, state)
            column[SCORE] += float(reward)
            column[IS_RUNNING] = not is_terminal

        @_compile_internal
        def observe_lane(column: FloatArray, parameters: Any, step: int) -> None:
            try:
                store_inputs(column, observe_state(load_state(column), parameters, step))
            except Exception:
                column[IS_RUNNING] *= _OBSERVATION_FAILED

        @_compile_internal
        def step_lanes(workspace: FloatArray, parameter_array: FloatArray, step: int) -> None:
            parameters = load_parameters(parameter_array)
            for lane in range(WIDTH):
                if workspace[IS_RUNNING, lane]:
                    try:
                        if step != RESET_STEP:
                            advance_lane(workspace[:, lane], parameters, step)
                        observe_lane(workspace[:, lane], parameters, step + 1)
                    except Exception:
                        workspace[SCORE, lane], workspace[IS_RUNNING, lane] = math.nan, 0.0

        callback = wrap_pointers(step_lanes, layout)
        return StepFunction(numba.cfunc(STEP_SIGNATURE)(callback), layout)


def _infer_state_type(
    advance_state: Any, state_type: TupleType, other_types: list[Any]
) -> TupleType:
    """Promote the items of `state_type` until it holds the state after any number of steps."""
    while True:
        argument_types = state_type.to_numba(), *other_types
        advance_state.compile(argument_types)
        result_type = advance_state.overloads[argument_types].signature.return_type[0]
        is_tuple = isinstance(result_type, types.BaseTuple)
        item_types = result_type if is_tuple else [result_type.dtype] * len(state_type.item_types)
        promoted_type = state_type.promote_items(list(map(_get_python_type, item_types)))
        if promoted_type == state_type:
            return state_type
        state_type = promoted_type


def _get_python_type(numba_type: Any) -> type:
    if isinstance(numba_type, types.Boolean):
        return bool
    return int if isinstance(numba_type, types.Integer) else float


def _generate_loader(tuple_type: TupleType, first_index: int) -> Function:
    """Return a compiled function that reads a tuple from an array of floats at `first_index`."""
    indexed_types = enumerate(tuple_type.item_types, first_index)
    items = "".join(f"{item_type.__name__}(array[{index}]), " for index, item_type in indexed_types)
    line = f"return {'named_class' if tuple_type.named_class else ''}({items})"
    function = compile_function("load_tuple(array)", [line], named_class=tuple_type.named_class)
    return _compile_internal(function)


def _generate_storer(tuple_type: TupleType, first_index: int) -> Function:
    """Return the inverse of `_generate_loader`. It raises for NaN, and for an inexact integer."""
    lines = [f"assert len(values) == {len(tuple_type.item_types)}"]
    for index, item_type in enumerate(tuple_type.item_types):
        is_valid = f"abs(item) < {_MAX_EXACT_INTEGER}" if item_type is int else "item == item"
        lines += [
            f"item = float(values[{index}])",
            f"if not {is_valid}: raise FloatingPointError",
            f"array[{first_index + index}] = item",
        ]
    return _compile_internal(compile_function("store_tuple(array, values)", lines))
