"""The interfaces that a task implements."""

import math
import reprlib
import traceback
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Real
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from genomekit.errors import FitnessError, InputError
from genomekit.graph.table import GenomeTable
from genomekit.model import Model, TaskRecord
from genomekit.model.arrays import FloatArray, IntArray
from genomekit.options import Options
from genomekit.runtime.network import Network
from genomekit.tasks.geometry import CartGeometry

Purpose = Literal["score", "start", "resume"]
"""Why a task is built for a saved network: to score it, train from it, or continue its run."""

_MEASURED_STEP_COUNT = 2000
_PACKAGE_DIRECTORY = Path(__file__).parent.parent


class Task(ABC):
    """Assigns a score to a network; higher is better.

    A subclass sets `input_names` and `output_names`, and implements `score`.

    Attributes:
        name: The name that saved files record.
        title: The heading of an animation. Defaults to `name` without its directory.
        fitness: The name of the selected fitness function, if the task has several.
        trial_name: What the results of `create_trial` are, in the plural.
        options_type: The model of a built-in task's options.
        has_fingerprinted_options: Whether checkpoints of every version identify the scalar options.
        is_vectorized: Whether `score_batch` is much faster on one large batch than on small ones.
        is_thread_safe: Whether threads may share this object, instead of scoring on copies.
        benefits_from_workers: Whether scoring is slow Python that is safe to run in worker
            processes. The command then uses all cores.
    """

    name: str
    input_names: Sequence[str]
    output_names: Sequence[str]
    title: str | None = None
    fitness: str | None = None
    trial_name: str = "evaluations"
    options_type: ClassVar[type[Options]] = Options
    has_fingerprinted_options: ClassVar[bool] = False
    is_vectorized: bool = False
    is_thread_safe: bool = False
    benefits_from_workers: bool = False

    @abstractmethod
    def score(self, model: Model) -> float:
        """Return the score of `model`, computed with the exact evaluator."""

    def score_batch(self, batch: GenomeTable, threads: int | None = None) -> FloatArray:
        """Return one score per genome of `batch`. Overrides with a kernel run it on `threads`."""
        self.check_compatibility(batch)
        return np.array([self.compute_checked_score(genome) for genome in batch])

    def compute_checked_score(self, model: Model) -> float:
        """Return `score(model)`. Raises `FitnessError` if that raises or is not a finite number."""
        cause = None
        try:
            score = self.score(model)
        except (Exception, SystemExit) as error:
            cause, problem = error, describe_exception(error)
        else:
            if isinstance(score, Real | np.bool_) and math.isfinite(score):
                return float(score)
            problem = f"returned {reprlib.repr(score)} instead of a finite number"
        subject = "the network" if model.key is None else f"genome {model.key}"
        failure = FitnessError(f"{self.name} {problem} for {subject} {model}")
        failure.genome = model
        raise failure from cause

    def check_compatibility(self, networks: Model | GenomeTable) -> None:
        """Raise `InputError` unless `networks` have this task's input and output counts."""
        expected = len(self.input_names), len(self.output_names)
        actual = networks.input_count, networks.output_count
        if actual != expected:
            raise InputError(
                f"the task {self.name} needs {expected[0]} inputs and {expected[1]} outputs, "
                f"but the network has {actual[0]} and {actual[1]}"
            )

    def measure_inputs(self, model: Model) -> FloatArray:
        """Return rows shaped (row count, input count) that span the inputs of `model`, if known."""
        return np.empty((0, model.input_count))

    def create_trial(self, seed: int) -> Task:
        """Return this task with the episode or perturbed start that `seed`, below 2**31, selects.

        By default it is this task itself, which suffices if each score draws new random numbers.
        """
        return self

    def get_trial_count(self) -> int:
        """Return how many results of `create_trial` an analysis averages by default."""
        return 8

    def resolve_options(self, model: Model) -> Self:
        """Return this task with a value for each option whose default depends on `model`."""
        return self

    def get_options(self) -> dict[str, Any]:
        """Return the JSON keywords, other than `fitness`, that rebuild this task."""
        return {}

    def create_record(self, score: float) -> TaskRecord:
        """Return what a saved network with this `score` records of the task."""
        options = self.get_options()
        return TaskRecord(name=self.name, fitness=self.fitness, score=score, options=options)

    def compute_digest(self) -> str | None:
        """Return a hash of the task's data, if it has any."""
        return None

    def exclude_training_data(self) -> Self:
        """Return this task such that it scores no data that training on it uses."""
        return self

    def exclude_recorded_data(
        self, record: TaskRecord | None, purpose: Purpose, option_names: Collection[str]
    ) -> Self:
        """Return this task such that it scores no data that the network of `record` trained on.

        `option_names` are those of the options that the user supplied.
        """
        return self

    def describe_setup(self) -> str | None:
        """Return a notice of what the task inferred from its data, if anything."""
        return None

    def describe_data(self, role: str) -> str | None:
        """Return a phrase such as "10 validation episodes" for what `score` covers, if known."""
        return None

    def describe_scored_rows(self) -> str | None:
        """Return a phrase such as "30 held-out rows", if the task has a holdout option."""
        return None

    def describe_scoring(self, record: TaskRecord | None) -> str | None:
        """Return a notice of the data on which the network of `record` is scored, if needed."""
        return None


