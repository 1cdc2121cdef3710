from typing import Any

from genomekit.cli import arguments, console
from genomekit.cli.argument_groups import ReadArguments


def run_command(
    file: arguments.File, *, as_json: arguments.AsJson = False, reading: ReadArguments
) -> None:
    """Describe the contents of a file, and any guesses made to read it.

    A file of many networks lists their keys and fitness, and describes the selected one.

    \b
    Examples:
      genomekit info winner.pkl
      genomekit info neat-checkpoint-99 --select 1234 --json
    """
    from genomekit.formats.load import open_file
    from genomekit.formats.summary import summarise_file

    parsed_file = open_file(file, structure_only=True, **reading.parse_keywords())
    summary = summarise_file(parsed_file, reading.select)
    if as_json:
        console.print_json(summary)
        return
    networks = summary.pop("networks", [])
    for name, value in summary.items():
        for line in value if name in ("assumed", "guessed") else [_format_field(name, value)]:
            console.print_result(f"{name.replace('_', ' '):<14}{line}")
    if networks:
        console.print_result(f"\n{len(networks)} networks")
        for row in (networks[0].keys(), *(network.values() for network in networks)):
            *cells, fitness = ("none" if cell is None else cell for cell in row)
            console.print_result("".join(f"{cell:>8}  " for cell in cells) + str(fitness))


def _format_field(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        template = "{} ×{}" if name in ("activations", "aggregations") else "{}={}"
        return ", ".join(template.format(*item) for item in value.items())
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
