"""The `backprop` trainer: minibatch gradient descent with Adam (Kingma and Ba, 2015)."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from genomekit.errors import FitnessError, UsageError
from genomekit.model import Genome, Model
from genomekit.model.arrays import FloatArray
from genomekit.options import Options
from genomekit.runtime.network import Network
from genomekit.tasks.data.splits import assign_folds
from genomekit.tasks.data.supervised import SupervisedTask
from genomekit.training.algorithms.gradients import build_forward_pass
from genomekit.training.spaces import ColumnScaling
from genomekit.training.trainer import Trainer, TrainerState, make_state, read_count
from genomekit.training.weight_spaces import make_weight_space

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8
_MIN_PROBABILITY = 1e-15
_DEFAULT_BATCH_SIZE, _MAX_BATCH_COUNT = 32, 100

_OutputKind = Literal["softmax", "sigmoid", "logits"]

_L2_PENALTIES = (0.0, 0.3, 1.0, 2.0, 4.0, 7.0, 12.0, 25.0)
_FOLD_COUNT = 5
_FOLD_EPOCH_COUNT = 200
_ERROR_MARGIN = 1.03
"""Errors within this factor of the lowest count as equal, and the largest penalty is selected."""


class BackpropSettings(Options):
    learning_rate: PositiveFloat = Field(0.01, description="Step size of Adam.")
    batch_size: PositiveInt | None = Field(
        None, description="Rows in a batch; None for 32, or a hundredth of the rows if larger."
    )
    loss: Literal["cross_entropy", "squared", "absolute", "huber"] | None = Field(
        None, description="cross_entropy (the default for classes), squared, absolute or huber."
    )
    # After Loshchilov and Hutter (2019).
    weight_decay: NonNegativeFloat = Field(0.0, description="Decoupled decay; spares the biases.")
    l2_penalty: NonNegativeFloat = Field(
        0.0, description="Adds this times half the squared weights to the loss over all rows."
    )


class BackpropTrainer(Trainer[FloatArray, BackpropSettings]):
    """Each `ask` returns one network: first `start`, and then the result of one more epoch.

    Args:
        start: A layered model or a feed-forward genome.
        data: The task whose training rows are fitted.
        seed: Determines the order of the rows.
        scaling: Standardizes the inputs and outputs of a layered `start` during training.
        **settings: The fields of `BackpropSettings`.
    """

    name = "backprop"
    has_fixed_topology = True
    settings_type = BackpropSettings

    def __init__(
        self,
        start: Model,
        data: SupervisedTask,
        *,
        seed: int = 0,
        scaling: ColumnScaling | None = None,
        **settings: Any,
    ) -> None:
        if not isinstance(data, SupervisedTask):
            raise UsageError(
                "algorithm='backprop' requires a task with rows and targets, such as colours or "
                "a CSV file; cmaes trains weights on any task"
            )
        data.check_compatibility(start)
        space = make_weight_space(start, scaling)
        super().__init__(space, seed, settings)
        self._run_forward, self._is_weight = build_forward_pass(space), ~space.is_bias
        self._rows = data.rows[data.training_indices]
        self._targets = data.targets[data.training_indices]
        self._error_scale = _compute_error_scale(data.select_subset(data.training_indices))
        self._vector = space.encode_model(start)
        self._first_moment, self._second_moment = np.zeros((2, len(self._vector)))
        self._update_count = 0
        with np.errstate(all="ignore"):
            outputs, _ = self._run_forward(self._vector, self._rows[:32])
            self._output_kind = _infer_output_kind(start, outputs)
        has_probabilities = data.class_names and (
            start.output_count > 1 or self._output_kind == "sigmoid"
        )
        self._loss = self.settings.loss or ("cross_entropy" if has_probabilities else "squared")
        if self._loss == "cross_entropy" and not has_probabilities:
            raise UsageError(
                "loss='cross_entropy' requires classes, and a sigmoid if there is one output"
            )

    def compute_loss_and_gradient(
        self, vector: FloatArray, rows: FloatArray, targets: FloatArray
    ) -> tuple[float, FloatArray]:
        """Return the mean loss of `rows` against `targets`, and its gradient by `vector`."""
        with np.errstate(all="ignore"):
            outputs, run_backward = self._run_forward(vector, rows)
            if self._loss == "cross_entropy":
                losses, gradient = _compute_cross_entropy(self._output_kind, outputs, targets)
            else:
                errors = (outputs - targets) / self._error_scale
                losses, gradient = _compute_regression_loss(self._loss, errors)
                gradient = gradient / self._error_scale
            return float(losses.sum()) / len(rows), run_backward(gradient / len(rows))

    def run_epochs(self, epoch_count: int) -> Model:
        """Train for `epoch_count` epochs without scoring any, and return the resulting network."""
        rng = self._create_rng()
        for _ in range(epoch_count):
            self._run_epoch(rng)
        return self.space.decode_item(self._vector)

    def make_networks(self, items: Sequence[FloatArray]) -> Sequence[Model]:
        return [self.space.decode_item(item) for item in items]

    def get_state(self) -> TrainerState:
        state = {"vector": self._vector, "mean": self._first_moment, "square": self._second_moment}
        return state | make_state(updates=self._update_count)

    def _restore_state(self, state: TrainerState) -> None:
        self._vector, self._first_moment, self._second_moment = (
            state[name].reshape(self._vector.shape) for name in ("vector", "mean", "square")
        )
        self._update_count = read_count(state, "updates")
        if (self._second_moment < 0).any():
            raise ValueError(f"expected square >= 0, got {self._second_moment.min()}")

    def _propose_items(self, rng: np.random.Generator) -> tuple[list[int], list[FloatArray]]:
        if self.generation:
            self._run_epoch(rng)
        return [], [self._vector]

    def _run_epoch(self, rng: np.random.Generator) -> None:
        order = rng.permutation(len(self._rows))
        size = self.settings.batch_size or max(_DEFAULT_BATCH_SIZE, len(order) // _MAX_BATCH_COUNT)
        for indices in np.array_split(order, math.ceil(len(order) / size)):
            self._apply_adam_step(self._rows[indices], self._targets[indices])

    def _apply_adam_step(self, rows: FloatArray, targets: FloatArray) -> None:
        """Update the vector by Algorithm 1 of Kingma and Ba."""
        settings = self.settings
        _, gradient = self.compute_loss_and_gradient(self._vector, rows, targets)
        if settings.l2_penalty:
            gradient += settings.l2_penalty / len(self._rows) * self._is_weight * self._vector
        if not np.abs(gradient).max() < 1e150:
            raise FitnessError(
                f"the gradient overflowed in generation {self.generation + 1} with "
                f"learning_rate={settings.learning_rate:g}; try a lower learning_rate"
            )
        self._update_count += 1
        self._first_moment = _BETA_1 * self._first_moment + (1 - _BETA_1) * gradient
        self._second_moment = _BETA_2 * self._second_moment + (1 - _BETA_2) * gradient**2
        mean = self._first_moment / (1 - _BETA_1**self._update_count)
        step = mean / (np.sqrt(self._second_moment / (1 - _BETA_2**self._update_count)) + _EPSILON)
        if settings.weight_decay:
            step += settings.weight_decay * self._is_weight * self._vector
        self._vector = self._vector - settings.learning_rate * step


def _compute_error_scale(data: SupervisedTask) -> FloatArray | float:
    """Return the divisor of each output's error: its deviation in `data`, or 1 for classes."""
    if data.class_names:
        return 1.0
    return ColumnScaling.from_rows(data.rows, data.targets).output_scale


