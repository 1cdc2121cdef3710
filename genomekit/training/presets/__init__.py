"""The default trainer, settings and initial network of each task."""

from genomekit.tasks.control.double_pole.task import DoublePole
from genomekit.tasks.control.pendulum.task import DoublePendulum, Pendulum
from genomekit.tasks.data.supervised import SupervisedTask
from genomekit.tasks.data.toy_datasets import Colours, Xor
from genomekit.tasks.gym import GymTask
from genomekit.tasks.task import Task
from genomekit.training.presets import control, data, gym
from genomekit.training.presets.base import TrainingPreset

# Keyed by exact type: a subclass may score in ways that a tuned preset does not account for.
_PRESETS: dict[type[Task], type[TrainingPreset]] = {
    Pendulum: control.PendulumPreset,
    DoublePendulum: control.DoublePendulumPreset,
    DoublePole: control.DoublePolePreset,
    GymTask: gym.GymPreset,
    Colours: data.ColoursPreset,
    Xor: data.XorPreset,
}


def create_preset(task: Task) -> TrainingPreset:
    """Return the preset registered for the type of `task`, or the default for its interface."""
    default = data.SupervisedPreset if isinstance(task, SupervisedTask) else TrainingPreset
    return _PRESETS.get(type(task), default)(task)
