"""Field types and checks that the options of several tasks share."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from genomekit.errors import UsageError, suggest_name
from genomekit.model.base import MAX_INTEGER
from genomekit.options import Options

StepCount = Annotated[int, Field(ge=1, le=10_000_000)]
Seed = Annotated[int, Field(ge=0, le=MAX_INTEGER)]


class FitnessOptions(Options):
    """The options of a task that has several fitness functions."""

    fitness: str | None = Field(None, description="The name of the fitness function.")

    def select_fitness(self, choices: Sequence[str], default: str, task_name: str) -> str:
        """Return `fitness` in lower case, or `default`. Raises `UsageError` if not in `choices`."""
        fitness = default if self.fitness is None else self.fitness.lower()
        if fitness not in choices:
            hint = suggest_name(fitness, choices)
            raise UsageError(f"the task {task_name} has no fitness {self.fitness!r}. {hint}")
        return fitness
