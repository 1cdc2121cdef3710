"""Progress on standard error: a bar on a terminal, and otherwise a line every few seconds."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from genomekit.cli.console import print_notice

if TYPE_CHECKING:
    from genomekit.training import Generation
    from genomekit.training.loop import TrainingLoop

ProgressUpdate = Callable[[int, str], None]
"""Takes the completed count and a status text."""

_LINE_INTERVAL_SECONDS = 2
# The preview shares the GIL with the compiler, which needs most of the time.
_PREVIEW_INTERVAL_SECONDS = 0.3


@contextmanager
def show_progress(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a callback `progress(completed_count, total)`, whose first call opens the bar."""
    update = None
    with ExitStack() as stack:

        def report_progress(completed_count: int, total: int) -> None:
            nonlocal update
            update = update or stack.enter_context(_open_progress(title, total))
            update(completed_count, "")

        yield report_progress


@contextmanager
def show_training_progress(loop: TrainingLoop) -> Iterator[Callable[[Generation], None]]:
    """Yield an `on_generation` for `loop`, and show preview scores while kernels compile."""
    initial_generation = loop.trainer.generation
    preview_scores = loop.iterate_preview_scores()
    has_started, lock = threading.Event(), threading.Lock()
    best_score = next(preview_scores, None)
    status = "starting" if best_score is None else f"best {best_score:.6g}, starting"
    title = f"training {loop.preset.task.name}"
    with _open_progress(title, loop.limits.generations, status) as update:

        def report_preview() -> None:
            while not has_started.wait(_PREVIEW_INTERVAL_SECONDS):
                if (score := next(preview_scores, None)) is None:
                    return
                with lock:
                    if not has_started.is_set():
                        update(initial_generation, f"best {score:.6g}, compiling")

        def report_generation(generation: Generation) -> None:
            with lock:
                has_started.set()
                update(generation.number, f"best {generation.best_so_far:.6g}")

        thread = threading.Thread(target=report_preview, daemon=True)
        thread.start()
        try:
            yield report_generation
        finally:
            has_started.set()
            thread.join()


@contextmanager
def _open_progress(title: str, total: int, status: str = "") -> Iterator[ProgressUpdate]:
    if not sys.stderr.isatty():
        yield _make_line_reporter(title, total, status)
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[status]}", markup=False),
    )
    with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task_id = bar.add_task(title, total=total, status=status)
        yield lambda count, status: bar.update(task_id, completed=count, status=status)


def _make_line_reporter(title: str, total: int, initial_status: str) -> ProgressUpdate:
    last_time = time.monotonic()
    if initial_status:
        print_notice(f"{title}: {initial_status}")

    def print_line(completed_count: int, status: str) -> None:
        nonlocal last_time
        if completed_count == total or time.monotonic() - last_time > _LINE_INTERVAL_SECONDS:
            last_time = time.monotonic()
            print_notice(f"{title}: {completed_count}/{total} {status}".rstrip())

    return print_line