def _infer_output_kind(model: Model, outputs: FloatArray) -> _OutputKind:
    if isinstance(model, Genome):
        activations = [model.node_by_id[node_id].activation for node_id in model.outputs]
    elif model.layers[-1].softmax:
        return "logits" if model.layers[-1].softmax == "log" else "softmax"
    else:
        activations = [model.layers[-1].activation]
    if all((a.shape, a.out_scale, a.out_shift) == ("sigmoid", 1, 0) for a in activations):
        return "sigmoid"
    # The loss depends only on whether the outputs are a distribution, however that is computed.
    is_normalized = np.allclose(outputs.sum(axis=1), 1, rtol=0, atol=1e-12)
    return "softmax" if is_normalized and (outputs >= 0).all() else "logits"


def _compute_cross_entropy(
    kind: _OutputKind, outputs: FloatArray, targets: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the elementwise loss, and its gradient by `outputs`."""
    if kind == "logits":
        shifted = outputs - outputs.max(axis=1, keepdims=True)
        log_probabilities = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
        return -targets * log_probabilities, np.exp(log_probabilities) - targets
    if kind == "softmax":
        probabilities = np.maximum(outputs, 1e-100)
        return -targets * np.log(probabilities), -targets / probabilities
    probabilities = np.clip(outputs, _MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
    losses = -targets * np.log(probabilities) - (1 - targets) * np.log(1 - probabilities)
    return losses, (probabilities - targets) / (probabilities * (1 - probabilities))


def _compute_regression_loss(loss: str, errors: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the elementwise loss, and its gradient by `errors`."""
    if loss == "absolute":
        return np.abs(errors), np.sign(errors)
    gradient = np.clip(errors, -1, 1) if loss == "huber" else errors
    return gradient * (errors - gradient / 2), gradient


def select_l2_penalty(
    start: Model, data: SupervisedTask, scaling: ColumnScaling | None, settings: Mapping[str, Any]
) -> float:
    """Return the penalty with which `start` best predicts unseen folds, under `settings`."""
    folds = assign_folds(data.rows, data.strata, _FOLD_COUNT)
    scale = _compute_error_scale(data)
    errors: dict[float, float] = {}
    for penalty in _L2_PENALTIES:
        keywords: dict[str, Any] = {**settings, "l2_penalty": penalty, "scaling": scaling}
        predictions = np.empty_like(data.targets)
        for fold in range(_FOLD_COUNT):
            subset = data.select_subset(np.flatnonzero(folds != fold))
            model = BackpropTrainer(start, subset, **keywords).run_epochs(_FOLD_EPOCH_COUNT)
            predictions[folds == fold] = Network(model)(data.rows[folds == fold])
        errors[penalty] = float(np.square((predictions - data.targets) / scale).mean())
        if errors[penalty] > 2 * min(errors.values()):
            break  # A larger penalty only underfits more.
    max_error = _ERROR_MARGIN * min(errors.values())
    return max(penalty for penalty, error in errors.items() if error <= max_error)
