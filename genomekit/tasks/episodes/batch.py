"""Compiled episodes that Python advances one step at a time."""

import numpy as np
from numpy.typing import NDArray

from genomekit.model.arrays import FloatArray
from genomekit.runtime.simd.compiler import compile_kernel
from genomekit.runtime.simd.lanes import WIDTH
from genomekit.tasks.episodes.dynamics import EpisodeSpec
from genomekit.tasks.episodes.workspace import (
    FIRST_INPUT,
    IS_RUNNING,
    RESET_STEP,
    SCORE,
    StepFunction,
    call_step_function,
)


class CompiledEpisodeBatch:
    """An `EpisodeBatch` of `count` runs of `spec`. A run whose step fails ends with score NaN."""

    def __init__(self, step_function: StepFunction, spec: EpisodeSpec, count: int) -> None:
        self._callback, self._layout = step_function
        self._count, self._step_count, self._max_step_count = count, 0, spec.step_count
        self._parameters = np.array(spec.parameters, np.float64)
        self._workspaces = np.zeros((-(-count // WIDTH), self._layout.row_count, WIDTH))
        self._workspaces[:, IS_RUNNING] = 1.0
        self._workspaces[:, self._layout.first_state :] = np.array(spec.start)[:, None]
        self._rows = self._run_step(RESET_STEP)

    @property
    def states(self) -> FloatArray:
        return self._rows[:, self._layout.first_state :]

    @property
    def scores(self) -> FloatArray:
        return self._rows[:, SCORE]

    @property
    def done(self) -> NDArray[np.bool_]:
        return np.asarray(
            (self._rows[:, IS_RUNNING] == 0.0) | (self._step_count >= self._max_step_count)
        )

    def observe(self) -> FloatArray:
        return self._rows[:, FIRST_INPUT : self._layout.first_output]

    def step(self, outputs: FloatArray) -> None:
        layout, done = self._layout, self.done
        if done.all():
            return
        padded = np.zeros((len(self._workspaces), WIDTH, layout.output_count))
        padded.reshape(-1, layout.output_count)[: self._count] = outputs
        self._workspaces[:, layout.first_output : layout.first_state] = padded.swapaxes(1, 2)
        self._rows = np.where(done[:, None], self._rows, self._run_step(self._step_count))
        self._step_count += 1

    def _run_step(self, step: int) -> FloatArray:
        """Run `step` in every lane, and return a copy of each lane's workspace as a row."""
        _step_workspaces(self._callback.address, self._workspaces, self._parameters, step)
        rows = self._workspaces.swapaxes(1, 2).copy()
        return rows.reshape(-1, self._layout.row_count)[: self._count]


@compile_kernel
def _step_workspaces(
    address: int, workspaces: FloatArray, parameters: FloatArray, step: int
) -> None:
    for block in range(len(workspaces)):
        call_step_function(address, workspaces[block], parameters, step)
