"""Gymnasium environments as tasks: `gym:CartPole-v1`, or a user's object or factory."""

import re
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, suppress
from copy import copy
from typing import Any, Self

import numpy as np
from pydantic import Field

from genomekit.errors import (
    UnsettledError,
    UsageError,
    import_extra,
)
from genomekit.graph.table import GenomeTable
from genomekit.model import Model, TaskRecord
from genomekit.model.arrays import FloatArray, IntArray
from genomekit.model.base import MAX_INTEGER
from genomekit.options import Options
from genomekit.runtime.network import Network
from genomekit.tasks.custom import select_numeric_options
from genomekit.tasks.gym_actions import (
    CANDIDATE_THRESHOLDS,
    ContinuousActions,
    DiscreteActions,
    has_unit_output,
)
from genomekit.tasks.gym_batch import score_known_environment, score_without_threshold
from genomekit.tasks.gym_compiled import has_compiled_dynamics
from genomekit.tasks.gym_episode import GymEpisode
from genomekit.tasks.gym_inspection import is_unmodified
from genomekit.tasks.gym_names import get_space_names, make_numbered_names
from genomekit.tasks.gym_sources import (
    GYM_PREFIX,
    EnvironmentSource,
    list_wrappers,
    parse_environment_id,
)
from genomekit.tasks.options import Seed, StepCount
from genomekit.tasks.task import ControlTask, Purpose, run_episode

ACTION_OPTIONS = ("threshold", "clip", "scale")
"""The options that map outputs to actions. A network depends on them as on its weights."""

_MAX_ACTION_RANGE = 1e9  # Some spaces write "unbounded" as the largest float.
_TRAINING_SEED_OFFSET = 2**41


def is_plain_gym_name(name: str) -> bool:
    """Return whether `name` is `gym:ID` without the `module:` part that Gymnasium would import."""
    return re.fullmatch(rf"{GYM_PREFIX}([\w-]+/)?[\w.-]+", name) is not None


class GymOptions(Options):
    """The options of `GymTask`."""

    episodes: int = Field(10, ge=1, le=100_000, description="The number of episodes averaged.")
    episode_seed: Seed = Field(0, description="The seed of the first scored episode.")
    training_seed: Seed = Field(
        default_factory=lambda x: (x.get("episode_seed", 0) + _TRAINING_SEED_OFFSET) % MAX_INTEGER,
        description="The lowest seed of a training episode.",
    )
    threshold: float | None = Field(
        None, description="With one output and two actions, the second is taken above this."
    )
    clip: bool = Field(False, description="Clip continuous actions to the action space.")
    scale: bool = Field(False, description="Map outputs from [-1, 1] to the action space.")
    steps: StepCount | None = Field(None, description="The maximum steps per episode.")


