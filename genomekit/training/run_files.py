"""`load_run` and `save_run`, for genomekit's runs and neat-python's."""

import os
from pathlib import Path
from typing import Any

from genomekit.errors import InvalidError, Problem, UsageError
from genomekit.files import StrPath
from genomekit.formats.containers.source import Source
from genomekit.formats.custom_functions import Functions
from genomekit.formats.load import open_file
from genomekit.formats.readers.neat_python.live import make_live_context
from genomekit.formats.readers.neat_python.runs import read_run, read_run_directory
from genomekit.model import Population
from genomekit.training import checkpoints, imported_files
from genomekit.training.imported_run import ImportedRun, import_run
from genomekit.training.run import Run


def load_run(
    path: StrPath,
    *,
    config: StrPath | None = None,
    functions: Functions | None = None,
    **options: Any,
) -> Run:
    """Read a run. No code in the file is run, and its task is not imported.

    Args:
        path: A checkpoint of `train` or a file of `NeatReporter`; or neat-python's checkpoint,
            directory of checkpoints, pickled `Population` or pickled `StatisticsReporter`.
        config: neat-python's config file, for a `StatisticsReporter` that was pickled alone.
        functions: The formula of each custom activation in neat-python's files, by name.
        **options: The read options of the neat-python formats, such as `release`.

    Returns:
        The run. A champion whose outputs depend on a missing argument shows structure only.

    Raises:
        InvalidError: `path` has no run, or the file is corrupt.
        FileError: The file cannot be read.
        UsageError: An argument or an option is invalid.
    """
    for name, value in ("path", path), ("config", config or ""):
        if not isinstance(value, str | os.PathLike):
            raise UsageError(
                f"{name} must be a str or a Path, got {type(value).__name__}. "
                "`from_neat_statistics` takes a live StatisticsReporter with its neat.Config."
            )
    context = make_live_context(config, functions=functions, structure_only=True, **options)
    if Path(path).is_dir():
        record = read_run_directory(Path(path), context)
        message = "the directory has no neat-python checkpoint, such as neat-checkpoint-9"
    else:
        source = Source.from_file(path)
        record = read_run(source, context)
        message = "expected a checkpoint, with the fields run and task"
        if record is None:
            population = open_file(path, structure_only=True).contents.population
            if population and population.run:
                return _parse_run(population, path)
    if record is None:
        hint = (
            "Pass a file that --checkpoint, NeatReporter or neat-python's Checkpointer wrote; to "
            "improve a network, use --start."
        )
        raise InvalidError([Problem("not-a-checkpoint", "$", message, hint)], str(path))
    return import_run(record.generations.values(), record.minimize, record.run_id)


def save_run(run: Run, path: StrPath) -> None:
    """Write `run` to `path` atomically, for `load_run`. `train` can resume its own runs from it.

    Args:
        run: The result of `train`, `load_run` or `from_neat_statistics`.
        path: The JSON file.

    Raises:
        FileError: `path` cannot be written.
    """
    if isinstance(run, ImportedRun):
        imported_files.write_imported_run(run, path)
    else:
        checkpoints.write_checkpoint(run, path)


def _parse_run(population: Population, path: StrPath) -> Run:
    with checkpoints.translate_checkpoint_errors(path):
        checkpoints.check_version(population)
        if imported_files.is_imported_run(population):
            return imported_files.parse_imported_run(population)
        return checkpoints.parse_checkpoint(population)
