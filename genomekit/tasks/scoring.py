"""Scoring networks on a task."""

import warnings
from collections.abc import Iterable
from concurrent.futures import Executor
from typing import Any, overload

import numpy as np

from genomekit.errors import GenomekitWarning, UsageError
from genomekit.graph.table import GenomeTable
from genomekit.model import Genome, LayeredModel, Model, Population
from genomekit.model.arrays import FloatArray
from genomekit.tasks.parallel import open_batch_scorer
from genomekit.tasks.registry import TaskLike, resolve_task


@overload
def score(networks: Model, task: TaskLike | None = None, **options: Any) -> float: ...
@overload
def score(
    networks: Iterable[Model] | Population, task: TaskLike | None = None, **options: Any
) -> FloatArray: ...
def score(
    networks: Model | Iterable[Model] | Population,
    task: TaskLike | None = None,
    *,
    threads: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    **options: Any,
) -> float | FloatArray:
    """Score one network with the exact evaluator, or many with the task's compiled kernel.

    The two round differently, and a chaotic episode can amplify the difference.

    Args:
        networks: A network, an iterable of networks, or a population.
        task: A name, a task, a DataFrame, a fitness function, or a Gymnasium environment or its
            factory. Defaults to the task that the first network records.
        threads: The thread count for a compiled task. Defaults to all cores.
        workers: The process count for a Python task, or the worker count of `executor`.
        executor: Runs the scoring jobs.
        **options: Options of the task, such as `fitness`.

    Returns:
        A float for one network, and otherwise an array shaped (network count,).

    Raises:
        UsageError: The task or an option is invalid.
        InputError: A network has the wrong input or output count.
        FitnessError: The task raised, or returned something other than a finite number.
    """
    if isinstance(networks, Genome | LayeredModel):
        task = resolve_task(networks, task, **options)
        task.check_compatibility(networks)
        networks.check_runnable()
        return task.compute_checked_score(networks)
    models = networks.members if isinstance(networks, Population) else _list_models(networks)
    if not models:
        return np.empty(0)
    document = networks if isinstance(networks, Population) and networks.task else models[0]
    is_inherited = task is None or (isinstance(task, str) and options.get("fitness") is None)
    task = resolve_task(document, task, **options)
    if is_inherited and len({(m.task.name, m.task.fitness) for m in models if m.task}) > 1:
        name = " ".join(filter(None, (task.name, task.fitness)))
        message = f"the networks record different tasks or fitnesses, and all are scored on {name}"
        warnings.warn(message, GenomekitWarning, stacklevel=2)
    with open_batch_scorer(task, threads=threads, workers=workers, executor=executor) as scorer:
        return scorer(GenomeTable.from_models(models))


def _list_models(networks: object) -> list[Model]:
    models: list[Any] = list(networks) if isinstance(networks, Iterable) else [networks]
    for model_type in set(map(type, models)):
        if not issubclass(model_type, Genome | LayeredModel):
            raise UsageError(
                f"expected genomes or layered models as networks, got {model_type.__name__}. "
                "Open a file with `load`, and take a run's `best`."
            )
    return models
