from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import genomekit as gk
from genomekit.cli import arguments, batch, console
from genomekit.cli.argument_groups import FILE_KEYWORDS, CsvArguments, ReadArguments
from genomekit.cli.arguments import define_option, parse_names
from genomekit.errors import GenomekitError, UsageError
from genomekit.files import check_writable
from genomekit.outputs import check_not_an_input

if TYPE_CHECKING:
    from genomekit.model import Model


def _list_writer_names() -> list[str]:
    from genomekit.formats.registry import get_writers

    return list(get_writers())


def run_command(
    files: arguments.Files,
    *,
    output: Annotated[
        Path,
        define_option(
            "-o --output",
            "OUT",
            "The file to write, whose extension selects the format; for many files, a directory.",
        ),
    ],
    to_format: Annotated[
        str | None,
        define_option(
            "--to",
            "FORMAT",
            "The format to write; `genomekit formats` lists them. Many files default to JSON.",
            autocompletion=_list_writer_names,
        ),
    ] = None,
    simplify: Annotated[
        bool, define_option("--simplify", None, "Remove dead structure and fold constants.")
    ] = False,
    keep_population: Annotated[
        bool, define_option("--population --all", None, "Keep every network in the file.")
    ] = False,
    input_names: arguments.InputNames = None,
    output_names: arguments.OutputNames = None,
    examples: Annotated[
        Path | None,
        define_option(
            "--examples",
            "ROWS.csv",
            "Store these inputs with their outputs, for `validate` to replay.",
        ),
    ] = None,
    csv_syntax: CsvArguments,
    reading: ReadArguments,
    overwrite: arguments.Overwrite = False,
) -> None:
    """Convert saved networks, and verify that the result computes the same outputs.

    \b
    Examples:
      genomekit convert winner.pkl --config config.txt -o winner.json
      genomekit convert winner.json -o brain.c --simplify --option prefix=brain
      genomekit convert runs/ -o exported/ --to onnx
    """
    from genomekit.formats.load import open_file
    from genomekit.formats.plugin import parse_format_options
    from genomekit.formats.registry import check_read_arguments, get_writers, select_writer
    from genomekit.formats.save import prepare_files
    from genomekit.formats.verification.agreement import attach_examples, verify_outputs
    from genomekit.model.labels import apply_labels

    if keep_population and reading.select is not None:
        raise UsageError("give --population or --select, not both")
    is_batch = batch.is_batch(files) or output.is_dir()
    writer = select_writer(Path("any.json") if is_batch else output, to_format)
    keywords = reading.parse_keywords()
    options = {
        name: keywords.pop(name) for name in writer.write_options.model_fields if name in keywords
    }
    parse_format_options(writer.write_options, options, writer.name)
    # This imports every reader, so for one file it runs only to explain a failure.
    check_arguments = partial(
        check_read_arguments, reading.from_format, keywords.keys() - FILE_KEYWORDS
    )

    def transform_model(model: Model) -> Model:
        model = apply_labels(model, parse_names(input_names), parse_names(output_names))
        if simplify:
            original, model = model, gk.simplify(model)
            verify_outputs(original, gk.Network(model), "the simplified network")
        if examples:
            model = attach_examples(model, csv_syntax.read_input_rows(examples, model))
        return model

    def convert_file(file: Path, path: Path) -> None:
        inputs = list(filter(None, (file, reading.config, examples)))
        check_not_an_input(path, inputs)
        check_writable(path)
        document: Model | gk.Population
        parsed_file = open_file(file, **keywords)
        if keep_population:
            population = parsed_file.load_population()
            document = population.replace(members=list(map(transform_model, population.members)))
        else:
            document = transform_model(parsed_file.load_model(reading.select))
        inputs += parsed_file.context.sibling_files
        if is_batch:
            data, result = prepare_files(document, path, writer.name, inputs, overwrite, options)
            batch.write_outputs(data, path, overwrite=overwrite)
        else:
            result = gk.save(
                document, path, format=writer.name, keep=inputs, overwrite=overwrite, **options
            )
        if result.dropped:
            console.print_notice(f"note: {path} leaves out {'; '.join(result.dropped)}")
        console.print_result(str(result))

    if not is_batch:
        try:
            convert_file(files[0], output)
        except GenomekitError:
            check_arguments()
            raise
        return
    check_arguments()
    suffix = "" if output.is_dir() else output.suffix.lower()
    if suffix and any(suffix in file_format.extensions for file_format in get_writers().values()):
        raise UsageError(f"many files need a directory as -o, got {output}; set the format by --to")
    extension = writer.extensions[0] if writer.extensions else f".{writer.name}"
    batch.process_files(files, output, extension, "converted", convert_file)