class Episode(Protocol):
    """One run of a `ControlTask`. If it has a method `close`, recording it calls that."""

    @property
    def score(self) -> float:
        """The cumulative score."""

    @property
    def done(self) -> bool:
        """Whether the episode has ended."""

    @property
    def state(self) -> Sequence[float]:
        """The values of the task's `state_names`. Required only if there are any."""

    def observe(self) -> list[float]:
        """Return the network's inputs for the next step."""

    def step(self, outputs: Sequence[float]) -> None:
        """Apply the network's `outputs` for one time step."""


class RenderedEpisode(Episode, Protocol):
    """An episode that draws itself."""

    def render_frame(self) -> Any:
        """Return a pygame Surface, a Pillow image, or a uint8 array shaped (height, width, 3)."""


class PulsedEpisode(Episode, Protocol):
    """An episode of a `PulsedTask`."""

    step_count: int

    def apply_impulse(self, impulse: float) -> None:
        """Change the state by a horizontal `impulse`, in m/s."""


class EpisodeBatch(Protocol):
    """Episodes that advance together. Row `k` of each array belongs to episode `k`."""

    @property
    def states(self) -> FloatArray:
        """The values of the task's `state_names`."""

    @property
    def scores(self) -> FloatArray:
        """The cumulative scores."""

    @property
    def done(self) -> NDArray[np.bool_]:
        """Whether each episode has ended."""

    def observe(self) -> FloatArray:
        """Return the inputs for the next step."""

    def step(self, outputs: FloatArray) -> None:
        """Apply `outputs` to the episodes that have not ended."""


class _EpisodeList:
    """An `EpisodeBatch` of separate `episodes`."""

    def __init__(self, episodes: Sequence[Episode]) -> None:
        self._episodes = episodes

    @property
    def states(self) -> FloatArray:
        return np.array([episode.state for episode in self._episodes], np.float64)

    @property
    def scores(self) -> FloatArray:
        return np.array([episode.score for episode in self._episodes], np.float64)

    @property
    def done(self) -> NDArray[np.bool_]:
        return np.array([episode.done for episode in self._episodes], np.bool_)

    def observe(self) -> FloatArray:
        return np.array([episode.observe() for episode in self._episodes], np.float64)

    def step(self, outputs: FloatArray) -> None:
        for episode, row in zip(self._episodes, outputs.tolist(), strict=True):
            if not episode.done:
                episode.step(row)


