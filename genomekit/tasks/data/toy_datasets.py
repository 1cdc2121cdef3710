"""The tasks `colours` and `xor`."""

from typing import Any

import numpy as np

from genomekit.model.arrays import FloatArray
from genomekit.tasks.data.supervised import SupervisedTask
from genomekit.tasks.options import FitnessOptions


class Colours(SupervisedTask):
    """Classify an RGB colour as purple or yellow."""

    name, title = "colours", "Colours"
    class_colours = ("#b07cf0", "#f0c828")

    def __init__(self, /, **options: Any) -> None:
        rows = [(1, 1, 0), (1, 0, 1), (1, 0.91, 0), (0.522, 0.388, 1)]
        targets, input_names = np.eye(2)[[1, 0, 1, 0]], ("red", "green", "blue")
        fitness_options = FitnessOptions.parse(options, f"the task {self.name}")
        super().__init__(rows, targets, input_names, None, ("purple", "yellow"), fitness_options)


class Xor(SupervisedTask):
    """Exclusive or. The default fitness is that of Stanley and Miikkulainen (2002), at most 16."""

    name, title = "xor", "XOR"

    def __init__(self, /, **options: Any) -> None:
        rows, targets = [(0, 0), (0, 1), (1, 0), (1, 1)], [0, 1, 1, 0]
        fitness_options = FitnessOptions.parse(options, f"the task {self.name}")
        super().__init__(
            rows, targets, ("a", "b"), ("a xor b",), ("false", "true"), fitness_options
        )
        if fitness_options.fitness is None:
            self.fitness = None

    def score_outputs(self, outputs: FloatArray, targets: FloatArray) -> FloatArray:
        if self.fitness:
            return super().score_outputs(outputs, targets)
        return np.asarray(np.fmax(4 - np.abs(outputs - targets).sum(axis=(-2, -1)), 0) ** 2)
