"""The base class of tasks that the episode kernel scores."""

from abc import abstractmethod

from genomekit.graph.table import GenomeTable
from genomekit.model.arrays import FloatArray
from genomekit.tasks.episodes.dynamics import Dynamics, DynamicsEpisode, EpisodeSpec
from genomekit.tasks.task import ControlTask, EpisodeBatch


class DynamicsTask(ControlTask):
    """A control task whose exact episodes and whose kernel run the same `Dynamics`."""

    is_deterministic = is_vectorized = is_thread_safe = True

    @abstractmethod
    def get_dynamics(self) -> Dynamics:
        """Return the functions of a step."""

    @abstractmethod
    def list_episodes(self) -> list[EpisodeSpec]:
        """Return the episodes that make up a score. `start` runs the first."""

    def get_trial_count(self) -> int:
        return 32

    def start(self) -> DynamicsEpisode:
        return DynamicsEpisode(self.get_dynamics(), self.list_episodes()[0])

    def start_batch(self, count: int) -> EpisodeBatch:
        from genomekit.tasks.episodes.batch import CompiledEpisodeBatch

        episodes, counts = self.list_episodes(), (len(self.input_names), len(self.output_names))
        step_function = self.get_dynamics().compile_step(episodes, *counts)
        return CompiledEpisodeBatch(step_function, episodes[0], count)

    def score_batch(self, batch: GenomeTable, threads: int | None = None) -> FloatArray:
        self.check_compatibility(batch)
        return self.get_dynamics().score_batch(batch, self.list_episodes(), threads)
