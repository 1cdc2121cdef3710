from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import genomekit as gk
from genomekit.cli import arguments, console
from genomekit.cli.argument_groups import FunctionOptions, parse_function_flags
from genomekit.cli.arguments import define_option
from genomekit.errors import UsageError
from genomekit.outputs import check_not_an_input


def run_command(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="RUN...",
            help="A checkpoint or a NeatReporter file; or neat-python's checkpoint, directory of "
            "checkpoints or pickled StatisticsReporter.",
        ),
    ],
    *,
    output: Annotated[Path, define_option("-o --output", "OUT", "A .png, .svg or .pdf file.")],
    kind: Annotated[
        str, define_option("--kind", "fitness|species|size", "What to plot by generation.")
    ] = "fitness",
    labels: Annotated[
        str | None,
        define_option(
            "--labels", "A,B", "A name for each run, where equal names form a group; or each group."
        ),
    ] = None,
    group: Annotated[
        list[str] | None,
        define_option("--group", "NAME=PATTERN", "Group the RUNs that match PATTERN. Repeatable."),
    ] = None,
    separate: Annotated[
        bool, define_option("--separate", None, "A line for each run, instead of a band for seeds.")
    ] = False,
    title: arguments.Title = None,
    log_scale: Annotated[
        bool, define_option("--log-scale", None, "Use a logarithmic y axis.")
    ] = False,
    theme: arguments.ThemeName = "light",
    figure: arguments.FigureArguments,
    config: Annotated[
        Path | None, define_option("--config", "FILE", "The config of a neat-python run.")
    ] = None,
    function: FunctionOptions = None,
    overwrite: arguments.Overwrite = False,
) -> None:
    """Plot the fitness, species or network size of one run or several.

    Runs that differ only in their seeds are drawn as their median and quartile band.

    \b
    Examples:
      genomekit plot run.json -o fitness.png
      genomekit plot checkpoints/ -o species.svg --kind species
      genomekit plot neat-*.json cmaes-*.json -o seeds.pdf --width 85mm
      genomekit plot old/*.json new/*.json -o both.png --group 'old=old/*' --group 'new=new/*'
      genomekit plot seed1.json seed2.json statistics.pkl -o size.png --kind size
    """
    from genomekit.render.history_plot import parse_plot_kind, plot_runs
    from genomekit.render.plotting import check_plot_path
    from genomekit.training.run_groups import group_runs

    kind, keywords = parse_plot_kind(kind), figure.parse_keywords()
    if group and (labels or separate):
        raise UsageError("--group cannot be combined with --labels or --separate")
    check_not_an_input(output, [*files, config])
    check_plot_path(output)
    functions = parse_function_flags(function)
    file_names = [file.absolute().name for file in files]
    if len(set(file_names)) < len(files):
        file_names = list(map(str, files))
    names = _match_groups(group, files, file_names) if group else arguments.parse_names(labels)
    runs = [gk.load_run(file, config=config, functions=functions) for file in files]
    separate = separate or (kind == "species" and not names)
    groups = group_runs(runs, names or None, default_names=file_names, separate=separate)
    plot_runs(groups, output, kind=kind, title=title, log_scale=log_scale, theme=theme, **keywords)
    console.print_result(f"wrote {output}")


def _match_groups(flags: Sequence[str], files: Sequence[Path], names: Sequence[str]) -> list[str]:
    """Return for each of `files` the `--group` that matches it, or else its entry in `names`."""
    matches: dict[Path, str] = {}
    for flag in flags:
        name, _, pattern = flag.rpartition("=")
        if not (name and pattern and Path(pattern).parts):
            raise UsageError(f"--group must be NAME=PATTERN, such as 'neat=neat-*', got {flag!r}")
        if not (members := [file for file in files if file.match(pattern)]):
            raise UsageError(f"the pattern of --group {flag!r} matches none of the RUN arguments")
        for file in members:
            if matches.setdefault(file, name) != name:
                raise UsageError(f"{file} matches both --group {matches[file]} and --group {name}")
    return [matches.get(file, name) for file, name in zip(files, names, strict=True)]
