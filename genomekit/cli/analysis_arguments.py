"""The flags that select the data of `importance` and `prune`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from genomekit.cli import arguments
from genomekit.cli.argument_groups import CsvArguments, PulseArguments, TaskArguments
from genomekit.cli.arguments import define_option
from genomekit.errors import UsageError

if TYPE_CHECKING:
    from genomekit.model import Model


@dataclass(frozen=True)
class DataArguments:
    """A task or input rows, and how to sample them."""

    task_name: arguments.TaskName = None
    inputs: Annotated[
        Path | None,
        define_option("--inputs", "ROWS.csv", "Compare the outputs on these rows, not the score."),
    ] = None
    trials: Annotated[
        int | None, define_option("--trials", "N", "The number of episodes or shuffles.")
    ] = None
    seed: Annotated[int, define_option("--seed", "N", "Selects the episodes or rows.")] = 0

    def list_files(self) -> list[str | Path | None]:
        """Return the paths that may be read, and so must not be written."""
        return [self.task_name, self.inputs]

    def parse_keywords(
        self, model: Model, task: TaskArguments, pulses: PulseArguments, csv_syntax: CsvArguments
    ) -> dict[str, Any]:
        """Return the keywords that `compute_importance` and `prune_network` share."""
        keywords = {"trials": self.trials, "seed": self.seed}
        if self.inputs is None:
            from genomekit.tasks.registry import resolve_task

            options = task.parse_options(self.task_name, pulses, csv_syntax)
            if self.task_name is None and model.task is None:
                return keywords  # The library names both alternatives in its error.
            return keywords | {"task": resolve_task(model, self.task_name, **options)}
        if self.task_name or task.parse_options(None, pulses):
            raise UsageError("--inputs cannot be combined with --task or with options of a task")
        return keywords | {"inputs": csv_syntax.read_input_rows(self.inputs, model)}
