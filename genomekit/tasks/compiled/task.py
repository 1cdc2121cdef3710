"""The base class of a user's compiled task."""

import copy
import inspect
import reprlib
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from genomekit.errors import UsageError
from genomekit.graph.table import GenomeTable
from genomekit.model import Model
from genomekit.model.arrays import FloatArray
from genomekit.options import Options
from genomekit.runtime.network import Network
from genomekit.tasks.compiled.values import convert_numbers
from genomekit.tasks.compiled.verification import check_results
from genomekit.tasks.custom import IoOptions, expand_names
from genomekit.tasks.episodes.dynamics import Dynamics, DynamicsEpisode, EpisodeSpec
from genomekit.tasks.episodes.task import DynamicsTask
from genomekit.tasks.options import Seed, StepCount
from genomekit.tasks.task import describe_exception, run_episode

if TYPE_CHECKING:
    from genomekit.tasks.episodes.workspace import StepFunction

_STEP_FUNCTION_NAMES = "get_observation", "compute_next_state", "compute_reward"


class CompiledOptions(Options):
    """The options of a `CompiledTask`, whose defaults are its attributes."""

    steps: StepCount = Field(description="The maximum steps per episode.")
    episodes: Annotated[int, Field(ge=1, le=100_000)] = Field(
        description="The number of episodes that a score averages."
    )
    episode_seed: Seed = Field(description="The seed of the first episode.")
    parameters: Any = Field(description="The numbers for functions that take `parameters`.")


class _ScalarDynamics(Dynamics):
    """Functions of scalars, which the kernel applies to one lane at a time."""

    def compile_step(
        self, episodes: Sequence[EpisodeSpec], input_count: int, output_count: int
    ) -> StepFunction:
        from genomekit.tasks.compiled.cache import get_scalar_step

        return get_scalar_step(self, episodes, input_count, output_count)


class _RenderedDynamicsEpisode(DynamicsEpisode):
    render_state: Callable[[Any], Any]

    def render_frame(self) -> Any:
        return self.render_state(self.state)


