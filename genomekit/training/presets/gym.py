"""The preset of Gymnasium environments. None of its values depends on an environment's id."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from genomekit.graph.simplify import simplify
from genomekit.graph.table import GenomeTable
from genomekit.model import Genome, Model
from genomekit.model.activation import IDENTITY, get_default_activation
from genomekit.model.arrays import FloatArray
from genomekit.tasks.gym import GymTask
from genomekit.tasks.task import Task
from genomekit.training.algorithms.cmaes import MIN_POPULATION, CmaesSettings, CmaesTrainer
from genomekit.training.algorithms.simple import SimpleSettings, SimpleTrainer
from genomekit.training.initialization import add_dense_layers, apply_scaling, make_minimal_genome
from genomekit.training.presets.base import SEED_OFFSET, TrainingPreset
from genomekit.training.run import RunConfig
from genomekit.training.spaces import ColumnScaling
from genomekit.training.trainer import Trainer

_SIMPLE_ONLY_SETTINGS = SimpleSettings.model_fields.keys() - CmaesSettings.model_fields.keys()
_CMAES_ONLY_SETTINGS = CmaesSettings.model_fields.keys() - SimpleSettings.model_fields.keys()
_MAX_DENSE_INPUT_COUNT = 1000
_START_STEP = 0.5
_STAGE_GENERATION_COUNT = 120
_EARLY_GENERATION_COUNT = 10
_CONFIRMATION_SEED = SEED_OFFSET + SEED_OFFSET // 2
_REPEAT_GROUP_COUNT = 10  # A target should hold for another mean of this many times `episodes`.
_MARGIN_STANDARD_ERRORS = 2.5
_SAMPLED_EPISODE_COUNT, _SAMPLED_STEP_COUNT = 10, 200
_ACTION_CHANGE_PROBABILITY = 0.2
_MIN_INPUT_SCALE = 1e-6


class _SearchBudget(NamedTuple):
    """The size of a `cmaes` run. Each ratio multiplies the task option `episodes`."""

    generations: int
    hidden_sizes: tuple[int, ...]
    training_ratios: tuple[float, ...]
    """One for each `_STAGE_GENERATION_COUNT` generations since a restart; the last one repeats."""
    validation_ratio: int
    confirmation_ratio: int
    settings: Mapping[str, Any]
    alternate_linear: bool = False
    """That setting of `cmaes`, for the default network."""


_COMPILED_BUDGET = _SearchBudget(
    generations=500,
    hidden_sizes=(8,),
    training_ratios=(1.0,),
    validation_ratio=5,
    confirmation_ratio=50,
    settings={"population": 32, "step": 4.0, "patience": 20, "growth": 1.0},
)
"""Fast episodes permit many short searches with a large step, most of which may fail."""
_PYTHON_BUDGET = _SearchBudget(
    generations=400,
    hidden_sizes=(4,),
    training_ratios=(0.1, 0.2),
    validation_ratio=2,
    confirmation_ratio=10,
    settings={"population": 64, "step": 1.0, "patience": 60, "growth": 1.0},
    alternate_linear=True,
)
"""One episode per network is cheapest, and ranks a rare success above a reliable poor score.

