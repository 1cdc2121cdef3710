"""Compilation of branch-free physics to a step function that advances all lanes at once."""

import hashlib
import inspect
import math
import threading
from functools import cache
from typing import Any

from genomekit.codegen.python import compile_function
from genomekit.model.arrays import FloatArray
from genomekit.runtime.scalar_math import where
from genomekit.runtime.simd import lane_math, lane_operators  # noqa: F401 (they add overloads)
from genomekit.runtime.simd.compiler import compile_callback, register_inline
from genomekit.runtime.simd.lanes import PART_WIDTH, is_any_true, load_part, store_part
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

_LOCK = threading.Lock()
_REGISTERED_FUNCTIONS = set[Function]()


def compile_lane_step(dynamics: Dynamics, layout: WorkspaceLayout) -> StepFunction:
    """Return the step function of `dynamics`, a part of this package. It is cached on disk."""
    with _LOCK:
        return _compile_step(dynamics, layout)


@cache
def _compile_step(dynamics: Dynamics, layout: WorkspaceLayout) -> StepFunction:
    for function in *dynamics.bound_functions, *dynamics.functions.values():
        _register_with_helpers(function)
    disturb_state, observe_state, advance_state = dynamics.bound_functions
    load_inputs, store_inputs = _generate_accessors(FIRST_INPUT, layout.input_count)
    load_outputs, _ = _generate_accessors(layout.first_output, layout.output_count)
    load_state, store_state = _generate_accessors(layout.first_state, layout.state_size)
    requires_finite_outputs = dynamics.requires_finite_outputs

    @register_inline
    def begin_step(
        workspace: FloatArray, lane: int, state: Any, parameters: FloatArray, step: int
    ) -> None:
        disturbed_state = disturb_state(state, parameters, step)
        store_inputs(workspace, lane, observe_state(disturbed_state, parameters, step))
        store_state(workspace, lane, disturbed_state)

    @register_inline
    def step_part(workspace: FloatArray, lane: int, parameters: FloatArray, step: int) -> None:
        state, outputs = load_state(workspace, lane), load_outputs(workspace, lane)
        is_running = load_part(workspace, IS_RUNNING, lane)
        if requires_finite_outputs:
            for output in outputs:
                is_running = where(abs(output) < math.inf, is_running, 0.0)
        inputs = load_inputs(workspace, lane)
        next_state, reward, is_terminal = advance_state(state, outputs, inputs, parameters, step)
        score = load_part(workspace, SCORE, lane)
        store_part(workspace, SCORE, lane, where(is_running > 0.0, score + reward, score))
        store_part(workspace, IS_RUNNING, lane, where(is_terminal, 0.0 * is_running, is_running))
        begin_step(workspace, lane, next_state, parameters, step + 1)

    @register_inline
    def step_lanes(workspace: FloatArray, parameters: FloatArray, step: int) -> None:
        for lane in range(0, workspace.shape[1], PART_WIDTH):
            if step == RESET_STEP:
                begin_step(workspace, lane, load_state(workspace, lane), parameters, 0)
            elif is_any_true(load_part(workspace, IS_RUNNING, lane) > 0.0):
                step_part(workspace, lane, parameters, step)

    # The name keys the disk cache and the symbol. numba also hashes the pickled closure of the
    # callback, which is reproducible only if `step_lanes` can be pickled by reference.
    names = [f"{f.__module__}.{f.__qualname__}" for f in dynamics.functions.values()]
    key = repr((names, layout, requires_finite_outputs))
    step_lanes.__qualname__ = f"step_lanes_{hashlib.sha256(key.encode()).hexdigest()[:12]}"
    globals()[step_lanes.__qualname__] = step_lanes
    return StepFunction(compile_callback(wrap_pointers(step_lanes, layout), STEP_SIGNATURE), layout)


def _register_with_helpers(function: Function) -> None:
    """Register `function`, and recursively the global functions of `tasks` that it calls."""
    if function in _REGISTERED_FUNCTIONS:
        return
    _REGISTERED_FUNCTIONS.add(register_inline(function))
    for name in function.__code__.co_names:
        helper = function.__globals__.get(name)
        if inspect.isfunction(helper) and helper.__module__.startswith("genomekit.tasks."):
            _register_with_helpers(helper)


def _generate_accessors(first_row: int, count: int) -> tuple[Function, Function]:
    """Return functions that load and store a part of `count` workspace rows as a tuple."""
    rows = range(first_row, first_row + count)
    loads = "".join(f"load(workspace, {row}, lane), " for row in rows)
    stores = [f"store(workspace, {row}, lane, values[{row - first_row}])" for row in rows]
    load_rows = compile_function("load_rows(workspace, lane)", [f"return {loads}"], load=load_part)
    store_rows = compile_function("store_rows(workspace, lane, values)", stores, store=store_part)
    return register_inline(load_rows), register_inline(store_rows)
