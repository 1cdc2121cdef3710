"""Conversion of a live `StatisticsReporter` to a run."""

import os
from typing import Any

from genomekit.errors import UsageError
from genomekit.formats.custom_functions import Functions
from genomekit.formats.readers.neat_python import objects
from genomekit.formats.readers.neat_python.generations import parse_statistics
from genomekit.integrations.conversion import make_converter
from genomekit.training.imported_run import import_run
from genomekit.training.run import Run


def from_neat_statistics(
    statistics: object, config: object = None, *, functions: Functions | None = None, **options: Any
) -> Run:
    """Return the run that a live `neat.StatisticsReporter` has recorded so far.

    Args:
        statistics: The reporter. Its first generation gets the number 1.
        config: The `neat.Config`, or the path of its file. Without it, champions show structure
            only.
        functions: The formula of each custom activation that cannot be derived, by name.
        **options: The options of `from_neat_python`.

    Raises:
        UsageError: `statistics` has another type or no generation, or an argument is invalid.
    """
    if not objects.is_statistics(statistics):
        actual = type(statistics).__name__
        raise UsageError(f"statistics must be a neat.StatisticsReporter, got {actual}")
    if not isinstance(config, str | os.PathLike | None) and not hasattr(config, "genome_config"):
        raise UsageError(f"config must be a neat.Config or its path, got {type(config).__name__}")
    records, minimize = parse_statistics(statistics, make_converter(config, functions, options))
    if not records:
        raise UsageError(
            "statistics has no generations; pass it to population.add_reporter before "
            "population.run"
        )
    return import_run(records, minimize)
