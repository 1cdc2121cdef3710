"""The rows or episodes from which the scores of a run come."""

from genomekit.model import TaskRecord
from genomekit.model.base import Text
from genomekit.options import Options
from genomekit.tasks.gym_sources import GYM_PREFIX


class ScoreSources(Options):
    """Noun phrases such as "27 validation rows". Each is None if it is not known."""

    history: Text | None = None
    """The data of the scores in `Run.history`."""
    champion: Text | None = None
    """The data of the score of `Run.champion`."""
    is_top_only: bool = False
    """Whether the history's mean and median cover only each generation's top candidates."""


def infer_score_sources(record: TaskRecord) -> ScoreSources:
    """Return what `record` implies for a checkpoint that stores no sources, as in version 1."""
    if record.name in ("xor", "colours"):
        return ScoreSources(history="training rows", is_top_only=record.name == "colours")
    if record.data:  # The row count decided whether there was a validation set.
        return ScoreSources(history="training or validation rows", is_top_only=True)
    has_pulses = record.name == "pendulum" and record.options.get("pulse_strength")
    if has_pulses or record.name == "double-pendulum" or record.name.startswith(GYM_PREFIX):
        return ScoreSources(history="validation episodes", is_top_only=True)
    if record.name in ("pendulum", "double-pole"):
        return ScoreSources(history="training episodes")
    return ScoreSources()
