"""Presets of the control tasks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from genomekit.graph.table import GenomeTable
from genomekit.model import Model
from genomekit.model.arrays import FloatArray
from genomekit.tasks.control.double_pole.task import DoublePole
from genomekit.tasks.control.pendulum.cart import EPISODE_STEPS
from genomekit.tasks.control.pendulum.swing_up import SwingUpCurriculumTask
from genomekit.tasks.control.pendulum.task import Pendulum
from genomekit.tasks.task import Task
from genomekit.training.initialization import add_dense_layers
from genomekit.training.presets.base import SEED_OFFSET, TrainingPreset


class _MeanScoreTask(Task):
    def __init__(self, tasks: Sequence[Task]) -> None:
        self.name, self._tasks = tasks[0].name, tasks
        self.input_names, self.output_names = tasks[0].input_names, tasks[0].output_names

    def describe_data(self, role: str) -> str:
        return f"{len(self._tasks)} {role} episodes"

    def score(self, model: Model) -> float:
        return float(np.mean([task.score(model) for task in self._tasks]))

    def score_batch(self, batch: GenomeTable, threads: int | None = None) -> FloatArray:
        scores = [task.score_batch(batch, threads) for task in self._tasks]
        return np.asarray(np.mean(scores, axis=0))


class PendulumPreset(TrainingPreset):
    """Samples new random pulses for each generation, so that networks cannot overfit to them."""

    generations = 150
    hidden_sizes: Sequence[int] = (4,)
    task: Pendulum

    def __init__(self, task: Pendulum) -> None:
        super().__init__(task)
        if task.options.pulse_strength:
            self.training_task = None
            variants = [task.replace_options(pulse_seed=SEED_OFFSET + i) for i in range(6)]
            self.validation_task = _MeanScoreTask(variants)
        self.settings = {"neat": {"population": 500}, "cmaes": {"population": 128, "step": 1.0}}

    def sample_training_task(self, rng: np.random.Generator, generation: int) -> Task:
        pulse_seed = int(rng.integers(2 * SEED_OFFSET, 4 * SEED_OFFSET))
        return self.task.replace_options(pulse_seed=pulse_seed)


class DoublePendulumPreset(PendulumPreset):
    """Trains balancing first and then the swing-up, on a dense reward."""

    algorithm = "cmaes"
    generations = 3000
    hidden_sizes = (6,)
    _OUTPUT_GAIN = 0.1
    _STATE_PERTURBATION = (0, 0, 0.01, 0.005, 0, 0)
    _BALANCING_GENERATION_COUNT = 40

    def __init__(self, task: Pendulum) -> None:
        super().__init__(task)
        self.training_task = None
        if not task.options.pulse_strength:
            # A swing-up that succeeds from only one exact state can fail through rounding.
            states = np.outer([0, 1, -1], self._STATE_PERTURBATION) + task.initial_state
            variants = [task.replace_options(start=state) for state in states.tolist()]
            self.validation_task = _MeanScoreTask(variants)
        self.target = 96 * task.options.steps / EPISODE_STEPS
        restarts = {"patience": 0, "lifetime": 300, "growth": 1.0}
        self.settings = {"cmaes": {"population": 96, "step": 1.5, "biases": False, **restarts}}

    def sample_training_task(self, rng: np.random.Generator, generation: int) -> Task:
        swing_up_weight = 0.1 if generation < self._BALANCING_GENERATION_COUNT else 1.5
        return SwingUpCurriculumTask(self.task, rng, swing_up_weight)

    def make_dense_model(self, hidden_sizes: Sequence[int], rng: np.random.Generator) -> Model:
        """Return a network that outputs the cart's current speed plus a low-gain correction.

        Its cosine inputs have bias -1, so without other biases upright is an equilibrium.
        """
        genome = add_dense_layers(self.make_minimal_model(), hidden_sizes, rng)
        speed_id, output_id, gain = genome.inputs[-1], genome.outputs[0], self._OUTPUT_GAIN
        nodes = [
            replace(node, bias=-1.0) if (node.label or "").startswith("cos") else node
            for node in genome.nodes
        ]
        return genome.replace(
            nodes=[replace(n, response=gain) if n.id == output_id else n for n in nodes],
            connections=[
                replace(c, weight=1 / gain) if (c.source, c.target) == (speed_id, output_id) else c
                for c in genome.connections
            ],
        )


class DoublePolePreset(TrainingPreset):
    """Uses recurrent networks if the velocities are not observed."""

    algorithm = "cmaes"
    generations = 2000

    def __init__(self, task: DoublePole) -> None:
        super().__init__(task)
        self.target, self._is_recurrent = task.options.steps, not task.options.velocities
        self.settings = {
            "cmaes": {"biases": False, "step": 1.0, "patience": 10},
            "neat": {
                "population": 50,
                "species": 2,
                "add_node_rate": 0.02,
                "remove_connection_rate": 0.01,
                "recurrent": self._is_recurrent,
            },
        }

    def make_dense_model(self, hidden_sizes: Sequence[int], rng: np.random.Generator) -> Model:
        genome = self.make_minimal_model()
        return add_dense_layers(genome, hidden_sizes, rng, recurrent=self._is_recurrent)
