import os
import tempfile
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import genomekit as gk
from genomekit.cli import arguments, console
from genomekit.cli.argument_groups import CsvArguments, PulseArguments, ReadArguments, TaskArguments
from genomekit.cli.arguments import define_option
from genomekit.cli.progress import show_training_progress
from genomekit.errors import FileError, FitnessError, UsageError
from genomekit.files import check_writable
from genomekit.interrupts import defer_interrupts
from genomekit.outputs import SharedOutput, check_not_an_input, find_unused_path

if TYPE_CHECKING:
    from genomekit.tasks.task import Task
    from genomekit.training import Run


def _print_option_help(is_requested: bool) -> None:
    if not is_requested:
        return
    from genomekit.tasks.registry import get_task_help
    from genomekit.training.algorithms.registry import TRAINERS

    trainer_help = {name: trainer.settings_type.get_help() for name, trainer in TRAINERS.items()}
    for flag, help_by_owner in (("--task-option", get_task_help()), ("--set", trainer_help)):
        for owner, help_by_option in help_by_owner.items():
            console.print_result(owner)
            for name, help_text in help_by_option.items():
                console.print_result(f"    {flag} {name}=...  {help_text}")
    raise typer.Exit


def run_command(
    task_name: Annotated[
        str | None,
        typer.Argument(
            metavar="TASK",
            help="pendulum, double-pendulum, double-pole, xor, colours, FILE.csv, gym:ID "
            "or module:name.",
        ),
    ] = None,
    *,
    output: Annotated[Path, define_option("-o --output", "OUT.json", "The champion's file.")],
    algorithm: Annotated[
        str | None, define_option("--algorithm", "NAME", "simple, neat, cmaes or backprop.")
    ] = None,
    seed: Annotated[int | None, define_option("--seed", "N", "By default 0.")] = None,
    population: Annotated[
        int | None, define_option("--population", "N", "Networks per generation.")
    ] = None,
    generations: Annotated[
        int | None, define_option("--generations", "N", "Stop after this many in all, or epochs.")
    ] = None,
    target: Annotated[
        float | None, define_option("--target", "SCORE", "Stop at this score; inf for never.")
    ] = None,
    time_limit: Annotated[
        float | None, define_option("--time-limit", "SECONDS", "Stop after this duration.")
    ] = None,
    start: Annotated[
        Path | None, define_option("--start", "FILE", "Start from this network, in any format.")
    ] = None,
    hidden: Annotated[
        str | None, define_option("--hidden", "N,N", "Start with dense layers of these sizes.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        define_option("--set", "NAME=VALUE", "A setting of the trainer. May be repeated."),
    ] = None,
    task_arguments: TaskArguments,
    list_options: Annotated[
        bool,
        define_option(
            "--list-options",
            None,
            "List the names for --task-option and --set, and exit.",
            callback=_print_option_help,
            is_eager=True,
        ),
    ] = False,
    csv_syntax: CsvArguments,
    pulses: PulseArguments,
    noisy: Annotated[
        bool | None, define_option("--noisy", None, "Score survivors again in every generation.")
    ] = None,
    vectorized: Annotated[
        bool | None,
        define_option("--vectorized", None, "The fitness function takes a NetworkBatch."),
    ] = None,
    checkpoint: Annotated[
        Path | None, define_option("--checkpoint", "FILE", "Save the run here every few seconds.")
    ] = None,
    resume: Annotated[
        Path | None, define_option("--resume", "FILE", "Resume from a checkpoint.")
    ] = None,
    plot: Annotated[
        Path | None, define_option("--plot", "FILE", "Plot the history, as .png, .svg or .pdf.")
    ] = None,
    threads: Annotated[
        int | None, define_option("--threads", "N", "For compiled tasks; by default all cores.")
    ] = None,
    workers: Annotated[
        int | None,
        define_option(
            "--workers", "N", "Processes; by default one per core for Gymnasium, else one."
        ),
    ] = None,
    scheduler: Annotated[
        str | None, define_option("--scheduler", "ADDRESS", "Score on this Dask cluster.")
    ] = None,
    reading: ReadArguments,
    overwrite: arguments.Overwrite = False,
) -> None:
    """Train a network on a task and save the champion. Ctrl-C saves the best so far.

    --config, --select, --from and --option apply to the file given with --start.

    \b
    Examples:
      genomekit train pendulum -o pendulum.json --fitness centred --seed 1
      genomekit train flowers.csv -o flowers.json --task-option outputs=species
      genomekit train gym:CartPole-v1 -o better.json --start winner.pkl
      genomekit train double-pendulum -o double.json --checkpoint run.json
      genomekit train double-pendulum -o double.json --resume run.json
    """
    from genomekit.formats.registry import select_writer
    from genomekit.training import TrainingInterrupted
    from genomekit.training.setup import prepare_training

    if start is None and reading != ReadArguments():
        raise UsageError(
            "--config, --select, --from, --option and --function require --start; "
            "the trainer takes --set, and the task --task-option"
        )
    inputs = [start, reading.config, Path(task_name) if task_name else None]
    _check_output_paths([output, checkpoint or resume, plot], inputs)
    check_not_an_input(output, [resume])
    select_writer(output, None)
    if not overwrite and _is_checkpoint(output):
        raise UsageError(f"{output} is a checkpoint; choose another name, or give --overwrite")
    champion_output = SharedOutput(output)
    if plot:
        from genomekit.render.plotting import check_plot_path

        check_plot_path(plot)
    loop = prepare_training(
        task_name,
        algorithm=algorithm,
        seed=seed,
        population=population,
        generations=generations,
        target=target,
        time_limit=time_limit,
        start=reading.load_model(start) if start else None,
        hidden=hidden,
        noisy=noisy,
        vectorized=vectorized,
        checkpoint=checkpoint,
        resume=resume,
        overwrite=overwrite,
        settings=arguments.parse_assignments(settings),
        task_options=task_arguments.parse_options(task_name, pulses, csv_syntax),
    )
    if notice := loop.preset.task.describe_setup():
        console.print_notice(notice)
    if workers is None and scheduler is None and loop.preset.task.benefits_from_workers:
        workers = threads or os.process_cpu_count()
    with defer_interrupts():
        try:
            with show_training_progress(loop) as callback:
                run = loop.run(callback, threads=threads, workers=workers, scheduler=scheduler)
        except TrainingInterrupted as interruption:
            run = interruption.run
        except FitnessError as error:
            if error.run and not loop.has_checkpoint:
                console.print_notice(f"{_save_fallback(error.run, output)}\nIt is the best so far.")
            raise
        # An interrupted run may be an accidental rerun, so it must not replace the earlier result.
        keep_existing = run.stopped_by is None and not (resume or overwrite)
        try:
            with champion_output.reserve_path(keep_existing=keep_existing) as path:
                result = gk.save(run.best, path, keep=filter(None, inputs), overwrite=overwrite)
        except gk.GenomekitError:
            console.print_notice(_save_fallback(run, output))
            raise
        console.print_result(f"{result}\n{_format_summary(run, loop.preset.task)}")
    if plot:
        run.plot(plot)
        console.print_result(f"wrote {plot}")
    if run.stopped_by is None:
        saved_checkpoint = loop.has_checkpoint and loop.checkpoint
        hint = f"; continue with --resume {saved_checkpoint.path}" if saved_checkpoint else ""
        console.print_notice(f"interrupted{hint}")
        raise typer.Exit(130)
    if loop.checkpoint and not loop.has_checkpoint:
        raise FileError(f"the checkpoint {loop.checkpoint.path} could not be written")


def _check_output_paths(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    paths = list(filter(None, outputs))
    for first, second in combinations(paths, 2):
        if first.resolve() == second.resolve():
            raise UsageError(f"{first} is named for two files; give each its own name")
    for path in paths:
        check_not_an_input(path, inputs)
        check_writable(path)


def _save_fallback(run: Run, output: Path) -> str:
    """Save the champion as JSON beside `output`, or else in the temporary directory."""
    try:
        with SharedOutput(find_unused_path(output)).reserve_path(keep_existing=True) as path:
            return str(gk.save(run.best, path))
    except FileError:
        return str(gk.save(run.best, Path(tempfile.mkdtemp(prefix="genomekit-"), "champion.json")))


def _is_checkpoint(path: Path) -> bool:
    try:
        return path.is_file() and bool(gk.load_run(path))
    except gk.GenomekitError:
        return False


def _format_summary(run: Run, task: Task) -> str:
    metric = f" ({run.task.fitness})" if run.task.fitness else ""
    if run.champion is None:
        metric = " (by the trainer's own measure)"
    elif run.task.data and (scored_rows := task.describe_scored_rows()):
        metric = f" ({task.fitness} on {scored_rows})"
    count = len(run.history)
    return f"score {run.score:.6g}{metric} after {count} generation{'s' * (count != 1)}"
