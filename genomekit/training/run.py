"""A training run: its configuration, its limits, and its state after a generation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Annotated, Any, ClassVar, Literal

from pydantic import ConfigDict, Field, PositiveFloat, PositiveInt

from genomekit.model import Model, Population, TaskRecord
from genomekit.model.base import MAX_INTEGER
from genomekit.options import CommaSeparated, Options
from genomekit.training.history import Candidate, History
from genomekit.training.score_sources import ScoreSources, infer_score_sources
from genomekit.training.trainer import TrainerState

_LayerSize = Annotated[int, Field(ge=1, le=100_000)]


class RunLimits(Options):
    """The stop conditions of a run. The first one that is met ends it."""

    generations: PositiveInt
    target: float | None = None
    time_limit: PositiveFloat | None = None


class RunConfig(Options):
    """Everything but the task that determines a run's results. Resuming must not change it."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    algorithm: str
    seed: Annotated[int, Field(ge=0, le=MAX_INTEGER)] = 0
    hidden: Annotated[tuple[_LayerSize, ...], CommaSeparated] | None = None
    noisy: bool = False
    start_digest: str | None = Field(None, alias="start")
    data_digest: str | None = Field(None, alias="data")
    option_fingerprints: dict[str, Any] = Field(default_factory=dict, alias="given")
    """The result of `fingerprint_option` for each option of a custom task."""
    validation: Literal["position", "hash"] = "hash"
    """How the validation set is selected. Version 1 checkpoints resume with `position`."""
    settings: dict[str, Any] = Field(default_factory=dict)
    tuned_names: tuple[str, ...] = Field((), alias="tuned")
    """The keys of `settings` that were selected on the data, and so may depend on `seed`."""


@dataclass(frozen=True, repr=False, eq=False)
class Run:
    """The result of `train`, `load_run` and `from_neat_statistics`."""

    is_imported: ClassVar[bool] = False
    """Whether neat-python trained the run, which then has no task and cannot be resumed."""

    task: TaskRecord
    config: RunConfig
    limits: RunLimits
    history: History
    top_candidates: tuple[Candidate, ...]
    """The best candidates of all generations, in descending order of score."""
    trainer_state: TrainerState
    build_population: Callable[[], Population]
    stopped_by: str | None = None
    """`generations`, `target` or `time_limit`; None if the run was interrupted."""
    champion: Model | None = None
    """None until `top_candidates` are scored by the exact evaluator, as in a killed run."""
    minimize: bool = False
    """Whether a lower score is better, which is possible only if `is_imported`."""
    recorded_sources: ScoreSources | None = None
    """None for a neat-python run, and for one that began with a version 1 checkpoint."""

    @property
    def score_sources(self) -> ScoreSources:
        """The rows or episodes from which the scores of `history` and `champion` come."""
        return self.recorded_sources or infer_score_sources(self.task)

    @property
    def candidates(self) -> list[Candidate]:
        """The distinct candidates of `history` and `top_candidates`."""
        models = dict.fromkeys([*(g.best_candidate for g in self.history), *self.top_candidates])
        return [model for model in models if isinstance(model, Candidate)]

    @property
    def best(self) -> Model:
        """The champion, whose `task` record has its score by the exact evaluator."""
        return self.champion or self.top_candidates[0].model

    @property
    def score(self) -> float:
        """The score of `best`."""
        return self.best.fitness or 0.0

    @cached_property
    def population(self) -> Population:
        """The last generation, in descending order of score."""
        return self.build_population()

    @property
    def algorithm(self) -> str:
        return self.config.algorithm

    @property
    def seed(self) -> int:
        return self.config.seed

    def plot(self, *arguments: Any, **options: Any) -> Any:
        """Plot the history. Takes `path` and the keywords of `plot_history`."""
        # Imported by name, since training must not depend on the renderers.
        module = import_module("genomekit.render.history_plot")
        return module.plot_history(self, *arguments, **options)

    def __repr__(self) -> str:
        return (
            f"<Run: {self.algorithm} on {self.task.name}, {len(self.history)} generations, "
            f"score {self.score:.6g}>"
        )


class TrainingInterrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM during training. `run` has the completed generations."""

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.run = run
