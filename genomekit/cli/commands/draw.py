from pathlib import Path
from typing import Annotated

import genomekit as gk
from genomekit.cli import arguments, batch, console
from genomekit.cli.argument_groups import ReadArguments
from genomekit.cli.arguments import define_option
from genomekit.errors import UsageError
from genomekit.outputs import check_not_an_input


def run_command(
    files: arguments.Files,
    *,
    output: Annotated[
        Path,
        define_option(
            "-o --output",
            "OUT",
            "The diagram: .svg, .png, .pdf, .dot or .html. For many files, a directory.",
        ),
    ],
    to_format: Annotated[
        str, define_option("--to", "FORMAT", "For a directory: svg, png, pdf, dot or html.")
    ] = "",
    title: arguments.Title = None,
    theme: arguments.ThemeName = "light",
    input_names: arguments.InputNames = None,
    output_names: arguments.OutputNames = None,
    input_shape: Annotated[
        str | None, define_option("--input-shape", "ROWSxCOLUMNS", "Show the inputs as an image.")
    ] = None,
    values: Annotated[
        str | None, define_option("--values", "X,Y", "Show the node values for this row of inputs.")
    ] = None,
    feeding: Annotated[
        str | None,
        define_option("--feeding", "OUTPUT", "Only what feeds this output: a name or an index."),
    ] = None,
    strongest: Annotated[
        int | None, define_option("--strongest", "N", "Only the N strongest connections.")
    ] = None,
    show_disabled: Annotated[
        bool, define_option("--show-disabled", None, "Include disabled connections.")
    ] = False,
    show_dead: Annotated[
        bool, define_option("--show-dead", None, "Include nodes that feed no output.")
    ] = False,
    everything: Annotated[
        bool, define_option("--everything --all", None, "Collapse and omit nothing, at any size.")
    ] = False,
    figure: arguments.DiagramArguments,
    reading: ReadArguments,
    overwrite: arguments.Overwrite = False,
) -> None:
    """Draw saved networks.

    \b
    Examples:
      genomekit draw winner.pkl -o winner.png --input-names x,v --output-names push
      genomekit draw winner.json -o viewer.html --theme dark
      genomekit draw mario.json -o mario.svg --input-shape 13x16 --strongest 100
      genomekit draw winner.json -o figure.pdf --width 85mm --no-legend
      genomekit draw runs/ -o diagrams/ --to png
    """
    from genomekit.render.diagram.diagram import DIAGRAM_EXTENSIONS, check_diagram_path

    reading.parse_keywords()  # A malformed --option fails once, and not for each file.
    dimensions = arguments.parse_dimensions(input_shape, "--input-shape", "13x16")
    row = arguments.parse_numbers(values, float, "--values", "0.5,-1")
    extension = f".{to_format.lstrip('.').lower() or 'svg'}"
    if extension not in DIAGRAM_EXTENSIONS:
        raise UsageError(f"--to must be one of {', '.join(DIAGRAM_EXTENSIONS)}, got {to_format!r}")
    figure.check_extension(
        output.suffix if output.suffix.lower() in DIAGRAM_EXTENSIONS else extension
    )

    def draw_file(file: Path, path: Path) -> None:
        check_not_an_input(path, [file, reading.config])
        check_diagram_path(path)
        diagram = gk.draw(
            reading.load_model(file, structure_only=row is None),
            title=title,
            theme=theme,
            input_names=arguments.parse_names(input_names),
            output_names=arguments.parse_names(output_names),
            input_shape=dimensions,
            values=row,
            feeding=feeding,
            strongest=strongest,
            show_disabled=show_disabled,
            show_dead=show_dead,
            everything=everything,
            **figure.parse_keywords(),
        )
        if path == output:
            diagram.save(path)
        else:
            batch.write_outputs({path: diagram.encode(path)}, path, overwrite=overwrite)
        figure.print_omitted_notes(diagram)
        console.print_result(f"wrote {path}")

    if not batch.is_batch(files) and not output.is_dir():
        if to_format and extension != output.suffix.lower():
            raise UsageError(f"--to {to_format} does not match the extension of {output}")
        draw_file(files[0], output)
    elif output.suffix.lower() in DIAGRAM_EXTENSIONS and not output.is_dir():
        raise UsageError(f"many files need a directory as -o, got {output}; set the format by --to")
    else:
        batch.process_files(files, output, extension, "drawn", draw_file)
