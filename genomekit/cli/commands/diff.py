import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import genomekit as gk
from genomekit.cli import arguments, console
from genomekit.cli.argument_groups import (
    FILE_KEYWORDS,
    CsvArguments,
    FunctionOptions,
    ReadArguments,
    ReadOptions,
)
from genomekit.cli.arguments import define_option
from genomekit.errors import UsageError
from genomekit.files import check_writable, write_bytes
from genomekit.outputs import check_not_an_input

if TYPE_CHECKING:
    from genomekit.model import Model

_REPEAT_HELP = "Give it once for both files, or twice for one each."


def run_command(
    before: arguments.File,
    after: arguments.File,
    *,
    output: Annotated[
        Path | None,
        define_option("-o --output", "OUT", "Also write a diagram, as `draw` does, or .json."),
    ] = None,
    as_json: arguments.AsJson = False,
    everything: Annotated[
        bool, define_option("--everything --all", None, "List every change, not 20 of each kind.")
    ] = False,
    inputs: Annotated[
        Path | None,
        define_option("--inputs", "ROWS.csv", "Compare outputs on these rows, not random ones."),
    ] = None,
    csv_syntax: CsvArguments,
    title: arguments.Title = None,
    theme: arguments.ThemeName = "light",
    figure: arguments.DiagramArguments,
    configs: Annotated[
        list[Path] | None,
        define_option("--config", "FILE", f"The neat-python config file. {_REPEAT_HELP}"),
    ] = None,
    keys: Annotated[
        list[int] | None, define_option("--select", "KEY", f"One network of many. {_REPEAT_HELP}")
    ] = None,
    formats: Annotated[
        list[str] | None, define_option("--from", "FORMAT", f"Read as this format. {_REPEAT_HELP}")
    ] = None,
    options: ReadOptions = None,
    functions: FunctionOptions = None,
    overwrite: arguments.Overwrite = False,
) -> None:
    """Report what was added, removed and reweighted, and how far the outputs differ.

    \b
    Examples:
      genomekit diff parent.json child.json -o changes.png
      genomekit diff neat-checkpoint-50 neat-checkpoint-50 --select 12 --select 31 --json
    """
    from genomekit.render.diagram.diagram import check_diagram_path

    is_json_output = output is not None and output.suffix.lower() == ".json"
    figure.check_extension(output.suffix if output else "")
    if output:
        check_not_an_input(output, [before, after, inputs, *(configs or ())])
        (check_writable if is_json_output else check_diagram_path)(output)
    keywords = [
        ReadArguments(config, None, format_name, options, functions).parse_keywords()
        for config, format_name in zip(
            _expand_to_pair(configs, "--config"), _expand_to_pair(formats, "--from"), strict=True
        )
    ]
    old_model, new_model = _load_pair([before, after], keywords, keys)
    rows = csv_syntax.read_input_rows(inputs, old_model) if inputs else None
    difference = gk.diff(old_model, new_model, inputs=rows)
    if output:
        if is_json_output:
            write_bytes(output, json.dumps(difference.to_dict(), indent=2).encode())
        else:
            title = f"{before.name} → {after.name}" if title is None else title
            diagram = difference.draw(output, title=title, theme=theme, **figure.parse_keywords())
            figure.print_omitted_notes(diagram)
        console.print_notice(f"wrote {output}")
    if as_json:
        console.print_json(difference.to_dict())
    else:
        console.print_result(difference.to_text(None) if everything else str(difference))


def _expand_to_pair[T](values: list[T] | None, flag: str) -> list[T | None]:
    if values and len(values) > 2:
        raise UsageError(f"{flag} was given {len(values)} times. {_REPEAT_HELP}")
    return [values[0], values[-1]] if values else [None, None]


def _load_pair(
    paths: list[Path], keywords: list[dict[str, Any]], keys: list[int] | None
) -> list[Model]:
    """Load both files. An option or single key that suits only one of them goes to that one."""
    from genomekit.formats.containers.source import Source
    from genomekit.formats.detection import select_reader
    from genomekit.formats.load import open_file

    option_names = [
        set(select_reader(Source.from_file(path), values["format"]).read_options.model_fields)
        if values.keys() > FILE_KEYWORDS
        else set()
        for path, values in zip(paths, keywords, strict=True)
    ]
    files = []
    for index, path in enumerate(paths):
        excluded = option_names[1 - index] - option_names[index]
        values = {name: value for name, value in keywords[index].items() if name not in excluded}
        files.append(open_file(path, structure_only=True, **values))
    key_pair = _expand_to_pair(keys, "--select")
    has_many = [len(file.contents.entries) > 1 for file in files]
    if keys and len(keys) == 1 and any(has_many):
        key_pair = [keys[0] if is_selectable else None for is_selectable in has_many]
    return [file.load_model(key) for file, key in zip(files, key_pair, strict=True)]
