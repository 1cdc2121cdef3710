"""The trainers by name."""

from typing import Any

from genomekit.errors import UsageError, suggest_name
from genomekit.model import Model
from genomekit.tasks.task import Task
from genomekit.training.algorithms.backprop import BackpropTrainer
from genomekit.training.algorithms.cmaes import CmaesTrainer
from genomekit.training.algorithms.neat import NeatTrainer
from genomekit.training.algorithms.simple import SimpleTrainer
from genomekit.training.run import RunConfig
from genomekit.training.spaces import ColumnScaling
from genomekit.training.trainer import Trainer

TRAINERS: dict[str, Any] = {
    trainer.name: trainer for trainer in (SimpleTrainer, NeatTrainer, CmaesTrainer, BackpropTrainer)
}
SETTING_NAMES = sorted(
    {name for trainer in TRAINERS.values() for name in trainer.settings_type.model_fields}
)


def get_trainer_class(algorithm: str) -> Any:
    """Return the trainer named `algorithm`, ignoring case and hyphens. Raises `UsageError`."""
    name = str(algorithm).lower().replace("-", "")
    if name not in TRAINERS:
        raise UsageError(f"unknown algorithm {algorithm!r}. {suggest_name(algorithm, TRAINERS)}")
    return TRAINERS[name]


def create_trainer(
    config: RunConfig, start: Model, scaling: ColumnScaling | None, training_task: Task | None
) -> Trainer[Any, Any]:
    """Return the trainer of `config`, with `scaling` and `training_task` if it takes them."""
    trainer_class = get_trainer_class(config.algorithm)
    keywords = dict(config.settings)
    if trainer_class.has_fixed_topology:
        keywords["scaling"] = scaling
    if trainer_class is BackpropTrainer:
        keywords["data"] = training_task
    trainer: Trainer[Any, Any] = trainer_class(start, seed=config.seed, **keywords)
    return trainer
