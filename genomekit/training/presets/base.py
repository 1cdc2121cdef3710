"""The base class of presets, which is also the preset of custom tasks."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from genomekit.model import Genome, Model
from genomekit.model.arrays import FloatArray
from genomekit.tasks.task import Task
from genomekit.training.initialization import add_dense_layers, make_minimal_genome
from genomekit.training.run import RunConfig
from genomekit.training.score_sources import ScoreSources
from genomekit.training.spaces import ColumnScaling
from genomekit.training.trainer import Trainer

SEED_OFFSET = 2**40
"""Training and validation seeds start here, far from those that users score with."""


class TrainingPreset:
    """The defaults for training on `task`.

    The trainer learns from `training_task`. The best `validation_count` networks of a generation
    are then scored on `validation_task`, which selects the champion. The champion's reported score
    comes from `task`. The three are often the same object.
    """

    algorithm = "simple"
    generations = 100
    target: float | None = None
    hidden_sizes: Sequence[int] = ()
    """The hidden layers for trainers with a fixed topology."""
    validation_count = 32
    is_held_out = False
    """Whether `task` must not influence the run, so that only validation confirms a target."""
    tuned_setting_names: Sequence[str] = ()
    """The keys of the result of `tune_settings`."""
    scaling: ColumnScaling | None = None
    settings: Mapping[str, Mapping[str, Any]] = {"simple": {"population": 150}}
    """Overrides of the trainers' default settings, by trainer name."""

    def __init__(self, task: Task) -> None:
        self.task = self.validation_task = task
        self.training_task: Task | None = task
        """None if each generation takes its own from `sample_training_task`."""

    def select_algorithm(self, settings: Mapping[str, Any], *, has_start: bool) -> str:
        """Return the trainer for a call that gives these `settings` and names no algorithm."""
        return self.algorithm

    def configure_run(self, config: RunConfig) -> None:
        """Adapt the tasks and `settings` to the algorithm and the start network of `config`."""

    def tune_settings(self, config: RunConfig, start: Model) -> dict[str, Any]:
        """Return the trainer settings that are selected on the task's data before a new run."""
        return {}

    def sample_training_task(self, rng: np.random.Generator, generation: int) -> Task:
        """Return the training task for `generation`, counted from the last restart."""
        raise NotImplementedError

    def select_validation_items[Item](self, trainer: Trainer[Item, Any]) -> list[Item]:
        """Return the items to score on `validation_task` after a generation of `trainer`."""
        return trainer.ranked_items[: self.validation_count]

    def report_validation(self, trainer: Trainer[Any, Any], scores: FloatArray) -> None:
        """Pass the `scores` of `select_validation_items` to a `trainer` that can use them."""

    @property
    def has_validation_data(self) -> bool:
        """Whether `validation_task` scores other rows or episodes than training does."""
        return self.validation_task is not self.training_task

    def describe_score_sources(self) -> ScoreSources:
        """Return the data of the history's and the champion's scores, after `configure_run`."""
        role = "validation" if self.has_validation_data else "training"
        champion = self.task.describe_scored_rows()
        if self.is_held_out:
            champion = champion or self.task.describe_data("held-out")
        return ScoreSources(
            history=self.validation_task.describe_data(role) or "the training task",
            champion=champion,
            is_top_only=self.validation_task is not self.training_task,
        )

    def trim_champion(self, model: Model) -> Model:
        """Return `model` without structure that only the search needed."""
        return model

    def confirm_target(self, model: Model, target: float) -> bool:
        """Return whether to stop with `model`, whose exact validation score reaches `target`."""
        return True

    def make_minimal_model(self) -> Genome:
        """Return the initial network for trainers that evolve the topology."""
        return make_minimal_genome(self.task)

    def make_dense_model(self, hidden_sizes: Sequence[int], rng: np.random.Generator) -> Model:
        """Return a random initial network with `hidden_sizes`."""
        return add_dense_layers(self.make_minimal_model(), hidden_sizes, rng)
