"""Presets of the supervised tasks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from genomekit.model import Activation, Genome, Model
from genomekit.model.activation import IDENTITY, get_default_activation
from genomekit.tasks.data.splits import HoldoutSplit, is_lookup_table, select_by_position
from genomekit.tasks.data.supervised import SupervisedTask
from genomekit.training.algorithms.backprop import select_l2_penalty
from genomekit.training.initialization import apply_scaling, make_layered_model, make_minimal_genome
from genomekit.training.presets.base import TrainingPreset
from genomekit.training.run import RunConfig
from genomekit.training.spaces import ColumnScaling
from genomekit.training.weight_spaces import LayerWeightSpace

_SIGMOID, _TANH = get_default_activation("sigmoid"), get_default_activation("tanh")
_MIN_ROWS_FOR_VALIDATION_SET = 200
_VALIDATION_FRACTION = 0.15


class SupervisedPreset(TrainingPreset):
    """Ignores held-out rows, and validates on the others: by a validation set, or by folds."""

    algorithm = "backprop"
    generations = 200
    hidden_sizes: Sequence[int] = (16, 16)
    validation_count = 8

    def __init__(self, task: SupervisedTask) -> None:
        super().__init__(task)
        self._data = data = task.select_subset(task.training_indices)
        self.is_held_out = task.has_holdout
        scaling = ColumnScaling.from_rows(data.rows, data.targets)
        # Standardizing would give the input of a rare category the largest values.
        scaling.input_scale[task.one_hot_indices] = 1.0
        if task.class_names:
            count = len(task.output_names)
            scaling = scaling._replace(output_mean=np.zeros(count), output_scale=np.ones(count))
        self.scaling = self._data_scaling = scaling
        self.settings = {
            "simple": {"population": 500, "small_change": 0.02},
            "neat": {"population": 300, "small_change": 0.02},
            "cmaes": {"population": 64, "step": 0.1},
            "backprop": {"learning_rate": 0.005, "weight_decay": 0.01},
        }

    def configure_run(self, config: RunConfig) -> None:
        data, rows, strata = self._data, self._data.row_keys, self._data.strata
        is_small = len(rows) < _MIN_ROWS_FOR_VALIDATION_SET
        is_large = not is_small and len(rows) > 20 * len(data.class_names)
        is_validation = np.zeros(len(rows), bool)
        if config.validation == "position":
            is_validation = select_by_position(strata, _VALIDATION_FRACTION * is_large, seed=0)
        elif is_lookup_table(rows):
            pass  # A row that is withheld from a lookup table cannot be learnt.
        elif is_small and config.algorithm == "backprop" and config.start_digest is None:
            self.tuned_setting_names = ["l2_penalty"]
            full_batch = {"learning_rate": 0.015, "weight_decay": 0.01, "batch_size": len(rows)}
            self.settings = {"backprop": full_batch}
        else:
            fraction = _VALIDATION_FRACTION if is_large else 0.25
            split = HoldoutSplit.from_rows(rows, strata, fraction, seed=1)
            is_validation[split.select_rows(rows, data.targets, strata)[1]] = True
        self.training_task = data.select_subset(np.flatnonzero(~is_validation), "closeness")
        indices = np.flatnonzero(is_validation)
        self.validation_task = data.select_subset(indices) if len(indices) else data

    @property
    def has_validation_data(self) -> bool:
        return self.validation_task is not self._data

    def tune_settings(self, config: RunConfig, start: Model) -> dict[str, Any]:
        return {"l2_penalty": select_l2_penalty(start, self._data, self.scaling, config.settings)}

    def make_minimal_model(self) -> Genome:
        activation = _SIGMOID if self._data.class_names else IDENTITY
        return apply_scaling(make_minimal_genome(self.task, activation), self._data_scaling)

    def make_dense_model(self, hidden_sizes: Sequence[int], rng: np.random.Generator) -> Model:
        is_classifier = bool(self._data.class_names)
        softmax = is_classifier and len(self.task.output_names) > 1
        activation = _SIGMOID if is_classifier and not softmax else IDENTITY
        model = make_layered_model(self.task, hidden_sizes, rng, _TANH, activation, softmax=softmax)
        # The random weights suit standardized columns, so the scaling is folded into them.
        vector = LayerWeightSpace(model).encode_model(model)
        return LayerWeightSpace(model, self._data_scaling).decode_item(vector)


class ColoursPreset(SupervisedPreset):
    """Uses sigmoid layers on unscaled inputs."""

    hidden_sizes = (2, 5)

    def __init__(self, task: SupervisedTask) -> None:
        super().__init__(task)
        self.scaling = None
        self.settings = {"backprop": {"learning_rate": 0.05}, "simple": {"population": 150}}

    def make_minimal_model(self) -> Genome:
        return make_minimal_genome(self.task, _SIGMOID)

    def make_dense_model(self, hidden_sizes: Sequence[int], rng: np.random.Generator) -> Model:
        return make_layered_model(self.task, hidden_sizes, rng, _SIGMOID, _SIGMOID, max_weight=1.0)


class XorPreset(TrainingPreset):
    """Trains on all four rows, with no validation set."""

    algorithm = "neat"
    generations = 300
    hidden_sizes = (4,)

    def __init__(self, task: SupervisedTask) -> None:
        super().__init__(task)
        self.target = 0.999 if task.fitness else 15.9
        self.settings = {
            "neat": {
                "population": 50,
                "add_node_rate": 0.3,
                "add_connection_rate": 0.6,
                "small_change": 0.5,
                "large_change": 3.0,
            },
            "simple": {"add_node_rate": 0.2},
            "backprop": {"learning_rate": 0.05},
        }

    def make_minimal_model(self) -> Genome:
        return make_minimal_genome(self.task, Activation("sigmoid", in_scale=4.9))
