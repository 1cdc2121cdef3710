"""The functions that define an episode, and their uncompiled execution."""

import inspect
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from genomekit.codegen.python import compile_function
from genomekit.errors import UsageError
from genomekit.graph.table import GenomeTable
from genomekit.model.arrays import FloatArray

if TYPE_CHECKING:
    from genomekit.tasks.episodes.workspace import StepFunction

Function = Callable[..., Any]

_CONTEXT = "parameters", "step"
_ARGUMENTS_BY_ROLE = {
    "get_observation": (("state",), _CONTEXT),
    "apply_disturbance": (("state",), _CONTEXT),
    "compute_next_state": (("state", "outputs"), (*_CONTEXT, "inputs")),
    "compute_reward": (("state", "outputs"), (*_CONTEXT, "inputs", "previous_state")),
    "is_terminal": (("state",), (*_CONTEXT, "inputs", "previous_state", "outputs")),
}
"""The positional arguments of each function, and those that it may request by name."""


class EpisodeSpec(NamedTuple):
    """The initial state, the maximum length, the weight in the score and the constants of a run."""

    start: Sequence[float]
    step_count: int
    weight: float = 1.0
    parameters: Sequence[float] = ()


class BoundFunctions(NamedTuple):
    """The functions of a `Dynamics` with fixed signatures, callable from Python and kernels."""

    disturb_state: Function
    """(state, parameters, step) to the state that the network observes."""
    observe_state: Function
    """(state, parameters, step) to the network's inputs."""
    advance_state: Function
    """(state, outputs, inputs, parameters, step) to (next state, reward, is terminal)."""


@dataclass(frozen=True)
class Dynamics:
    """Pure functions of tuples that define a step. See `_ARGUMENTS_BY_ROLE` for their arguments.

    Kernels apply them to SIMD lanes, so they branch on the state only through `where`.

    Attributes:
        apply_disturbance: Changes the state at the start of a step, before the observation.
        requires_finite_outputs: Whether any other output ends the episode before its step.
    """

    get_observation: Function
    compute_next_state: Function
    compute_reward: Function
    is_terminal: Function | None = None
    apply_disturbance: Function | None = None
    requires_finite_outputs: bool = False

    @property
    def functions(self) -> dict[str, Function]:
        """The functions that are not None, by field name."""
        return {role: f for role in _ARGUMENTS_BY_ROLE if (f := getattr(self, role))}

    @cached_property
    def bound_functions(self) -> BoundFunctions:
        """The functions with fixed signatures. Raises `UsageError` for an unknown argument."""
        functions = self.functions
        calls = {"apply_disturbance": "state", "is_terminal": "False"}
        calls |= {role: _format_call(role, function) for role, function in functions.items()}
        bodies = {
            "disturb_state(state, parameters, step)": [f"return {calls['apply_disturbance']}"],
            "observe_state(state, parameters, step)": [f"return {calls['get_observation']}"],
            "advance_state(state, outputs, inputs, parameters, step)": [
                "previous_state = state",
                f"state = {calls['compute_next_state']}",
                f"return state, {calls['compute_reward']}, {calls['is_terminal']}",
            ],
        }
        return BoundFunctions._make(
            compile_function(signature, lines, **functions) for signature, lines in bodies.items()
        )

    def compile_step(
        self, episodes: Sequence[EpisodeSpec], input_count: int, output_count: int
    ) -> StepFunction:
        """Return the machine code of one step, for states like those of `episodes`."""
        from genomekit.tasks.episodes.lane_step import compile_lane_step
        from genomekit.tasks.episodes.workspace import WorkspaceLayout

        layout = WorkspaceLayout(input_count, output_count, len(episodes[0].start))
        return compile_lane_step(self, layout)

    def score_batch(
        self, batch: GenomeTable, episodes: Sequence[EpisodeSpec], threads: int | None = None
    ) -> FloatArray:
        """Return each genome's weighted sum of returns. All `parameters` have the same length."""
        from genomekit.tasks.episodes.kernel import score_episodes

        step_function = self.compile_step(episodes, batch.input_count, batch.output_count)
        return score_episodes(step_function, batch, episodes, threads)


def _format_call(role: str, function: Function) -> str:
    """Return the source of a call of `function`. An argument with a default keeps that default."""
    positional, optional = _ARGUMENTS_BY_ROLE[role]
    signature = inspect.signature(function)
    extra = list(signature.parameters.values())[len(positional) :]
    names = [parameter.name for parameter in extra if parameter.default is parameter.empty]
    if len(signature.parameters) < len(positional) or not set(names) <= set(optional):
        raise UsageError(
            f"expected {role}({', '.join(positional)}), optionally followed by any of "
            f"{', '.join(optional)}; got {role}({', '.join(signature.parameters)})"
        )
    return f"{role}({', '.join([*positional, *(f'{name}={name}' for name in names)])})"


class DynamicsEpisode:
    """The exact simulation of `spec`. `state` already includes the disturbance of the next step."""

    def __init__(self, dynamics: Dynamics, spec: EpisodeSpec) -> None:
        self._disturb_state, self._observe_state, self._advance_state = dynamics.bound_functions
        self._parameters, self._max_step_count = spec.parameters, spec.step_count
        self._requires_finite_outputs = dynamics.requires_finite_outputs
        self.step_count, self.score, self.done = 0, 0.0, False
        self.state = self._disturb_state(spec.start, spec.parameters, 0)

    @property
    def state(self) -> Sequence[float]:
        return self._state

    @state.setter
    def state(self, state: Sequence[float]) -> None:
        self._state = state
        self._inputs = self._observe_state(state, self._parameters, self.step_count)

    def observe(self) -> list[float]:
        return list(self._inputs)

    def step(self, outputs: Sequence[float]) -> None:
        if self._requires_finite_outputs and not all(map(math.isfinite, outputs)):
            self.done = True
            return
        state, reward, is_terminal = self._advance_state(
            self._state, tuple(outputs), self._inputs, self._parameters, self.step_count
        )
        self.score += reward
        self.step_count += 1
        if is_terminal or self.step_count >= self._max_step_count:
            self.done = True
            with suppress(Exception):  # A final state may have no observation; the last one stays.
                self.state = state
        else:
            self.state = self._disturb_state(state, self._parameters, self.step_count)