class CompiledTask(DynamicsTask):
    """A control task written as plain Python functions, which numba compiles to score populations.

    A subclass sets `inputs`, `outputs` and `steps`, and defines these static methods:

    - `get_initial_state(rng)` returns the state, a tuple of numbers. It is never compiled, and
      `rng` is a `numpy.random.Generator`.
    - `get_observation(state)` returns the network's inputs.
    - `compute_next_state(state, outputs)` returns the state after a step. `outputs` is a tuple.
    - `compute_reward(state, outputs)` returns the reward of the step that ended in `state`.
    - `is_terminal(state)`, optional, returns whether the episode ends with that step.
    - `render_frame(state)`, optional and never compiled, returns an image for `animate`.

    The compiled functions may also declare the arguments `parameters` and `step`, the index of
    the step from 0. A single network runs the same functions uncompiled.

    Args:
        **options: Override the attributes `steps`, `episodes`, `episode_seed` and `parameters`.

    Attributes:
        inputs: The input count, or the input names.
        outputs: The output count, or the output names.
        steps: The maximum number of steps in an episode.
        episodes: The number of episodes whose returns a score averages.
        episode_seed: Episode `k` gets `numpy.random.default_rng(episode_seed + k)`.
        parameters: A tuple or named tuple of numbers. New values need no new compilation.

    Raises:
        UsageError: An attribute or a function is missing or invalid. When a population is scored,
            also if a function cannot be compiled; the message has the file and the line.
    """

    options_type = CompiledOptions
    inputs: int | Sequence[str]
    outputs: int | Sequence[str]
    steps: int
    episodes: int = 1
    episode_seed: int = 0
    parameters: Sequence[float] = ()
    _option_names: frozenset[str] = frozenset()

    get_initial_state: ClassVar[Callable[..., Any]]
    get_observation: ClassVar[Callable[..., Any]]
    compute_next_state: ClassVar[Callable[..., Any]]
    compute_reward: ClassVar[Callable[..., Any]]

    def __init__(self, /, **options: Any) -> None:
        if options:
            self._set_options(options)

    @cached_property
    def input_names(self) -> Sequence[str]:  # type: ignore[override]
        return expand_names(self._parse_attributes(IoOptions).inputs, "in")

    @cached_property
    def output_names(self) -> Sequence[str]:  # type: ignore[override]
        return expand_names(self._parse_attributes(IoOptions).outputs, "out")

    @cached_property
    def state_names(self) -> Sequence[str]:  # type: ignore[override]
        """By default the fields of a named tuple, or else "state 0", "state 1" and so on."""
        state = self._sample_initial_state(0)
        return getattr(state, "_fields", None) or expand_names(len(state), "state")

    @classmethod
    def create_instance(cls, **options: Any) -> Self:
        """Return an instance with `options`, even those that a subclass's constructor lacks."""
        declared = inspect.signature(cls).parameters
        names = options.keys() & CompiledOptions.model_fields.keys() - declared.keys()
        task = cls(**{name: value for name, value in options.items() if name not in names})
        return task.replace_options(**{name: options[name] for name in names})

    def replace_options(self, **options: Any) -> Self:
        """Return a copy with these `options`. Raises `UsageError` if one is invalid."""
        task = copy.copy(self)
        task._set_options(options)
        return task

    def create_trial(self, seed: int) -> Self:
        return self.replace_options(episodes=1, episode_seed=seed)

    def get_trial_count(self) -> int:
        return max(self.episodes, super().get_trial_count())

    def get_options(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in sorted(self._option_names)}
        if "parameters" in options:
            options["parameters"] = list(convert_numbers(self.parameters, "parameters"))
        return options

    def get_dynamics(self) -> Dynamics:
        names = [*_STEP_FUNCTION_NAMES, *(["is_terminal"] if hasattr(self, "is_terminal") else [])]
        functions = {name: self._get_function(name) for name in names}
        for name, function in functions.items():
            if inspect.ismethod(function):
                raise UsageError(
                    f"{type(self).__name__}.{name} must be a @staticmethod, without self or cls. "
                    "Pass it an instance's values in the attribute and argument `parameters`."
                )
        return _ScalarDynamics(*functions.values())  # type: ignore[arg-type]

    def list_episodes(self) -> list[EpisodeSpec]:
        options = self._parse_attributes(CompiledOptions)
        parameters = convert_numbers(options.parameters, f"{type(self).__name__}.parameters")
        seeds = range(options.episode_seed, options.episode_seed + options.episodes)
        starts = list(map(self._sample_initial_state, seeds))
        repeated_start = self._sample_initial_state(seeds[0])
        if not np.array_equal(starts[0], repeated_start, equal_nan=True):
            raise UsageError(
                f"expected get_initial_state to return one state for the seed {seeds[0]}, got "
                f"{reprlib.repr(starts[0])} and {reprlib.repr(repeated_start)}. Draw random "
                "numbers from its argument `rng`, not from `random` or `numpy.random`."
            )
        for start in starts:
            if len(start) != len(self.state_names):
                raise UsageError(
                    f"expected get_initial_state to return {len(self.state_names)} values "
                    f"({', '.join(self.state_names)}), got {reprlib.repr(start)}"
                )
        return [EpisodeSpec(start, options.steps, parameters=parameters) for start in starts]

    def check_compatibility(self, networks: Model | GenomeTable) -> None:
        super().check_compatibility(networks)
        counts = networks.input_count, networks.output_count
        check_results(self.get_dynamics(), self.list_episodes()[0], *counts)

    def start_rendering(self) -> DynamicsEpisode:
        if not hasattr(self, "render_frame"):
            return self.start()
        episode = _RenderedDynamicsEpisode(self.get_dynamics(), self.list_episodes()[0])
        episode.render_state = self.render_frame
        return episode

    def score(self, model: Model) -> float:
        self.check_compatibility(model)
        network, dynamics, episodes = Network(model), self.get_dynamics(), self.list_episodes()
        total = 0.0
        for spec in episodes:
            network.reset()
            total += run_episode(network, DynamicsEpisode(dynamics, spec))
        return total / len(episodes)

    def score_batch(self, batch: GenomeTable, threads: int | None = None) -> FloatArray:
        scores = super().score_batch(batch, threads) / self.episodes
        # Where compiled code raised or produced NaN, Python gives the result or the traceback.
        for index in np.flatnonzero(~np.isfinite(scores)).tolist():
            scores[index] = self.compute_checked_score(batch[index])
        return scores

    def _set_options(self, options: dict[str, Any]) -> None:
        parsed = self._parse_attributes(CompiledOptions, options)
        for name in options:
            setattr(self, name, getattr(parsed, name))
        self._option_names = self._option_names.union(options)

    def _parse_attributes[T: Options](
        self, options_type: type[T], overrides: dict[str, Any] | None = None
    ) -> T:
        names = [name for name in options_type.model_fields if hasattr(self, name)]
        values = {name: getattr(self, name) for name in names} | (overrides or {})
        return options_type.parse(values, f"the task {type(self).__name__}")

    def _get_function(self, name: str) -> Callable[..., Any]:
        function: Callable[..., Any] | None = getattr(self, name, None)
        if not callable(function):
            raise UsageError(f"the task {type(self).__name__} must define the static method {name}")
        return function

    def _sample_initial_state(self, seed: int) -> tuple[float, ...]:
        get_initial_state = self._get_function("get_initial_state")
        try:
            state = get_initial_state(np.random.default_rng(seed))
        except Exception as error:
            raise UsageError(f"get_initial_state {describe_exception(error)}") from error
        return convert_numbers(state, "the result of get_initial_state")