A linear policy has the fewest weights, so where one suffices it needs far fewer episodes.
"""


class GymPreset(TrainingPreset):
    """Uses separate episodes to train, to validate, to confirm the target and to report a score.

    `cmaes` scores every network once, so each of its generations trains on new episodes. The other
    trainers keep their survivors' scores, which are comparable only on fixed episodes.
    """

    algorithm = CmaesTrainer.name
    validation_count = 3
    is_held_out = True
    task: GymTask

    def __init__(self, task: GymTask) -> None:
        super().__init__(task)
        self._budget = budget = _COMPILED_BUDGET if task.is_compiled else _PYTHON_BUDGET
        self._has_start = False
        self.target, self.hidden_sizes = task.reward_threshold, budget.hidden_sizes
        self.settings = {**self.settings, CmaesTrainer.name: budget.settings}
        self.training_task = self._select_episodes(task.options.training_seed, 1)
        self.validation_task = self._select_episodes(SEED_OFFSET, 3)

    def select_algorithm(self, settings: Mapping[str, Any], *, has_start: bool) -> str:
        """Return `simple` for settings that only it accepts, and if the topology has to grow."""
        is_population_small = str(settings.get("population")) in map(str, range(MIN_POPULATION))
        if is_population_small or settings.keys() & _SIMPLE_ONLY_SETTINGS:
            return SimpleTrainer.name
        needs_growth = has_start or len(self.task.input_names) > _MAX_DENSE_INPUT_COUNT
        if needs_growth and not settings.keys() & _CMAES_ONLY_SETTINGS:
            return SimpleTrainer.name
        return self.algorithm

    def configure_run(self, config: RunConfig) -> None:
        if config.algorithm == CmaesTrainer.name:
            self._has_start = config.start_digest is not None
            if self._has_start:  # A large step would discard what the start has learnt.
                self.settings = {config.algorithm: {**self._budget.settings, "step": _START_STEP}}
            elif config.hidden is None and self._budget.alternate_linear:
                settings = {**self._budget.settings, "alternate_linear": True}
                self.settings = {config.algorithm: settings}
            self.generations, self.training_task = self._budget.generations, None
            self.validation_task = self._select_episodes(SEED_OFFSET, self._budget.validation_ratio)

    def sample_training_task(self, rng: np.random.Generator, generation: int) -> Task:
        ratios = self._budget.training_ratios
        ratio = ratios[min(generation // _STAGE_GENERATION_COUNT, len(ratios) - 1)]
        return self._select_episodes(self._sample_seed(rng), ratio)

    def select_validation_items(self, trainer: Trainer[Any, Any]) -> list[Any]:
        """Return the mean of `cmaes`, which is usually better than any of its samples."""
        if not isinstance(trainer, CmaesTrainer):
            return super().select_validation_items(trainer)
        items = [trainer.mean_item]
        if trainer.generations_since_restart <= _EARLY_GENERATION_COUNT:
            items.append(trainer.ranked_items[0])  # One sample may have found a sparse reward.
        if self._has_start and trainer.generation == 1:
            items.append(trainer.space.encode_model(trainer.space.start))
        return items

    def report_validation(self, trainer: Trainer[Any, Any], scores: FloatArray) -> None:
        if isinstance(trainer, CmaesTrainer):
            trainer.set_progress_score(float(scores[0]))

    def trim_champion(self, model: Model) -> Model:
        """Remove the hidden nodes of a linear search's champion, whose outgoing weights are 0."""
        if self._has_start or not isinstance(model, Genome):
            return model
        hidden_ids = set(model.hidden)
        weights = [c.weight for c in model.connections if c.source in hidden_ids]
        return simplify(model) if weights and not any(weights) else model

    def confirm_target(self, model: Model, target: float) -> bool:
        """Return whether `model` exceeds `target` on further episodes, by their sampling error.

        A validation score is the maximum of many, and so too high. The threshold here is the lower
        prediction bound for the mean of `_REPEAT_GROUP_COUNT` other groups of episodes.
        """
        batch, group_count = GenomeTable.from_models([model]), self._budget.confirmation_ratio
        first_seeds = _CONFIRMATION_SEED + np.arange(group_count) * self.task.options.episodes
        groups = [self._select_episodes(seed, 1) for seed in first_seeds.tolist()]
        scores = np.concatenate([group.score_batch(batch, 1) for group in groups])
        standard_error = scores.std(ddof=1) * math.sqrt(1 / group_count + 1 / _REPEAT_GROUP_COUNT)
        return bool(scores.mean() - _MARGIN_STANDARD_ERRORS * standard_error >= target)

    def make_minimal_model(self) -> Genome:
        """Return a genome whose outputs span the action ranges, unless the task scales them."""
        genome = make_minimal_genome(self.task)
        return apply_scaling(genome, self._make_output_scaling(genome))

    def make_dense_model(self, hidden_sizes: Sequence[int], rng: np.random.Generator) -> Model:
        """Return a dense genome whose input nodes divide each observation by its magnitude."""
        # Saturated outputs would tie, and a tie always selects the first action.
        activation = IDENTITY if self.task.is_discrete else get_default_activation("tanh")
        genome = make_minimal_genome(self.task, activation)
        # Inputs are not centred: 0 is often the goal, and far from the mean under random actions.
        magnitudes = self._measure_input_magnitudes(rng)
        is_usable = np.isfinite(magnitudes) & (magnitudes > _MIN_INPUT_SCALE)
        input_scale = np.where(is_usable, magnitudes, 1.0)
        scaling = self._make_output_scaling(genome)._replace(input_scale=input_scale)
        return add_dense_layers(apply_scaling(genome, scaling), hidden_sizes, rng)

    def _select_episodes(self, first_seed: int, ratio: float) -> GymTask:
        count = max(1, round(ratio * self.task.options.episodes))
        return self.task.replace_options(episode_seed=first_seed, episodes=count)

    def _sample_seed(self, rng: np.random.Generator) -> int:
        return self.task.options.training_seed + int(rng.integers(SEED_OFFSET))

    def _get_output_bounds(self) -> FloatArray:
        """Return the lower and the upper bounds of the outputs, shaped (2, output count)."""
        ranges = self.task.get_action_ranges()
        return np.transpose([(-1.0, 1.0)] * len(ranges) if self.task.options.scale else ranges)

    def _make_output_scaling(self, genome: Genome) -> ColumnScaling:
        low, high = self._get_output_bounds()
        return ColumnScaling.make_identity(genome)._replace(
            output_mean=(high + low) / 2, output_scale=(high - low) / 2
        )

    def _measure_input_magnitudes(self, rng: np.random.Generator) -> FloatArray:
        """Return each input's root mean square under random actions, each held for a few steps."""
        task, (low, high) = self.task, self._get_output_bounds()
        square_sums, row_count = np.zeros(len(task.input_names)), 0
        with task.open_environment() as environment:
            for _ in range(_SAMPLED_EPISODE_COUNT):
                episode = task.start_episode(environment, self._sample_seed(rng))
                outputs = rng.uniform(low, high).tolist()
                while not episode.done and episode.step_count < _SAMPLED_STEP_COUNT:
                    square_sums += np.square(episode.observe())
                    episode.step(outputs)
                    if rng.random() < _ACTION_CHANGE_PROBABILITY:
                        outputs = rng.uniform(low, high).tolist()
                row_count += episode.step_count
        return np.sqrt(square_sums / row_count)