class GymTask(ControlTask):
    """The mean return of consecutively seeded episodes. `options` are those of `GymOptions`.

    Attributes:
        is_discrete: Whether the action space is a `Discrete`.
        is_unmodified: Whether the source creates environments that run only Gymnasium's own code.
        is_compiled: Whether `score_batch` runs compiled dynamics. `score` never does.
    """

    options_type = GymOptions

    def __init__(self, source: EnvironmentSource, /, **options: Any) -> None:
        self.source, self.name = source, source.name
        self.title, self.is_deterministic = parse_environment_id(self.name), source.is_deterministic
        self.options = GymOptions.parse(options, f"the task {self.name}")
        with self.open_environment() as environment:
            dt = getattr(environment.unwrapped, "dt", None)
            frame_seconds = 1 / (environment.metadata.get("render_fps") or 30)
            self.step_seconds = dt if isinstance(dt, float) and dt > 0 else frame_seconds
            self.renders_frames = source.can_render(environment)
            self._step_limit = source.get_step_limit(environment)
            self._read_spaces(environment)
            self._apply_options()
            self.is_unmodified = not source.is_shared and is_unmodified(environment)
            self.is_compiled = self.is_unmodified and has_compiled_dynamics(self, environment)
        self.benefits_from_workers = not (self.is_compiled or source.is_shared)

    def _read_spaces(self, environment: Any) -> None:
        gymnasium = import_extra("gymnasium", "gym")
        spaces = gymnasium.spaces
        observation_space, action_space = environment.observation_space, environment.action_space
        spec, wrappers = environment.unwrapped.spec, list_wrappers(environment)
        if not isinstance(observation_space, spaces.Box):
            raise UsageError(
                f"{self.name} has observation space {observation_space}, not a vector or another "
                "Box. Wrap it in gymnasium.wrappers.FlattenObservation."
            )
        if not isinstance(action_space, spaces.Box | spaces.Discrete):
            raise UsageError(f"{self.name} has action space {action_space}, not a Box or Discrete")
        self._action_space = action_space
        self.is_discrete = isinstance(action_space, spaces.Discrete)

        def has_only_wrappers(*types: type) -> bool:
            return all(isinstance(w, (gymnasium.wrappers.TimeLimit, *types)) for w in wrappers)

        # What is known of a registered environment holds only where no wrapper can change it.
        is_plain = spec and (self.name.startswith(GYM_PREFIX) or not wrappers)
        self.reward_threshold: float | None = spec.reward_threshold if is_plain else None
        counts = spaces.flatdim(observation_space), spaces.flatdim(action_space)
        input_names, output_names = get_space_names(environment.unwrapped, *counts)
        self.input_names, self.output_names = make_numbered_names(*counts)
        if input_names and has_only_wrappers(gymnasium.RewardWrapper, gymnasium.ActionWrapper):
            self.input_names = input_names
        if output_names and has_only_wrappers(
            gymnasium.RewardWrapper, gymnasium.ObservationWrapper
        ):
            self.output_names = output_names

    def _apply_options(self) -> None:
        """Set the attributes that depend on `options`."""
        self.max_step_count = self.options.steps or self._step_limit
        self.episode_seeds = range(
            self.options.episode_seed, self.options.episode_seed + self.options.episodes
        )
        space, options = self._action_space, self.options
        self._actions: DiscreteActions | ContinuousActions
        if self.is_discrete:
            self._actions = DiscreteActions(space, options.threshold)
        else:
            ranges = self.get_action_ranges() if options.scale else None
            self._actions = ContinuousActions(space, ranges, options.clip)
        self.compute_action = self._actions.compute_action

    def get_options(self) -> dict[str, Any]:
        options = {k: v for k, v in self.options if v or k not in ("scale", "steps")}
        return select_numeric_options(self.source.options) | options

    def describe_data(self, role: str) -> str:
        return f"{self.options.episodes:,} {role} episode{'s' * (self.options.episodes > 1)}"

    def has_environment_of(self, record: TaskRecord) -> bool:
        """Return whether `record` names the same innermost environment, with any wrappers."""
        return parse_environment_id(record.name) == parse_environment_id(self.name)

    def replace_options(self, **changes: Any) -> Self:
        """Return a copy with `changes` to its options, which are trusted and not validated."""
        task = copy(self)
        task.options = self.options.model_copy(update=changes)
        task._apply_options()
        return task

    def resolve_options(self, model: Model) -> Self:
        """Return this task with a `threshold`, if `model` needs one.

        It is 0.5 for an output from 0 to 1. Scripts use 0 or 0.5 with any other output, so both
        are scored. Raises `UnsettledError` if their scores differ.
        """
        if self.options.threshold is not None or not self._has_binary_output(model):
            return self
        tasks = [self.replace_options(threshold=value) for value in CANDIDATE_THRESHOLDS]
        if not has_unit_output(model):
            scores = [task.compute_checked_score(model) for task in tasks]
            if scores[0] != scores[1]:
                error = UnsettledError.from_problem(
                    "unsettled",
                    "$",
                    f"the network has one output for the two actions of {self.name}, and scores "
                    f"{scores[0]:g} with the threshold at 0 and {scores[1]:g} at 0.5",
                    "Give the one that the training script used, as --task-option threshold=T.",
                )
                best_threshold = CANDIDATE_THRESHOLDS[scores[1] > scores[0]]
                error.arguments = "--task-option", f"threshold={best_threshold:g}"
                raise error
        return tasks[1]

    def exclude_training_data(self) -> Self:
        return self._skip_seeds(self.options.training_seed, self.options.episodes)

    def create_trial(self, seed: int) -> Self:
        return self.replace_options(episodes=1, episode_seed=seed)

    def get_trial_count(self) -> int:
        return max(self.options.episodes, 32 if self.is_compiled else 8)

    def exclude_recorded_data(
        self, record: TaskRecord | None, purpose: Purpose, option_names: Collection[str]
    ) -> Self:
        if purpose == "start" and record and self.has_environment_of(record):
            options = get_recorded_gym_options(record)
            with suppress(KeyError, TypeError):  # An edited record may hold any value.
                return self._skip_seeds(options["training_seed"], options["episodes"])
        return self

    def _skip_seeds(self, first_seed: int, episode_count: int) -> Self:
        """Move the scored episodes past these training episodes, if they overlap."""
        end_seed = first_seed + episode_count
        if first_seed - self.options.episodes < self.options.episode_seed < end_seed:
            return self.replace_options(episode_seed=end_seed)
        return self

    def get_action_ranges(self) -> list[tuple[float, float]]:
        """Return the bounds of each output: -1 and 1 unless the action space has finite ones."""
        if self.is_discrete:
            return [(-1.0, 1.0)] * len(self.output_names)
        space = self._action_space
        bounds = zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True)
        return [(a, b) if b - a < _MAX_ACTION_RANGE else (-1.0, 1.0) for a, b in bounds]

    def check_compatibility(self, networks: Model | GenomeTable) -> None:
        if not self._has_binary_output(networks) or networks.input_count != len(self.input_names):
            super().check_compatibility(networks)

    def _has_binary_output(self, networks: Model | GenomeTable) -> bool:
        return self.is_discrete and (len(self.output_names), networks.output_count) == (2, 1)

    def open_environment(self) -> AbstractContextManager[Any]:
        """Return a context manager that yields an environment, and then releases it."""
        return self.source.open_environment(self.options.steps)

    def start_episode(self, environment: Any, seed: int) -> GymEpisode:
        """Reset `environment` with `seed`, and return its episode."""
        return GymEpisode(self, environment, seed)

    def start(self) -> GymEpisode:
        environment = self.source.create_environment(self.options.steps)
        return GymEpisode(self, environment, self.options.episode_seed)

    def start_rendering(self) -> GymEpisode:
        environment = self.source.create_environment(self.options.steps, is_rendered=True)
        return GymEpisode(self, environment, self.options.episode_seed)

    def score(self, model: Model) -> float:
        self.check_compatibility(model)
        task, network, total = self.resolve_options(model), Network(model), 0.0
        with self.open_environment() as environment:
            for seed in self.episode_seeds:
                network.reset()
                total += run_episode(network, task.start_episode(environment, seed))
        return total / self.options.episodes

    def score_batch(self, batch: GenomeTable, threads: int | None = None) -> FloatArray:
        self.check_compatibility(batch)
        if self.options.threshold is None and self._has_binary_output(batch):
            scores = score_without_threshold(self, batch, threads)
        else:
            scores = score_known_environment(self, batch, threads)
        for index in np.flatnonzero(~np.isfinite(scores)).tolist():
            scores[index] = self.compute_checked_score(batch[index])
        return scores

    def compute_checked_score(self, model: Model) -> float:
        # A missing threshold is an `UnsettledError`, which must not become a `FitnessError`.
        return ControlTask.compute_checked_score(self.resolve_options(model), model)

    def get_action_parameters(self) -> Sequence[float]:
        """Return the constants with which compiled dynamics turn outputs into actions."""
        return self._actions.parameters

    def compute_action_indices(self, outputs: FloatArray) -> IntArray | None:
        if not self.is_discrete:
            return None
        actions = [self.compute_action(row) for row in outputs.tolist()]
        return np.array(actions, np.int64) - int(self._action_space.start)


def get_recorded_gym_options(record: TaskRecord) -> dict[str, Any]:
    """Return the options of `record`, including those that were implicit in version 1."""
    options: dict[str, Any] = dict(record.options)
    if "clip" in options:
        return options
    # Version 1 clipped actions, and trained on the episodes that it then scored.
    implicit = {"episodes": 10, "episode_seed": 0, "threshold": 0.5, "clip": True}
    return implicit | {"training_seed": options.get("episode_seed", 0)} | options