class ControlTask(Task):
    """A task that runs in episodes. A subclass implements `start`.

    An animation shows its cart if it has `cart_geometry`, else its frames if its episodes have a
    method `render_frame`, and else traces of its state or inputs.

    Attributes:
        step_seconds: The simulated duration of one step.
        state_names: The names of the values in `Episode.state`, which a rollout records.
        pulses: The impulse in m/s that each episode receives before a step, by step index.
        cart_geometry: How to draw the state as a cart with rods.
        renders_frames: Whether the episode of `start_rendering` has frames. By default, whether it
            has a method `render_frame`.
        is_deterministic: Whether equal outputs are certain to give equal episodes. An animation
            then replays the episode for its frames, instead of storing them.
    """

    trial_name = "episodes"
    step_seconds: float = 1 / 30
    state_names: Sequence[str] = ()
    pulses: Mapping[int, float] = {}
    cart_geometry: CartGeometry | None = None
    renders_frames: bool | None = None
    is_deterministic: bool = False

    @abstractmethod
    def start(self) -> Episode:
        """Return a new episode. Training is reproducible if equal outputs give equal episodes."""

    def start_batch(self, count: int) -> EpisodeBatch:
        """Return `count` new episodes like that of `start`, which advance together."""
        return _EpisodeList([self.start() for _ in range(count)])

    def start_rendering(self) -> Episode:
        """Return an episode to animate. Override this if rendering needs a setup of its own."""
        return self.start()

    def score(self, model: Model) -> float:
        self.check_compatibility(model)
        return run_episode(Network(model), self.start())

    def measure_inputs(self, model: Model) -> FloatArray:
        network, rows = Network(model), list[list[float]]()
        with open_episode(self.start()) as episode:
            while not episode.done and len(rows) < _MEASURED_STEP_COUNT:
                rows.append(episode.observe())
                episode.step(network(rows[-1]))
        return np.reshape(rows, (-1, model.input_count))

    def describe_data(self, role: str) -> str:
        return f"{role} episodes"

    def compute_action_indices(self, outputs: FloatArray) -> IntArray | None:
        """Return the index of the action for each row of `outputs`, if actions are discrete."""
        return None

    def compute_extra_columns(self, outputs: FloatArray, pulses: FloatArray) -> dict[str, Any]:
        """Return further columns, by name, for a rollout with these `outputs` and `pulses`."""
        actions = self.compute_action_indices(outputs)
        return {} if actions is None else {"action": actions.astype(np.float64)}


class PulsedTask(ControlTask):
    """A control task of at most `max_step_count` steps that impulses can disturb."""

    max_step_count: int

    @abstractmethod
    def start(self) -> PulsedEpisode: ...

    @abstractmethod
    def replace_pulses(self, strength: float, seed: int) -> Self:
        """Return a copy with random pulses of up to `strength` m/s, drawn from `seed`."""

    @abstractmethod
    def is_in_goal(self, state: Sequence[float]) -> bool:
        """Return whether `state` is in the region where the score increases."""

    def compute_extra_columns(self, outputs: FloatArray, pulses: FloatArray) -> dict[str, Any]:
        return super().compute_extra_columns(outputs, pulses) | {"pulse": pulses}


def describe_exception(error: BaseException) -> str:
    """Return "raised ..." with the last line of the user's code in the traceback of `error`."""
    frames = traceback.extract_tb(error.__traceback__)
    user_frames = [f for f in frames if _PACKAGE_DIRECTORY not in Path(f.filename).parents]
    frame = (user_frames or frames)[-1]
    return f"raised {error!r} ({frame.filename}, line {frame.lineno})"


@contextmanager
def open_episode[E: Episode](episode: E) -> Iterator[E]:
    """Yield `episode`, and then call its method `close` if it has one."""
    try:
        yield episode
    finally:
        if hasattr(episode, "close"):
            episode.close()


def run_episode(network: Network, episode: Episode) -> float:
    """Step `episode` with the outputs of `network` until it ends, and return its score."""
    while not episode.done:
        episode.step(network(episode.observe()))
    return episode.score
