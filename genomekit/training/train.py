"""The `train` function."""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

from genomekit.files import StrPath
from genomekit.model import Model
from genomekit.tasks.registry import TaskLike
from genomekit.training.loop import GenerationCallback
from genomekit.training.run import Run
from genomekit.training.setup import prepare_training


def train(
    task: TaskLike | StrPath | None = None,
    *,
    algorithm: str | None = None,
    fitness: str | None = None,
    seed: int | None = None,
    population: int | None = None,
    generations: int | None = None,
    target: float | None = None,
    time_limit: float | None = None,
    start: Model | StrPath | None = None,
    hidden: int | Sequence[int] | None = None,
    noisy: bool | None = None,
    vectorized: bool = False,
    checkpoint: StrPath | None = None,
    resume: StrPath | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    on_generation: GenerationCallback | None = None,
    **options: Any,
) -> Run:
    """Train a network on a task. Omitted arguments come from `resume`, or the task's preset.

    Args:
        task: A task or its name, a CSV path, a pandas or Polars DataFrame, a Gymnasium
            environment or its factory, or a fitness function or task class.
        algorithm: `simple`, `neat`, `cmaes` or `backprop`.
        fitness: The name of one of the task's fitness functions.
        seed: By default 0. It gives the same run on any number of threads or workers.
        population: The number of networks in a generation.
        generations: Stop at this total, which includes resumed generations.
        target: Stop at this score. `math.inf` disables the task's default target.
        time_limit: Stop after the generation in which this many seconds elapse.
        start: The initial network, or a file of one in any readable format.
        hidden: The sizes of the initial network's dense hidden layers, in place of `start`.
        noisy: Whether survivors are scored again in every generation.
        vectorized: Whether the fitness function takes a `NetworkBatch`, and returns one score per
            network. The size of the batch varies between calls.
        checkpoint: Where the run is saved periodically. A failed write only warns.
        resume: The checkpoint to continue from, and the default for `checkpoint`.
        overwrite: Whether `checkpoint` may replace a file that is not of the same run.
        threads: The thread count for compiled tasks; by default all cores.
        workers: The process count for Python and Gymnasium tasks.
        executor: An executor that scores in place of `workers`.
        scheduler: The address of a Dask scheduler that scores in place of `workers`.
        on_generation: Called with each completed `Generation`.
        **options: Trainer settings and task options. Pass an ambiguous name in a dictionary,
            as `settings` or as `task_options`.

    Returns:
        The finished run, with the champion in `best`.

    Raises:
        UsageError: An argument is invalid. Nothing has been scored.
        FitnessError: A network cannot be scored. Its `run` has the completed generations.
        KeyboardInterrupt: On Ctrl-C or SIGTERM. Its `run` has the completed generations.
    """
    loop = prepare_training(
        task,
        algorithm=algorithm,
        fitness=fitness,
        seed=seed,
        population=population,
        generations=generations,
        target=target,
        time_limit=time_limit,
        start=start,
        hidden=hidden,
        noisy=noisy,
        vectorized=vectorized or None,
        checkpoint=checkpoint,
        resume=resume,
        overwrite=overwrite,
        **options,
    )
    return loop.run(
        on_generation, threads=threads, workers=workers, executor=executor, scheduler=scheduler
    )
