import genomekit as gk
from genomekit.cli import arguments, console
from genomekit.cli.argument_groups import CsvArguments, PulseArguments, ReadArguments, TaskArguments


def run_command(
    file: arguments.File,
    *,
    task_name: arguments.TaskName = None,
    task_arguments: TaskArguments,
    pulses: PulseArguments,
    csv_syntax: CsvArguments,
    as_json: arguments.AsJson = False,
    reading: ReadArguments,
) -> None:
    """Score a network on a task, with the exact evaluator.

    \b
    Examples:
      genomekit score champion.json --fitness upright
      genomekit score winner.pkl --task gym:CartPole-v1 --task-option episodes=100
    """
    from genomekit.tasks.registry import resolve_task

    model = reading.load_model(file)
    options = task_arguments.parse_options(task_name, pulses, csv_syntax)
    task = resolve_task(model, task_name, **options)
    score = gk.score(model, task)
    if notice := task.describe_scoring(model.task):
        console.print_notice(notice)
    if as_json:
        record = {"task": task.name, "fitness": task.fitness, "options": task.get_options()}
        console.print_json({"score": score, **record})
    else:
        console.print_result(repr(score))
