"""Run one command on many files in one process."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import typer

from genomekit.cli.console import print_error, print_notice
from genomekit.errors import FileError, GenomekitError, InvalidError, UsageError
from genomekit.outputs import check_not_an_input, check_replaceable, write_with_digest

RootByFile = dict[Path, Path | None]
"""For each input file, the directory argument that contains it, if any."""


def is_batch(paths: Sequence[Path]) -> bool:
    """Return whether `paths` holds several files or a directory."""
    return len(paths) > 1 or paths[0].is_dir()


def list_files(paths: Sequence[Path]) -> RootByFile:
    """Expand the directories among `paths` recursively, without hidden files."""
    files: RootByFile = {}
    for path in paths:
        if not path.is_dir():
            files[path] = None
            continue
        for file in sorted(path.rglob("*")):
            is_hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
            if file.is_file() and not is_hidden:
                files.setdefault(file, path)
    return files


def report_counts(verb: str, success_count: int, failure_count: int, skipped_count: int) -> None:
    """Print the summary line, and exit with 1 if any file failed or none succeeded."""
    skipped_text = f", {skipped_count} skipped (not networks)" if skipped_count else ""
    print_notice(f"{success_count} {verb}, {failure_count} failed{skipped_text}")
    if failure_count or not success_count:
        raise typer.Exit(1)


def process_files(
    paths: Sequence[Path],
    output_directory: Path,
    extension: str,
    verb: str,
    process_file: Callable[[Path, Path], None],
) -> None:
    """Call `process_file(file, output)` for each file under `paths`, continuing after failures.

    Outputs end in `extension`, and mirror the files' relative paths under `output_directory`.
    A file inside a directory argument is skipped if it holds no network, as a config or log does.
    """
    files = {
        file: root
        for file, root in list_files(paths).items()
        if not (root and _is_previous_output(file, root, output_directory))
    }
    file_by_resolved_path = {file.resolve(): file for file in files}
    success_count = failure_count = skipped_count = 0
    for file, output in _derive_output_paths(files, output_directory, extension).items():
        new_directories = [parent for parent in output.parents if not parent.exists()]
        try:
            check_not_an_input(output, [file_by_resolved_path.get(output.resolve())])
            create_directory(output.parent)
            process_file(file, output)
            success_count += 1
        except GenomekitError as error:
            for directory in filter(Path.is_dir, new_directories):
                directory.rmdir()
            code = error.problems[0].code if isinstance(error, InvalidError) else None
            if files[file] and code == "unknown-format":
                skipped_count += 1
                continue
            failure_count += 1
            print_error(error if str(file) in str(error) else GenomekitError(f"{file}: {error}"))
    report_counts(verb, success_count, failure_count, skipped_count)


def write_outputs(files: Mapping[Path, bytes], output: Path, *, overwrite: bool) -> None:
    """Write `files`. `output` is among them, and its name was derived rather than typed."""
    if not overwrite:
        check_replaceable(output, files[output])
    for path, data in files.items():
        write_with_digest(path, data)


def create_directory(directory: Path) -> None:
    """Create `directory` and its parents, or raise `FileError`."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(f"cannot create the directory {directory}: {error.strerror}") from error


def _is_previous_output(file: Path, root: Path, output_directory: Path) -> bool:
    directory = output_directory.resolve()
    return directory in file.resolve().parents and root.resolve() in directory.parents


def _derive_output_paths(files: RootByFile, directory: Path, extension: str) -> dict[Path, Path]:
    """Resolve name collisions by keeping the file's extension, and then its directory's name."""
    candidates = {}
    for file, root in files.items():
        name = file.relative_to(root) if root else Path(file.name)
        parent_name = (root or file.parent).resolve().name
        candidates[file] = [name.with_name(name.stem), name, parent_name / name]
    use_counts = Counter(
        (rank, str(name).lower()) for row in candidates.values() for rank, name in enumerate(row)
    )
    outputs = {}
    for file, names in candidates.items():
        unique_names = [
            name for rank, name in enumerate(names) if use_counts[rank, str(name).lower()] == 1
        ]
        outputs[file] = directory / f"{(unique_names or names)[0]}{extension}"
    for output, count in Counter(outputs.values()).items():
        if count > 1:
            raise UsageError(f"{count} files would be written to {output}; give their directory")
    return outputs
