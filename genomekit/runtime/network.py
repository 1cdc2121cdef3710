"""The exact evaluator of one network."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, overload

import numpy as np

from genomekit.codegen.plan import build_plan
from genomekit.codegen.python import PythonBackend, compile_function
from genomekit.codegen.steps import translate_unrolled_call
from genomekit.errors import InputError
from genomekit.model import Genome, Model
from genomekit.model.arrays import FloatArray
from genomekit.model.numpy_backend import NumpyBackend
from genomekit.model.population import check_model_type
from genomekit.runtime.layers import LayerEvaluator

# A kernel takes half a second to load, and a few seconds to compile once, so only large batches
# use it. NumPy runs the medium ones, but cannot carry state from row to row.
_MIN_NUMPY_ROWS = 48
_MIN_KERNEL_ROWS = 50_000
_MIN_KERNEL_OPERATIONS = 100_000_000
_MIN_STATEFUL_KERNEL_OPERATIONS = 5_000_000
_MAX_CHUNK_VALUES = 4_000_000

_NUMBER_TYPES = (int, np.number)

type _RowFunction = Callable[[Sequence[Any], list[float]], list[float]]


class CallTrace(NamedTuple):
    """The inputs of one call, and its node values by id as `Network.trace` returns them."""

    inputs: FloatArray
    node_values: dict[int, float]


class Network:
    """Runs a genome or a layered model, and holds its state between calls.

    >>> from genomekit import Connection, Genome, Node
    >>> double = Genome(
    ...     inputs=[0], outputs=[1], nodes=[Node(0), Node(1)], connections=[Connection(0, 1, 2.0)]
    ... )
    >>> Network(double)([0.25])
    [0.5]

    Args:
        model: The network to run.

    Raises:
        UsageError: `model` is neither a `Genome` nor a `LayeredModel`.
        UnsettledError: `model` was loaded for its structure only.
    """

    def __init__(self, model: Model) -> None:
        check_model_type(model)
        model.check_runnable()
        self.model = model
        self._input_count = model.input_count
        self._evaluator = (
            _GenomeEvaluator(model) if isinstance(model, Genome) else LayerEvaluator(model)
        )
        self._evaluate_row: _RowFunction = self._evaluate_first_row
        self._is_recording = False
        self.reset()

    def reset(self) -> None:
        """Clear the state that earlier calls left."""
        self._state = [0.0] * self._evaluator.state_size
        # The rows of the last recorded call, and the state before it.
        self._last_call: tuple[list[list[Any]] | FloatArray, list[float]] | None = None

    @overload
    def __call__(self, inputs: Sequence[float]) -> list[float]: ...
    @overload
    def __call__(self, inputs: np.ndarray[Any, Any] | Sequence[Sequence[float]]) -> FloatArray: ...
    def __call__(self, inputs: Any) -> Any:
        """Make one call for one row, or consecutive calls for many.

        Args:
            inputs: Real numbers, shaped (input_count,) or (row_count, input_count).

        Returns:
            The outputs, shaped (output_count,) or (row_count, output_count). They are a list if
            `inputs` is one row that is not an array, and otherwise an array.

        Raises:
            InputError: `inputs` has another shape, or a value that is not a real number.
        """
        if type(inputs) is list or type(inputs) is tuple:
            try:
                if type(inputs[0]) is float or isinstance(inputs[0], _NUMBER_TYPES):
                    return self._evaluate_row(inputs, self._state)
            except IndexError, OverflowError, TypeError, ValueError:
                pass  # `_convert_inputs` reports the cause.
        rows = self._convert_inputs(inputs)
        if rows.ndim == 2:
            self._record_rows(rows)
            return self._evaluator.evaluate_rows(rows, self._state)
        outputs = self._evaluate_row(rows.tolist(), self._state)
        return np.array(outputs) if isinstance(inputs, np.ndarray) else outputs

    def trace(self, inputs: Sequence[float] | FloatArray) -> dict[int, float]:
        """Make one call, and return the values of the nodes.

        Args:
            inputs: Real numbers, shaped (input_count,).

        Returns:
            The value of each node that influences an output, by id. The neurons of a layered model
            are numbered from 0, inputs first.

        Raises:
            InputError: `inputs` is not one row of `input_count` real numbers.
        """
        row = self._convert_inputs(inputs)
        if row.ndim != 1:
            raise InputError(f"trace takes one row of inputs, got the shape {row.shape}")
        self._record_rows(row[np.newaxis])
        return self._evaluator.trace_row(row.tolist(), self._state)

    def record_calls(self) -> None:
        """From now on, keep the inputs of the last call for `trace_last_call`.

        Outputs and state are unaffected, and so are other `Network` objects and copies of this one.
        """
        self._is_recording = True
        self._evaluate_row = self._evaluate_recorded_row

    def trace_last_call(self) -> CallTrace | None:
        """Repeat the last call on a copy of the state before it.

        Returns:
            The trace of the call, or of its last row if it had many. None if there was no call
            since `record_calls` or since `reset`.
        """
        if (call := self._last_call) is None:
            return None
        rows, state = np.array(call[0], float), call[1].copy()
        if len(rows) > 1:
            self._evaluator.evaluate_rows(rows[:-1], state)
            self._last_call = rows[-1:], state.copy()  # A batch is repeated only once.
        return CallTrace(rows[-1], self._evaluator.trace_row(rows[-1].tolist(), state))

    def _evaluate_recorded_row(self, inputs: Sequence[Any], state: list[float]) -> list[float]:
        call = [list(inputs)], state.copy()
        outputs = self._evaluator.evaluate_row(inputs, state)
        self._last_call = call  # Not reached if `inputs` is invalid.
        return outputs

    def _record_rows(self, rows: FloatArray) -> None:
        if self._is_recording and len(rows):
            # Without state, the earlier rows do not influence the last.
            self._last_call = (rows if self._state else rows[-1:]).copy(), self._state.copy()

    def _evaluate_first_row(self, inputs: Sequence[Any], state: list[float]) -> list[float]:
        # Code generation is deferred to here because a large batch never needs it.
        self._evaluate_row = self._evaluator.evaluate_row
        return self._evaluate_row(inputs, state)

    def _convert_inputs(self, inputs: Any) -> FloatArray:
        count = self._input_count
        try:
            rows = np.asarray(inputs)
        except ValueError:
            raise InputError(f"every row must have {count} numbers, got ragged inputs") from None
        if rows.dtype.kind not in "biuf":
            raise InputError(f"inputs must all be real numbers, got the dtype {rows.dtype}")
        if rows.ndim not in (1, 2) or rows.shape[-1] != count:
            raise InputError(
                f"the network takes {count} inputs, so the shape must be ({count},) "
                f"or (row_count, {count}), got {rows.shape}"
            )
        return rows.astype(np.float64, copy=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.model,), {"_state": list(self._state)}

    def __repr__(self) -> str:
        return f"Network({self.model!r})"


class _GenomeEvaluator:
    """Runs a genome as generated Python, in NumPy or in a kernel, by the size of the batch."""

    def __init__(self, genome: Genome) -> None:
        self._plan = build_plan(genome)
        self._node_ids = [computation.node.id for computation in self._plan.computations]
        self.state_size = self._plan.state_size

    @cached_property
    def evaluate_row(self) -> _RowFunction:
        return self._compile_row_function(self._plan.genome.outputs)

    def trace_row(self, inputs: list[float], state: list[float]) -> dict[int, float]:
        return dict(zip(self._node_ids, self._trace_function(inputs, state), strict=True))

    def evaluate_rows(self, rows: FloatArray, state: list[float]) -> FloatArray:
        plan, row_count = self._plan, len(rows)
        if row_count >= _MIN_NUMPY_ROWS:
            threshold = _MIN_STATEFUL_KERNEL_OPERATIONS if state else _MIN_KERNEL_OPERATIONS
            if row_count >= _MIN_KERNEL_ROWS or row_count * plan.operation_count > threshold:
                return self._kernel_evaluator(rows, state)
            if not state:
                return self._evaluate_columns(rows)
        outputs = [self.evaluate_row(row, state) for row in rows.tolist()]
        return np.array(outputs).reshape(row_count, plan.genome.output_count)

    @cached_property
    def _trace_function(self) -> _RowFunction:
        return self._compile_row_function(self._node_ids)

    @cached_property
    def _kernel_evaluator(self) -> Callable[[FloatArray, list[float]], FloatArray]:
        from genomekit.runtime.simd.rows import SimdRowEvaluator

        return SimdRowEvaluator(self._plan)

    def _compile_row_function(self, output_ids: Sequence[int]) -> _RowFunction:
        backend = PythonBackend()
        backend.write_genome(self._plan, output_ids)
        function: _RowFunction = compile_function("call(inputs, state)", backend.lines)
        return function

    @np.errstate(all="ignore")
    def _evaluate_columns(self, rows: FloatArray) -> FloatArray:
        outputs = np.empty((len(rows), self._plan.genome.output_count))
        size = max(_MIN_NUMPY_ROWS, _MAX_CHUNK_VALUES // len(self._node_ids))
        for start in range(0, len(rows), size):
            inputs = list(np.ascontiguousarray(rows[start : start + size].T))
            columns, _ = translate_unrolled_call(NumpyBackend(), self._plan, inputs, ())
            for index, column in enumerate(columns):
                outputs[start : start + size, index] = column
        return outputs
