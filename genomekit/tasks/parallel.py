"""Scoring a batch on threads, processes, any executor, or a Dask cluster, with equal results."""

import multiprocessing
import os
import pickle
import signal
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Protocol

import cloudpickle
import numpy as np

from genomekit.errors import (
    FitnessError,
    GenomekitError,
    UsageError,
    check_integer_range,
    import_extra,
)
from genomekit.graph.table import GenomeTable
from genomekit.model.arrays import FloatArray
from genomekit.tasks.task import Task

_JOBS_PER_WORKER = 4  # Episodes vary in length, and smaller jobs balance the load.
_DEFAULT_JOB_COUNT = 64
_LOCAL_TASKS = dict[uuid.UUID, Task]()
"""For jobs that run in this process, where unpickling a class of `__main__` freezes its globals."""


class BatchScorer(Protocol):
    """Returns one score per genome of `batch`, by default on the task that it was opened with."""

    def __call__(self, batch: GenomeTable, task: Task = ..., /) -> FloatArray: ...


@contextmanager
def open_batch_scorer(
    task: Task,
    *,
    threads: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
) -> Iterator[BatchScorer]:
    """Yield a function that scores a batch, and raises `FitnessError` if scoring fails.

    `threads` is for compiled tasks, and defaults to all cores. Python fitness needs `workers`
    processes, an `executor`, or the address of a Dask `scheduler`. With either of the last two,
    `workers` is its worker count.
    """
    for name, count in ("threads", threads), ("workers", workers):
        check_integer_range(name, 1 if count is None else count, 1, 100_000)
    if executor and scheduler:
        raise UsageError("executor and scheduler are mutually exclusive; pass only one")
    with ExitStack() as stack:
        if scheduler:
            executor = stack.enter_context(_connect_dask_executor(scheduler))
        elif executor is not None and hasattr(executor, "get_executor"):
            executor = executor.get_executor(pure=False)  # A Dask client's `map` returns futures.
        elif executor is None and workers and workers > 1:
            executor = stack.enter_context(_create_process_pool(workers))

        def score_batch(batch: GenomeTable, task: Task = task, /) -> FloatArray:
            if executor is None:
                return task.score_batch(_assign_keys(batch), threads)
            return _score_remotely(executor, _get_job_count(task, workers), task, batch)

        yield score_batch


def _get_job_count(task: Task, worker_count: int | None) -> int:
    if task.is_vectorized:
        return worker_count or os.process_cpu_count() or 1
    return worker_count * _JOBS_PER_WORKER if worker_count else _DEFAULT_JOB_COUNT


def _assign_keys(batch: GenomeTable) -> GenomeTable:
    return batch if batch.first_key is not None else replace(batch, first_key=0)


def _score_remotely(
    executor: Executor, job_count: int, task: Task, batch: GenomeTable
) -> FloatArray:
    try:
        # Unlike pickle, this also serializes lambdas and functions defined in a notebook.
        pickled_task = cloudpickle.dumps(task)
    except (pickle.PicklingError, TypeError) as error:
        raise UsageError(f"the task {task.name} cannot be sent to workers: {error}") from error
    batch, chunk_size = _assign_keys(batch), -(-len(batch) // job_count)
    chunks = [batch.slice_genomes(i, i + chunk_size) for i in range(0, len(batch), chunk_size)]
    task_id = uuid.uuid4()
    if task.is_thread_safe:
        _LOCAL_TASKS[task_id] = task
    try:
        score_chunk = partial(_score_chunk, task_id, pickled_task)
        return np.concatenate(list(executor.map(score_chunk, chunks)))
    except GenomekitError:
        raise
    except Exception as error:
        raise FitnessError(f"the workers could not score {task.name}: {error!r}") from error
    finally:
        _LOCAL_TASKS.pop(task_id, None)


def _score_chunk(task_id: uuid.UUID, pickled_task: bytes, chunk: GenomeTable) -> FloatArray:
    task: Task = _LOCAL_TASKS.get(task_id) or pickle.loads(pickled_task)
    return task.score_batch(chunk, 1)


@contextmanager
def _create_process_pool(worker_count: int) -> Iterator[Executor]:
    with ProcessPoolExecutor(worker_count, initializer=_initialize_worker) as pool:
        try:
            yield pool
        except BaseException:
            pool.kill_workers()  # Waiting for their jobs would delay saving the run.
            raise


def _initialize_worker() -> None:
    """Ignore SIGINT, which the parent process handles, and exit when the parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent is not None

    def exit_with_parent() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


@contextmanager
def _connect_dask_executor(address: str) -> Iterator[Executor]:
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, set_as_default=False, timeout=10)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        yield client.get_executor(pure=False)
