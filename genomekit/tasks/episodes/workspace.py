"""The memory and the calling convention that the episode kernel shares with step functions.

A workspace has one column for each lane. Its rows are the score, 1 or 0 for whether the episode
is running, the inputs, the outputs and the state.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import carray, types
from numba.extending import intrinsic

from genomekit.runtime.simd.lanes import WIDTH

SCORE, IS_RUNNING, FIRST_INPUT = range(3)
RESET_STEP = -1
"""With this step index, a step function only prepares the initial state and its inputs."""

_POINTER = types.CPointer(types.float64)
STEP_SIGNATURE = types.void(_POINTER, _POINTER, types.int64, types.int64)
"""The workspace, the parameters, their count and the step index."""


class WorkspaceLayout(NamedTuple):
    input_count: int
    output_count: int
    state_size: int

    @property
    def first_output(self) -> int:
        return FIRST_INPUT + self.input_count

    @property
    def first_state(self) -> int:
        return self.first_output + self.output_count

    @property
    def row_count(self) -> int:
        return self.first_state + self.state_size


class StepFunction(NamedTuple):
    """A numba `cfunc` that applies the outputs in a workspace, and stores the next inputs."""

    callback: Any
    layout: WorkspaceLayout


def wrap_pointers(run_step: Callable[..., None], layout: WorkspaceLayout) -> Callable[..., None]:
    """Return a function of `STEP_SIGNATURE` that calls `run_step(workspace, parameters, step)`."""
    shape = layout.row_count, WIDTH

    def callback(workspace: Any, parameters: Any, parameter_count: int, step: int) -> None:
        run_step(carray(workspace, shape), carray(parameters, parameter_count), step)

    callback.__qualname__ = f"call_{run_step.__qualname__}"
    return callback


@intrinsic  # type: ignore[untyped-decorator]
def call_step_function(_: Any, address: Any, workspace: Any, parameters: Any, step: Any) -> Any:
    """Call the step function at `address`. Both arrays are contiguous."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        workspace_array = context.make_array(workspace)(context, builder, values[1])
        parameter_array = context.make_array(parameters)(context, builder, values[2])
        arguments = workspace_array.data, parameter_array.data, parameter_array.nitems, values[3]
        function_type = ir.FunctionType(ir.VoidType(), [value.type for value in arguments])
        builder.call(builder.inttoptr(values[0], function_type.as_pointer()), arguments)
        return context.get_dummy_value()

    return types.none(types.int64, workspace, parameters, types.int64), generate_code
