"""Saving of a network or a population in any format."""

import zlib
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from genomekit.errors import ExportError, FileError, MissingDependencyError, UsageError
from genomekit.files import StrPath, check_writable, read_bytes, write_atomically
from genomekit.formats.plugin import parse_format_options
from genomekit.formats.redaction import redact_document
from genomekit.formats.registry import select_writer
from genomekit.formats.verification.agreement import Agreement, verify_outputs
from genomekit.model import Genome, LayeredModel, Model, Population
from genomekit.outputs import check_not_an_input


@dataclass(frozen=True)
class SaveResult:
    """The result of `save`.

    Attributes:
        paths: The output file, followed by its companion files.
        format: The name of the format.
        dropped: What the format cannot store. None of it affects the outputs.
        agreement: How closely the export reproduced the source's outputs, if it was run.
        unchecked: The reason that an executable export was not run.
    """

    paths: tuple[Path, ...]
    format: str
    dropped: tuple[str, ...] = ()
    agreement: Agreement | None = None
    unchecked: str | None = None

    def __str__(self) -> str:
        status = self.agreement or (self.unchecked and f"not checked: {self.unchecked}")
        paths = " and ".join(map(str, self.paths))
        return f"wrote {paths} ({status})" if status else f"wrote {paths}"


def save(
    document: Model | Population,
    path: StrPath,
    *,
    format: str | None = None,
    keep: Iterable[StrPath] = (),
    overwrite: bool = False,
    **options: Any,
) -> SaveResult:
    """Write a network or a population atomically. After an error, nothing has been written.

    An executable export is first verified on probe rows in its own runtime, if that is installed.

    Args:
        document: The network or the population.
        path: The output file.
        format: The name of the format. By default the extension of `path` selects it.
        keep: Files that must not be replaced, such as the inputs of a conversion.
        overwrite: Replace a companion file even if the user wrote or edited it.
        **options: The format's write options.

    Raises:
        ExportError: The format cannot express the network, or the export's outputs differ.
        FileError: A file cannot be written, or replacing it requires `overwrite`.
        UsageError: An argument or an option is invalid, or an output is in `keep`.
    """
    files, result = prepare_files(document, Path(path), format, keep, overwrite, options)
    with ExitStack() as stack:
        for target, data in files.items():
            stack.enter_context(write_atomically(target)).write_bytes(data)
    return result


def prepare_files(
    document: Model | Population,
    path: Path,
    format: str | None,
    keep: Iterable[StrPath],
    overwrite: bool,
    options: Mapping[str, Any],
) -> tuple[dict[Path, bytes], SaveResult]:
    """Do all of `save` but the writing, and return each file's content by path with the result."""
    if not isinstance(document, Genome | LayeredModel | Population):
        type_name = type(document).__name__
        raise UsageError(f"document must be a network or a population, got {type_name}")
    document, writer = redact_document(document), select_writer(path, format)
    options = parse_format_options(writer.write_options, options, f"the format {writer.name}")
    check_writable(path)
    for network in document.members if isinstance(document, Population) else [document]:
        network.check_runnable()
    if not isinstance(document, Population):
        assert writer.write is not None
        export = writer.write(document, options)
    elif writer.write_population:
        export = writer.write_population(document)
    else:
        raise ExportError(f"{writer.name} stores one network; select one, or save as .json")

    if path.suffix.lower() in export.companions:
        raise UsageError(f"{path} is the path of a companion file; use another extension")
    files = {path: export.data}
    files |= {path.with_suffix(extension): data for extension, data in export.companions.items()}
    _check_replaceable(files, path, list(map(Path, keep)), overwrite)

    agreement, unchecked = None, export.unchecked
    if export.run and not isinstance(document, Population):
        subject = f"the {writer.name} export"
        try:
            agreement = verify_outputs(document, export.run, subject, export.tolerance)
        except MissingDependencyError as error:
            unchecked = str(error)
    return files, SaveResult(tuple(files), writer.name, tuple(export.dropped), agreement, unchecked)


def add_checksum_comment(text: bytes) -> bytes:
    """Prefix a companion file's `text` with a `#` line by which `save` detects later edits."""
    comment = b"# Written by genomekit; once edited, never replaced. %08x\n" % zlib.crc32(text)
    return comment + text


def _check_replaceable(
    files: Mapping[Path, bytes], output_path: Path, keep: list[Path], overwrite: bool
) -> None:
    for target in filter(Path.is_file, files):
        check_not_an_input(target, keep)
        if target == output_path or overwrite:
            continue
        existing = read_bytes(target)
        is_unedited = existing == add_checksum_comment(existing.partition(b"\n")[2])
        if existing != files[target] and not (is_unedited and output_path.exists()):
            raise FileError(
                f"{target} would be replaced, and is not as genomekit wrote it for {output_path}. "
                "Choose another name for the output, or pass --overwrite (overwrite=True)."
            )
